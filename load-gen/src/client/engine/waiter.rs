//! Waiting for streams, to the microsecond.

use std::io;
use std::time::Duration;

use mio::{Events, Poll};

/// Has this thread woken on time, not up to 50 µs late as Linux prefers.
pub(super) fn sharpen_timers() {
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::set_current_timer_slack(std::num::NonZero::new(1));
}

/// Waits for events, or for `timeout` rounded up to a millisecond.
pub(super) fn wait_roughly(
    poll: &mut Poll,
    events: &mut Events,
    timeout: Duration,
) -> io::Result<()> {
    match poll.poll(events, Some(timeout)) {
        Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(()),
        outcome => outcome,
    }
}

/// Waits for events, or for `timeout`.
pub(super) fn wait_exactly(
    poll: &mut Poll,
    events: &mut Events,
    timeout: Duration,
) -> io::Result<()> {
    use rustix::event::{PollFd, PollFlags, Timespec};

    // kqueue takes nanoseconds. epoll takes milliseconds, but can itself be waited for.
    if cfg!(target_os = "linux") && !timeout.is_zero() {
        let mut poller = [PollFd::new(poll.registry(), PollFlags::IN)];
        if rustix::event::poll(&mut poller, Timespec::try_from(timeout).ok().as_ref()) == Ok(0) {
            events.clear();
            return Ok(());
        }
        return wait_roughly(poll, events, Duration::ZERO);
    }
    wait_roughly(poll, events, timeout)
}
