//! Pipes and sockets on the reactor, and watching for a client that has gone.
//!
//! tokio's pipe ends serve here only as a safe way to register a descriptor. Their unchecked
//! constructors take any kind, and leave its flags alone.

mod kind;
mod launchers;
mod orphan;
mod reader;
mod writer;

use std::fs::File;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, Interest};
use tokio::net::unix::pipe::Receiver;

use self::kind::Kind;
use self::orphan::{EndsWhenOrphaned, Launchers};
pub(crate) use self::reader::Reader;
use self::writer::Writer;
use super::host::Host;
use super::threaded::Threaded;
use super::trim::trim_allocator;
use super::watch::Watch;
use crate::dispatch::{Limits, Service, Surroundings, serve_in};

pub(super) fn serve_files(
    service: impl Service,
    input: File,
    output: File,
    limits: Limits,
) -> io::Result<impl Future<Output = io::Result<()>>> {
    let launchers = limits.orphan_timeout.map(|_| launchers::find(&input, &output));
    let launchers = Launchers::new(launchers.unwrap_or_default());
    let watched = Arc::clone(&launchers);
    let host = Host::new(&input, &output, move || watched.was_one_killed())?;
    let process = Process {
        watch: Watch::new(host, &limits),
        departure: Box::pin(departure(output.try_clone()?)),
    };

    let reader: Box<dyn Input> = match Kind::open(input, File::options().read(true)) {
        Ok((stream, kind)) => Box::new(Reader::new(stream, kind)?),
        Err(file) => Box::new(Threaded::new(file)),
    };
    let writer: Box<dyn Output> = match Kind::open(output, File::options().write(true)) {
        Ok((stream, kind)) => Box::new(Writer::new(stream, kind)),
        Err(file) => Box::new(Threaded::new(file)),
    };
    let reader =
        EndsWhenOrphaned::new(reader, launchers, limits.orphan_timeout.unwrap_or_default())?;
    Ok(serve_in(process, service, reader, writer, limits))
}

/// Waits until the client closes our output, which we would otherwise learn only by writing.
async fn departure(output: File) {
    // Registered for reading, it counts as writable only on an error or a hang-up.
    match Receiver::from_file_unchecked(output) {
        Ok(output) => drop(output.ready(Interest::WRITABLE).await),
        // A file that the reactor cannot watch has no reader to depart.
        Err(_) => std::future::pending().await,
    }
}

struct Process {
    watch: Watch,
    departure: Pin<Box<dyn Future<Output = ()> + Send>>,
}

impl Surroundings<EndsWhenOrphaned<Box<dyn Input>>, Box<dyn Output>> for Process {
    fn poll_departure(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.departure.as_mut().poll(cx)
    }

    fn poll_hang_up(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.watch.poll_hang_up(cx)
    }

    fn read_mark(&self, writer: &Box<dyn Output>) -> usize {
        writer.written_behind().wrapping_sub(self.watch.host.unread_bytes())
    }

    fn rest(
        &mut self,
        reader: &mut EndsWhenOrphaned<Box<dyn Input>>,
        writer: &mut Box<dyn Output>,
    ) {
        reader.inner.rest();
        writer.rest();
        trim_allocator();
    }

    fn pulse(&self) -> Box<dyn Fn(bool) + Send> {
        self.watch.pulse()
    }
}

trait Input: AsyncRead + Send + Unpin {
    /// Gives back what the kernel lent for a busy time.
    fn rest(&mut self) {}
}

trait Output: AsyncWrite + Send + Unpin {
    fn rest(&mut self) {}

    /// All that has been written after the call that took it had returned.
    fn written_behind(&self) -> usize {
        0
    }
}

impl Input for Threaded {}

impl Input for Reader {
    fn rest(&mut self) {
        self.shrink();
    }
}

impl Output for Threaded {
    fn written_behind(&self) -> usize {
        self.written()
    }
}

impl Output for Writer {
    fn rest(&mut self) {
        self.shrink();
    }
}
