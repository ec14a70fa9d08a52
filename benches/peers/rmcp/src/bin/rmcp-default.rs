//! rmcp as its examples set it up: tokio's default runtime and `stdio()`.

use rmcp::ServiceExt;
use rmcp::transport::stdio;
use rmcp_peer::Reference;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    Reference::default().serve(stdio()).await?.waiting().await?;
    Ok(())
}
