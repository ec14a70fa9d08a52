//! Lines from tasks and threads on their way to the one writer, and the back pressure on them.

use std::mem;
use std::task::Waker;

use indexmap::IndexSet;

#[derive(Default)]
pub(super) struct Outbox {
    /// Whole lines that the writer has not collected.
    pub(super) queue: Vec<u8>,
    /// What the writer held unsent when it last said.
    pub(super) writer_backlog: usize,
    /// Woken when there is something to collect, or a request has ended.
    pub(super) writer: Option<Waker>,
    /// Tasks that wait for the client to read.
    pub(super) parked: Vec<Waker>,
    /// Announcements that wait for the same, in order, and each once however often it was made.
    pub(super) deferred: IndexSet<Vec<u8>, foldhash::fast::FixedState>,
}

impl Outbox {
    pub(super) fn unsent(&self) -> usize {
        self.queue.len() + self.writer_backlog
    }

    pub(super) fn move_into(&mut self, out: &mut Vec<u8>) {
        if out.is_empty() && !self.queue.is_empty() {
            mem::swap(out, &mut self.queue);
        } else {
            out.append(&mut self.queue);
        }
        self.writer_backlog = self.writer_backlog.max(out.len());
    }

    /// Ends a time of congestion. The caller wakes the tasks, once it has let go of the lock.
    pub(super) fn relieve(&mut self) -> Vec<Waker> {
        self.queue.extend(mem::take(&mut self.deferred).into_iter().flatten());
        mem::take(&mut self.parked)
    }
}
