//! Any file as an async stream, with each read or write on a pool thread.
//!
//! tokio's own files use the caller's runtime, whose shutdown would wait for a read that never ends.

use std::fs::File;
use std::io::{self, Read, Write};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::task::JoinHandle;

use crate::dispatch::pool;

/// The most that one trip to a thread moves.
const CHUNK_BYTES: usize = 256 * 1024;

#[cfg(not(target_os = "linux"))]
pub(super) async fn serve_files(
    service: impl crate::dispatch::Service,
    input: File,
    output: File,
    limits: crate::dispatch::Limits,
) -> io::Result<()> {
    crate::dispatch::serve(service, Threaded::new(input), Threaded::new(output), limits).await
}

/// A reader or a writer, but not both.
pub(super) struct Threaded {
    file: Arc<File>,
    /// The read or write under way, which gives what it read.
    job: Option<JoinHandle<io::Result<Vec<u8>>>>,
    unread: Bytes,
}

impl Threaded {
    pub(super) fn new(file: File) -> Self {
        Self { file: Arc::new(file), job: None, unread: Bytes::new() }
    }

    fn start(
        &mut self,
        job: impl FnOnce(Patient<'_>) -> io::Result<Vec<u8>> + Send + 'static,
    ) -> io::Result<()> {
        let file = Arc::clone(&self.file);
        self.job = Some(pool()?.spawn_blocking(move || job(Patient(&file))));
        Ok(())
    }

    fn poll_job(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if let Some(job) = &mut self.job {
            let outcome = ready!(Pin::new(job).poll(cx));
            self.job = None;
            self.unread = outcome??.into();
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncRead for Threaded {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.unread.is_empty() && self.job.is_none() {
            let mut chunk = vec![0; buf.remaining().min(CHUNK_BYTES)];
            self.start(move |mut file| {
                let count = file.read(&mut chunk)?;
                chunk.truncate(count);
                Ok(chunk)
            })?;
        }
        ready!(self.poll_job(cx))?;
        let count = self.unread.len().min(buf.remaining());
        buf.put_slice(&self.unread[..count]);
        self.unread.advance(count);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Threaded {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        ready!(self.poll_job(cx))?;
        let chunk = bytes[..bytes.len().min(CHUNK_BYTES)].to_vec();
        let count = chunk.len();
        self.start(move |mut file| file.write_all(&chunk).map(|()| Vec::new()))?;
        Poll::Ready(Ok(count))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_job(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}

/// A file that blocks, even if another holder has made it non-blocking. The flag is shared, so it
/// is not ours to change.
struct Patient<'a>(&'a File);

#[derive(Clone, Copy)]
enum Direction {
    Read,
    Write,
}

impl Patient<'_> {
    fn retry(
        &self,
        direction: Direction,
        mut attempt: impl FnMut(&File) -> io::Result<usize>,
    ) -> io::Result<usize> {
        loop {
            match attempt(self.0) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => self.wait(direction),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                outcome => return outcome,
            }
        }
    }

    #[cfg(unix)]
    fn wait(&self, direction: Direction) {
        use rustix::event::{PollFd, PollFlags, poll};
        let wanted = match direction {
            Direction::Read => PollFlags::IN,
            Direction::Write => PollFlags::OUT,
        };
        // Whatever went wrong, the next attempt will say.
        let _ = poll(&mut [PollFd::new(self.0, wanted)], None);
    }

    #[cfg(not(unix))]
    fn wait(&self, _: Direction) {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}

impl Read for Patient<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.retry(Direction::Read, |mut file| file.read(buffer))
    }
}

impl Write for Patient<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.retry(Direction::Write, |mut file| file.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
