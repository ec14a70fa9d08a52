//! The one writer.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{io, mem};

use tokio::io::AsyncWrite;

use super::replies::Replies;
use crate::jsonrpc::encode::line_separators;

pub(super) struct Output<W> {
    /// `None` once it is closed.
    pub(super) writer: Option<W>,
    /// Earlier buffers of replies, oldest first. While the other end is behind, a full buffer moves
    /// here instead of growing, and is freed as soon as it is written.
    backlog: VecDeque<Box<[u8]>>,
    backlog_bytes: usize,
    /// The writer has taken this much from the start of the oldest buffer.
    written: usize,
    /// The newest buffer is fit to be written up to here.
    escaped: usize,
    needs_flush: bool,
    /// All that the writer has taken, wrapping.
    pub(super) total_written: usize,
}

impl<W: AsyncWrite + Unpin> Output<W> {
    pub(super) fn new(writer: W) -> Self {
        Self {
            writer: Some(writer),
            backlog: VecDeque::new(),
            backlog_bytes: 0,
            written: 0,
            escaped: 0,
            needs_flush: false,
            total_written: 0,
        }
    }

    pub(super) fn unsent(&self, replies: &Replies) -> usize {
        self.backlog_bytes + replies.out.len() - self.written
    }

    /// Whether all that has been said is out.
    pub(super) fn is_flushed(&self, replies: &Replies) -> bool {
        self.unsent(replies) == 0 && !self.needs_flush && !replies.peer.outbox().has_queued()
    }

    /// Writes what the writer will take. The caller is woken when it will take more.
    pub(super) fn send(&mut self, replies: &mut Replies, cx: &mut Context<'_>) -> io::Result<()> {
        let is_closing = replies.peer.is_closing();
        replies.collect_queued();
        line_separators(&mut replies.out, self.escaped);
        if let Poll::Ready(flushed) = self.poll_flush(&replies.out, cx) {
            flushed?;
        }
        let (unsent, limit) = (self.unsent(replies), replies.peer.limits().max_unsent_bytes);
        if unsent > limit && replies.out.len() > limit / 8 {
            self.backlog_bytes += replies.out.len();
            self.backlog.push_back(mem::take(&mut replies.out).into());
        } else if self.backlog.is_empty() && self.written >= unsent {
            // Moving the rest only when it is the smaller part keeps the cost linear.
            replies.out.drain(..mem::take(&mut self.written));
        }
        self.escaped = replies.out.len();
        replies.peer.outbox().report_unsent(unsent);

        if is_closing
            && self.is_flushed(replies)
            && let Some(writer) = &mut self.writer
            && Pin::new(writer).poll_shutdown(cx)?.is_ready()
        {
            self.writer = None;
        }
        Ok(())
    }

    fn poll_flush(&mut self, newest: &[u8], cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Some(writer) = &mut self.writer else {
            self.written = newest.len();
            return Poll::Ready(Ok(()));
        };
        loop {
            let oldest = self.backlog.front().map_or(newest, |lines| lines);
            if self.written < oldest.len() {
                let count = ready!(Pin::new(&mut *writer).poll_write(cx, &oldest[self.written..]))?;
                if count == 0 {
                    return Poll::Ready(Err(io::ErrorKind::WriteZero.into()));
                }
                self.written += count;
                self.total_written = self.total_written.wrapping_add(count);
                self.needs_flush = true;
            } else if self.backlog.pop_front().is_some() {
                self.backlog_bytes -= mem::take(&mut self.written);
            } else {
                break;
            }
        }
        if self.needs_flush {
            ready!(Pin::new(writer).poll_flush(cx))?;
            self.needs_flush = false;
        }
        Poll::Ready(Ok(()))
    }
}
