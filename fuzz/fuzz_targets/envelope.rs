//! No line panics the parser, it agrees with serde_json on what is JSON, and any reply is valid.

#![no_main]

use linewire::jsonrpc::{Message, Parser, RpcError, encode};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|line: &[u8]| {
    if line.contains(&b'\n') {
        return;
    }
    let mut reply = Vec::new();
    let refusal = Parser::new(100).parse_slice(line, |message| match message {
        Ok(Message::Request { id, params, .. }) => {
            params.parse::<Value>().unwrap();
            encode::result(&mut reply, &id, &params);
            None
        }
        Ok(_) => None,
        Err(refusal) => {
            encode::error(&mut reply, refusal.id.as_ref(), &refusal.error);
            Some(refusal.error)
        }
    });

    match refusal {
        Some(error) if error.code == RpcError::PARSE_ERROR => {
            assert!(serde_json::from_slice::<Value>(line).is_err())
        }
        Some(error) if error.message.contains("max_depth") => {}
        // Ignoring the values lets serde_json pass numbers that it could not hold.
        _ => drop(serde_json::from_slice::<serde::de::IgnoredAny>(line).unwrap()),
    }
    if let Some((last, json)) = reply.split_last() {
        assert!(*last == b'\n' && !json.contains(&b'\n'));
        serde_json::from_str::<serde::de::IgnoredAny>(str::from_utf8(json).unwrap()).unwrap();
    }
});
