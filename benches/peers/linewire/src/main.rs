//! The `wide` server on linewire.

use linewire::mcp::{Resource, Structured};
use linewire::{Context, Result, Server};
use workload::Add;
use workload::wide::{self, Count, Open, Query, Review, Tree};

fn main() -> Result<()> {
    // The text is copied for each read and the bytes are not, as on rmcp.
    let text = Resource::new(wide::TEXT_URI, "text", async || wide::TEXT.clone());
    let mut server = Server::new("wide", "1")
        .tool("add", "Add two numbers", async |Add { a, b }| (a + b).to_string())
        .tool("search", "Return matching records", async |query: Query| Structured(query.matches()))
        .tool("weigh", "Add up the weights of a tree", async |tree: Tree| {
            tree.total_weight().to_string()
        })
        .tool("count", "Report progress at each step", count)
        .tool("open", "Fail to open a file", async |open: Open| Err::<(), _>(open.refusal()))
        .prompt("review", "Ask for a code review", async |review: Review| review.request())
        .with(text.mime_type("text/plain"))
        .resource(wide::BINARY_URI, "binary", async || wide::BINARY.as_slice());
    for (name, description) in wide::filler_tools() {
        server = server.tool(name, description, async |query: Query| query.words);
    }
    server.run_stdio()
}

async fn count(Count { steps }: Count, context: Context) -> &'static str {
    for step in 1..=steps {
        context.progress(step.into(), Some(steps.into()));
    }
    "done"
}
