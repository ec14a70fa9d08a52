//! The five tools of `linewire-server`.

use std::time::Duration;

use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::{ServerHandler, tool, tool_handler, tool_router};
use workload::{Add, Blob, Echo, Wait};

pub struct Reference {
    /// Kept, because `#[tool_handler]` on its own builds the router again for each call.
    tools: ToolRouter<Self>,
}

impl Default for Reference {
    fn default() -> Self {
        Self { tools: Self::tool_router() }
    }
}

#[tool_router]
impl Reference {
    #[tool(description = "Add two numbers")]
    fn add(&self, Parameters(Add { a, b }): Parameters<Add>) -> String {
        (a + b).to_string()
    }

    #[tool(description = "Return the text")]
    fn echo(&self, Parameters(Echo { text }): Parameters<Echo>) -> String {
        text
    }

    #[tool(description = "Wait without using the CPU")]
    async fn sleep(&self, Parameters(Wait { ms }): Parameters<Wait>) -> String {
        tokio::time::sleep(Duration::from_millis(ms)).await;
        "done".into()
    }

    #[tool(description = "Keep a core busy")]
    async fn spin(&self, Parameters(Wait { ms }): Parameters<Wait>) -> Result<String, String> {
        match tokio::task::spawn_blocking(move || workload::spin(ms)).await {
            Ok(()) => Ok("done".into()),
            Err(error) => Err(error.to_string()),
        }
    }

    #[tool(description = "Return text of a given size")]
    fn blob(&self, Parameters(Blob { bytes }): Parameters<Blob>) -> String {
        "x".repeat(bytes)
    }
}

#[tool_handler(router = self.tools, name = "rmcp", version = "3.17.1")]
impl ServerHandler for Reference {}
