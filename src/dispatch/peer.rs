//! What a connection shares with other tasks and threads. Each part has its own lock, and does its
//! own waking.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex, OnceLock};
use std::{fmt, mem};

use tokio::sync::Notify;

use super::bell::Bell;
use super::held::{Charge, Held};
use super::id_index::Cancel;
use super::limits::Limits;
use super::outbox::{Delivery, Outbox};
use super::questions::{Outcome, Pending, Questions};
use super::threads::Threads;
use super::unwind::lock;
use crate::jsonrpc::{Encode, Id, Json, RpcError, Value, encode};

/// The other end of a connection. Clones are cheap, and work from any task or thread.
#[derive(Clone)]
pub struct Peer(Arc<Shared>);

struct Shared {
    limits: Limits,
    bell: Arc<Bell>,
    outbox: Outbox,
    questions: Arc<Questions>,
    threads: Arc<Threads>,
    held: Arc<Held>,
    cancels: Mutex<Vec<Cancel>>,
    has_cancels: AtomicBool,
    is_closing: AtomicBool,
    input_end: Notify,
    default_notification: OnceLock<fn(&str, Json<'_>, &Peer)>,
}

impl Peer {
    pub(super) fn new(limits: Limits) -> Self {
        let bell = Arc::<Bell>::default();
        Self(Arc::new(Shared {
            outbox: Outbox::new(limits.max_unsent_bytes, Arc::clone(&bell)),
            questions: Arc::default(),
            threads: Arc::new(Threads::new(limits.max_blocking_threads, Arc::clone(&bell))),
            held: Arc::default(),
            cancels: Mutex::default(),
            has_cancels: AtomicBool::new(false),
            is_closing: AtomicBool::new(false),
            input_end: Notify::new(),
            default_notification: OnceLock::new(),
            limits,
            bell,
        }))
    }

    /// Sends a request at once. `read` gets the response's `result`, or its `error`, where it lies
    /// in the input. It runs on the connection, so it must not block.
    pub fn request<T: Send + 'static>(
        &self,
        method: &str,
        params: &(impl Encode + ?Sized),
        read: impl FnOnce(Result<Json<'_>, Json<'_>>) -> T + Send + 'static,
    ) -> Pending<T> {
        self.request_unless(None, method, params, read)
    }

    /// Sends a notification. Gives `false`, and drops it, if the connection is over or the other
    /// end has left half of [`Limits::max_unsent_bytes`] unread.
    pub fn notify(&self, method: &str, params: &(impl Encode + ?Sized)) -> bool {
        self.outbox().post(Delivery::IfRoom, None, |out| encode::notification(out, method, params))
    }

    /// Stops the request whose id is `id`, if it is in flight. Nothing more is sent for it.
    pub fn cancel(&self, id: Json<'_>) {
        let cancel = match id.value() {
            Value::Float(number) => Some(Cancel::Near(number)),
            _ => Id::from_json(id).map(|id| Cancel::Exactly(id.to_static())),
        };
        lock(&self.0.cancels).extend(cancel);
        self.0.has_cancels.store(true, Release);
        self.0.bell.ring();
    }

    /// Runs `work` on a thread, once one of [`Limits::max_blocking_threads`] is free. For the work
    /// of a request, use [`Call::blocking`](super::Call::blocking).
    ///
    /// Dropping the future before then drops the work. After that the work runs to its end.
    pub fn blocking<T, F>(&self, work: F) -> impl Future<Output = Result<T, RpcError>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        let peer = self.clone();
        async move { peer.0.threads.run(peer.outbox(), work).await }
    }

    /// Writes what has been sent so far, and then closes the output. Reading goes on to its end.
    pub fn close(&self) {
        self.outbox().shut();
        self.0.is_closing.store(true, Release);
        self.0.bell.ring();
    }

    /// Waits until the other end has sent all that it will. A handler that would never end should.
    pub async fn input_ended(&self) {
        let ended = self.0.input_end.notified();
        if !self.0.questions.is_over() {
            ended.await;
        }
    }

    /// Waits until the other end has no more than [`Limits::max_unsent_bytes`] to read.
    pub(crate) async fn room(&self) {
        self.outbox().room().await;
    }

    /// Sets who hears the notifications for which the service has no method.
    pub(crate) fn set_default_notification(&self, hear: fn(&str, Json<'_>, &Peer)) {
        let _ = self.0.default_notification.set(hear);
    }

    pub(super) fn hear_by_default(&self, method: &str, params: Json<'_>) {
        if let Some(hear) = self.0.default_notification.get() {
            hear(method, params, self);
        }
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.0.limits
    }

    pub(super) fn request_unless<T: Send + 'static>(
        &self,
        is_void: Option<&AtomicBool>,
        method: &str,
        params: &(impl Encode + ?Sized),
        read: impl FnOnce(Outcome<'_>) -> T + Send + 'static,
    ) -> Pending<T> {
        let send = |id: &Id<'_>| {
            let write = |out: &mut Vec<u8>| encode::request(out, id, method, params);
            self.outbox().post(Delivery::Always, is_void, write)
        };
        self.0.questions.ask(send, read)
    }

    /// No answer to our own requests can come now, so those who wait for one are told.
    pub(super) fn end_input(&self) {
        self.0.questions.end();
        self.0.input_end.notify_waiters();
    }

    #[inline]
    pub(super) fn has_cancels(&self) -> bool {
        self.0.has_cancels.load(Relaxed)
    }

    pub(super) fn take_cancels(&self) -> Vec<Cancel> {
        self.0.has_cancels.swap(false, Acquire);
        mem::take(&mut lock(&self.0.cancels))
    }

    pub(super) fn is_closing(&self) -> bool {
        self.0.is_closing.load(Acquire)
    }

    /// Refuses `bytes` that would be more than may be held. Alone, any amount may.
    #[inline]
    pub(crate) fn has_room_to_hold(&self, bytes: impl FnOnce() -> usize) -> Result<(), RpcError> {
        let (held, limit) = (self.held().bytes(), self.limits().max_held_bytes);
        if held > 0 && held + bytes() > limit {
            return Err(RpcError::overloaded(format_args!(
                "the requests in flight would hold over {limit} bytes (max_held_bytes)"
            )));
        }
        Ok(())
    }

    pub(super) fn charge(&self, bytes: usize) -> Charge {
        Charge::new(&self.0.held, bytes)
    }

    #[inline]
    pub(super) fn held(&self) -> &Held {
        &self.0.held
    }

    #[inline]
    pub(super) fn outbox(&self) -> &Outbox {
        &self.0.outbox
    }

    pub(super) fn questions(&self) -> &Questions {
        &self.0.questions
    }

    pub(super) fn threads(&self) -> &Threads {
        &self.0.threads
    }

    pub(super) fn bell(&self) -> &Arc<Bell> {
        &self.0.bell
    }
}

impl fmt::Debug for Peer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Peer").finish_non_exhaustive()
    }
}
