//! The bound on memory that docs/limits.md states, against everything at once. In a program of its
//! own, because counting replaces the allocator.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, RwLock};
use std::time::Duration;

use linewire::{Context, Limits, Server, blocking};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::sync::Notify;
use tokio::time::timeout;

const MIB: usize = 1024 * 1024;
/// Under the default limits.
const BOUND: usize = 320 * MIB;
const THREADS: usize = 16;

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

/// Counts across threads, which the allocation-counter crate does not.
struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(freed: usize, taken: usize) {
    let change = taken.wrapping_sub(freed);
    PEAK.fetch_max(LIVE.fetch_add(change, Relaxed).wrapping_add(change), Relaxed);
}

// SAFETY: each call goes to the system's allocator as it came.
#[allow(unsafe_code, unsafe_op_in_unsafe_fn)]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(0, layout.size());
        System.alloc(layout)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(layout.size(), 0);
        System.dealloc(block, layout);
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(layout.size(), size);
        System.realloc(block, layout, size)
    }
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Data {
    data: Value,
    #[serde(default, rename = "bytes")]
    _bytes: Vec<u8>,
}

fn server(scale: usize, gate: Arc<RwLock<()>>) -> Server {
    let limits = Limits::default()
        .max_line_bytes(32 * MIB / scale)
        .max_nodes(2 * MIB / scale)
        .max_held_bytes(128 * MIB / scale)
        .max_unsent_bytes(8 * MIB / scale)
        .max_late_bytes(16 * MIB / scale)
        .max_blocking_threads(THREADS);
    let wait = async |Data { data, .. }, context: Context| {
        context.cancelled().await;
        drop(data);
    };
    let stuck = move |Data { data, .. }| {
        drop(gate.read());
        drop(data);
    };
    Server::new("test", "1")
        .limits(limits)
        .tool("wait", "", wait)
        .tool("stuck", "", blocking(stuck))
        .tool("big", "", blocking(move || "x".repeat(4 * MIB / scale)))
}

/// What the client may send in one turn, each under a name. All that wait have the id 1.
fn turns(scale: usize) -> Vec<(&'static str, String)> {
    let call = |id: &str, tool: &str, data: &str, meta: &str| {
        let params =
            format!(r#"{{"name":"{tool}","arguments":{{"data":{data}}},"_meta":{{{meta}}}}}"#);
        format!(
            "{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":\"tools/call\",\"params\":{params}}}\n"
        )
    };
    let cancel = |id: &str| {
        let method = r#""method":"notifications/cancelled""#;
        format!("{{\"jsonrpc\":\"2.0\",{method},\"params\":{{\"requestId\":{id}}}}}\n")
    };
    let text = |mib: usize| format!("\"{}\\n\"", "x".repeat(mib * MIB / scale));
    let array =
        |element: &str, len: usize| format!("[{}0]", format!("{element},").repeat(len / scale));
    let keys: String = (0..1_000_000 / scale).map(|key| format!(r#","{key}":0"#)).collect();
    let wait = |data: &str| call("1", "wait", data, "");
    vec![
        ("cancelled threads", call("2", "stuck", &text(16), "") + &cancel("2")),
        ("small objects", wait(&array(r#"{"a":0}"#, 60_000))),
        ("many numbers", wait(&array("0", 1_000_000))),
        ("too many numbers", wait(&array("0", 15 * MIB))),
        ("long tokens", call("1", "wait", "0", &format!(r#""progressToken":{}"#, text(16)))),
        ("large replies", call("3", "big", "0", "").repeat(10)),
        ("float ids", (call("4.0", "wait", "0", "") + &cancel("4.0")).repeat(50)),
        ("text under an unknown key", wait(&format!(r#"0,"other":{}"#, text(31)))),
        ("numbers beside one", wait(&format!(r#"{},"other":0"#, array("0", 2_000_000)))),
        (
            "escapes, and a huge number",
            wait(&array(r#""\n234567890ab""#, 2_000_000).replace("0]", "1e999]")),
        ),
        ("unknown keys", wait(&format!("0{keys}"))),
        ("quoted numbers", wait(&format!(r#"0,"bytes":{}"#, array(r#""1""#, 2_000_000)))),
    ]
}

/// Sends each stretch of turns and then cancels what waits, with every size divided by `scale`.
/// Gives the most that was in use, multiplied by it again, and how often each limit was named.
fn peak(scale: usize, stretches: &[Vec<&str>]) -> (usize, [usize; 2]) {
    let gate = Arc::new(RwLock::new(()));
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let ((mut input, reader), (writer, output)) =
        (tokio::io::duplex(65536), tokio::io::duplex(65536));
    let mut line = Vec::with_capacity(5 * MIB / scale);
    let before = LIVE.load(Relaxed);
    PEAK.store(before, Relaxed);

    let closed_gate = gate.write();
    let serving = runtime.spawn(server(scale, Arc::clone(&gate)).serve(reader, writer));
    // The client reads only while it cannot write, and at the end.
    let is_stalled = Arc::new(Notify::new());
    let may_read = Arc::clone(&is_stalled);
    let reading = runtime.spawn(async move {
        let (mut output, mut refusals) = (BufReader::new(output), [0, 0]);
        loop {
            may_read.notified().await;
            line.clear();
            if output.read_until(b'\n', &mut line).await.unwrap() == 0 {
                return refusals;
            }
            let start = String::from_utf8_lossy(&line[..line.len().min(300)]);
            for (count, limit) in refusals.iter_mut().zip(["max_held_bytes", "max_nodes"]) {
                *count += usize::from(start.contains(limit));
            }
        }
    });
    let patiently = async |mut work: std::pin::Pin<&mut dyn Future<Output = ()>>| {
        while timeout(Duration::from_millis(2), &mut work).await.is_err() {
            is_stalled.notify_one();
        }
    };

    let mut refusals = [0, 0];
    runtime.block_on(patiently(std::pin::pin!(async {
        let opening = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}"#;
        let release = r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}"#;
        input.write_all(format!("{opening}\n").as_bytes()).await.unwrap();
        for stretch in stretches {
            for turn in stretch {
                input.write_all(turn.as_bytes()).await.unwrap();
            }
            input.write_all(format!("{release}\n").as_bytes()).await.unwrap();
        }
        drop((input, closed_gate));
        serving.await.unwrap().unwrap();
        refusals = reading.await.unwrap();
    })));
    ((PEAK.load(Relaxed) - before) * scale, refusals)
}

#[test]
fn memory_stays_within_the_bound_whatever_the_client_does() {
    // `make soak` runs it at full scale.
    let scale = if cfg!(debug_assertions) { 32 } else { 1 };
    let (turns, own_output) = (turns(scale), THREADS * 4 * MIB);
    let mut excesses = Vec::new();
    let mut hold = |name: &str, peak: usize, bound: usize| {
        println!("{name}: {} MiB at full scale", peak / MIB);
        excesses.extend((peak >= bound).then(|| name.to_owned()));
    };

    for (name, turn) in &turns {
        let bound = BOUND + if *name == "large replies" { own_output } else { 0 };
        let times = if turn.len() * scale > 20 * MIB { 3 } else { 30 };
        hold(name, peak(scale, &[vec![turn; times]]).0, bound);
    }

    for seed in 1..=3 {
        // Each kind has a stretch in which it is most of the mix.
        let mut random = fastrand::Rng::with_seed(seed);
        let stretch = |favourite| {
            let turn =
                |_| if random.u8(..4) > 0 { favourite } else { random.choice(&turns).unwrap() };
            (0..14).map(turn).map(|(_, turn)| turn.as_str()).collect()
        };
        let (peak, refusals) = peak(scale, &turns.iter().map(stretch).collect::<Vec<_>>());
        hold(&format!("the mix of seed {seed}"), peak, BOUND + own_output);
        assert!(refusals.iter().all(|count| *count > 0), "{refusals:?}");
    }
    assert!(excesses.is_empty(), "{excesses:?}");
}
