//! Requests, cancels, junk, chunk boundaries and slow reads, in any order, on an invented clock.

use std::collections::BTreeMap;
use std::time::Duration;

use linewire::{Context, Limits, Server};
use proptest::prelude::*;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::sleep;

use crate::child::{call, cancel, initialize};

#[derive(Debug, Clone)]
enum Step {
    Call {
        wait_ms: u64,
        bytes: usize,
    },
    /// Of the call this many steps back.
    Cancel(usize),
    /// A request that cannot be parsed, or is too long.
    Refused(bool),
    Junk(Vec<u8>),
    Pause(u64),
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        6 => (0..4u64, 0..600usize).prop_map(|(wait_ms, bytes)| Step::Call { wait_ms, bytes }),
        2 => (0..5usize).prop_map(Step::Cancel),
        1 => any::<bool>().prop_map(Step::Refused),
        1 => prop::collection::vec(any::<u8>(), 0..30).prop_map(Step::Junk),
        1 => (0..4u64).prop_map(Step::Pause),
    ]
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Work {
    wait_ms: u64,
    bytes: usize,
}

async fn work(Work { wait_ms, bytes }: Work, context: Context) -> String {
    for done in 0..wait_ms {
        context.progress(done as f64, None);
        sleep(Duration::from_millis(1)).await;
    }
    "x".repeat(bytes)
}

fn line(id: usize, step: &Step) -> Vec<u8> {
    let text = match step {
        Step::Call { wait_ms, bytes } => {
            let mut call = call(id, "work", json!({ "wait_ms": wait_ms, "bytes": bytes }));
            call["params"]["_meta"] = json!({ "progressToken": id });
            call.to_string()
        }
        Step::Cancel(back) => cancel(id.saturating_sub(*back)).to_string(),
        Step::Refused(is_long) => {
            let filler = if *is_long { "x".repeat(500) } else { r"\n\ud83d".into() };
            format!(r#"{{"method":"ping","params":{{"a":"{filler}"}},"jsonrpc":"2.0","id":{id}}}"#)
        }
        Step::Junk(bytes) => return [bytes, &b"\n"[..]].concat(),
        Step::Pause(_) => String::new(),
    };
    (text + "\n").into()
}

async fn exchange(
    steps: &[Step],
    write_size: usize,
    read_size: usize,
    read_pause_ms: u64,
) -> Vec<u8> {
    let limits = Limits::default().max_line_bytes(400).max_in_flight(6).max_unsent_bytes(700);
    let server = Server::new("test", "1").limits(limits).tool("work", "", work);
    let ((mut input, reader), (writer, mut output)) =
        (tokio::io::duplex(write_size), tokio::io::duplex(read_size));
    let send = async move {
        input
            .write_all(format!("{}\n", initialize("2025-11-25", json!({}))).as_bytes())
            .await
            .unwrap();
        for (id, step) in steps.iter().enumerate() {
            input.write_all(&line(id, step)).await.unwrap();
            if let Step::Pause(ms) = step {
                sleep(Duration::from_millis(*ms)).await;
            }
        }
    };
    let receive = async {
        let mut received = Vec::new();
        while output.read_buf(&mut received).await.unwrap() > 0 {
            if read_pause_ms > 0 {
                sleep(Duration::from_millis(read_pause_ms)).await;
            }
        }
        received
    };
    let all = async { tokio::join!(server.serve(reader, writer), send, receive) };
    let (served, (), received) =
        tokio::time::timeout(Duration::from_secs(100_000), all).await.expect("a hang");
    served.unwrap();
    received
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn each_uncancelled_request_gets_exactly_one_reply(
        steps in prop::collection::vec(step(), 0..40),
        write_size in prop_oneof![1..20usize, 20..4000usize],
        read_size in 8..2000usize,
        read_pause_ms in prop_oneof![0..3u64, Just(2000)],
    ) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        let received = String::from_utf8(runtime.block_on(exchange(&steps, write_size, read_size, read_pause_ms))).unwrap();
        prop_assert!(received.ends_with('\n'));

        let mut replies = BTreeMap::new();
        for line in received.lines().skip(1) {
            let message: Value = serde_json::from_str(line).unwrap();
            prop_assert_eq!(&message["jsonrpc"], "2.0");
            if let Some(token) = message["params"]["progressToken"].as_u64() {
                prop_assert!(!replies.contains_key(&token), "progress after a reply");
            } else if let Some(id) = message["id"].as_u64() {
                prop_assert!(replies.insert(id, message).is_none(), "two replies");
            } else {
                prop_assert!(message["error"]["code"].is_i64());
            }
        }
        for (id, step) in steps.iter().enumerate() {
            let cancels_it = |(at, other): (usize, &Step)| matches!(other, Step::Cancel(back) if at.saturating_sub(*back) == id);
            match (step, replies.get(&(id as u64))) {
                (Step::Call { .. }, None) => prop_assert!(steps.iter().enumerate().any(cancels_it), "{id} was lost"),
                (Step::Call { .. }, Some(reply)) if reply["error"]["code"] == -31000 => {}
                (Step::Call { bytes, .. }, Some(reply)) => prop_assert_eq!(crate::child::text(reply).len(), *bytes),
                (Step::Refused(_), reply) => prop_assert!(reply.is_some_and(|reply| reply["error"].is_object())),
                (_, reply) => prop_assert_eq!(reply, None),
            }
        }
    }
}
