//! Output on the reactor.

use std::fs::File;
use std::io::{self, ErrorKind::WouldBlock};
use std::os::fd::OwnedFd;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncWrite, Interest};
use tokio::net::unix::pipe::{Receiver, Sender};

use super::Shrink;
use super::kind::Kind;

pub(super) struct Writer {
    stream: OwnedFd,
    kind: Kind,
    /// Registered only while the stream is full. Otherwise each read by the client would wake us.
    room: Option<Sender>,
}

impl Writer {
    pub(super) fn new(stream: OwnedFd, kind: Kind) -> Self {
        Self { stream, kind, room: None }
    }
}

impl AsyncWrite for Writer {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let Self { stream, kind, room } = self.get_mut();
        loop {
            let written = match room {
                None => kind.write(&*stream, bytes),
                Some(room) => {
                    ready!(room.poll_write_ready(cx))?;
                    room.try_io(|| kind.write(&*stream, bytes))
                }
            };
            if !written.as_ref().is_err_and(|error| error.kind() == WouldBlock) {
                return Poll::Ready(written);
            }
            if room.is_none() {
                kind.grow(&*stream);
                *room = Some(Sender::from_owned_fd_unchecked(stream.try_clone()?)?);
            }
        }
    }

    fn poll_flush(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.room = None;
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}

impl Shrink for Writer {
    fn shrink(&mut self) {
        self.kind.shrink(&self.stream);
    }
}

/// Waits until the client closes our output, which we would otherwise learn only by writing.
pub(super) async fn departure(output: File) {
    // Registered for reading, it counts as writable only on an error or a hang-up.
    match Receiver::from_file_unchecked(output) {
        Ok(output) => drop(output.ready(Interest::WRITABLE).await),
        // A file that the reactor cannot watch has no reader to depart.
        Err(_) => std::future::pending().await,
    }
}
