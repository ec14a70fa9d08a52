//! Odd bytes on stdin.

use serde_json::{Value, json};

use crate::child::{Host, KINDS, Kind, assert_error, call, request, test_server, text};

fn ping(id: u32) -> Value {
    request(id, "ping", json!({}))
}

#[test]
fn any_line_end_is_accepted_and_only_lf_is_written() {
    for kind in KINDS {
        let mut host = Host::start(kind);
        host.write(format!("\n\r\n  \n{}\r\n\n{}", ping(1), ping(2)));
        host.input = None;
        assert_eq!(host.line(), "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\n");
        assert_eq!(host.line(), "{\"jsonrpc\":\"2.0\",\"id\":2,\"result\":{}}\n");
        assert_eq!(host.line(), "");
    }
}

#[test]
fn a_byte_order_mark_and_characters_may_be_split_over_writes() {
    for kind in KINDS {
        let mut host = Host::spawn(kind, &mut test_server());
        let handshake = crate::child::initialize("2025-11-25", json!({}));
        for byte in
            format!("\u{FEFF}{handshake}\n{}\n", call(1, "echo", json!({ "text": "한국어 🦀" })))
                .bytes()
        {
            host.write([byte]);
            std::thread::sleep(std::time::Duration::from_micros(200));
        }
        assert_eq!(host.receive()["id"], "init");
        assert_eq!(text(&host.receive()), "한국어 🦀");
    }
}

#[test]
fn line_separators_end_no_line_and_are_escaped_on_output() {
    let mut host = Host::start(Kind::Pipe);
    host.send(&call("\u{2028}", "echo", json!({ "text": "a\u{2028}…b\u{2029}" })));
    let line = host.line();
    assert!(line.contains(r#""id":"\u2028""#) && line.contains(r"a\u2028…b\u2029"), "{line}");
}

#[test]
fn other_writers_json_is_served_like_the_plain_form() {
    let mut host = Host::start(Kind::Pipe);
    let huge = "1234567890".repeat(4);
    for line in [
        r#"{"jsonrpc":"2.0","id":1,"method":"tools\/call","params":{"name":"echo","arguments":{"text":"a\tb"}}}"#.into(),
        r#"{"jsonrpc":"2.0","\u0069d":1,"m\u0065thod":"tools/call","params":{"name":"echo","arguments":{"t\u0065xt":"a\tb"}}}"#.into(),
        " { \"params\" : { \"arguments\" : { \"text\" : \"a\\tb\" } , \"name\" : \"echo\" } ,\t\"method\" : \"tools/call\" , \"id\" : 1 , \"jsonrpc\" : \"2.0\" } ".into(),
        format!(r#"{{"jsonrpc":"2.0","method":"tools/call","params":{{"name":"echo","arguments":{{"text":"a\tb","x":[{huge},-{huge},1e999,1e-99999999999999999999]}}}},"id":1}}"#),
    ] {
        host.write(format!("{line}\n"));
        let reply = host.receive();
        assert_eq!((&reply["id"], text(&reply)), (&json!(1), "a\tb"), "{line}");
    }
}

#[test]
fn text_that_is_not_unicode_is_answered_under_its_own_id() {
    let mut host = Host::start(Kind::Pipe);
    for (bad, words) in [
        (&b"caf\xE9"[..], "UTF-8"),
        // Shift-JIS, whose last byte is that of a backslash.
        (b"\x97\x5C\x92\xE8\x95\x5C", "UTF-8"),
        (br"\ud83d", "surrogate"),
        (br"\udc00x", "surrogate"),
        (br"\ud83d\u0041", "surrogate"),
    ] {
        // The escapes before the fault are overwritten by the time that it is found.
        let params =
            [br#""params":{"id":9,"a":"\"\n\\","b":"\",\"id\":8,"#, bad, br#""}"#].concat();
        for parts in [
            [&br#"{"jsonrpc":"2.0","id":"a\nb","method":"ping","#[..], &params, b"}\n"],
            [b"{", &params, b",\"method\":\"ping\",\"jsonrpc\":\"2.0\",\"id\":\"a\\nb\"}\n"],
        ] {
            host.write(parts.concat());
            let reply = host.receive();
            assert_eq!(reply["id"], "a\nb");
            assert_error(&reply, -32700, words);
        }
    }
}

#[test]
fn junk_gets_an_error_with_no_id_and_the_server_goes_on() {
    let mut host = Host::start(Kind::Pipe);
    for (junk, code) in [
        ("oops", -32700),
        ("[]", -32600),
        ("{}", -32600),
        ("null", -32600),
        (r#"{"jsonrpc":"2.0","meth"#, -32700),
        ("\0\0\0", -32700),
    ] {
        host.write(format!("{junk}\n"));
        let [reply] = &host.until_pong()[..] else { panic!("not one reply to {junk}") };
        assert_eq!((reply.get("id"), &reply["error"]["code"]), (None, &json!(code)), "{junk}");
    }
}

#[test]
fn errors_with_no_id_are_rate_limited_and_others_are_not() {
    let mut host = Host::start(Kind::Pipe);
    let started = std::time::Instant::now();
    host.write("oops\n{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":5}\n".repeat(300));
    let (with_id, without): (Vec<_>, Vec<_>) =
        host.until_pong().into_iter().partition(|reply| reply["id"] == 1);
    assert_eq!(with_id.len(), 300);
    assert!((10..=10 * (started.elapsed().as_secs() as usize + 1)).contains(&without.len()));
}

#[test]
fn lsp_framing_is_named_on_stderr() {
    let mut host = Host::start(Kind::Pipe);
    host.write(format!("Content-Length: 40\r\n\r\n{}\n", ping(1)));
    assert_eq!(host.until_pong().last().unwrap()["id"], 1);
    assert!(host.finish().contains("`Content-Length` headers are LSP framing"));
}

#[test]
fn an_oversized_line_is_refused_before_it_ends() {
    for kind in KINDS {
        let mut host = Host::connect(kind, test_server().env("MAX_LINE_BYTES", "1000"));
        let filler = "x".repeat(2000);

        host.write(format!(r#"{{"jsonrpc":"2.0","id":7,"method":"ping","params":{{"a":"{filler}"#));
        let reply = host.receive();
        assert_eq!(reply["id"], 7);
        assert_error(&reply, -32600, "1000 bytes (max_line_bytes)");
        host.write(format!("{filler}\"}}}}\n"));
        assert_eq!(host.until_pong(), [Value::Null; 0]);

        host.write(format!(r#"{{"method":"ping","params":{{"id":1,"a":"{filler}"#));
        assert_eq!(host.receive().get("id"), None);
        host.write("\"},\"jsonrpc\":\"2.0\",\"id\":8}\n");
        assert_eq!(host.receive()["id"], 8);
        assert_eq!(host.until_pong(), [Value::Null; 0]);
    }
}

#[test]
fn nesting_is_served_up_to_the_limit_and_refused_past_it() {
    for (limit, mut command) in [(128, test_server()), (8, test_server())] {
        if limit != 128 {
            command.env("MAX_DEPTH", limit.to_string());
        }
        let mut host = Host::connect(Kind::Pipe, &mut command);
        for depth in [limit, limit + 1, 100_000] {
            let nested = "[".repeat(depth - 2) + &"]".repeat(depth - 2);
            host.write(format!("{{\"jsonrpc\":\"2.0\",\"method\":\"ping\",\"params\":{{\"a\":{nested}}},\"id\":3}}\n"));
            let reply = host.receive();
            assert_eq!(reply["id"], 3);
            if depth == limit {
                assert_eq!(reply["result"], json!({}));
            } else {
                assert_error(&reply, -32600, &format!("{limit} levels (max_depth)"));
            }
        }
    }
}
