//! One request, from its arrival to its answer or its place among those that wait.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use super::advice::shorten;
use super::batch::Batch;
use super::held::{Charge, HEAVY_BYTES, owned_bytes};
use super::in_flight::{Handler, InFlight, Request};
use super::peer::Peer;
use super::replies::Addressee;
use super::scope::Scope;
use super::unwind::panicked;
use crate::jsonrpc::{Encode, Id, Json, RpcError, encode};

/// A request that awaits its answer. Dropped without one, it answers with an internal error.
pub struct Call<'a> {
    id: Id<'a>,
    method: &'a str,
    params: Json<'a>,
    label: &'a str,
    line_bytes: usize,
    kept_bytes: usize,
    peer: &'a Peer,
    in_flight: &'a mut InFlight,
    batch: Option<&'a Arc<Batch>>,
    scope: Option<Scope>,
    /// Shared with the request's thread, if it has one.
    charge: Option<Arc<Charge>>,
    is_settled: bool,
}

/// Where a message came from.
pub(super) struct Origin<'a> {
    pub(super) line_bytes: usize,
    pub(super) peer: &'a Peer,
    pub(super) batch: Option<&'a Arc<Batch>>,
}

impl<'a> Call<'a> {
    #[inline]
    pub(super) fn new(
        id: Id<'a>,
        method: &'a str,
        params: Json<'a>,
        Origin { line_bytes, peer, batch }: Origin<'a>,
        in_flight: &'a mut InFlight,
    ) -> Self {
        Self {
            id,
            method,
            params,
            label: method,
            line_bytes,
            kept_bytes: 0,
            peer,
            in_flight,
            batch,
            scope: None,
            charge: None,
            is_settled: false,
        }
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
        self.peer
    }

    /// A handle for sending progress, asking the client and noticing cancellation.
    pub fn scope(&mut self) -> Scope {
        self.scope.get_or_insert_with(|| Scope::new(self.peer.clone())).clone()
    }

    /// Names the request in warnings, in place of its method.
    #[inline]
    pub fn label(&mut self, label: &'a str) {
        self.label = label;
    }

    /// Counts `bytes` more towards [`max_held_bytes`](super::Limits::max_held_bytes) if the request has to wait. One owned
    /// copy of the message is counted already.
    #[inline]
    pub fn keeps(&mut self, bytes: usize) {
        self.kept_bytes += bytes;
    }

    /// Whether [`run`](Self::run) would start a handler. Ask before making large arguments.
    ///
    /// # Errors
    /// An [overload error](RpcError::OVERLOADED) that names the limit.
    #[inline]
    pub fn admit(&self) -> Result<(), RpcError> {
        let is_heavy = self.line_bytes > HEAVY_BYTES;
        self.peer.has_room_to_hold(|| if is_heavy { self.weight() } else { 0 })?;
        let limit = self.peer.limits().max_in_flight;
        if self.in_flight.waiting.len() >= limit {
            let limit = format_args!("{limit} requests are in flight (max_in_flight)");
            return Err(RpcError::overloaded(limit));
        }
        Ok(())
    }

    /// As [`Peer::blocking`], for this request's handler to await. The request counts as held until
    /// the work has ended, even if it is cancelled before then.
    pub fn blocking<T, F>(
        &mut self,
        work: F,
    ) -> impl Future<Output = Result<T, RpcError>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        let charge = Arc::clone(self.charge.get_or_insert_with(|| self.peer.charge(0).into()));
        self.peer.blocking(move || {
            let _charge = charge;
            work()
        })
    }

    /// Answers now, however busy the connection is.
    #[inline]
    pub fn reply(mut self, result: &(impl Encode + ?Sized)) {
        self.settle(result);
    }

    /// Answers now with an error.
    pub fn fail(mut self, error: RpcError) {
        self.settle_with(&error);
    }

    /// Answers with the outcome of `handler`, which is dropped if the request is cancelled.
    ///
    /// It runs on the connection's own task, so it must not block. On a connection that is at its
    /// limits it is not polled, and the answer is an [overload error](RpcError::OVERLOADED).
    pub fn run<T: Encode>(
        mut self,
        handler: impl Future<Output = Result<T, RpcError>> + Send + 'static,
    ) {
        if let Err(overload) = self.admit() {
            return self.fail(overload);
        }
        let mut handler = Box::pin(handler);
        match self.poll_in_place(handler.as_mut()) {
            Poll::Ready(Ok(result)) => self.reply(&result),
            Poll::Ready(Err(error)) => self.fail(error),
            Poll::Pending => self.defer(move |cx, _| handler.as_mut().poll(cx)),
        }
    }

    /// Gives an [admitted](Self::admit) handler its first poll.
    #[inline]
    pub(crate) fn poll_in_place<F: Future + ?Sized>(
        &mut self,
        handler: Pin<&mut F>,
    ) -> Poll<F::Output> {
        let InFlight { replies, waiting, .. } = self.in_flight;
        let cx = &mut Context::from_waker(waiting.next_waker());
        replies.advice.poll(self.label, || handler.poll(cx))
    }

    /// Answers with the outcome of `poll`, which wraps what was [polled in
    /// place](Self::poll_in_place) and is called, with the label, when that wakes it. With a scope
    /// it may have more to watch, such as questions, so it is called soon in any case.
    pub(crate) fn defer<T: Encode>(
        &mut self,
        poll: impl FnMut(&mut Context<'_>, &str) -> Poll<Result<T, RpcError>> + Send + 'static,
    ) {
        if self.scope.is_some() {
            self.in_flight.waiting.next_waker().wake_by_ref();
        }
        let handler = self.in_flight.boxed(Some(poll));
        self.wait(handler);
        self.is_settled = true;
    }

    #[inline]
    fn wait(&mut self, handler: Box<dyn Handler>) {
        let (mut bytes, charge) = (self.weight(), self.charge.take());
        if let Some(charge) = &charge {
            charge.add(std::mem::take(&mut bytes));
        }
        let (scope, batch) = (self.scope.take(), self.batch.cloned());
        let request = Request { handler, scope, batch, bytes, charge };
        self.in_flight.insert(self.id.to_static(), shorten(self.label), request);
    }

    /// The most that the handler may be holding.
    fn weight(&self) -> usize {
        let id_bytes = match &self.id {
            Id::Integer(_) => 0,
            Id::String(text) => text.len(),
            Id::Literal(text) => text.len(),
        };
        id_bytes + owned_bytes(self.params) + self.kept_bytes
    }

    #[inline]
    fn parts(&mut self) -> (Addressee<'_>, &Id<'a>, &mut InFlight) {
        let (scope, batch) = (self.scope.as_ref(), self.batch.map(Arc::as_ref));
        let to = Addressee { id: Some(&self.id), label: self.label, scope, batch };
        (to, &self.id, self.in_flight)
    }

    /// As [`reply`](Self::reply), without moving the call, which is large. Only once.
    #[inline]
    pub(crate) fn settle(&mut self, result: &(impl Encode + ?Sized)) {
        let (to, id, in_flight) = self.parts();
        in_flight.replies.write(to, |out| encode::result_with_separators(out, id, result));
        self.is_settled = true;
    }

    /// The same for [`fail`](Self::fail).
    pub(crate) fn settle_with(&mut self, error: &RpcError) {
        let (to, _, in_flight) = self.parts();
        in_flight.replies.fail(to, error);
        self.is_settled = true;
    }

    #[cold]
    fn settle_unanswered(&mut self) {
        self.settle_with(&if std::thread::panicking() {
            panicked()
        } else {
            RpcError::internal("the service gave no reply")
        });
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
