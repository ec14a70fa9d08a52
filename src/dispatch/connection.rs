//! The loop: serve what has been read, write what is ready, read more.

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Sleep, sleep};

use super::idle::Idle;
use super::output::Output;
use super::router::Router;
use super::{Limits, Peer, Service};
use crate::frame::Framer;

/// Replies go out after this many lines, or bytes of reply, even if more input is at hand. The
/// client can then work on them while we go on, and neither side waits for the other to wake.
const BURST_LINES: usize = 32;
const BURST_BYTES: usize = 32 * 1024;
/// After this many rounds, the tasks get their turn.
const ROUNDS_PER_POLL: usize = 4;
/// Time to write the errors for the handlers that missed the deadline.
const LAST_WRITE: Duration = Duration::from_millis(100);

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
    serve_and_shrink(service, reader, writer, limits, |_, _| ()).await
}

/// As [`serve`], with `shrink` called whenever a busy time has ended.
pub(crate) async fn serve_and_shrink<R: AsyncRead + Unpin, W: AsyncWrite + Unpin>(
    service: impl Service,
    reader: R,
    writer: W,
    limits: Limits,
    shrink: fn(&mut R, &mut W),
) -> io::Result<()> {
    let peer = Peer::new(limits);
    let mut connection = Connection {
        reader,
        total_read: 0,
        framer: Framer::new(peer.limits().max_line_bytes),
        router: Router::new(service, peer.clone()),
        output: Output::new(writer),
        peer,
        stage: Stage::Reading,
        idle: Idle::default(),
        shrink,
    };
    match poll_fn(|cx| connection.poll(cx)).await {
        Err(error) if is_departure(&error) => Ok(()),
        outcome => outcome,
    }
}

fn is_departure(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset)
}

struct Connection<S, R, W> {
    reader: R,
    /// All that has been read, wrapping.
    total_read: usize,
    framer: Framer,
    router: Router<S>,
    output: Output<W>,
    peer: Peer,
    stage: Stage,
    idle: Idle,
    shrink: fn(&mut R, &mut W),
}

enum Stage {
    Reading,
    /// The input has ended, but the framer may hold lines.
    LastLines,
    /// Only handlers and output remain.
    Draining(Deadline),
}

struct Deadline {
    timer: Pin<Box<Sleep>>,
    /// The output's count when it was set.
    written: usize,
    /// Whether handlers have been paused since then, because the client was behind.
    was_congested: bool,
}

impl<S: Service, R: AsyncRead + Unpin, W: AsyncWrite + Unpin> Connection<S, R, W> {
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        for _ in 0..ROUNDS_PER_POLL {
            let has_served_all = !self.peer.is_congested() && self.serve_burst();
            self.output.send(&self.peer, cx)?;
            match self.stage {
                Stage::Draining(_) => return self.poll_drain(cx).map(Ok),
                _ if self.peer.is_congested() => return Poll::Pending,
                _ if !has_served_all => {}
                Stage::Reading => ready!(self.poll_read(cx))?,
                Stage::LastLines => {
                    self.peer.end_input();
                    self.drain_for(self.peer.limits().drain_timeout);
                }
            }
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }

    /// Serves lines until there are no more, which gives `true`, or their replies are worth a write.
    fn serve_burst(&mut self) -> bool {
        let out = &mut self.output.buffer;
        let enough = out.len() + BURST_BYTES;
        for _ in 0..BURST_LINES {
            let Some(frame) = self.framer.next_frame() else {
                return true;
            };
            self.router.route(frame, out);
            if out.len() >= enough || self.peer.is_congested() {
                break;
            }
        }
        false
    }

    fn poll_read(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut spare = ReadBuf::new(self.framer.spare());
        if Pin::new(&mut self.reader).poll_read(cx, &mut spare)?.is_pending() {
            self.shrink_if_idle(cx);
            return Poll::Pending;
        }
        match spare.filled().len() {
            0 => {
                self.framer.finish();
                self.stage = Stage::LastLines;
            }
            count => {
                self.framer.commit(count);
                self.total_read = self.total_read.wrapping_add(count);
            }
        }
        Poll::Ready(Ok(()))
    }

    fn shrink_if_idle(&mut self, cx: &mut Context<'_>) {
        let released = self.peer.inspect(|state| state.in_flight.released_bytes);
        let traffic =
            self.total_read.wrapping_add(self.output.total_written).wrapping_add(released);
        if self.output.is_flushed() && self.idle.has_begun(traffic, cx) {
            self.framer.shrink();
            self.router.parser.shrink();
            self.output.buffer.shrink_to_fit();
            self.peer.update(|state| state.outbox.queue.shrink_to_fit());
            (self.shrink)(&mut self.reader, &mut self.output.writer);
            #[cfg(all(target_os = "linux", target_env = "gnu"))]
            super::trim_glibc::release_free_memory();
        }
    }

    fn drain_for(&mut self, time: Duration) {
        self.stage = Stage::Draining(Deadline {
            timer: Box::pin(sleep(time)),
            written: self.output.total_written,
            was_congested: false,
        });
    }

    fn poll_drain(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let (is_working, has_queued) = self.peer.inspect(|state| {
            (state.in_flight.len() + state.open_batches > 0, !state.outbox.queue.is_empty())
        });
        if !is_working && !has_queued && self.output.is_flushed() {
            return Poll::Ready(());
        }
        let Stage::Draining(deadline) = &mut self.stage else {
            return Poll::Pending;
        };
        deadline.was_congested |= self.peer.is_congested();
        ready!(deadline.timer.as_mut().poll(cx));

        let is_client_reading = deadline.written != self.output.total_written;
        if is_client_reading && (!is_working || deadline.was_congested) {
            // The delay is the client's, and it still wants its replies.
            self.drain_for(self.peer.limits().drain_timeout.max(LAST_WRITE));
        } else if is_working && self.peer.abandon() {
            tracing::warn!("handlers were still running after the end of input (drain_timeout)");
            // A client that is reading gets its full time, and one that is not gets a moment.
            let time =
                if is_client_reading { self.peer.limits().drain_timeout } else { Duration::ZERO };
            self.drain_for(time.max(LAST_WRITE));
        } else {
            let unsent = self.output.unsent();
            tracing::warn!(
                "the client has stopped reading, and misses {unsent} bytes (drain_timeout)"
            );
            return Poll::Ready(());
        }
        self.poll_drain(cx)
    }
}

impl<S, R, W> Drop for Connection<S, R, W> {
    fn drop(&mut self) {
        self.peer.end_input();
        self.peer.abandon();
    }
}
