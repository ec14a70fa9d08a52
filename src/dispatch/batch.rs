//! The replies to a batch, which go out as one array once the last is in.

use std::sync::{Arc, Mutex};

use super::{Peer, lock};
use crate::jsonrpc::{Id, RpcError, encode};

/// Each request of the batch holds a reference, and the last to let go sends the array.
pub(super) struct Batch {
    peer: Peer,
    /// Replies, each followed by a comma.
    replies: Mutex<Vec<u8>>,
}

impl Batch {
    pub(super) fn open(peer: &Peer) -> Arc<Self> {
        peer.update(|state| state.open_batches += 1);
        Arc::new(Self {
            peer: peer.clone(),
            replies: Mutex::default(),
        })
    }

    /// Adds the line that `reply` writes. Nothing can be sent early, so the whole is bounded.
    pub(super) fn add(&self, id: Option<&Id<'_>>, reply: impl FnOnce(&mut Vec<u8>)) {
        let limit = self.peer.limits().max_line_bytes;
        let mut replies = lock(&self.replies);
        let start = replies.len();
        reply(&mut replies);
        if replies.len() > limit {
            replies.truncate(start);
            let why =
                format!("the batch's replies pass the limit of {limit} bytes (max_line_bytes)");
            encode::error(&mut replies, id, &RpcError::internal(why));
        }
        replies.pop();
        replies.push(b',');
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        let replies = lock(&self.replies);
        self.peer.send(|state| {
            state.open_batches -= 1;
            if let Some(elements) = replies.strip_suffix(b",") {
                for part in [b"[", elements, b"]\n"] {
                    state.outbox.queue.extend_from_slice(part);
                }
            }
        });
    }
}
