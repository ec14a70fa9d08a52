//! The user's own traffic: one message a line, or a recording from `linewire record`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Input;
use crate::suite::MIB;

pub const NAME: &str = "yours";

/// Every strategy makes dozens of passes over the file, and the checks hold it several times over.
const SIZE_LIMIT: usize = 64 * MIB;

const RECORDING_FORMAT: u64 = 1;

pub fn read(path: &Path) -> Result<Input> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(SIZE_LIMIT as u64 + 1).read_to_end(&mut bytes))
        .context("cannot read it (a relative path starts at the project's root)")?;
    ensure!(
        bytes.len() <= SIZE_LIMIT,
        "it is larger than {} MiB; take a sample with `head -n`",
        SIZE_LIMIT / MIB
    );
    Ok(Input { name: NAME, messages: messages_in(&bytes)? })
}

fn messages_in(bytes: &[u8]) -> Result<Vec<String>> {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!is_damaged, "it is not UTF-8 text; save it as UTF-8");

    let lines = (1..).zip(text.lines().map(str::trim));
    let mut lines = lines.filter(|(_, line)| !line.is_empty()).peekable();
    let format = lines.peek().and_then(|(_, line)| recording_format(line));
    if let Some(format) = format {
        ensure!(
            format == RECORDING_FORMAT,
            "it is a recording in format {format}; update linewire"
        );
        lines.next();
    }

    let mut messages = Vec::new();
    for (number, line) in lines {
        let mut add = || match format {
            Some(_) => add_recorded(line, &mut messages),
            None => add_message(line, &mut messages),
        };
        add().with_context(|| {
            format!("line {number} is not one whole JSON-RPC message; write one a line")
        })?;
    }
    ensure!(!messages.is_empty(), "it holds no messages; write one JSON-RPC message a line");
    Ok(messages)
}

fn recording_format(first_line: &str) -> Option<u64> {
    serde_json::from_str::<Value>(first_line).ok()?["linewire_recording"].as_u64()
}

fn add_recorded(line: &str, messages: &mut Vec<String>) -> Result<()> {
    #[derive(Deserialize)]
    struct Entry<'a> {
        #[serde(borrow)]
        message: Option<&'a RawValue>,
    }
    // A recording also keeps what was no message, such as a server's stray log lines.
    let Entry { message } = parse(line)?;
    if let Some(Err(reason)) = message.map(|message| add_message(message.get(), messages)) {
        eprintln!("note: a recorded line is left out: {reason}");
    }
    Ok(())
}

/// Adds the message, or each message of a batch.
fn add_message(json: &str, messages: &mut Vec<String>) -> Result<()> {
    match parse(json)? {
        Value::Array(_) => serde_json::from_str::<Vec<&RawValue>>(json)?
            .iter()
            .try_for_each(|member| add_message(member.get(), messages)),
        message if message["jsonrpc"] == "2.0" => {
            let has = |member| message.get(member).is_some();
            ensure!(
                has("method") || has("result") || has("error"),
                "it has no method, result or error"
            );
            messages.push(json.to_owned());
            Ok(())
        }
        _ => bail!(r#"it lacks "jsonrpc":"2.0""#),
    }
}

/// serde_json sees one line at a time, so the line number in its errors would mislead.
fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    serde_json::from_str(json)
        .map_err(|error| anyhow!(error.to_string().replace("at line 1 ", "at ")))
}

/// A benchmark has no test harness, so `cargo test` gets here through `main`.
pub fn test_reading() {
    const PING: &str = r#"{"jsonrpc":"2.0","id":"é","method":"ping"}"#;
    const PONG: &str = r#"{"jsonrpc":"2.0","id":"é","result":{}}"#;
    let from_windows = format!("\u{FEFF}{PING}\r\n\r\n{PONG}");
    let recording = [
        r#"{"linewire_recording":1}"#.to_owned(),
        format!(r#"{{"at_us":1,"from":"client","message":{PING}}}"#),
        r#"{"at_us":2,"from":"server","text":"listening"}"#.to_owned(),
        format!(r#"{{"at_us":3,"from":"server","message":{PONG}}}"#),
    ];
    for file in [
        format!("{PING}\n{PONG}\n").into_bytes(),
        format!("[{PING}, {PONG}]\n").into_bytes(),
        from_windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        from_windows.into_bytes(),
        recording.join("\n").into_bytes(),
    ] {
        assert_eq!(messages_in(&file).unwrap(), [PING, PONG]);
    }
    for (file, cause) in [
        (format!("{PING}\n\n{{\n"), "line 3 is not"),
        (r#"{"level":"info"}"#.to_owned(), "it lacks"),
        (r#"{"linewire_recording":2}"#.to_owned(), "format 2"),
        (String::new(), "no messages"),
    ] {
        let error = format!("{:#}", messages_in(file.as_bytes()).unwrap_err());
        assert!(error.contains(cause), "{error}");
    }
}
