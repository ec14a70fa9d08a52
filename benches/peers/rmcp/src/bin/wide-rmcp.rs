//! The `wide` server on rmcp at its fastest.

fn main() -> anyhow::Result<()> {
    rmcp_peer::serve_fastest(rmcp_peer::Wide::default())
}
