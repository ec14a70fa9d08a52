//! One request, from its arrival to its answer or its task.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use super::batch::Batch;
use super::unwind::panicked;
use super::{Peer, Scope, task};
use crate::jsonrpc::{Encode, Id, Json, RpcError, encode};

/// A request that awaits its answer. Dropped without one, it answers with an internal error.
pub struct Call<'a> {
    id: Id<'a>,
    method: &'a str,
    params: Json<'a>,
    line_bytes: usize,
    replies: Replies<'a>,
    scope: Option<Scope>,
    is_settled: bool,
}

/// Where the replies to one line go.
pub(super) struct Replies<'a> {
    pub(super) out: &'a mut Vec<u8>,
    pub(super) peer: &'a Peer,
    pub(super) batch: Option<&'a Arc<Batch>>,
}

impl Replies<'_> {
    #[inline]
    pub(super) fn write(&mut self, id: Option<&Id<'_>>, reply: impl FnOnce(&mut Vec<u8>)) {
        // What a handler sent before its reply must go out before it.
        if self.peer.has_queued() {
            self.collect_queued();
        }
        match self.batch {
            None => reply(self.out),
            Some(batch) => batch.add(id, reply),
        }
    }

    fn collect_queued(&mut self) {
        self.peer.update(|state| state.outbox.move_into(self.out));
    }
}

impl<'a> Call<'a> {
    #[inline]
    pub(super) fn new(
        id: Id<'a>,
        method: &'a str,
        params: Json<'a>,
        line_bytes: usize,
        replies: Replies<'a>,
    ) -> Self {
        Self { id, method, params, line_bytes, replies, scope: None, is_settled: false }
    }

    /// The request's id.
    pub fn id(&self) -> &Id<'a> {
        &self.id
    }

    /// The request's method.
    pub fn method(&self) -> &'a str {
        self.method
    }

    /// The request's parameters: an object or an array, and `{}` if it had none.
    pub fn params(&self) -> Json<'a> {
        self.params
    }

    /// The connection that the request came on.
    pub fn peer(&self) -> &'a Peer {
        self.replies.peer
    }

    /// A handle for sending progress, asking the client and noticing cancellation.
    pub fn scope(&mut self) -> Scope {
        self.scope.get_or_insert_with(|| Scope::new(self.replies.peer.clone())).clone()
    }

    /// Answers now, however busy the connection is.
    #[inline]
    pub fn reply(mut self, result: &(impl Encode + ?Sized)) {
        self.settle(|out, id| encode::result(out, id, result));
    }

    /// Answers now with an error.
    pub fn fail(mut self, error: RpcError) {
        self.settle(|out, id| encode::error(out, Some(id), &error));
    }

    /// Answers with the outcome of `handler`, which is dropped if the request is cancelled.
    ///
    /// On a connection that is at its limits, `handler` is not polled, and the answer is an
    /// [overload error](RpcError::OVERLOADED).
    pub fn run<T: Encode>(
        self,
        handler: impl Future<Output = Result<T, RpcError>> + Send + 'static,
    ) {
        self.run_pinned(Box::pin(handler));
    }

    /// As [`run`](Self::run), for a future that may move after its first poll.
    #[inline]
    pub(crate) fn run_pinned<T: Encode>(
        mut self,
        mut handler: impl Future<Output = Result<T, RpcError>> + Unpin + Send + 'static,
    ) {
        if let Some(overload) = self.peer().overload() {
            return self.fail(overload);
        }
        // A task is polled when it starts, so a wake-up before then need not go anywhere.
        match Pin::new(&mut handler).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(Ok(result)) => self.reply(&result),
            Poll::Ready(Err(error)) => self.fail(error),
            Poll::Pending => {
                self.is_settled = true;
                let Replies { peer, batch, .. } = self.replies;
                // What the handler may be holding: the text, and a value for each node.
                let bytes =
                    self.line_bytes + self.params.node_count() * size_of::<serde_json::Value>();
                task::Ticket::issue(peer, &self.id, bytes, self.scope.take(), batch.cloned())
                    .spawn(handler);
            }
        }
    }

    #[inline]
    fn settle(&mut self, reply: impl FnOnce(&mut Vec<u8>, &Id<'_>)) {
        if let Some(scope) = self.scope.take() {
            scope.close();
            // Taking the lock waits out a thread that found the scope open a moment ago.
            self.replies.collect_queued();
        }
        self.replies.write(Some(&self.id), |out| reply(out, &self.id));
        self.is_settled = true;
    }

    #[cold]
    fn settle_unanswered(&mut self) {
        let error = if std::thread::panicking() {
            panicked()
        } else {
            RpcError::internal("the service gave no reply")
        };
        self.settle(|out, id| encode::error(out, Some(id), &error));
    }
}

impl Drop for Call<'_> {
    #[inline]
    fn drop(&mut self) {
        if !self.is_settled {
            self.settle_unanswered();
        }
    }
}

impl fmt::Debug for Call<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut call = formatter.debug_struct("Call");
        call.field("id", &self.id).field("method", &self.method).finish_non_exhaustive()
    }
}
