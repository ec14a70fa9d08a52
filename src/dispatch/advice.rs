//! Telling a server's author of the mistakes that show only at run time.

use std::collections::BTreeSet;
use std::task::Poll;
use std::time::Duration;

/// Longer than a busy machine is likely to keep a thread waiting.
const LONG_POLL: Duration = Duration::from_millis(200);
/// The TypeScript SDK's stdio transport closes the connection at a longer line.
const LARGE_REPLY_BYTES: usize = 10 * 1024 * 1024;
/// Labels come from the client, so only so many, and so much of each, are kept.
const MAX_WARNINGS: usize = 100;
const MAX_LABEL_BYTES: usize = 200;

/// Told `true` before each poll of a handler, and `false` after it.
pub(super) type Pulse = Box<dyn Fn(bool) + Send>;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Mistake {
    Blocks,
    RepliesAtLength,
}

pub(super) struct Advice {
    pulse: Pulse,
    given: BTreeSet<(Mistake, String)>,
}

/// A poll of a handler that is under way.
struct Polling<'a> {
    advice: &'a mut Advice,
    label: &'a str,
    start: Duration,
}

impl Advice {
    pub(super) fn new(pulse: Pulse) -> Self {
        Self { pulse, given: BTreeSet::new() }
    }

    /// Makes one poll of a handler, and times it.
    #[inline]
    pub(super) fn poll<T>(&mut self, label: &str, poll: impl FnOnce() -> Poll<T>) -> Poll<T> {
        (self.pulse)(true);
        let _polling = Polling { advice: self, label, start: coarse_clock() };
        poll()
    }

    #[inline]
    pub(super) fn replied(&mut self, label: &str, bytes: usize) {
        if bytes > LARGE_REPLY_BYTES {
            self.on_large_reply(shorten(label), bytes);
        }
    }

    #[cold]
    fn on_large_reply(&mut self, label: &str, bytes: usize) {
        if self.is_new(Mistake::RepliesAtLength, label) {
            tracing::warn!(
                "`{label}` replied with {bytes} bytes, and hosts on the TypeScript SDK disconnect \
                 past 10 MiB: return less at a time, or a link to the rest"
            );
        }
    }

    #[cold]
    fn on_long_poll(&mut self, label: &str, time: Duration) {
        if self.is_new(Mistake::Blocks, label) {
            tracing::warn!(
                "the async handler of `{label}` blocked the connection for {} ms, and every other \
                 request waited: make it a plain function, and wrap it in `linewire::blocking`",
                time.as_millis()
            );
        }
    }

    fn is_new(&mut self, mistake: Mistake, label: &str) -> bool {
        self.given.len() < MAX_WARNINGS && self.given.insert((mistake, label.into()))
    }
}

impl Drop for Polling<'_> {
    #[inline]
    fn drop(&mut self) {
        (self.advice.pulse)(false);
        let time = coarse_clock().saturating_sub(self.start);
        if time >= LONG_POLL {
            self.advice.on_long_poll(shorten(self.label), time);
        }
    }
}

/// As much of a label as is worth keeping.
#[inline]
pub(super) fn shorten(label: &str) -> &str {
    let end = (0..=label.len().min(MAX_LABEL_BYTES)).rfind(|&end| label.is_char_boundary(end));
    &label[..end.unwrap_or(0)]
}

/// The time of the kernel's last tick, which takes a fraction as long to read as the exact time.
/// rustix reads it too, but its search for the vDSO crashes under Valgrind.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
#[inline]
fn coarse_clock() -> Duration {
    // SAFETY: the struct is all integers, so zeroes are a value of it, and it is ours to write to.
    let time = unsafe {
        let mut time = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_MONOTONIC_COARSE, &raw mut time);
        time
    };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

#[cfg(not(target_os = "linux"))]
fn coarse_clock() -> Duration {
    use std::{sync::LazyLock, time::Instant};
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}
