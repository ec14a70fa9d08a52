//! One JSON-RPC connection on any reader and writer. No MCP.
//!
//! [`serve`] hands each request to a [`Service`] as a [`Call`], which is answered at once or by a
//! future. The future is polled in place, and becomes a task only if it has to wait. Replies share
//! one buffer, which is written when the input at hand runs out.
//!
//! ```
//! use linewire::dispatch::{Call, Limits, serve};
//! use linewire::jsonrpc::RpcError;
//!
//! fn service(call: Call<'_>) {
//!     match call.method() {
//!         "hello" => call.reply("world"),
//!         other => call.fail(RpcError::method_not_found(other)),
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> std::io::Result<()> {
//! let input = br#"{"jsonrpc":"2.0","id":1,"method":"hello"}"#;
//! let mut output = Vec::new();
//! serve(service, &input[..], &mut output, Limits::default()).await?;
//! assert_eq!(output, b"{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":\"world\"}\n");
//! # Ok(()) }
//! ```

mod asked;
mod batch;
mod blocking;
mod call;
mod connection;
mod idle;
mod in_flight;
mod limits;
mod outbox;
mod output;
mod peer;
mod refusals;
mod router;
mod scope;
mod task;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod trim_glibc;
mod unwind;

pub use asked::Asked;
pub(crate) use blocking::pool;
pub use call::Call;
pub use connection::serve;
#[cfg(target_os = "linux")]
pub(crate) use connection::serve_and_shrink;
pub use limits::Limits;
pub use peer::Peer;
pub use scope::Scope;
pub(crate) use unwind::{is_containing, lock};

use crate::jsonrpc::Json;

/// What a connection serves. Any `FnMut(Call)` is one.
///
/// Its methods run on the connection's own task, in the order of arrival, so they must not block.
pub trait Service {
    /// Takes one request.
    fn request(&mut self, call: Call<'_>);

    /// Takes one notification. By default it is ignored.
    fn notification(&mut self, method: &str, params: Json<'_>, peer: &Peer) {
        let _ = (method, params, peer);
    }

    /// Whether a line may now be an array of messages. By default it may.
    fn accepts_batches(&self) -> bool {
        true
    }
}

impl<F: FnMut(Call<'_>)> Service for F {
    fn request(&mut self, call: Call<'_>) {
        self(call);
    }
}
