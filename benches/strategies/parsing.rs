//! Bytes to decoded values: the `parsing` group.
//!
//! Each strategy checks the version, reads the id and the method, and then hands the body to a
//! serde type. All but `lines-value` take their lines from our framer, so only the parser differs.

use std::borrow::Cow;
use std::hint::black_box;
use std::io::BufRead;
use std::iter::once;

use anyhow::{Context, Result, ensure};
use linewire::jsonrpc::{Id, Message, Parser};
use serde::de::{DeserializeOwned, IntoDeserializer, value};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use simd_json::base::ValueAsScalar;
use simd_json::derived::ValueObjectAccess;
use sonic_rs::{JsonValueTrait, LazyValue};

use crate::arrivals::{Arrivals, FULL_READ};
use crate::framing;
use crate::inputs::Input;
use crate::suite::{Case, Suite};
use crate::visit::Everything;

/// As deep as serde_json goes.
pub const MAX_DEPTH: usize = 128;

/// What a strategy takes from a message. `T` is [`Everything`] to time it, and a [`Value`] to check it.
struct Parsed<T> {
    id: Option<T>,
    method: Option<T>,
    /// The parameters, the result or the error.
    body: Option<T>,
}

type Sink<'a, T> = &'a mut dyn FnMut(Result<Parsed<T>>);
type Strategy<T> = (&'static str, fn(Arrivals, Sink<T>));

fn strategies<T: DeserializeOwned>() -> [Strategy<T>; 7] {
    [
        ("linewire", linewire),
        ("simd-json-owned", simd_json_owned),
        ("serde-json-value", |arrivals, sink| each_line(arrivals, sink, serde_json_value)),
        ("serde-json-raw", |arrivals, sink| each_line(arrivals, sink, serde_json_raw)),
        ("sonic-value", |arrivals, sink| each_line(arrivals, sink, sonic_value)),
        ("sonic-lazy", |arrivals, sink| each_line(arrivals, sink, sonic_lazy)),
        ("lines-value", lines_value),
    ]
}

pub fn run(suite: &mut Suite, inputs: &[Input]) {
    for input in inputs {
        let lines = input.lines();
        let read_once = |parse: fn(Arrivals, Sink<Value>)| {
            let mut found = Vec::new();
            parse(Arrivals::new(&lines, FULL_READ, &mut once(())), &mut |parsed| {
                found.push(parsed.map(comparable))
            });
            found
        };
        let (messages, bytes) = (input.messages.len(), lines.len());
        let expected: Vec<Value> = read_once(lines_value).into_iter().flatten().collect();

        for ((strategy, checked), (_, timed)) in
            strategies().into_iter().zip(strategies::<Everything>())
        {
            let case = Case { group: "parsing", strategy, input: input.name, messages, bytes };
            suite.time(case, agree(read_once(checked), &expected, messages), |rounds| {
                timed(Arrivals::new(&lines, FULL_READ, rounds), &mut |parsed| {
                    black_box(&parsed);
                });
            });
        }
    }
}

fn linewire<T: DeserializeOwned>(arrivals: Arrivals, sink: Sink<T>) {
    fn scalar<'a, T: Deserialize<'a>>(
        scalar: impl IntoDeserializer<'a>,
    ) -> Result<T, value::Error> {
        T::deserialize(scalar.into_deserializer())
    }
    let mut parser = Parser::new(MAX_DEPTH);
    framing::linewire(arrivals, |line| {
        sink(parser.parse(line, |message| {
            let (id, method, body) = match message.map_err(|refusal| refusal.error)? {
                Message::Request { id, method, params } => (Some(id), Some(method), params),
                Message::Notification { method, params } => (None, Some(method), params),
                Message::Response { id, outcome: Ok(body) | Err(body) } => (id, None, body),
            };
            let id = id.map(|id| match id {
                Id::Integer(number) => scalar(number),
                Id::String(text) => scalar(text),
                Id::Literal(digits) => scalar(digits.parse().unwrap_or(f64::NAN)),
            });
            Ok(Parsed {
                id: id.transpose()?,
                method: method.map(scalar).transpose()?,
                body: Some(body.parse()?),
            })
        }));
    });
}

fn each_line<T>(
    arrivals: Arrivals,
    sink: Sink<T>,
    mut parse: impl FnMut(&[u8]) -> Result<Parsed<T>>,
) {
    framing::linewire(arrivals, |line| sink(parse(&line)));
}

/// What most servers start with.
fn lines_value<T: DeserializeOwned>(arrivals: Arrivals, sink: Sink<T>) {
    for line in framing::buffered(arrivals).lines().map_while(Result::ok) {
        sink(serde_json::from_str(&line).map_err(Into::into).and_then(from_value));
    }
}

fn serde_json_value<T: DeserializeOwned>(line: &[u8]) -> Result<Parsed<T>> {
    from_value(serde_json::from_str(str::from_utf8(line)?)?)
}

fn from_value<T: DeserializeOwned>(root: Value) -> Result<Parsed<T>> {
    from_tree(root["jsonrpc"].as_str(), |key| root.get(key).filter(|value| !value.is_null()))
}

fn simd_json_owned<T: DeserializeOwned>(arrivals: Arrivals, sink: Sink<T>) {
    let (mut buffers, mut copy) = (simd_json::Buffers::default(), Vec::new());
    each_line(arrivals, sink, |line| {
        line.clone_into(&mut copy);
        let root = simd_json::to_owned_value_with_buffers(&mut copy, &mut buffers)?;
        let member = |key: &str| root.get(key).filter(|value| value.as_null().is_none());
        from_tree(member("jsonrpc").and_then(ValueAsScalar::as_str), member)
    });
}

fn sonic_value<T: DeserializeOwned>(line: &[u8]) -> Result<Parsed<T>> {
    let root: sonic_rs::Value = sonic_rs::from_slice(line)?;
    from_tree(root["jsonrpc"].as_str(), |key| root.get(key).filter(|value| !value.is_null()))
}

fn from_tree<'a, T, Node>(
    version: Option<&str>,
    member: impl Fn(&str) -> Option<Node>,
) -> Result<Parsed<T>>
where
    T: DeserializeOwned,
    Node: Deserializer<'a, Error: Send + Sync + 'static>,
{
    ensure!(version == Some("2.0"));
    let body = ["params", "result", "error"].into_iter().find_map(&member);
    Ok(Parsed {
        id: member("id").map(T::deserialize).transpose()?,
        method: member("method").map(T::deserialize).transpose()?,
        body: body.map(T::deserialize).transpose()?,
    })
}

/// A message whose body stays text until the method, which may come last, tells its type.
#[derive(Deserialize)]
struct Envelope<'a, T, Raw> {
    #[serde(borrow)]
    jsonrpc: Cow<'a, str>,
    id: Option<T>,
    method: Option<T>,
    params: Option<Raw>,
    result: Option<Raw>,
    error: Option<Raw>,
}

impl<T, Raw> Envelope<'_, T, Raw> {
    fn open(self, parse: impl FnOnce(Raw) -> Result<T>) -> Result<Parsed<T>> {
        ensure!(self.jsonrpc == "2.0");
        let body = self.params.or(self.result).or(self.error).map(parse).transpose()?;
        Ok(Parsed { id: self.id, method: self.method, body })
    }
}

fn serde_json_raw<T: DeserializeOwned>(line: &[u8]) -> Result<Parsed<T>> {
    // One UTF-8 check of the line is faster than `from_slice`, which checks each string.
    let envelope: Envelope<T, &RawValue> = serde_json::from_str(str::from_utf8(line)?)?;
    envelope.open(|body| Ok(serde_json::from_str(body.get())?))
}

fn sonic_lazy<T: DeserializeOwned>(line: &[u8]) -> Result<Parsed<T>> {
    let envelope: Envelope<T, LazyValue> = sonic_rs::from_slice(line)?;
    envelope.open(|body| Ok(sonic_rs::from_str(body.as_raw_str())?))
}

fn comparable(Parsed { id, method, body }: Parsed<Value>) -> Value {
    let body = body.filter(|body| !body.is_null()).unwrap_or(json!({}));
    Value::Array(vec![id.into(), method.into(), body])
}

fn agree(found: Vec<Result<Value>>, expected: &[Value], count: usize) -> Result<()> {
    ensure!(found.len() == count && expected.len() == count, "messages went missing");
    for (number, (found, expected)) in (1..).zip(found.into_iter().zip(expected)) {
        let found = found.with_context(|| format!("it refuses message {number}"))?;
        ensure!(same(&found, expected), "it reads message {number} differently from serde_json");
    }
    Ok(())
}

/// Equality, but for the last digit of a float, which serde_json does not promise.
fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => {
            a == b
                || a.as_f64().zip(b.as_f64()).is_some_and(|(a, b)| (a - b).abs() <= a.abs() * 1e-15)
        }
    }
}
