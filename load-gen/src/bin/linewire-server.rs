//! The reference server: five tools on the library's public API, for the command to measure.

use std::hint::black_box;
use std::time::Duration;

use linewire::mcp::Tool;
use linewire::{Context, Server, blocking};
use rustix::time::{ClockId, clock_gettime};
use schemars::JsonSchema;
use serde::Deserialize;

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Deserialize, JsonSchema)]
struct Add {
    a: f64,
    b: f64,
}

#[derive(Deserialize, JsonSchema)]
struct Echo {
    text: String,
}

#[derive(Deserialize, JsonSchema)]
struct Wait {
    /// Milliseconds
    #[schemars(range(min = 0, max = 86_400_000))]
    ms: f64,
}

#[derive(Deserialize, JsonSchema)]
struct Blob {
    #[schemars(range(max = 268_435_456))]
    bytes: usize,
}

async fn sleep(Wait { ms }: Wait) -> &'static str {
    tokio::time::sleep(Duration::from_secs_f64(ms / 1e3)).await;
    "done"
}

/// Counts this thread's CPU time, so that more threads than cores cannot finish any sooner.
fn spin(Wait { ms }: Wait, context: Context) -> &'static str {
    let cpu_ms = || {
        let time = clock_gettime(ClockId::ThreadCPUTime);
        time.tv_sec as f64 * 1e3 + time.tv_nsec as f64 / 1e6
    };
    let end = cpu_ms() + ms;
    while cpu_ms() < end && !context.is_cancelled() {
        (0..10_000).for_each(|step| _ = black_box(step));
    }
    "done"
}

fn main() -> linewire::Result<()> {
    let tools = [
        Tool::new("add", "Add two numbers", async |Add { a, b }| (a + b).to_string()),
        Tool::new("echo", "Return the text", async |Echo { text }| text),
        Tool::new("sleep", "Wait without working", sleep),
        Tool::new("spin", "Keep one core busy", blocking(spin)),
        Tool::new("blob", "Return text of that size", async |Blob { bytes }| "x".repeat(bytes)),
    ];
    let server = Server::new("linewire-server", env!("CARGO_PKG_VERSION"));
    tools.into_iter().fold(server, |server, tool| server.with(tool.read_only(true))).run_stdio()
}
