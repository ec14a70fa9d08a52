//! A fast, small and robust runtime for MCP and JSON-RPC servers on stdio.

#![warn(missing_docs)]

pub mod dispatch;
pub mod frame;
pub mod jsonrpc;
pub mod stdio;
pub mod jsonrpc;
