//! The requests that became tasks. Answering and cancelling both remove the entry, so whichever
//! comes first wins and nothing is answered twice.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry as Slot;

use tokio::task::AbortHandle;

use super::Scope;
use crate::jsonrpc::Id;

/// A client may reuse an id that is in flight, so a serial number tells the two apart.
pub(super) type Key = (Id<'static>, u64);

#[derive(Default)]
pub(super) struct InFlight {
    entries: BTreeMap<Key, Entry>,
    next_serial: u64,
    /// The sum of the entries' `bytes`.
    held_bytes: usize,
    /// The `bytes` of the entries removed so far, wrapping.
    pub(super) released_bytes: usize,
}

pub(super) struct Entry {
    bytes: usize,
    scope: Option<Scope>,
    /// `None` only while the task is being spawned.
    task: Option<AbortHandle>,
}

impl Entry {
    /// Stops the handler. This may run its destructors, so no lock may be held.
    pub(super) fn stop(self) {
        if let Some(scope) = self.scope {
            scope.close();
        }
        if let Some(task) = self.task {
            task.abort();
        }
    }
}

impl InFlight {
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.held_bytes
    }

    pub(super) fn insert(&mut self, id: &Id<'_>, bytes: usize, scope: Option<Scope>) -> Key {
        let key = (id.to_static(), self.next_serial);
        self.next_serial += 1;
        self.held_bytes += bytes;
        self.entries.insert(key.clone(), Entry { bytes, scope, task: None });
        key
    }

    pub(super) fn attach(&mut self, key: &Key, task: AbortHandle) {
        if let Some(entry) = self.entries.get_mut(key) {
            entry.task = Some(task);
        }
    }

    /// Removes a request that is still in flight, after `answer` has run for it without a panic.
    pub(super) fn finish(&mut self, key: &Key, answer: impl FnOnce()) -> Option<Entry> {
        let Slot::Occupied(slot) = self.entries.entry(key.clone()) else {
            return None;
        };
        answer();
        let entry = slot.remove();
        self.held_bytes -= entry.bytes;
        self.released_bytes = self.released_bytes.wrapping_add(entry.bytes);
        Some(entry)
    }

    /// Removes one of the requests that have this id.
    pub(super) fn remove_id(&mut self, id: &Id<'_>) -> Option<Entry> {
        let range = (id.to_static(), 0)..=(id.to_static(), u64::MAX);
        let key = self.entries.range(range).next()?.0.clone();
        self.finish(&key, || ())
    }

    /// The id in flight that rounds to `number`, if only one does.
    pub(super) fn id_near(&self, number: f64) -> Option<Id<'static>> {
        let literals = self.entries.range((Id::Literal("".into()), 0)..).map(|((id, _), _)| id);
        let mut near =
            literals.filter(|id| matches!(id, Id::Literal(text) if text.parse() == Ok(number)));
        near.next().filter(|first| near.all(|other| other == *first)).cloned()
    }

    pub(super) fn tasks(&self) -> Vec<AbortHandle> {
        self.entries.values().filter_map(|entry| entry.task.clone()).collect()
    }
}
