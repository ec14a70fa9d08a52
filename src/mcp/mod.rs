//! The Model Context Protocol: tools, resources and prompts, in every revision from one [`Server`].
//!
//! A client sees only the fields of its own [`Revision`], and a handler need not know which it is.

mod ask;
mod catalog;
mod completion;
mod content;
mod context;
mod details;
mod envelope;
mod handle;
mod handler;
mod invocation;
mod prompt;
mod reply;
mod resource;
mod revision;
mod schema;
mod server;
mod session;
mod subscriptions;
mod tool;
mod uri_template;

pub use ask::{Elicited, Question, Root, Sampled, Sampling};
pub use catalog::Item;
pub use completion::Completing;
pub use content::{Content, Message, ResourceContents, Role};
pub use context::{Context, LogLevel};
pub use details::{Annotations, Icon};
pub use handle::Handle;
pub use handler::{Blocking, Handler, IntoReply, blocking};
pub use prompt::Prompt;
pub use reply::Cache;
pub use resource::{Resource, ResourceLink};
pub use revision::Revision;
pub use server::Server;
pub use tool::{Structured, Tool, ToolResult};
