//! The smallest server. Build it with `cargo build --release --example add`, and register it in a
//! host by copying `add.mcp.json` to `.mcp.json`, with the path made absolute.

use linewire::Server;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Add {
    a: f64,
    b: f64,
}

fn main() -> linewire::Result<()> {
    Server::new("calculator", "1.0")
        .tool("add", "Add two numbers", async |Add { a, b }| (a + b).to_string())
        .run_stdio()
}
