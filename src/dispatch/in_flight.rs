//! Running the handlers that have to wait, on the connection's own task.

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use tokio::task::coop::has_budget_remaining;

use super::advice::{Advice, Pulse};
use super::batch::Batch;
use super::held::Charge;
use super::id_index::Cancel;
use super::peer::Peer;
use super::replies::{Addressee, Replies};
use super::scope::Scope;
use super::unwind::{contain, panicked};
use super::waiting::{Slot, Waiting};
use crate::jsonrpc::{Encode, Id, RpcError, encode};

/// What polls a handler, given its request's label, whatever its result is.
pub(super) trait Handler: Any + Send {
    fn poll_reply(
        &mut self,
        cx: &mut Context<'_>,
        to: Addressee<'_>,
        id: &Id<'_>,
        replies: &mut Replies,
    ) -> Poll<()>;

    /// Drops it, and leaves its box for another.
    fn clear(&mut self);
}

impl<T: Encode, F> Handler for Option<F>
where
    F: FnMut(&mut Context<'_>, &str) -> Poll<Result<T, RpcError>> + Send + 'static,
{
    fn poll_reply(
        &mut self,
        cx: &mut Context<'_>,
        to: Addressee<'_>,
        id: &Id<'_>,
        replies: &mut Replies,
    ) -> Poll<()> {
        let Some(poll) = self else { return Poll::Ready(()) };
        let outcome = ready!(replies.advice.poll(to.label, || poll(cx, to.label)));
        match outcome {
            Ok(result) => replies.write(to, |out| encode::result_with_separators(out, id, &result)),
            Err(error) => replies.fail(to, &error),
        }
        Poll::Ready(())
    }

    fn clear(&mut self) {
        *self = None;
    }
}

pub(super) struct Request {
    pub(super) handler: Box<dyn Handler>,
    pub(super) scope: Option<Scope>,
    pub(super) batch: Option<Arc<Batch>>,
    /// What it counts as holding for as long as it waits.
    pub(super) bytes: usize,
    /// The same for one that has a thread, which may outlive it.
    pub(super) charge: Option<Arc<Charge>>,
}

pub(super) struct InFlight {
    pub(super) replies: Replies,
    pub(super) waiting: Waiting<Request>,
    /// What handlers have written since the client fell behind.
    late_bytes: usize,
    /// Slots that were woken when that was past its limit.
    paused: BTreeSet<usize>,
    /// The boxes of handlers that have ended.
    pub(super) spares: Vec<Box<dyn Handler>>,
}

impl InFlight {
    pub(super) fn new(peer: Peer, pulse: Pulse) -> Self {
        Self {
            waiting: Waiting::new(Arc::clone(peer.bell())),
            replies: Replies { peer, out: Vec::new(), advice: Advice::new(pulse) },
            late_bytes: 0,
            paused: BTreeSet::new(),
            spares: Vec::new(),
        }
    }

    /// Polls woken handlers until they have written `enough` bytes. Gives whether any was due.
    pub(super) fn run_woken(&mut self, enough: usize) -> bool {
        let is_congested = self.replies.peer.outbox().is_congested();
        if !is_congested {
            self.late_bytes = 0;
            while let Some(index) = self.paused.pop_first() {
                self.waiting.wake(index);
            }
        }
        let is_pausing = self.late_bytes > self.replies.peer.limits().max_late_bytes;

        self.waiting.gather_woken();
        let (start, mut has_run) = (self.replies.out.len(), false);
        while has_budget_remaining()
            && self.replies.out.len() - start < enough
            && let Some(index) = self.waiting.next_due()
        {
            self.take_cancels();
            self.run(index, is_pausing);
            has_run = true;
        }
        if is_congested {
            self.late_bytes += self.replies.out.len() - start;
        }
        has_run
    }

    pub(super) fn has_paused(&self) -> bool {
        !self.paused.is_empty()
    }

    #[inline]
    pub(super) fn take_cancels(&mut self) {
        if self.replies.peer.has_cancels() {
            self.cancel(&self.replies.peer.take_cancels());
        }
    }

    #[cold]
    fn cancel(&mut self, cancels: &[Cancel]) {
        for cancel in cancels {
            self.waiting.find(cancel).into_iter().for_each(|index| self.end(index, None));
        }
    }

    /// Stops the handlers that are paused, since they may hold locks that others need.
    pub(super) fn stop_paused(&mut self) {
        let why = "the client left its replies unread for too long (pause_timeout)";
        let error = RpcError::internal(why);
        while let Some(index) = self.paused.pop_first() {
            self.end(index, Some(&error));
        }
    }

    pub(super) fn stop_all(&mut self) {
        let error = RpcError::internal("the server stopped before the handler had finished");
        self.waiting.all().into_iter().for_each(|index| self.end(index, Some(&error)));
    }

    fn run(&mut self, index: usize, is_pausing: bool) {
        let Some(Slot { entry: Some((id, request)), label, waker, .. }) = self.waiting.slot(index)
        else {
            return;
        };
        // A thread's result takes the same room whether or not we collect it.
        if is_pausing && request.charge.is_none() {
            self.paused.insert(index);
            return;
        }
        let (scope, batch) = (request.scope.as_ref(), request.batch.as_deref());
        let to = Addressee { id: Some(id), label, scope, batch };
        let cx = &mut Context::from_waker(waker);
        match contain(|| request.handler.poll_reply(cx, to, id, &mut self.replies)) {
            Some(Poll::Pending) => {}
            Some(Poll::Ready(())) => {
                let Some((_, Request { mut handler, .. })) = self.remove(index) else { return };
                contain(|| handler.clear());
                self.spares.push(handler);
            }
            None => self.end(index, Some(&panicked())),
        }
    }

    #[inline]
    pub(super) fn boxed<H: Handler>(&mut self, handler: H) -> Box<dyn Handler> {
        match self.spares.pop().and_then(|spare| (spare as Box<dyn Any>).downcast::<H>().ok()) {
            Some(mut spare) => {
                *spare = handler;
                spare
            }
            None => Box::new(handler),
        }
    }

    pub(super) fn insert(&mut self, id: Id<'static>, label: &str, request: Request) {
        self.replies.peer.held().take_here(request.bytes);
        self.waiting.insert(id, label, request);
    }

    fn remove(&mut self, index: usize) -> Option<(Id<'static>, Request)> {
        let held = self.replies.peer.held();
        self.waiting.remove(index).inspect(|(_, request)| held.release_here(request.bytes))
    }

    /// Ends a request that its handler has not answered: with `error`, or in silence.
    fn end(&mut self, index: usize, error: Option<&RpcError>) {
        let Some((id, request)) = self.remove(index) else { return };
        self.paused.remove(&index);
        let (scope, batch) = (request.scope.as_ref(), request.batch.as_deref());
        match (error, scope) {
            (Some(error), _) => {
                self.replies.fail(Addressee { id: Some(&id), label: "", scope, batch }, error);
            }
            (None, Some(scope)) => self.replies.close(scope),
            (None, None) => {}
        }
        contain(|| drop(request));
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        self.replies.peer.outbox().abandon();
        self.replies.peer.end_input();
        self.stop_all();
    }
}
