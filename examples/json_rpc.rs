//! A plain JSON-RPC service with no MCP, on the lower layers: a key-value store.
//!
//! ```sh
//! echo '{"jsonrpc":"2.0","id":1,"method":"set","params":["colour","blue"]}' | cargo run --example json_rpc
//! ```

use std::collections::HashMap;
use std::time::Duration;

use linewire::dispatch::{Call, Peer, Service};
use linewire::jsonrpc::{Json, RpcError};
use linewire::{Limits, stdio};

#[derive(Default)]
struct Store(HashMap<String, String>);

impl Service for Store {
    // Requests arrive here one at a time and in order, so the store needs no lock.
    fn request(&mut self, call: Call<'_>) {
        match call.method() {
            "set" => match call.params().parse() {
                Ok((key, value)) => call.reply(&self.0.insert(key, value)),
                Err(error) => call.fail(error),
            },
            "get" => match call.params().parse::<(&str,)>() {
                Ok((key,)) => call.reply(&self.0.get(key)),
                Err(error) => call.fail(error),
            },
            // A future runs beside later requests, and is dropped if it is cancelled.
            "wait" => {
                let params = call.params().parse::<(u32,)>();
                call.run(async move {
                    tokio::time::sleep(Duration::from_millis(params?.0.into())).await;
                    Ok("done")
                });
            }
            other => call.fail(RpcError::method_not_found(other)),
        }
    }

    fn notification(&mut self, method: &str, params: Json<'_>, peer: &Peer) {
        if let ("cancel", Some(id)) = (method, params.get("id")) {
            peer.cancel(id);
        }
    }
}

fn main() -> std::io::Result<()> {
    stdio::run(Store::default(), Limits::default())
}
