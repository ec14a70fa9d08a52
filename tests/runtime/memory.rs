//! What the server holds, as the kernel counts it.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::child::{
    FOREVER, Host, KINDS, Kind, MIB, assert_error, call, cancel, request, test_server, text,
    wait_until,
};

fn status(host: &Host, field: &str) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", host.child.id())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    line.trim_matches(|character: char| !character.is_ascii_digit()).parse().unwrap()
}

fn heap(host: &Host) -> usize {
    status(host, "RssAnon:") * 1024
}

fn peak(host: &Host) -> usize {
    status(host, "VmHWM:") * 1024
}

/// Building this with serde_json would take a debug build seconds.
fn echo_line(bytes: usize) -> String {
    let text = "fn \\\"é\\\"\\n".repeat(bytes / 11);
    format!(
        "{{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\",\"params\":{{\"name\":\"echo\",\"arguments\":{{\"text\":\"{text}\"}}}}}}\n"
    )
}

#[test]
fn an_idle_server_has_one_thread_and_never_wakes() {
    for kind in KINDS {
        let mut host = Host::start(kind);
        host.ask(&call(1, "block", json!({ "n": 0 })));
        wait_until("the pool's thread ends", || status(&host, "Threads:") == 1);
        let wake_ups = status(&host, "voluntary_ctxt_switches:");
        std::thread::sleep(Duration::from_millis(500));
        assert_eq!(status(&host, "voluntary_ctxt_switches:"), wake_ups);
    }
}

#[test]
fn threads_stay_within_their_limit() {
    let mut host = Host::connect(Kind::Pipe, test_server().env("MAX_THREADS", "4"));
    let calls = (0..3000).map(|id| call(id, "block", json!({ "n": 0 })).to_string());
    let writer = host.flood(calls);
    for _ in 0..3000 {
        host.line();
        // The connection's own, and the one that watches it.
        assert!(status(&host, "Threads:") <= 4 + 2);
    }
    writer.join().unwrap();
}

#[test]
fn a_large_message_is_served_and_its_memory_given_back() {
    for kind in KINDS {
        let mut host = Host::start(kind);
        let (before, line) = (heap(&host), echo_line(20 * MIB));
        let pipe_size =
            |host: &Host| rustix::pipe::fcntl_getpipe_size(host.input.as_ref().unwrap());
        let usual_pipe_size = pipe_size(&host);
        host.write(&line);
        assert!(host.line().len() > 20 * MIB - 11);
        // Pings must not count as being busy.
        wait_until("it shrinks", || host.until_pong().is_empty() && heap(&host) < before + MIB / 2);
        assert_eq!(pipe_size(&host), usual_pipe_size);
    }
}

#[test]
fn an_endless_line_is_refused_without_being_stored() {
    for kind in KINDS {
        let mut host = Host::start(kind);
        let before = peak(&host);
        host.write(r#"{"jsonrpc":"2.0","id":1,"method":"ping","params":{"a":""#);
        let piece = vec![b'x'; MIB];
        (0..300).for_each(|_| host.write(&piece));
        assert_error(&host.receive(), -32600, "33554432 bytes (max_line_bytes)");
        assert!(peak(&host) - before < 40 * MIB, "{}", peak(&host) - before);
        host.write("\n");
        assert!(host.until_pong().is_empty());
    }
}

#[test]
fn a_slow_reader_pauses_the_server_and_then_gets_every_reply() {
    for (kind, tool) in KINDS.into_iter().zip(["blob", "late_blob"]) {
        let mut host = Host::start(kind);
        let before = peak(&host);
        let writer =
            host.flood((0..600).map(move |id| call(id, tool, json!({ "n": 100_000 })).to_string()));
        wait_until("replies pile up", || heap(&host) > 8 * MIB);
        std::thread::sleep(Duration::from_millis(300));
        assert!((0..600).all(|_| host.line().len() > 100_000));
        assert!(peak(&host) - before < 40 * MIB, "{tool}: {}", peak(&host) - before);
        writer.join().unwrap();
        assert!(host.until_pong().is_empty());
    }
}

#[test]
fn a_flood_of_log_messages_is_dropped_and_the_reply_is_not() {
    let mut host = Host::start(Kind::Pipe);
    let before = peak(&host);
    host.send(&call(1, "chatter", json!({ "n": 60_000 })));
    let notifications =
        std::iter::repeat_with(|| host.line()).take_while(|line| !line.contains("result")).count();
    assert!((3_000..5_000).contains(&notifications), "{notifications}");
    assert!(peak(&host) - before < 40 * MIB);
}

#[test]
#[ignore = "takes minutes: make soak"]
fn time_is_linear_in_the_size_of_a_message() {
    let mut host = Host::start(Kind::Pipe);
    // All are so large that the parser keeps no buffers for them.
    let times = [3, 6, 15, 30].map(|size| {
        let line = echo_line(size * MIB);
        let round_trip = |_| {
            let started = Instant::now();
            host.write(&line);
            assert!(host.line().len() > size * MIB - 11);
            started.elapsed()
        };
        let time = (0..9).map(round_trip).min().unwrap() / size as u32;
        println!("{size} MiB: {time:?} a MiB");
        time
    });
    // Were it quadratic, the last would be ten times the first.
    assert!(times.iter().all(|time| *time < times[0] * 3), "{times:?}");
}

#[test]
#[ignore = "takes minutes: make soak"]
fn a_cancel_costs_the_same_however_its_id_is_spelt() {
    let [integers, floats] = ["", ".0"].map(|fraction| {
        let each = |message: serde_json::Value| -> String {
            let line = format!("{message}\n");
            (0..10_000).map(|id| line.replace(r#""ID""#, &format!("{id}{fraction}"))).collect()
        };
        let (calls, cancels) =
            (each(call("ID", "sleep", json!({ "n": FOREVER }))), each(cancel("ID")));
        let mut host = Host::start(Kind::Pipe);
        let cancel_all = |_| {
            host.write(&calls);
            assert!(host.until_pong().is_empty());
            let started = Instant::now();
            host.write(&cancels);
            assert!(host.until_pong().is_empty());
            started.elapsed()
        };
        (0..5).map(cancel_all).min().unwrap()
    });
    println!("10,000 cancels: {integers:?} by integers, {floats:?} by floats");
    // A search of all that wait would be a hundred times slower.
    assert!(floats < integers * 10);
}

#[test]
#[ignore = "takes minutes: make soak"]
fn soak_loses_nothing_and_leaks_nothing() {
    const REQUESTS: usize = 50_000_000;
    const WINDOW: usize = 5_000;

    let templates = [
        (1, call("ID", "block", json!({ "n": 0 }))),
        (1, call("ID", "echo", json!({ "text": "\"quoted\"\n한글".repeat(500) }))),
        (60, call("ID", "sleep", json!({ "n": 1 }))),
        (20, call("ID", "echo", json!({ "text": 5 }))),
        (20, request("ID", "unknown", json!({}))),
        (2, request("ID", "tools/list", json!({}))),
        (100, request("ID", "ping", json!({}))),
        (296, call("ID", "echo", json!({ "text": "hello" }))),
    ];
    let mut lines: Vec<_> =
        templates.iter().flat_map(|(weight, message)| vec![message.to_string(); *weight]).collect();
    lines.push(format!(
        "{}\n{}\n{}",
        call("gone", "sleep", json!({ "n": 9999 })),
        cancel("gone"),
        lines[499]
    ));
    lines.push(lines[499].replace("hello", r"\ud83d"));
    fastrand::Rng::with_seed(7).shuffle(&mut lines);

    // Blocks in glibc's cache count as allocated, as do warnings that wait for an unread stderr.
    let mut server = test_server();
    server.env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0").env("LINEWIRE_LOG", "error");
    let mut host = Host::connect(Kind::Pipe, &mut server);
    let run = |host: &mut Host, ids: std::ops::Range<usize>| {
        let batch: Vec<_> = ids
            .clone()
            .map(|id| lines[id % lines.len()].replace("\"ID\"", &id.to_string()))
            .collect();
        let writer = host.flood(batch.into_iter());
        let mut is_answered = vec![false; ids.len()];
        for _ in ids.clone() {
            let line = host.line();
            let id: usize = line[r#"{"jsonrpc":"2.0","id":"#.len()..]
                .split(',')
                .next()
                .unwrap()
                .parse()
                .unwrap();
            assert!(
                !std::mem::replace(&mut is_answered[id - ids.start], true)
                    && !line.contains("overloaded")
            );
        }
        writer.join().unwrap();
    };
    let settled = |host: &Host| {
        std::thread::sleep(Duration::from_secs(3));
        heap(host)
    };

    run(&mut host, 0..WINDOW);
    let warm = settled(&host);
    let fifths = [0, 1, 2, 3, 4].map(|_| {
        (0..REQUESTS / 5).step_by(WINDOW).for_each(|start| run(&mut host, start..start + WINDOW));
        let resident = settled(&host);
        let allocated = text(&host.ask(&call(1, "allocated", json!({})))).parse::<usize>().unwrap();
        println!("{allocated} bytes allocated, {resident} resident, from {warm}");
        assert!(resident < warm + MIB / 2);
        allocated
    });
    assert!(fifths[4] < fifths[0] + 32 * 1024);
    assert_eq!(text(&host.ask(&call(1, "echo", json!({ "text": "end" })))), "end");
    assert!(host.rest().is_empty());
}
