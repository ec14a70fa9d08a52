//! What can be asked of a server.

use std::fmt;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::core::{Greeting, List, Paging};
use super::error::Error;
use super::request::Request;
use super::session::{Session, within};
use super::subscription::Subscription;
use crate::jsonrpc::{RpcError, Tape};
use crate::mcp::protocol::{
    Change, Completions, PromptInfo, PromptResult, ResourceContents, ResourceInfo, Revision,
    ToolInfo, ToolResult,
};

/// A connection to an MCP server, in whichever era that speaks.
///
/// ```
/// use linewire::{Client, Server};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> linewire::Result<()> {
/// let server = Server::new("clock", "1.0").tool("now", "Tell the time", async || "noon");
/// let client = Client::in_memory(&server).await?;
/// assert_eq!(client.tools().await?[0].name, "now");
/// assert_eq!(client.call("now", ()).await?.text(), "noon");
/// # Ok(()) }
/// ```
///
/// It needs a tokio runtime with timers, and with I/O to start a command. Clones share the
/// connection, and any number of requests can be under way at once. Dropping the last clone ends
/// the connection and kills a server that it started; [`close`](Self::close) gives that time to finish.
#[derive(Clone)]
pub struct Client(pub(super) Arc<Session>);

impl Client {
    /// What the server said of itself.
    pub fn server(&self) -> &Greeting {
        &self.0.greeting
    }

    /// The revision that both sides speak.
    pub fn revision(&self) -> Revision {
        self.0.greeting.revision
    }

    /// All the server's tools.
    pub async fn tools(&self) -> Result<Vec<ToolInfo>, Error> {
        self.list(List::Tools).await
    }

    /// All its resources.
    pub async fn resources(&self) -> Result<Vec<ResourceInfo>, Error> {
        self.list(List::Resources).await
    }

    /// All its templates of resources.
    pub async fn resource_templates(&self) -> Result<Vec<ResourceInfo>, Error> {
        self.list(List::Templates).await
    }

    /// All its prompts.
    pub async fn prompts(&self) -> Result<Vec<PromptInfo>, Error> {
        self.list(List::Prompts).await
    }

    /// Calls a tool. `arguments` is anything that serializes as an object, or `()` for none.
    ///
    /// A tool that ran and failed gives a result that [says so](ToolResult::is_error).
    pub fn call<'a>(&'a self, tool: &'a str, arguments: impl Serialize) -> Request<'a, ToolResult> {
        Request::named(&self.0, "tools/call", tool, arguments, ToolResult::read)
    }

    /// Reads a resource.
    pub fn read(&self, uri: &str) -> Request<'_, Vec<ResourceContents>> {
        #[derive(Deserialize)]
        struct Read {
            contents: Vec<ResourceContents>,
        }
        Request::new(&self.0, "resources/read", json!({ "uri": uri }), |result| {
            result.parse().map(|Read { contents }| contents)
        })
    }

    /// Gets a prompt. `arguments` is an object of strings, or `()` for none.
    pub fn prompt<'a>(
        &'a self,
        name: &'a str,
        arguments: impl Serialize,
    ) -> Request<'a, PromptResult> {
        Request::named(&self.0, "prompts/get", name, arguments, |result| result.parse())
    }

    /// Asks for values of a prompt's `argument` that go on from what has been `typed`.
    pub fn complete_prompt(
        &self,
        name: &str,
        argument: &str,
        typed: &str,
    ) -> Request<'_, Completions> {
        self.complete(json!({ "type": "ref/prompt", "name": name }), argument, typed)
    }

    /// Asks for values of a template's `variable` that go on from what has been `typed`.
    pub fn complete_resource(
        &self,
        template: &str,
        variable: &str,
        typed: &str,
    ) -> Request<'_, Completions> {
        self.complete(json!({ "type": "ref/resource", "uri": template }), variable, typed)
    }

    /// Sends any request, with the envelope of the server's era, for its result as it came.
    pub fn request<'a>(&'a self, method: &'a str, params: impl Serialize) -> Request<'a, Value> {
        Request::new(&self.0, method, params, |result| result.parse())
    }

    /// Sends any notification.
    pub fn notify(&self, method: &str, params: &Value) {
        self.0.peer.announce(None, method, params);
    }

    /// Asks to hear of these changes, from when it returns.
    pub async fn subscribe(
        &self,
        interests: impl IntoIterator<Item = Change>,
    ) -> Result<Subscription, Error> {
        Subscription::open(&self.0, interests.into_iter().collect()).await
    }

    /// Ends the connection, for all clones, and gives the exit status of a server that it started.
    ///
    /// The server's input is closed. It has 2 s to exit, and 2 s more after `SIGTERM`. Then it is
    /// killed, with whatever it started.
    pub async fn close(&self) -> Result<Option<ExitStatus>, Error> {
        self.0.close().await
    }

    fn complete(&self, reference: Value, name: &str, typed: &str) -> Request<'_, Completions> {
        #[derive(Deserialize)]
        struct Completed {
            completion: Completions,
        }
        let params = json!({ "ref": reference, "argument": { "name": name, "value": typed } });
        Request::new(&self.0, "completion/complete", params, |result| {
            result.parse().map(|Completed { completion }| completion)
        })
    }

    /// The items of all pages, within one time limit. A server that has no such list has no items.
    async fn list<T: DeserializeOwned>(&self, list: List) -> Result<Vec<T>, Error> {
        within(self.0.timeout, async {
            let (mut items, mut paging, mut next) =
                (Vec::new(), Paging::default(), Some(json!({})));
            while let Some(params) = next {
                let page = match self.request(list.method(), params).timeout(Duration::MAX).await {
                    Err(error)
                        if error.code() == Some(RpcError::METHOD_NOT_FOUND) && items.is_empty() =>
                    {
                        break;
                    }
                    page => page?,
                };
                next = paging.turn(&page).map_err(Error::List)?;
                let more = Tape::of(&page[list.key()]).json().parse::<Vec<T>>();
                items.extend(
                    more.map_err(|why| Error::Reply(format!("in `{}`: {why}", list.key())))?,
                );
            }
            Ok(items)
        })
        .await
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Client").field("server", self.server()).finish_non_exhaustive()
    }
}
