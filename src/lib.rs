//! A runtime for MCP and JSON-RPC servers on stdio.
