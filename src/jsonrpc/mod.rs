//! Lines to JSON-RPC 2.0 messages, and messages to bytes. No I/O, and no MCP.
//!
//! A [`Parser`] reads a line where it lies and lends out the [`Message`]. The functions of
//! [`encode`] append whole lines to a buffer.
//!
//! ```
//! use linewire::jsonrpc::{Message, Parser, encode};
//!
//! let line = br#"{"jsonrpc":"2.0","id":7,"method":"greet","params":{"name":"Ada"}}"#;
//! let mut out = Vec::new();
//! Parser::new(128).parse_slice(line, |message| {
//!     if let Ok(Message::Request { id, params, .. }) = message {
//!         encode::result(&mut out, &id, &params.get("name").and_then(|name| name.as_str()));
//!     }
//! });
//! assert_eq!(out, b"{\"jsonrpc\":\"2.0\",\"id\":7,\"result\":\"Ada\"}\n");
//! ```

pub mod encode;

mod batch;
mod deserializer;
mod envelope;
mod error;
mod escape;
mod id;
mod json;
mod lifted;
mod message;
mod nodes;
mod numbers;
mod outlined;
mod parser;
mod salvage;
mod scanner;
mod tape;

pub(crate) use batch::{is_batch, split_batch};
pub use encode::{Encode, RawJson};
pub use envelope::{Envelope, Kind};
pub use error::RpcError;
pub use id::Id;
pub use json::{Json, Value};
pub use message::{Intent, Message, Refusal};
pub(crate) use outlined::Outlined;
pub use parser::Parser;
pub use salvage::Salvage;
pub(crate) use tape::{Edit, Edits, Presence, Tape};
