//! The one writer.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::AsyncWrite;

use super::Peer;

pub(super) struct Output<W> {
    pub(super) writer: W,
    /// Whole lines. Replies that are ready in place are encoded straight into it.
    pub(super) buffer: Vec<u8>,
    /// `written <= buffer.len()`. The writer has taken everything before it.
    written: usize,
    needs_flush: bool,
    /// All that the writer has taken, wrapping.
    pub(super) total_written: usize,
}

impl<W: AsyncWrite + Unpin> Output<W> {
    pub(super) fn new(writer: W) -> Self {
        Self { writer, buffer: Vec::new(), written: 0, needs_flush: false, total_written: 0 }
    }

    pub(super) fn unsent(&self) -> usize {
        self.buffer.len() - self.written
    }

    pub(super) fn is_flushed(&self) -> bool {
        self.unsent() == 0 && !self.needs_flush
    }

    /// Writes what the writer will take. The caller is woken when there is more to do.
    pub(super) fn send(&mut self, peer: &Peer, cx: &mut Context<'_>) -> io::Result<()> {
        if peer.has_queued() {
            peer.update(|state| state.outbox.move_into(&mut self.buffer));
        }
        if let Poll::Ready(flushed) = self.poll_flush(cx) {
            flushed?;
        }
        // Moving the rest only when it is the smaller part keeps the cost linear.
        if self.written >= self.unsent() {
            self.buffer.drain(..std::mem::take(&mut self.written));
        }
        peer.update(|state| {
            state.outbox.writer_backlog = self.unsent();
            state.outbox.writer.get_or_insert_with(|| cx.waker().clone()).clone_from(cx.waker());
        });
        if peer.has_queued() {
            cx.waker().wake_by_ref();
        }
        Ok(())
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        while self.unsent() > 0 {
            let rest = &self.buffer[self.written..];
            let count = ready!(Pin::new(&mut self.writer).poll_write(cx, rest))?;
            if count == 0 {
                return Poll::Ready(Err(io::ErrorKind::WriteZero.into()));
            }
            self.written += count;
            self.total_written = self.total_written.wrapping_add(count);
            self.needs_flush = true;
        }
        if self.needs_flush {
            ready!(Pin::new(&mut self.writer).poll_flush(cx))?;
            self.needs_flush = false;
        }
        Poll::Ready(Ok(()))
    }
}
