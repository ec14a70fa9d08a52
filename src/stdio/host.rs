//! What the descriptors say of the host, without reading or writing them.

use std::fs::File;
use std::io;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

#[cfg(target_os = "linux")]
const HALF_CLOSED: PollFlags = PollFlags::RDHUP;
#[cfg(not(target_os = "linux"))]
const HALF_CLOSED: PollFlags = PollFlags::empty();

pub(super) struct Host {
    input: File,
    output: File,
    is_orphaned: Box<dyn Fn() -> bool + Send + Sync>,
}

impl Host {
    pub(super) fn new(
        input: &File,
        output: &File,
        is_orphaned: impl Fn() -> bool + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let (input, output) = (input.try_clone()?, output.try_clone()?);
        Ok(Self { input, output, is_orphaned: Box::new(is_orphaned) })
    }

    /// Whether the host has finished with us, even if some of what it sent is unread.
    pub(super) fn has_left(&self) -> bool {
        let closed = PollFlags::HUP | PollFlags::ERR;
        let mut ends = [
            PollFd::new(&self.input, PollFlags::IN | HALF_CLOSED),
            PollFd::new(&self.output, PollFlags::OUT),
        ];
        let _ = poll(&mut ends, Some(&Timespec::default()));
        ends[0].revents().intersects(closed | HALF_CLOSED)
            || ends[1].revents().intersects(closed)
            || (self.is_orphaned)()
    }

    /// What has been written and not read, as near as the kernel will say.
    pub(super) fn unread_bytes(&self) -> usize {
        queued_bytes(&self.output)
            .or_else(|| rustix::io::ioctl_fionread(&self.output).ok()?.try_into().ok())
            .unwrap_or(0)
    }
}

/// For a socket or a terminal. A pipe has only its reader's count.
#[allow(unsafe_code)]
fn queued_bytes(output: &File) -> Option<usize> {
    use std::os::fd::AsRawFd;
    let mut bytes: libc::c_int = 0;
    // SAFETY: the descriptor is open, and this request writes one `c_int` at most.
    let outcome = unsafe { libc::ioctl(output.as_raw_fd(), libc::TIOCOUTQ, &raw mut bytes) };
    bytes.try_into().ok().filter(|_| outcome == 0)
}
