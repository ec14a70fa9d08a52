//! The benchmark servers on rmcp.

mod reference;
mod wide;

use rmcp::transport::io::stdio_pipes;
use rmcp::{ServerHandler, ServiceExt};

pub use reference::Reference;
pub use wide::Wide;

/// Serves stdio the fastest way that rmcp offers: one thread, with the pipes on the reactor.
#[tokio::main(flavor = "current_thread")]
pub async fn serve_fastest(server: impl ServerHandler) -> anyhow::Result<()> {
    server.serve(stdio_pipes()).await?.waiting().await?;
    Ok(())
}
