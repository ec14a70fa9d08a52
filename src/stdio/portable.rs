//! Serving on threads, where only that is safe.

use std::fs::File;
use std::io;

use super::threaded::Threaded;
use crate::dispatch::{Limits, Service, Surroundings, serve_in};
#[cfg(unix)]
use {
    super::{host::Host, watch::Watch},
    std::task::{Context, Poll},
};

pub(super) fn serve_files(
    service: impl Service,
    input: File,
    output: File,
    limits: Limits,
) -> io::Result<impl Future<Output = io::Result<()>>> {
    let process = Process {
        #[cfg(unix)]
        watch: Watch::new(Host::new(&input, &output, || false)?, &limits),
    };
    Ok(serve_in(process, service, Threaded::new(input), Threaded::new(output), limits))
}

struct Process {
    #[cfg(unix)]
    watch: Watch,
}

impl Surroundings<Threaded, Threaded> for Process {
    fn read_mark(&self, writer: &Threaded) -> usize {
        #[cfg(unix)]
        return writer.written().wrapping_sub(self.watch.host.unread_bytes());
        #[cfg(not(unix))]
        writer.written()
    }

    #[cfg(unix)]
    fn poll_hang_up(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.watch.poll_hang_up(cx)
    }

    #[cfg(unix)]
    fn pulse(&self) -> Box<dyn Fn(bool) + Send> {
        self.watch.pulse()
    }
}
