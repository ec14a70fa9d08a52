//! A host that kills a launcher such as `sh` or `npx` may leave our stdin open for ever.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use rustix::process::{PidfdFlags, getppid, pidfd_open};
use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::unix::pipe::Receiver;
use tokio::time::{Sleep, sleep};

/// A reader that also ends once the parent process is dead and the input has fallen silent.
pub(super) struct EndsWhenOrphaned<R> {
    pub(super) inner: R,
    /// Readable once the parent has exited, with the silence to allow from then on.
    parent: Option<(Receiver, Duration)>,
    silence: Option<Pin<Box<Sleep>>>,
}

impl<R> EndsWhenOrphaned<R> {
    pub(super) fn new(inner: R, timeout: Option<Duration>) -> Self {
        let parent = timeout.and_then(|timeout| {
            let parent = pidfd_open(getppid()?, PidfdFlags::empty()).ok()?;
            Some((Receiver::from_owned_fd_unchecked(parent).ok()?, timeout))
        });
        Self { inner, parent, silence: None }
    }
}

impl<R: AsyncRead + Unpin> AsyncRead for EndsWhenOrphaned<R> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Self { inner, parent, silence } = self.get_mut();
        if let read @ Poll::Ready(_) = Pin::new(inner).poll_read(cx, buf) {
            *silence = None;
            return read;
        }
        let Some((parent, timeout)) = parent else {
            return Poll::Pending;
        };
        ready!(parent.poll_read_ready(cx))?;
        ready!(silence.get_or_insert_with(|| Box::pin(sleep(*timeout))).as_mut().poll(cx));
        tracing::warn!("the parent process is gone and no input is coming (orphan_timeout)");
        Poll::Ready(Ok(()))
    }
}
