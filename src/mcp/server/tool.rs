//! Tools: what a model can call.

use std::sync::Arc;

use serde_json::Value;

use super::callable::{Callable, Scrutiny};
use super::handler::{Handler, Running};
use super::listed::Listed;
use super::middleware::{Facts, ToolCall};
use super::output::held_to;
use super::reply::IntoReply;
use super::request::Request;
use super::schema::{LazySchema, SchemaSource};
use super::settings::Settings;
use crate::jsonrpc::encode::{Object, object};
use crate::jsonrpc::{Json, RpcError};
use crate::mcp::protocol::details::{Details, details_setters};
use crate::mcp::protocol::tool_result::may_structure;
use crate::mcp::protocol::{Revision, ToolResult};

const READ_ONLY: &str = "readOnlyHint";
const MAX_NAME_BYTES: usize = 128;

/// A tool with more to say for itself than [`Server::tool`](crate::Server::tool) takes.
///
/// ```
/// # use linewire::{Server, mcp::Tool};
/// let now = Tool::new("now", "Tell the time", async || "noon").title("Clock").read_only(true);
/// let server = Server::new("clock", "1.0").with(now);
/// ```
pub struct Tool {
    details: Details,
    handler: Callable<ToolResult>,
    output: Option<Arc<LazySchema>>,
    hints: Vec<(&'static str, bool)>,
}

impl Tool {
    /// A tool whose input schema comes from the handler's argument type.
    ///
    /// The handler returns text, [`Content`](crate::mcp::Content), a `Vec` of it,
    /// [`Structured`](crate::mcp::Structured) data, a [`ToolResult`] or `()`, or a `Result` of one
    /// of those.
    pub fn new<Shape, H: Handler<Shape, Output: IntoReply<ToolResult>>>(
        name: impl Into<String>,
        description: impl Into<String>,
        handler: H,
    ) -> Self {
        Self {
            details: Details::new(name, Some(description.into())),
            handler: Callable::new(handler),
            output: H::Output::output_schema().map(|source| Arc::new(LazySchema::new(source))),
            hints: Vec::new(),
        }
    }

    details_setters!(details);

    /// Publishes this JSON Schema in place of the generated one, and holds arguments to it.
    #[must_use]
    pub fn input_schema(mut self, mut schema: Value) -> Self {
        if let Some(keywords) = schema.as_object_mut() {
            keywords.entry("type").or_insert("object".into());
        }
        self.handler.input = LazySchema::new(SchemaSource::Given(Box::new(schema)));
        self
    }

    /// Publishes this JSON Schema for the tool's structured output, and holds results to it.
    #[must_use]
    pub fn output_schema(self, schema: Value) -> Self {
        Self {
            output: Some(Arc::new(LazySchema::new(SchemaSource::Given(Box::new(schema))))),
            ..self
        }
    }

    /// Whether it changes nothing. Clients assume not.
    #[must_use]
    pub fn read_only(self, is_so: bool) -> Self {
        self.hint(READ_ONLY, is_so)
    }

    /// Whether it may destroy or overwrite, and not only add. Clients assume so.
    #[must_use]
    pub fn destructive(self, is_so: bool) -> Self {
        self.hint("destructiveHint", is_so)
    }

    /// Whether calling it again with the same arguments changes nothing more. Clients assume not.
    #[must_use]
    pub fn idempotent(self, is_so: bool) -> Self {
        self.hint("idempotentHint", is_so)
    }

    /// Whether it reaches outside a closed domain, as a web search does. Clients assume so.
    #[must_use]
    pub fn open_world(self, is_so: bool) -> Self {
        self.hint("openWorldHint", is_so)
    }

    fn hint(mut self, name: &'static str, is_so: bool) -> Self {
        self.hints.retain(|(other, _)| *other != name);
        self.hints.push((name, is_so));
        self
    }

    /// Readies one call, from the inside out: the handler, the check of its result, the middleware.
    #[inline]
    pub(super) fn call(&self, request: &mut Request<'_>) -> Result<Running<ToolResult>, RpcError> {
        let arguments = request.params.arguments()?;
        if let Some(schema) = &self.output {
            // A result that could not be checked must not be made.
            schema.validator()?;
        }
        let running = self.checked(request.prepare(&self.handler, arguments));
        let middleware = &request.settings.middleware;
        if middleware.is_empty() {
            return Ok(running);
        }
        let facts = Arc::new(self.facts(request, arguments)?);
        let layers = middleware.iter().rev();
        let running = layers.fold(running, |rest, it| it(ToolCall { facts: facts.clone(), rest }));
        // Checked again, as middleware may give a result of its own.
        Ok(self.checked(running))
    }

    #[inline]
    fn checked(&self, running: Running<ToolResult>) -> Running<ToolResult> {
        match self.output.clone() {
            Some(schema) => Box::pin(async move { held_to(running.await?, &schema) }),
            None => running,
        }
    }

    fn facts(&self, request: &mut Request<'_>, arguments: Json<'_>) -> Result<Facts, RpcError> {
        let arguments = self.handler.converted(arguments, request.call.peer());
        request.call.keeps(arguments.as_str().len());
        Ok(Facts {
            name: self.details.name.clone(),
            is_read_only: self.hints.contains(&(READ_ONLY, true)),
            arguments,
            context: request.context()?,
        })
    }
}

impl Listed for Tool {
    const KIND: &str = "tool";

    fn key(&self) -> &str {
        &self.details.name
    }

    fn write(&self, tool: &mut Object<'_>, revision: Revision, settings: &Settings) {
        self.details.write(tool, revision);
        tool.field("inputSchema", &settings.adjusted(self.handler.input.published()));
        let output_schema =
            self.output.as_deref().map(|schema| settings.adjusted(schema.published()));
        tool.optional(
            "outputSchema",
            output_schema.filter(|schema| may_structure(revision, schema["type"] == "object")),
        );
        // Before tools had titles, their annotations did.
        let title = self.details.title.as_ref().filter(|_| revision < Revision::V2025_06_18);
        if revision >= Revision::V2025_03_26 && (title.is_some() || !self.hints.is_empty()) {
            object(tool.key("annotations"), |annotations| {
                annotations.optional("title", title);
                for (name, is_so) in &self.hints {
                    annotations.field(name, is_so);
                }
            });
        }
    }

    fn verify(&self, scrutiny: Scrutiny<'_>) -> Result<(), String> {
        let name = self.key().as_bytes();
        let is_allowed = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) || !name.iter().all(is_allowed) {
            return Err(format!(
                "a name is 1 to {MAX_NAME_BYTES} of A-Z, a-z, 0-9, `_`, `-` and `.`"
            ));
        }
        self.handler.verify(scrutiny)?;
        if !scrutiny.of_schemas {
            return Ok(());
        }
        if self.handler.input.published()["type"] != "object" {
            return Err(r#"its input schema must have `"type": "object"`"#.into());
        }
        let output = self.output.as_deref().map_or(Ok(()), LazySchema::verify);
        output.map_err(|why| format!("in its output, {why}"))
    }
}
