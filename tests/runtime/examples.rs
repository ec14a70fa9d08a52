//! The programs in `examples/`, run as their users would.

use std::process::Command;

use linewire::Client;
use serde_json::{Value, json};

use crate::child::{Host, Kind, example, request};

#[tokio::test]
async fn add_adds_and_is_the_readmes_example() {
    let client = Client::spawn(Command::new(example("add"))).await.unwrap();
    for (b, sum) in [(json!(3), "5"), (json!(0.5), "2.5")] {
        assert_eq!(client.call("add", json!({ "a": 2, "b": b })).await.unwrap().text(), sum);
    }
    let (_, code) = include_str!("../../examples/add.rs").split_once("\n\n").unwrap();
    assert!(include_str!("../../README.md").contains(code));
}

#[tokio::test]
#[cfg(unix)] // Making a symbolic link takes a privilege on Windows.
async fn files_searches_and_reads_only_under_its_root() {
    let directory = tempfile::tempdir().unwrap();
    let (root, outside) = (directory.path().join("root"), directory.path().join("outside"));
    std::fs::create_dir_all(root.join("src")).unwrap();
    std::fs::write(root.join("src/a b.txt"), "hay\nneedle\n").unwrap();
    std::fs::write(&outside, "needle").unwrap();
    std::os::unix::fs::symlink(&outside, root.join("link")).unwrap();
    let client = Client::spawn(Command::new(example("files")).arg(&root)).await.unwrap();

    let mut total = None;
    let search = client.call("search", json!({ "text": "needle" }));
    let found: Value = search.on_progress(|it| total = it.total).await.unwrap().data().unwrap();
    assert_eq!(found["matches"], json!([{ "path": "src/a b.txt", "line": 2, "text": "needle" }]));
    assert_eq!(total, Some(2.0));
    let read = client.read("files:///src/a%20b.txt").await.unwrap();
    assert_eq!(read[0].as_text(), Some("hay\nneedle\n"));
    for path in ["../outside", "link", outside.to_str().unwrap()] {
        let refusal = client.call("read", json!({ "path": path })).await.unwrap();
        assert!(refusal.text().starts_with("there is no file"));
    }
}

#[test]
fn json_rpc_needs_no_handshake() {
    let mut host = Host::spawn(Kind::Pipe, &mut Command::new(example("json_rpc")));
    host.send(&request(1, "wait", json!([600_000])));
    assert_eq!(host.ask(&request(2, "set", json!(["colour", "blue"])))["result"], Value::Null);
    assert_eq!(host.ask(&json!([request(3, "get", json!(["colour"]))]))[0]["result"], "blue");
    host.send(&json!({ "jsonrpc": "2.0", "method": "cancel", "params": { "id": 1 } }));
    assert!(host.rest().is_empty());
}

/// Revision 2026-07-28 forbids it.
#[test]
fn no_tool_in_the_manual_changes_a_list() {
    let manual = include_str!("../../docs/writing-a-server.md");
    let tools: Vec<_> = manual.split(".tool(").skip(1).collect();
    assert!(tools.len() > 1);
    for tool in tools {
        let mut depth = 1;
        let end = tool.find(|character| {
            depth += i32::from(character == '(') - i32::from(character == ')');
            depth == 0
        });
        let tool = &tool[..end.unwrap()];
        assert!(!tool.contains("handle.add(") && !tool.contains("handle.remove_"), "{tool}");
    }
}
