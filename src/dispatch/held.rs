//! The count of what a connection keeps alive for the other end.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::jsonrpc::{Json, Value};

/// A smaller message is let in while the limit has not been passed, without being weighed first.
pub(super) const HEAVY_BYTES: usize = 64 * 1024;

/// No value comes to less than this in [`owned_bytes`], for each of the nodes that it counts as.
pub(super) const LEAST_BYTES_PER_NODE: usize = 28;

/// The heap that `json` takes up as a [`serde_json::Value`], the largest form that it commonly has.
pub(crate) fn owned_bytes(json: Json<'_>) -> usize {
    const VALUE: usize = size_of::<serde_json::Value>();
    /// What an allocator adds to a block.
    const BLOCK: usize = 24;
    /// A B-tree's node has room for 11 members. After the first, each may be little over half full.
    const NODE: usize = 11 * (size_of::<String>() + VALUE) + BLOCK;

    match json.value() {
        Value::String(text) => text.len() + BLOCK,
        Value::Array(0) | Value::Object(0) => 0,
        Value::Array(len) => {
            len.next_power_of_two() * VALUE
                + BLOCK
                + json.elements().map(owned_bytes).sum::<usize>()
        }
        Value::Object(len) => {
            let members = json.members().map(|(key, value)| key.len() + BLOCK + owned_bytes(value));
            NODE * if len <= 11 { 1 } else { 1 + len / 5 } + members.sum::<usize>()
        }
        _ => 0,
    }
}

/// Sums, all wrapping.
#[derive(Debug, Default)]
pub(super) struct Held {
    taken: AtomicUsize,
    released: AtomicUsize,
    /// The connection's own, which need no atomic step to change.
    taken_here: AtomicUsize,
    released_here: AtomicUsize,
}

impl Held {
    #[inline]
    pub(super) fn bytes(&self) -> usize {
        // In this order, each release that is seen has its taking seen too.
        let released = self.released();
        self.taken.load(Relaxed).wrapping_add(self.taken_here.load(Relaxed)).wrapping_sub(released)
    }

    #[inline]
    pub(super) fn released(&self) -> usize {
        self.released.load(Acquire).wrapping_add(self.released_here.load(Acquire))
    }

    /// Only for the connection's task. Others make a [`Charge`].
    #[inline]
    pub(super) fn take_here(&self, bytes: usize) {
        self.taken_here.store(self.taken_here.load(Relaxed).wrapping_add(bytes), Relaxed);
    }

    #[inline]
    pub(super) fn release_here(&self, bytes: usize) {
        self.released_here.store(self.released_here.load(Relaxed).wrapping_add(bytes), Release);
    }
}

/// Bytes that count as held until this is dropped. It travels with what it stands for.
#[derive(Debug)]
pub(super) struct Charge {
    held: Arc<Held>,
    bytes: AtomicUsize,
}

impl Charge {
    pub(super) fn new(held: &Arc<Held>, bytes: usize) -> Self {
        held.taken.fetch_add(bytes, Relaxed);
        Self { held: Arc::clone(held), bytes: bytes.into() }
    }

    pub(super) fn add(&self, bytes: usize) {
        self.held.taken.fetch_add(bytes, Relaxed);
        self.bytes.fetch_add(bytes, Relaxed);
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.held.released.fetch_add(*self.bytes.get_mut(), Release);
    }
}
