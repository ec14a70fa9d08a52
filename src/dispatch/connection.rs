//! The loop: read, serve what has been read, write what is ready, and run the handlers that woke.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::task::coop::has_budget_remaining;
use tokio::time::timeout;

use super::aside::Aside;
use super::ending::{Drain, Period, ReadMark, Remains, Verdict};
use super::idle::Idle;
use super::limits::Limits;
use super::output::Output;
use super::peer::Peer;
use super::router::Router;
use super::service::Service;
use super::surroundings::Surroundings;
use crate::frame::Framer;
use crate::jsonrpc::RpcError;

/// Replies go out once half of a read is served, so that the client can work on them while we do
/// the rest. Each write may wake it, so there is none for fewer lines than this,
const BURST_LINES: usize = 32;
/// unless their replies are this large.
const BURST_BYTES: usize = 32 * 1024;
/// After this many rounds, other tasks get their turn.
const ROUNDS_PER_POLL: usize = 8;
/// How much input is set aside while the other end is behind, in case its end is near. Once it is
/// known to be, more than a kernel holds for a stream.
const READ_AHEAD_BYTES: usize = 1024 * 1024;
const LAST_READ_AHEAD_BYTES: usize = 32 * 1024 * 1024;
/// How long threads get to notice that the client has gone away in the middle of their work.
const DEPARTURE_TIMEOUT: Duration = Duration::from_secs(1);

/// Serves one connection until its input ends and its requests are answered, or the client goes away.
///
/// It must run in a tokio runtime that has timers. Dropping the future stops the handlers.
///
/// # Errors
/// Any I/O error other than the client's going away.
pub async fn serve(
    service: impl Service,
    reader: impl AsyncRead + Unpin,
    writer: impl AsyncWrite + Unpin,
    limits: Limits,
) -> io::Result<()> {
    serve_in((), service, reader, writer, limits).await
}

/// As [`serve`], for an end that makes requests of its own. Nothing is read or written unless the
/// future runs, so spawn it.
///
/// ```
/// use linewire::dispatch::{Call, Limits, connect, serve};
///
/// fn echo(call: Call<'_>) {
///     let params = call.params();
///     call.reply(&params);
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> linewire::Result<()> {
/// let (ours, theirs) = tokio::io::duplex(4096);
/// let (reader, writer) = tokio::io::split(theirs);
/// tokio::spawn(serve(echo, reader, writer, Limits::default()));
///
/// let (reader, writer) = tokio::io::split(ours);
/// let (peer, connection) = connect(echo, reader, writer, Limits::default());
/// tokio::spawn(connection);
/// let answer = peer.request("echo", &["hello"][..], |outcome| outcome.ok()?.parse().ok());
/// assert_eq!(answer.await?, Some(["hello".to_owned()]));
/// # Ok(()) }
/// ```
pub fn connect(
    service: impl Service,
    reader: impl AsyncRead + Unpin,
    writer: impl AsyncWrite + Unpin,
    limits: Limits,
) -> (Peer, impl Future<Output = io::Result<()>>) {
    let mut connection = Connection::new((), service, reader, writer, limits);
    (connection.peer.clone(), async move { connection.run().await })
}

/// As [`serve`], on streams of which more is known.
pub(crate) fn serve_in<R: AsyncRead + Unpin, W: AsyncWrite + Unpin>(
    surroundings: impl Surroundings<R, W>,
    service: impl Service,
    reader: R,
    writer: W,
    limits: Limits,
) -> impl Future<Output = io::Result<()>> {
    let mut connection = Connection::new(surroundings, service, reader, writer, limits);
    async move { connection.run().await }
}

struct Connection<E, S, R, W> {
    surroundings: E,
    reader: R,
    /// All that has been read, wrapping.
    total_read: usize,
    framer: Framer,
    /// Whether the framer may hold a line, and how much input to serve before a write.
    has_lines: bool,
    burst_input: usize,
    read_ahead: usize,
    has_input_ended: bool,
    router: Router<S>,
    output: Output<W>,
    peer: Peer,
    idle: Idle,
    /// Runs while handlers are paused.
    pause: Option<Period>,
    drain: Option<Drain>,
}

impl<E, S, R, W> Connection<E, S, R, W>
where
    E: Surroundings<R, W>,
    S: Service,
    R: AsyncRead + Unpin,
    W: AsyncWrite + Unpin,
{
    fn new(surroundings: E, service: S, reader: R, writer: W, limits: Limits) -> Box<Self> {
        let peer = Peer::new(limits);
        Box::new(Self {
            reader,
            total_read: 0,
            framer: Framer::new(peer.limits().max_line_bytes),
            has_lines: false,
            burst_input: 0,
            read_ahead: READ_AHEAD_BYTES.min(peer.limits().max_held_bytes / 8),
            has_input_ended: false,
            router: Router::new(service, peer.clone(), surroundings.pulse()),
            output: Output::new(writer),
            idle: Idle::default(),
            pause: None,
            drain: None,
            surroundings,
            peer,
        })
    }

    async fn run(&mut self) -> io::Result<()> {
        let departures = [ErrorKind::BrokenPipe, ErrorKind::ConnectionReset];
        let outcome = poll_fn(|cx| self.poll(cx)).await;
        self.peer.outbox().abandon();
        if outcome.is_err() {
            self.wind_up().await;
        }
        self.peer.end_input();
        if timeout(self.peer.limits().drain_timeout, self.router.shut_down()).await.is_err() {
            tracing::warn!("the shutdown hook did not finish in time (drain_timeout)");
        }
        outcome
            .or_else(|error| if departures.contains(&error.kind()) { Ok(()) } else { Err(error) })
    }

    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.peer.bell().listen(cx.waker());
        self.router.in_flight().take_cancels();
        for _ in 0..ROUNDS_PER_POLL {
            // I/O comes first, since handlers may use up all that tokio lets one task do at a time.
            let has_served = self.take_input(cx)?;
            self.output.send(&mut self.router.in_flight().replies, cx)?;
            let has_run = self.router.in_flight().run_woken(BURST_BYTES);
            if !has_budget_remaining() {
                break;
            }
            if !has_served && !has_run {
                return self.poll_timers(cx);
            }
        }
        cx.waker().wake_by_ref();
        // A handler that never rests must not hold off its own deadline.
        self.poll_timers(cx)
    }

    /// Reads and serves what it may. Gives `false` if the caller will be woken when there is more.
    fn take_input(&mut self, cx: &mut Context<'_>) -> io::Result<bool> {
        let is_congested = self.peer.outbox().is_congested();
        if !is_congested && !self.router.aside.is_empty() {
            self.serve_aside();
            return Ok(true);
        }
        if is_congested && !self.may_read_ahead(cx) {
            return Ok(false);
        }
        if !self.has_lines && (self.has_input_ended || self.poll_read(cx)?.is_pending()) {
            return Ok(false);
        }
        self.router.take_stock();
        if is_congested {
            self.serve_quietly();
        } else {
            self.serve_burst();
        }
        Ok(true)
    }

    fn poll_read(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut spare = ReadBuf::new(self.framer.spare());
        ready!(Pin::new(&mut self.reader).poll_read(cx, &mut spare))?;
        let count = spare.filled().len();
        self.framer.commit(count);
        if count == 0 {
            self.framer.finish();
            self.has_input_ended = true;
        }
        self.total_read = self.total_read.wrapping_add(count);
        (self.has_lines, self.burst_input) = (true, count / 2);
        Poll::Ready(Ok(()))
    }

    /// Serves lines until there are no more, or their replies are worth a write.
    fn serve_burst(&mut self) {
        let enough = self.router.in_flight().replies.out.len() + BURST_BYTES;
        let may_remain = self.framer.pending().len().saturating_sub(self.burst_input);
        for lines in 1.. {
            let Some(frame) = self.framer.next_frame() else {
                self.has_lines = false;
                return;
            };
            self.router.route(frame);
            if self.router.in_flight().replies.out.len() >= enough
                || (lines >= BURST_LINES && self.framer.pending().len() <= may_remain)
            {
                return;
            }
        }
    }

    #[cold]
    fn serve_aside(&mut self) {
        let enough = self.router.in_flight().replies.out.len() + BURST_BYTES;
        while self.router.in_flight().replies.out.len() < enough
            && let Some(input) = self.router.aside.pop()
        {
            self.router.route_input(input);
        }
    }

    #[cold]
    fn serve_quietly(&mut self) {
        while let Some(frame) = self.framer.next_frame() {
            self.router.route_quietly(frame);
        }
        self.has_lines = false;
    }

    /// An end that awaits an answer never stops reading, so two ends cannot wait for each other.
    #[cold]
    fn may_read_ahead(&mut self, cx: &mut Context<'_>) -> bool {
        let set_aside = self.router.aside.bytes();
        if set_aside <= self.read_ahead || self.has_input_ended {
            return true;
        }
        if !self.peer.questions().is_empty() {
            if self.peer.held().bytes() <= self.peer.limits().max_held_bytes {
                return true;
            }
            let why = format_args!("the other end sends, and does not read (max_held_bytes)");
            self.peer.questions().refuse_all(&RpcError::overloaded(why));
        }
        if self.surroundings.poll_hang_up(cx).is_ready() {
            self.read_ahead = LAST_READ_AHEAD_BYTES;
        }
        set_aside <= self.read_ahead
    }

    fn poll_timers(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.surroundings.poll_departure(cx).is_ready() {
            return Poll::Ready(Err(ErrorKind::BrokenPipe.into()));
        }
        self.limit_pause(cx);
        if self.has_input_ended && !self.has_lines {
            return self.poll_drain(cx).map(Ok);
        }
        self.rest_if_idle(cx);
        Poll::Pending
    }

    fn limit_pause(&mut self, cx: &mut Context<'_>) {
        while self.router.in_flight().has_paused() {
            let (length, mark) = (self.peer.limits().pause_timeout, self.read_mark());
            let pause = self.pause.get_or_insert_with(|| Period::new(length, mark));
            let Poll::Ready(has_read) = pause.poll(mark, cx) else { return };
            self.pause = None;
            if !has_read {
                tracing::warn!("the client has stopped reading, so handlers end (pause_timeout)");
                self.router.in_flight().stop_paused();
            }
        }
        self.pause = None;
    }

    fn rest_if_idle(&mut self, cx: &mut Context<'_>) {
        let counts = [self.total_read, self.output.total_written, self.peer.held().released()];
        let traffic = counts.into_iter().fold(0, usize::wrapping_add);
        if self.is_flushed() && self.idle.has_begun(traffic, cx) {
            self.framer.shrink();
            self.router.shrink();
            if let Some(writer) = &mut self.output.writer {
                self.surroundings.rest(&mut self.reader, writer);
            }
        }
    }

    fn poll_drain(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if self.router.aside.is_empty() {
            self.peer.end_input();
        }
        // A thread may send a last line as it ends, so threads are looked at before the output.
        let remains = Remains {
            has_requests: self.router.in_flight().waiting.len() > 0,
            has_threads: !self.peer.threads().are_idle(),
            has_output: !self.is_flushed() || !self.router.aside.is_empty(),
            is_congested: self.peer.outbox().is_congested(),
            read_mark: self.read_mark(),
        };
        let time = self.peer.limits().drain_timeout;
        let drain = self.drain.get_or_insert_with(|| Drain::new(time, remains.read_mark));
        match ready!(drain.poll(&remains, cx)) {
            Verdict::StopHandlers => {
                tracing::warn!(
                    "handlers were still running after the end of input (drain_timeout)"
                );
                self.router.in_flight().stop_all();
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
            Verdict::End if remains.has_output => tracing::warn!(
                "the client has stopped reading, and misses {} bytes (drain_timeout)",
                self.output.unsent(&self.router.in_flight().replies)
            ),
            Verdict::End => {}
        }
        Poll::Ready(())
    }

    /// Nothing more can be written. Threads may still be cleaning up, and answers still be unread.
    async fn wind_up(&mut self) {
        let mut time = self.peer.limits().drain_timeout;
        if self.router.in_flight().waiting.len() > 0 {
            time = time.min(DEPARTURE_TIMEOUT);
        }
        self.router.in_flight().stop_all();
        let is_over = poll_fn(|cx| {
            self.peer.bell().listen(cx.waker());
            while !self.peer.questions().is_empty() {
                if self.has_lines {
                    self.serve_quietly();
                    self.router.aside = Aside::default();
                } else if self.has_input_ended || ready!(self.poll_read(cx)).is_err() {
                    self.peer.end_input();
                }
            }
            if self.peer.threads().are_idle() { Poll::Ready(()) } else { Poll::Pending }
        });
        let _ = timeout(time, is_over).await;
    }

    fn is_flushed(&mut self) -> bool {
        self.output.is_flushed(&self.router.in_flight().replies)
    }

    fn read_mark(&self) -> ReadMark {
        let beyond = self.output.writer.as_ref().map(|writer| self.surroundings.read_mark(writer));
        (self.output.total_written, beyond.unwrap_or(0))
    }
}
