//! The replies to a batch, which go out as one array once the last is in.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::{Limits, Peer, lock};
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
        Arc::new(Self { peer: peer.clone(), replies: Mutex::default() })
    }

    /// Adds the line that `reply` writes. Nothing can be sent early, so the whole is bounded.
    pub(super) fn add(&self, id: Option<&Id<'_>>, reply: impl FnOnce(&mut Vec<u8>)) {
        let Limits { max_line_bytes, max_held_bytes, .. } = *self.peer.limits();
        let mut replies = lock(&self.replies);
        let start = replies.len();
        reply(&mut replies);
        let in_all_batches = self.peer.batched_bytes().load(Relaxed) + replies.len() - start;
        if replies.len() > max_line_bytes || in_all_batches > max_held_bytes {
            replies.truncate(start);
            replies.shrink_to(2 * start);
            let why = "the reply is too large to wait in a batch (max_line_bytes, max_held_bytes)";
            encode::error(&mut replies, id, &RpcError::internal(why));
        }
        replies.pop();
        replies.push(b',');
        self.peer.batched_bytes().fetch_add(replies.len() - start, Relaxed);
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        let replies = lock(&self.replies);
        self.peer.batched_bytes().fetch_sub(replies.len(), Relaxed);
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
