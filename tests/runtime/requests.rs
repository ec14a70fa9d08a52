//! Odd requests, races and overload.

use std::io::Read;

use serde_json::{Value, json};

use crate::child::{
    FOREVER, Host, KINDS, Kind, assert_error, call, cancel, initialize, request, test_server, text,
};

const NOTHING: [Value; 0] = [];

#[test]
fn an_id_comes_back_as_it_was_and_can_be_cancelled() {
    let mut host = Host::start(Kind::Pipe);
    let line = |id, n| {
        format!(
            "{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":\"tools/call\",\"params\":{{\"name\":\"sleep\",\"arguments\":{{\"n\":{n}}}}}}}\n"
        )
    };
    for id in [
        "0",
        r#""0""#,
        r#""""#,
        "-1",
        "9007199254740993",
        "18446744073709551615",
        "18446744073709551617",
        "-9223372036854775809",
        "1e3",
        "1.0",
        r#""a\"\\\né""#,
    ] {
        host.write(line(id, 1));
        assert!(
            host.line().starts_with(&format!(r#"{{"jsonrpc":"2.0","id":{id},"result""#)),
            "{id}"
        );
        host.write(line(id, FOREVER));
        host.write(format!("{{\"jsonrpc\":\"2.0\",\"method\":\"notifications/cancelled\",\"params\":{{\"requestId\":{id}}}}}\n"));
    }
    assert_eq!(host.rest(), NOTHING);
}

#[test]
fn two_requests_with_one_id_are_both_answered() {
    let mut host = Host::start(Kind::Pipe);
    host.send(&call(1, "hold", json!({ "n": 30, "text": "a" })));
    host.send(&call(1, "hold", json!({ "n": 30, "text": "bb" })));
    host.send(&cancel("1"));
    let replies = host.rest();
    let mut lengths: Vec<_> = replies.iter().map(text).collect();
    lengths.sort_unstable();
    assert_eq!(lengths, ["1", "2"]);
}

#[test]
fn an_invalid_request_is_refused_under_its_id_if_it_has_a_valid_one() {
    let mut host = Host::start(Kind::Pipe);
    for (message, id) in [
        (json!({ "jsonrpc": "2.0", "id": 4, "method": 5 }), Some(json!(4))),
        (json!({ "jsonrpc": "1.0", "id": 4, "method": "ping" }), Some(json!(4))),
        (json!({ "jsonrpc": "2.0", "id": 4, "method": "ping", "params": 1 }), Some(json!(4))),
        (json!({ "jsonrpc": "2.0", "id": "x" }), Some(json!("x"))),
        (json!({ "jsonrpc": "2.0", "id": null, "method": "ping" }), None),
        (json!({ "jsonrpc": "2.0", "id": 1.5, "method": "ping" }), None),
        (json!({ "jsonrpc": "2.0", "id": {}, "method": "ping" }), None),
    ] {
        let reply = host.ask(&message);
        assert_eq!(
            (reply.get("id"), &reply["error"]["code"]),
            (id.as_ref(), &json!(-32600)),
            "{message}"
        );
    }
}

#[test]
fn notifications_and_responses_are_never_answered() {
    let mut host = Host::start(Kind::Pipe);
    for line in [
        r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#,
        r#"{"jsonrpc":"2.0","method":"tools/list"}"#,
        r#"{"jsonrpc":"2.0","method":"unknown","params":7}"#,
        r#"{"jsonrpc":"2.0","method":"unknown","params":{"a":"\ud83d"}}"#,
        r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":{}}}"#,
        r#"{"jsonrpc":"2.0","id":1,"result":{}}"#,
        r#"{"jsonrpc":"2.0","id":1,"result":{"a":"\ud83d"}}"#,
        r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"?"}}"#,
        r#"{"error":{"code":-32700,"message":"?"}}"#,
    ] {
        host.write(format!("{line}\n"));
        assert_eq!(host.until_pong(), NOTHING, "{line}");
    }
}

#[test]
fn discover_then_initialize_twice_are_all_answered() {
    let mut host = Host::spawn(Kind::Pipe, &mut test_server());
    assert_error(&host.ask(&request(1, "tools/list", json!({}))), -32602, "`initialize`");
    let discovered = host.ask(&request(
        2,
        "server/discover",
        json!({ "_meta": crate::client::envelope(json!({})) }),
    ));
    assert_eq!(discovered["result"]["supportedVersions"], json!(["2026-07-28"]));
    for (asked, agreed) in
        [("2025-06-18", "2025-06-18"), ("2026-07-28", "2025-11-25"), ("1999", "2025-11-25")]
    {
        assert_eq!(host.ask(&initialize(asked, json!({})))["result"]["protocolVersion"], agreed);
    }
}

#[test]
fn a_bad_argument_is_named_with_what_was_expected() {
    let mut host = Host::start(Kind::Pipe);
    let reply = host.ask(&call(1, "echo", json!({ "text": 5 })));
    assert_eq!(reply["result"]["isError"], true);
    assert_eq!(text(&reply), "invalid arguments: `text`: expected a string, found 5");
}

#[test]
fn nothing_follows_a_cancel_or_a_reply() {
    for runtime in ["UNUSED", "OWN_RUNTIME"] {
        let mut host = Host::connect(Kind::Pipe, test_server().env(runtime, "1"));
        let mut last_words = Vec::new();
        for id in 0..40u64 {
            let mut tick = call(id, "tick", json!({ "n": id % 4 }));
            tick["params"]["_meta"] = json!({ "progressToken": id });
            // An early cancel is for a request that the server does not know yet.
            host.send(&cancel(id));
            host.send(&tick);
            std::thread::sleep(std::time::Duration::from_millis(id % 5));
            host.send(&cancel(id));
            let messages = host.until_pong();
            let own =
                |message: &Value| message["id"] == id || message["params"]["progressToken"] == id;
            assert!(messages.iter().all(own), "{messages:?}");
            assert!(messages.iter().rev().skip(1).all(|message| message.get("id").is_none()));
            last_words.extend(messages.last().cloned());
        }
        assert!(!last_words.is_empty());
        assert_eq!(host.rest(), NOTHING);
    }
}

#[test]
fn a_slow_or_blocking_call_holds_up_no_ping_or_cancel() {
    for kind in KINDS {
        let mut host = Host::connect(kind, test_server().env("DRAIN_MS", "100"));
        host.send(&call(1, "sleep", json!({ "n": FOREVER })));
        host.send(&call(2, "block", json!({ "n": FOREVER })));
        assert_eq!(host.until_pong(), NOTHING);
        host.send(&cancel(1));
        host.send(&cancel(2));
        assert_eq!(host.rest(), NOTHING);
        assert_eq!(host.finish(), "");
    }
}

#[test]
fn at_full_load_the_excess_is_refused_and_the_rest_is_still_heard() {
    for kind in KINDS {
        let mut host = Host::start(kind);
        let question = host.ask(&call("asks", "ask", json!({})));
        host.flood((1..=10_000).map(|id| call(id, "sleep", json!({ "n": FOREVER })).to_string()))
            .join()
            .unwrap();
        let [refused] = &host.until_pong()[..] else { panic!("not exactly one was refused") };
        assert_eq!(refused["id"], 10_000);
        assert_error(refused, -31000, "10000 requests are in flight (max_in_flight)");

        host.write(format!("{}\n{}\n", cancel(1), call("room", "echo", json!({ "text": "yes" }))));
        assert_eq!(text(&host.receive()), "yes");
        host.send(&call(1, "sleep", json!({ "n": FOREVER })));
        let answer = json!({ "action": "accept", "content": { "text": "heard" } });
        assert_eq!(
            text(&host.ask(&json!({ "jsonrpc": "2.0", "id": question["id"], "result": answer }))),
            "heard"
        );
    }
}

#[test]
fn held_bytes_are_bounded() {
    let mut host = Host::connect(Kind::Pipe, test_server().env("MAX_HELD_BYTES", "25000"));
    for id in 1..=4 {
        host.send(&call(id, "hold", json!({ "n": FOREVER, "text": "x".repeat(10_000) })));
    }
    let [refused] = &host.until_pong()[..] else { panic!("not exactly one was refused") };
    assert_error(refused, -31000, "25000 bytes (max_held_bytes)");
}

#[test]
fn an_unreadable_answer_fails_the_handler_that_waits_for_it() {
    let mut host = Host::start(Kind::Pipe);
    let question = host.ask(&call(1, "ask", json!({})));
    host.write(format!(
        "{{\"jsonrpc\":\"2.0\",\"result\":{{\"a\":\"\\ud83d\"}},\"id\":{}}}\n",
        question["id"]
    ));
    assert!(text(&host.receive()).contains("surrogate"));
}

#[test]
fn a_panic_fails_its_own_request_only() {
    let mut host = Host::connect(Kind::Pipe, test_server().env("LINEWIRE_LOG", "off"));
    for tool in ["panic", "panic_late", "panic_blocking"] {
        let reply = host.ask(&call(tool, tool, json!({})));
        assert_eq!(reply["id"], tool);
        assert_error(&reply, -32603, "panicked");
        assert!(!reply.to_string().contains("secret"));
    }
    assert_eq!(text(&host.ask(&call(1, "echo", json!({ "text": "alive" })))), "alive");
    let stderr = host.finish();
    assert!(
        ["early secret", "late secret", "thread secret"].iter().all(|words| stderr.contains(words)),
        "{stderr}"
    );
}

#[test]
fn a_batch_is_answered_as_one_array_in_its_own_revision_only() {
    let mut host = Host::connect(
        Kind::Pipe,
        test_server().env("MAX_IN_FLIGHT", "5").env("MAX_LINE_BYTES", "2000"),
    );
    let ping = request(1, "ping", json!({}));
    assert_error(&host.ask(&json!([ping])), -32600, "batches");

    host.ask(&initialize("2025-03-26", json!({})));
    let forever = call(4, "sleep", json!({ "n": FOREVER }));
    let replies =
        host.ask(&json!([call(2, "sleep", json!({ "n": 5 })), ping, 7, forever, cancel(4)]));
    let ids: Vec<_> = replies.as_array().unwrap().iter().map(|reply| reply["id"].clone()).collect();
    assert_eq!(ids, [json!(1), Value::Null, json!(2)]);

    host.send(&json!([cancel(9)]));
    assert_eq!(host.until_pong(), NOTHING);
    assert_error(&host.ask(&json!([])), -32600, "empty");
    assert_error(&host.ask(&json!(vec![ping; 6])), -32600, "at most 5");
    let blob = |id| call(id, "blob", json!({ "n": 1500 }));
    assert_error(&host.ask(&json!([blob(1), blob(2)]))[1], -32603, "max_line_bytes");
}

#[test]
fn replies_that_wait_in_batches_count_as_held() {
    let mut host = Host::spawn(Kind::Pipe, test_server().env("MAX_HELD_BYTES", "25000"));
    host.ask(&initialize("2025-03-26", json!({})));
    let batch = |id| {
        json!([call(id, "sleep", json!({ "n": FOREVER })), call(9, "blob", json!({ "n": 10_000 }))])
    };
    (1..=3).for_each(|id| host.send(&batch(id)));
    assert_error(&host.ask(&cancel(3))[0], -32603, "max_held_bytes");
    assert_eq!(text(&host.ask(&cancel(1))[0]).len(), 10_000);
}

#[test]
fn a_flood_of_notifications_never_pauses_reading() {
    let mut host = Host::start(Kind::Pipe);
    host.send(&call(1, "flood", json!({})));
    // More than the server would ever hold, so the flood is well under way.
    assert!((0..1000).all(|_| host.line().contains("notifications/message")));
    std::thread::sleep(std::time::Duration::from_millis(300));
    host.send(&cancel(1));
    // This is served only after the cancel, and while nothing is being read.
    host.send(&call(2, "print", json!({ "n": 1 })));
    let mut stderr = host.take_stderr();
    stderr.read_exact(&mut [0]).unwrap();
    let unread = host.rest();
    assert!(unread.len() < 1000, "{}", unread.len());
    assert_eq!(unread.last().unwrap()["id"], 2);
}

#[test]
fn of_duplicate_keys_the_last_wins_at_every_level() {
    let mut host = Host::start(Kind::Pipe);
    let members = r#""jsonrpc":"2.0","id":1,"id":2,"method":"ping","method":"tools/call""#;
    let params =
        r#""name":"sleep","name":"echo","arguments":{},"arguments":{"text":"a","text":"b"}"#;
    host.write(format!("{{{members},\"params\":{{}},\"params\":{{{params}}}}}\n"));
    let reply = host.receive();
    assert_eq!((&reply["id"], text(&reply)), (&json!(2), "b"));
    host.write(format!("{{{members},\"params\":nonsense}}\n"));
    assert_eq!(host.receive()["id"], 2);
}
