//! The `wide` server.

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::handler::server::router::prompt::PromptRouter;
use rmcp::handler::server::router::tool::{ToolRoute, ToolRouter};
use rmcp::handler::server::tool::schema_for_type;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::model::{
    Implementation, ProgressNotificationParam, PromptMessage, ReadResourceRequestParams,
    ReadResourceResponse, ReadResourceResult, ResourceContents, Role, ServerCapabilities,
    ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{
    ErrorData, RoleServer, ServerHandler, prompt, prompt_handler, prompt_router, tool,
    tool_handler, tool_router,
};
use workload::Add;
use workload::wide::{self, Count, Matches, Open, Query, Review, Tree};

pub struct Wide {
    tools: ToolRouter<Self>,
    prompts: PromptRouter<Self>,
}

impl Default for Wide {
    fn default() -> Self {
        let mut tools = Self::tool_router();
        for (name, description) in wide::filler_tools() {
            let tool = Tool::new(name, description, schema_for_type::<Query>());
            tools.add_route(ToolRoute::new(tool, |Parameters(query): Parameters<Query>| {
                query.words
            }));
        }
        Self { tools, prompts: Self::prompt_router() }
    }
}

#[tool_router]
impl Wide {
    #[tool(description = "Add two numbers")]
    fn add(&self, Parameters(Add { a, b }): Parameters<Add>) -> String {
        (a + b).to_string()
    }

    #[tool(description = "Return matching records")]
    fn search(&self, Parameters(query): Parameters<Query>) -> Json<Matches> {
        Json(query.matches())
    }

    #[tool(description = "Add up the weights of a tree")]
    fn weigh(&self, Parameters(tree): Parameters<Tree>) -> String {
        tree.total_weight().to_string()
    }

    #[tool(description = "Report progress at each step")]
    async fn count(
        &self,
        Parameters(Count { steps }): Parameters<Count>,
        context: RequestContext<RoleServer>,
    ) -> Result<String, String> {
        if let Some(token) = context.meta.get_progress_token() {
            for step in 1..=steps {
                let progress = ProgressNotificationParam::new(token.clone(), step.into())
                    .with_total(steps.into());
                let sent = context.peer.notify_progress(progress).await;
                sent.map_err(|error| error.to_string())?;
            }
        }
        Ok("done".into())
    }

    #[tool(description = "Fail to open a file")]
    fn open(&self, Parameters(open): Parameters<Open>) -> Result<String, String> {
        Err(open.refusal())
    }
}

#[prompt_router]
impl Wide {
    #[prompt(description = "Ask for a code review")]
    fn review(&self, Parameters(review): Parameters<Review>) -> Vec<PromptMessage> {
        vec![PromptMessage::new_text(Role::User, review.request())]
    }
}

#[tool_handler(router = self.tools)]
#[prompt_handler(router = self.prompts)]
impl ServerHandler for Wide {
    fn get_info(&self) -> ServerConfig {
        let capabilities =
            ServerCapabilities::builder().enable_prompts().enable_resources().enable_tools();
        ServerConfig::new(capabilities.build()).with_server_info(Implementation::new("wide", "1"))
    }

    async fn read_resource(
        &self,
        ReadResourceRequestParams { uri, .. }: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let contents = match uri.as_str() {
            wide::TEXT_URI => ResourceContents::text(wide::TEXT.as_str(), uri),
            wide::BINARY_URI => ResourceContents::blob(BASE64_STANDARD.encode(&*wide::BINARY), uri),
            _ => return Err(ErrorData::resource_not_found(uri, None)),
        };
        Ok(ReadResourceResult::new(vec![contents]).into())
    }
}
