//! Pipes and sockets on the reactor, and watching for a client that has gone.
//!
//! tokio's pipe ends serve here only as a safe way to register a descriptor. Their unchecked
//! constructors take any kind, and leave its flags alone.

mod kind;
mod orphan;
mod reader;
mod writer;

use std::fs::File;
use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::task::Poll;

use tokio::io::{AsyncRead, AsyncWrite};

use self::kind::Kind;
use self::orphan::EndsWhenOrphaned;
use self::reader::Reader;
use self::writer::{Writer, departure};
use super::threaded::Threaded;
use crate::dispatch::{Limits, Service, serve_and_shrink};

/// One direction of stdio, of whichever kind.
trait Shrink: Send + Unpin {
    /// Gives back what the kernel lent for a busy time.
    fn shrink(&mut self) {}
}

trait Input: AsyncRead + Shrink {}
trait Output: AsyncWrite + Shrink {}
impl<T: AsyncRead + Shrink> Input for T {}
impl<T: AsyncWrite + Shrink> Output for T {}
impl Shrink for Threaded {}

pub(super) async fn serve_files(
    service: impl Service,
    input: File,
    output: File,
    limits: Limits,
) -> io::Result<()> {
    let reader: Box<dyn Input> = match Kind::open(input, File::options().read(true)) {
        Ok((stream, kind)) => Box::new(Reader::new(stream, kind)?),
        Err(file) => Box::new(Threaded::new(file)),
    };
    let mut departure = pin!(departure(output.try_clone()?));
    let writer: Box<dyn Output> = match Kind::open(output, File::options().write(true)) {
        Ok((stream, kind)) => Box::new(Writer::new(stream, kind)),
        Err(file) => Box::new(Threaded::new(file)),
    };

    let reader = EndsWhenOrphaned::new(reader, limits.orphan_timeout);
    let mut serving = pin!(serve_and_shrink(service, reader, writer, limits, |reader, writer| {
        reader.inner.shrink();
        writer.shrink();
    }));
    poll_fn(|cx| match serving.as_mut().poll(cx) {
        Poll::Pending => departure.as_mut().poll(cx).map(Ok),
        done => done,
    })
    .await
}
