//! A client of one revision, on an in-memory connection.

use linewire::Server;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};

use crate::child::{PATIENCE, initialize, request};

pub const STATELESS: &str = "2026-07-28";
pub const REVISIONS: [&str; 5] =
    ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", STATELESS];

pub fn envelope(capabilities: Value) -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": STATELESS,
        "io.modelcontextprotocol/clientCapabilities": capabilities,
        "io.modelcontextprotocol/clientInfo": { "name": "tests", "version": "1" },
    })
}

pub struct Client {
    stream: BufReader<DuplexStream>,
    /// `None` after a handshake.
    envelope: Option<Value>,
    /// The result of `initialize` or `server/discover`.
    pub greeting: Value,
}

impl Client {
    pub async fn connect(server: Server, revision: &str, capabilities: Value) -> Self {
        let (ours, theirs) = tokio::io::duplex(1 << 20);
        tokio::spawn(async move {
            let (reader, writer) = tokio::io::split(theirs);
            server.serve(reader, writer).await.unwrap();
        });
        let envelope = (revision == STATELESS).then(|| envelope(capabilities.clone()));
        let mut client = Self { stream: BufReader::new(ours), envelope, greeting: Value::Null };
        if revision == STATELESS {
            client.greeting = client.result("server/discover", json!({})).await;
        } else {
            client.send(&initialize(revision, capabilities)).await;
            client.greeting = client.receive().await["result"].take();
            client.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })).await;
        }
        client
    }

    pub async fn send(&mut self, message: &Value) {
        self.stream.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    pub async fn close(&mut self) {
        self.stream.shutdown().await.unwrap();
    }

    pub async fn receive(&mut self) -> Value {
        let mut line = String::new();
        tokio::time::timeout(PATIENCE, self.stream.read_line(&mut line)).await.unwrap().unwrap();
        serde_json::from_str(&line).unwrap()
    }

    pub async fn start(&mut self, id: impl Into<Value>, method: &str, mut params: Value) {
        for (key, value) in self.envelope.iter().filter_map(Value::as_object).flatten() {
            params["_meta"][key] = value.clone();
        }
        self.send(&request(id, method, params)).await;
    }

    /// The next message after a request, which need not be its reply.
    pub async fn ask(&mut self, method: &str, params: Value) -> Value {
        self.start(1, method, params).await;
        self.receive().await
    }

    /// A result, without what a stateless revision adds to each.
    pub async fn result(&mut self, method: &str, params: Value) -> Value {
        let mut reply = self.ask(method, params).await;
        let Some(result) = reply["result"].as_object_mut() else { panic!("{reply}") };
        assert_eq!(result.remove("resultType"), self.envelope.as_ref().map(|_| json!("complete")));
        if self.envelope.is_some() && method != "server/discover" {
            let meta = result["_meta"].as_object_mut().unwrap();
            assert!(meta.remove("io.modelcontextprotocol/serverInfo").unwrap()["name"].is_string());
            if meta.is_empty() {
                result.remove("_meta");
            }
        }
        reply["result"].take()
    }

    pub async fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.result("tools/call", json!({ "name": tool, "arguments": arguments })).await
    }
}
