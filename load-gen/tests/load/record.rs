//! `linewire record` is invisible to both sides.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Bench, LINEWIRE, signal, wait_until};

#[test]
fn bytes_stderr_and_the_exit_status_pass_through_untouched() {
    let bench = Bench::new();
    let bytes = b"\xEF\xBB\xBF{ \"a\": 1.50 }\r\n\nnot \xFF json";
    let mut record = bench.command("record --output traffic -- sh -c 'cat; echo log >&2; exit 7'");
    let mut record = record.stdin(Stdio::piped()).spawn().unwrap();
    record.stdin.take().unwrap().write_all(bytes).unwrap();
    let output = record.wait_with_output().unwrap();
    assert_eq!(
        (&*output.stdout, &*output.stderr, output.status.code()),
        (&bytes[..], &b"log\n"[..], Some(7))
    );

    let saved = fs::read_to_string(bench.path("traffic")).unwrap();
    let entries: Vec<Value> = saved.lines().map(|line| line.parse().unwrap()).collect();
    for side in ["client", "server"] {
        let lines = entries.iter().filter(|entry| entry["from"] == side);
        let lines: Vec<_> =
            lines.map(|entry| entry.get("message").unwrap_or(&entry["text"])).collect();
        assert_eq!(json!(lines), json!([{"a": 1.5}, "not \u{fffd} json"]));
    }
}

#[test]
fn only_the_owner_can_read_it_and_an_older_file_is_kept() {
    let bench = Bench::new();
    bench.write("traffic", "older");
    assert!(bench.command("record --output traffic -- true").status().unwrap().success());
    assert_eq!(fs::metadata(bench.path("traffic")).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(fs::read_to_string(bench.path("traffic.1")).unwrap(), "older");
}

#[test]
fn the_hosts_signal_reaches_the_server() {
    let bench = Bench::new();
    let mut record = bench.command("record --output traffic -- ./server linger").spawn().unwrap();
    wait_until(|| !bench.pids().is_empty());
    signal(&record, Signal::TERM);
    assert_eq!(record.wait().unwrap().code(), Some(143));
    assert_eq!(bench.survivors(), [0; 0]);
}

#[test]
fn what_was_recorded_can_be_replayed() {
    let bench = Bench::new();
    let recorder = format!("'{LINEWIRE}' record --output traffic -- ./server modern");
    bench
        .load(&format!(r#"--tool rest --args '{{"n":1}}' --rate 10 --stdio socket -- {recorder}"#))
        .exits(0);
    fs::remove_file(bench.path("journal")).unwrap();

    bench.load("--replay traffic --rate 20 -- ./server").exits(0);
    let params: Vec<_> =
        bench.received("tools/call").iter().map(|call| call["params"].clone()).collect();
    assert_eq!(params, vec![json!({"name": "rest", "arguments": {"n": 1}}); 6]);
}
