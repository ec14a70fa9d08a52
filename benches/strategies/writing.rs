//! Values to bytes: the `writing` group. Each strategy writes the tool results of an input again.

use std::hint::black_box;

use anyhow::{Result, ensure};
use linewire::jsonrpc::{Encode, Id, encode};
use serde::Serialize;
use serde_json::{Value, json};

use crate::arrivals::FULL_READ;
use crate::inputs::Input;
use crate::suite::{Case, Suite};

/// Appends the line that answers request `id` with one text block.
pub type Writer = fn(out: &mut Vec<u8>, id: i64, text: &str);

const STRATEGIES: &[(&str, Writer)] = &[
    ("linewire", linewire),
    ("serde-json-derive", serde_json_derive),
    ("serde-json-value", serde_json_value),
    ("sonic-derive", sonic_derive),
];

pub fn run(suite: &mut Suite, inputs: &[Input]) {
    for input in inputs {
        let texts: Vec<String> =
            input.messages.iter().filter_map(|line| result_text(line)).collect();
        if texts.is_empty() {
            continue;
        }
        let mut out = Vec::new();
        (0..).zip(&texts).for_each(|(id, text)| linewire(&mut out, id, text));
        let (messages, bytes) = (texts.len(), out.len());

        for &(strategy, write) in STRATEGIES {
            let case = Case { group: "writing", strategy, input: input.name, messages, bytes };
            suite.time(case, check(write, &texts), |rounds| {
                for (id, text) in rounds.flat_map(|()| (0..).zip(&texts)) {
                    if out.len() >= FULL_READ {
                        black_box(&out);
                        out.clear();
                    }
                    write(&mut out, id, text);
                }
            });
        }
    }
}

/// The text or base64 data of a tool result's first block.
fn result_text(line: &str) -> Option<String> {
    let message: Value = serde_json::from_str(line).ok()?;
    let block = &message["result"]["content"][0];
    block["text"].as_str().or(block["data"].as_str()).map(str::to_owned)
}

fn check(write: Writer, texts: &[String]) -> Result<()> {
    for (id, text) in (0..).zip(texts) {
        let mut line = Vec::new();
        write(&mut line, id, text);
        ensure!(memchr::memchr(b'\n', &line) == Some(line.len() - 1), "reply {id} is not one line");
        ensure!(serde_json::from_slice::<Value>(&line)? == reply(id, text), "reply {id} differs");
    }
    Ok(())
}

pub fn linewire(out: &mut Vec<u8>, id: i64, text: &str) {
    struct TextResult<'a>(&'a str);

    impl Encode for TextResult<'_> {
        fn encode(&self, out: &mut Vec<u8>) {
            out.extend_from_slice(br#"{"content":[{"type":"text","text":"#);
            self.0.encode(out);
            out.extend_from_slice(b"}]}");
        }
    }
    encode::result(out, &Id::Integer(id), &TextResult(text));
}

pub fn serde_json_value(out: &mut Vec<u8>, id: i64, text: &str) {
    serde_json::to_writer(&mut *out, &reply(id, text)).expect("a vector takes any JSON");
    out.push(b'\n');
}

fn serde_json_derive(out: &mut Vec<u8>, id: i64, text: &str) {
    serde_json::to_writer(&mut *out, &Reply::new(id, text)).expect("a vector takes any JSON");
    out.push(b'\n');
}

fn sonic_derive(out: &mut Vec<u8>, id: i64, text: &str) {
    sonic_rs::to_writer(&mut *out, &Reply::new(id, text)).expect("a vector takes any JSON");
    out.push(b'\n');
}

fn reply(id: i64, text: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": {"content": [{"type": "text", "text": text}]}})
}

#[derive(Serialize)]
struct Reply<'a> {
    jsonrpc: &'static str,
    id: i64,
    result: ToolResult<'a>,
}

#[derive(Serialize)]
struct ToolResult<'a> {
    content: [Block<'a>; 1],
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "text")]
struct Block<'a> {
    text: &'a str,
}

impl<'a> Reply<'a> {
    fn new(id: i64, text: &'a str) -> Self {
        Self { jsonrpc: "2.0", id, result: ToolResult { content: [Block { text }] } }
    }
}
