//! The process's own stdin and stdout, kept safe from the code that runs in it.
//!
//! The protocol moves to private descriptors that close on exec. From then on stdout is stderr
//! and stdin is empty, so no `println!`, C library or child process can corrupt or steal a message.
//!
//! On Linux, pipes and sockets are served on tokio's reactor. Anything else is served on threads.

#[cfg_attr(unix, path = "claim_unix.rs")]
#[cfg_attr(windows, path = "claim_windows.rs")]
mod claim;
#[cfg(unix)]
mod host;
#[cfg(target_os = "linux")]
mod linux;
mod log;
#[cfg(not(target_os = "linux"))]
mod portable;
mod stderr;
mod threaded;
mod trim;
#[cfg(unix)]
mod watch;
#[cfg(unix)]
mod watchdog;

use std::fs::File;
use std::io;
use std::sync::Mutex;

use tokio::task::JoinSet;

#[cfg(target_os = "linux")]
pub(crate) use self::linux::Reader;
#[cfg(target_os = "linux")]
use self::linux::serve_files;
#[cfg(not(target_os = "linux"))]
use self::portable::serve_files;
#[cfg(windows)]
pub(crate) use self::threaded::Threaded;
#[doc(hidden)]
pub use self::trim::trim_allocator;
use crate::dispatch::{Limits, Service, lock};

enum Streams {
    Shared,
    Claimed { input: File, output: File },
    Served,
}

static STREAMS: Mutex<Streams> = Mutex::new(Streams::Shared);

/// Makes stdin and stdout private now, and not only when serving starts.
///
/// Call it first in `main` if anything may print, or start a child, while the server is set up.
///
/// # Errors
/// If the descriptors cannot be duplicated.
pub fn claim() -> io::Result<()> {
    let mut streams = lock(&STREAMS);
    if let Streams::Shared = *streams {
        let (input, output) = claim::take_standard_streams()?;
        *streams = Streams::Claimed { input, output };
    }
    Ok(())
}

/// Serves `service` on stdio from a plain `main`, on this thread, until the client is done.
///
/// # Errors
/// As for [`serve`].
///
/// # Panics
/// Inside a tokio runtime, where [`serve`] is the way.
pub fn run(service: impl Service + Send + 'static, limits: Limits) -> io::Result<()> {
    // The usual room for events would be a third of an idle server's heap.
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().max_io_events_per_tick(64).build()?;
    let outcome = runtime.block_on(serve(service, limits));
    // Dropping it would wait for whatever a handler has left stuck in `spawn_blocking`.
    runtime.shutdown_background();
    outcome
}

/// Serves `service` on stdio, in a tokio runtime that has I/O and timers, until the client is done.
///
/// Unless the program has set a `tracing` subscriber, events go to stderr without ever blocking.
/// `LINEWIRE_LOG` sets their level, which is `info` by default.
///
/// # Errors
/// If stdio has been served before, or on any I/O error other than the client's going away.
pub async fn serve(service: impl Service + Send + 'static, limits: Limits) -> io::Result<()> {
    claim()?;
    let streams = std::mem::replace(&mut *lock(&STREAMS), Streams::Served);
    let Streams::Claimed { input, output } = streams else {
        return Err(io::Error::other("stdio can be served only once"));
    };
    log::install();

    // As a task, the connection is woken on the thread that saw its input, with no hand-over to this
    // one. The set aborts it if this future is dropped.
    let mut connection = JoinSet::new();
    connection.spawn(serve_files(service, input, output, limits)?);
    let outcome = connection.join_next().await.unwrap_or(Ok(Ok(())));
    stderr::flush();
    outcome?
}
