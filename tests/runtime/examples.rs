//! The programs in `examples/`, run as their users would.

use std::process::Command;

use serde_json::{Value, json};

use crate::child::{Host, Kind, call, example, request, text};

#[test]
fn add_adds_and_is_the_readmes_example() {
    let mut host = Host::connect(Kind::Socket, &mut Command::new(example("add")));
    assert_eq!(text(&host.ask(&call(1, "add", json!({ "a": 2, "b": 3 })))), "5");
    assert_eq!(text(&host.ask(&call(1, "add", json!({ "a": 2, "b": 0.5 })))), "2.5");
    let (_, code) = include_str!("../../examples/add.rs").split_once("\n\n").unwrap();
    assert!(include_str!("../../README.md").contains(code));
}

#[test]
fn files_searches_and_reads_only_under_its_root() {
    let directory = tempfile::tempdir().unwrap();
    let (root, outside) = (directory.path().join("root"), directory.path().join("outside"));
    std::fs::create_dir_all(root.join("src")).unwrap();
    std::fs::write(root.join("src/a b.txt"), "hay\nneedle\n").unwrap();
    std::fs::write(&outside, "needle").unwrap();
    std::os::unix::fs::symlink(&outside, root.join("link")).unwrap();
    let mut host = Host::connect(Kind::Pipe, Command::new(example("files")).arg(&root));

    let mut search = call(1, "search", json!({ "text": "needle" }));
    search["params"]["_meta"] = json!({ "progressToken": 1 });
    assert_eq!(host.ask(&search)["params"]["total"], 2.0);
    let matches = &host.receive()["result"]["structuredContent"]["matches"];
    assert_eq!(*matches, json!([{ "path": "src/a b.txt", "line": 2, "text": "needle" }]));
    let read = host.ask(&request(2, "resources/read", json!({ "uri": "files:///src/a%20b.txt" })));
    assert_eq!(read["result"]["contents"][0]["text"], "hay\nneedle\n");
    for path in ["../outside", "link", outside.to_str().unwrap()] {
        assert!(
            text(&host.ask(&call(3, "read", json!({ "path": path }))))
                .starts_with("there is no file")
        );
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
