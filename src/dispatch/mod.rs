//! One JSON-RPC connection, in either role, on any reader and writer. No MCP.
//!
//! [`serve`] hands each request to a [`Service`] as a [`Call`], which is answered at once or by a
//! future. The future is polled in place, and is kept only if it has to wait. Replies share one
//! buffer, which is written when the input at hand runs out. [`connect`] does the same, and also
//! gives a [`Peer`] for requests of your own.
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

mod advice;
mod aside;
mod batch;
mod bell;
mod call;
mod connection;
mod ending;
mod held;
mod id_index;
mod idle;
mod in_flight;
mod limits;
mod outbox;
mod output;
mod peer;
mod pool;
mod questions;
mod refusals;
mod replies;
mod router;
mod scope;
mod service;
mod surroundings;
mod threads;
mod unwind;
mod waiting;

pub use call::Call;
pub(crate) use connection::serve_in;
pub use connection::{connect, serve};
pub(crate) use held::owned_bytes;
pub use limits::Limits;
pub use peer::Peer;
pub(crate) use pool::Pool;
pub use questions::{NoAnswer, Pending};
pub use scope::{Asked, Scope};
pub use service::Service;
pub(crate) use surroundings::Surroundings;
pub(crate) use unwind::{is_containing, lock};
