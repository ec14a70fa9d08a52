//! Connections in memory, on an invented clock: two on one server, and both ends of one.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use linewire::dispatch::{Call, NoAnswer, Peer, connect};
use linewire::jsonrpc::{Encode, Json, RpcError};
use linewire::mcp::Tool;
use linewire::{Limits, Server, blocking};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, duplex, split};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout};

use crate::child::{PATIENCE, assert_error, call, cancel, initialize, request, text};

const SECOND: Duration = Duration::from_secs(1);

/// A client that reads only when it is told to.
struct Wire(BufReader<DuplexStream>);

impl Wire {
    async fn open(server: &Server) -> Self {
        let (ours, theirs) = duplex(4096);
        let (reader, writer) = split(theirs);
        tokio::spawn(server.serve(reader, writer));
        let mut wire = Self(BufReader::new(ours));
        wire.send(&initialize("2025-11-25", json!({}))).await;
        wire.receive().await;
        wire.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })).await;
        wire
    }

    async fn send(&mut self, message: &(impl ToString + ?Sized)) {
        self.0.write_all((message.to_string() + "\n").as_bytes()).await.unwrap();
    }

    async fn receive(&mut self) -> Value {
        let mut line = String::new();
        timeout(PATIENCE, self.0.read_line(&mut line)).await.unwrap().unwrap();
        serde_json::from_str(&line).unwrap()
    }
}

fn tight() -> Limits {
    Limits::default().max_unsent_bytes(10_000).max_late_bytes(50_000)
}

/// `guard` holds a lock for a second, and `late` replies at length after a tenth of that.
fn guarded() -> Server {
    let lock = Arc::new(Mutex::new(()));
    Server::new("test", "1")
        .limits(tight())
        .tool("guard", "", async move || {
            let _guard = lock.lock().await;
            sleep(SECOND).await;
            "done"
        })
        .tool("late", "", async || {
            sleep(SECOND / 10).await;
            "x".repeat(40_000)
        })
}

#[tokio::test(start_paused = true)]
async fn a_client_that_does_not_read_holds_no_lock_against_another() {
    // Past `max_late_bytes` its handlers pause, and then it takes `pause_timeout`.
    for (late_calls, patience) in [(1, 3 * SECOND), (10, 33 * SECOND)] {
        let server = guarded();
        let (mut slow, mut other) = (Wire::open(&server).await, Wire::open(&server).await);
        slow.send(&call("guard", "guard", json!({}))).await;
        for id in 0..late_calls {
            slow.send(&call(id, "late", json!({}))).await;
        }
        sleep(SECOND / 2).await;

        let start = Instant::now();
        other.send(&call(1, "guard", json!({}))).await;
        assert_eq!(text(&other.receive().await), "done");
        assert!(start.elapsed() < patience);

        let mut errors = 0;
        for _ in 0..=late_calls {
            let reply = slow.receive().await;
            if reply["result"].is_null() {
                assert_error(&reply, -32603, "pause_timeout");
                errors += 1;
            }
        }
        assert_eq!(errors == 0, late_calls == 1);
    }
}

#[tokio::test(start_paused = true)]
async fn paused_handlers_go_on_once_the_client_reads() {
    let mut wire = Wire::open(&guarded()).await;
    for id in 0..10 {
        wire.send(&call(id, "late", json!({}))).await;
    }
    for _ in 0..10 {
        sleep(20 * SECOND).await;
        assert_eq!(text(&wire.receive().await).len(), 40_000);
    }
}

#[tokio::test(start_paused = true)]
async fn two_connections_share_changes_but_not_ids_or_endings() {
    let server = guarded();
    let handle = server.handle();
    let (mut one, mut two) = (Wire::open(&server).await, Wire::open(&server).await);
    one.send(&call(1, "guard", json!({}))).await;
    two.send(&call(1, "guard", json!({}))).await;
    one.send(&cancel(1)).await;
    assert_eq!(text(&two.receive().await), "done");

    handle.add(Tool::new("new", "", async || ()));
    for wire in [&mut one, &mut two] {
        assert_eq!(wire.receive().await["method"], "notifications/tools/list_changed");
    }
    drop(one);
    two.send(&call(2, "guard", json!({}))).await;
    assert_eq!(text(&two.receive().await), "done");
}

#[tokio::test(start_paused = true)]
async fn no_thread_starts_while_the_client_is_behind() {
    let started = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&started);
    let big = blocking(move || {
        count.fetch_add(1, SeqCst);
        "x".repeat(20_000)
    });
    // While a thread of the runtime's own is at work, the clock stands still.
    let (release, released) = std::sync::mpsc::channel::<()>();
    tokio::task::spawn_blocking(move || released.recv());

    let mut wire = Wire::open(&Server::new("test", "1").limits(tight()).tool("big", "", big)).await;
    let calls: Vec<_> = (0..40).map(|id| call(id, "big", json!({})).to_string()).collect();
    wire.send(&calls.join("\n")).await;
    wire.0.fill_buf().await.unwrap();
    tokio::task::spawn_blocking(|| std::thread::sleep(SECOND / 5)).await.unwrap();
    assert!(started.load(SeqCst) < 20, "{started:?}");
    for _ in &calls {
        assert_eq!(text(&wire.receive().await).len(), 20_000);
    }
    drop(release);
}

#[tokio::test]
async fn as_many_threads_as_are_allowed_come_to_run_at_once() {
    let all = Arc::new(std::sync::Barrier::new(40));
    let server = Server::new("test", "1").tool("meet", "", blocking(move || _ = all.wait()));
    let mut wire = Wire::open(&server).await;
    for id in 0..40 {
        wire.send(&call(id, "meet", json!({}))).await;
    }
    for _ in 0..40 {
        assert!(wire.receive().await["result"].is_object());
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancel_by_a_float_finds_its_one_request_among_thousands() {
    let server = Server::new("test", "1").tool("wait", "", async || sleep(SECOND).await);
    let mut wire = Wire::open(&server).await;
    let with_id = |message: Value, id: String| message.to_string().replace(r#""ID""#, &id);
    // The first two round to the same float, so a cancel could mean either.
    let ids = ["18446744073709551617", "18446744073709551618"].map(String::from);
    let ids: Vec<_> = ids.into_iter().chain((0..3000).map(|id| format!("{id}.0"))).collect();
    for id in &ids {
        wire.send(&with_id(call("ID", "wait", json!({})), id.clone())).await;
    }
    for id in ids {
        wire.send(&with_id(cancel("ID"), id)).await;
    }
    for _ in 0..2 {
        assert_eq!(wire.receive().await["id"], 2f64.powi(64));
    }
    wire.send(&request("last", "ping", json!({}))).await;
    assert_eq!(wire.receive().await["id"], "last");
}

#[tokio::test]
async fn a_handler_that_never_rests_starves_neither_input_nor_output() {
    async fn spin() {
        loop {
            tokio::task::coop::consume_budget().await;
        }
    }
    let mut wire = Wire::open(&Server::new("test", "1").tool("spin", "", spin)).await;
    wire.send(&call(1, "spin", json!({}))).await;
    for id in 2..10 {
        wire.send(&request(id, "ping", json!({}))).await;
        assert_eq!(wire.receive().await["id"], id);
    }
}

/// Two ends that serve the same.
fn pair(service: fn(Call<'_>), limits: &Limits) -> [Peer; 2] {
    <[_; 2]>::from(duplex(1024)).map(|stream| {
        let (reader, writer) = split(stream);
        let (peer, connection) = connect(service, reader, writer, limits.clone());
        tokio::spawn(connection);
        peer
    })
}

fn length(outcome: Result<Json<'_>, Json<'_>>) -> Option<usize> {
    Some(outcome.ok()?.as_str()?.len())
}

#[tokio::test(start_paused = true)]
async fn two_ends_that_are_both_behind_do_not_wait_for_each_other() {
    let ends = pair(|call| call.reply(&"x".repeat(20_000)), &tight());
    let params = json!(["y".repeat(20_000)]);
    let asked = (0..200).map(|turn| ends[turn % 2].request("m", &params, length));
    for answer in asked.collect::<Vec<_>>() {
        assert_eq!(timeout(PATIENCE, answer).await.unwrap(), Ok(Some(20_000)));
    }
}

#[tokio::test(start_paused = true)]
async fn past_what_they_may_hold_they_give_up_and_do_not_hang() {
    let ends = pair(|call| call.reply(&"x".repeat(20_000)), &tight().max_held_bytes(100_000));
    let params = json!(["y".repeat(20_000)]);
    let asked = (0..200).map(|turn| ends[turn % 2].request("m", &params, length));
    let mut refused = 0;
    for answer in asked.collect::<Vec<_>>() {
        let answer = timeout(PATIENCE, answer).await.unwrap();
        refused += usize::from(matches!(answer, Err(NoAnswer::Refused(_))));
    }
    assert!(refused > 0);
}

#[tokio::test(start_paused = true)]
async fn a_request_fails_if_its_answer_is_past_a_limit_or_cannot_come() {
    let limits = Limits::default().max_line_bytes(1000);
    let [ours, _theirs] = pair(|call| call.reply(&"x".repeat(2000)), &limits);
    let answer = ours.request("m", &(), length).await;
    assert!(
        matches!(answer, Err(NoAnswer::Refused(why)) if why.message.contains("max_line_bytes"))
    );

    let [ours, theirs] = pair(|call| call.reply("x"), &limits);
    let before = ours.request("m", &(), length);
    ours.close();
    assert_eq!(ours.request("m", &(), length).await, Err(NoAnswer::Closed));
    assert_eq!(before.await, Ok(Some(1)));
    theirs.input_ended().await;
}

/// Sends a notification while it is being encoded.
struct Talkative(Peer);

impl Encode for Talkative {
    fn encode(&self, out: &mut Vec<u8>) {
        self.0.notify("aside", &());
        "x".encode(out);
    }
}

#[tokio::test(start_paused = true)]
async fn encoding_runs_under_no_lock() {
    let service = |call: Call<'_>| {
        let peer = call.peer().clone();
        call.run(async move {
            sleep(SECOND).await;
            peer.notify("m", &[Talkative(peer.clone())][..]);
            Ok(Talkative(peer))
        });
    };
    let [ours, _theirs] = pair(service, &Limits::default());
    assert_eq!(ours.request("m", &[Talkative(ours.clone())][..], length).await, Ok(Some(1)));
}

#[tokio::test(start_paused = true)]
async fn a_cancel_that_comes_as_the_handler_starts_to_wait_stops_it() {
    static DROPPED: AtomicUsize = AtomicUsize::new(0);
    struct Guard;
    impl Drop for Guard {
        fn drop(&mut self) {
            DROPPED.fetch_add(1, SeqCst);
        }
    }

    let service = |call: Call<'_>| {
        // Its parameter is its own id.
        call.peer().cancel(call.params().elements().next().unwrap());
        call.run(async {
            let _guard = Guard;
            std::future::pending::<Result<(), RpcError>>().await
        });
    };
    let [ours, _theirs] = pair(service, &Limits::default());
    assert!(timeout(SECOND, ours.request("m", &json!([1]), length)).await.is_err());
    assert_eq!(DROPPED.load(SeqCst), 1);
}

#[tokio::test(start_paused = true)]
async fn a_message_that_could_not_be_held_is_served_once_there_is_room() {
    let limits = Limits::default().max_nodes(10_000).max_held_bytes(400_000);
    let server = Server::new("test", "1").limits(limits);
    let mut wire = Wire::open(&server.tool("wait", "", async || sleep(SECOND).await)).await;
    let numbers = |id, count| request(id, "ping", json!({ "numbers": vec![0; count] }));
    wire.send(&call(1, "wait", json!({ "text": "x".repeat(300_000) }))).await;
    for (id, count, code, limit) in
        [(2, 9_000, -31000, "max_held_bytes"), (3, 11_000, -32600, "max_nodes")]
    {
        wire.send(&numbers(id, count)).await;
        let reply = wire.receive().await;
        assert_error(&reply, code, limit);
        assert_eq!(reply["id"], id);
    }
    assert_eq!(wire.receive().await["id"], 1);
    wire.send(&numbers(4, 9_000)).await;
    assert_eq!(wire.receive().await["result"], json!({}));
}
