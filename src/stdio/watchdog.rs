//! Ending a process whose connection is stuck in a handler, once the host has left.
//!
//! An async handler that never returns, if only from a `println!` to a full stderr, has the one
//! thread that would notice. So another watches, but only while handlers are being run.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Weak};
use std::time::Duration;
use std::{process, thread};

use super::host::Host;
use super::stderr;

/// The thread ends at the first tick that finds no handler run since the last.
const TICK: Duration = Duration::from_millis(500);
/// However short the drain is, a handler that a busy machine keeps waiting is not stuck.
const LEAST_PATIENCE: Duration = Duration::from_secs(2);

struct Watchdog {
    /// Rises at each start and end of a handler's poll, so it is odd during one.
    beat: AtomicUsize,
    is_watching: AtomicBool,
    /// Weak, so that the descriptors close when serving ends.
    host: Weak<Host>,
    patience: Duration,
}

/// Something to tell `true` before each poll of a handler, and `false` after it.
pub(super) fn pulse(host: &Arc<Host>, drain_timeout: Duration) -> Box<dyn Fn(bool) + Send> {
    let watchdog = Arc::new(Watchdog {
        beat: AtomicUsize::new(0),
        is_watching: AtomicBool::new(false),
        host: Arc::downgrade(host),
        patience: drain_timeout.max(LEAST_PATIENCE),
    });
    Box::new(move |is_polling| {
        // Only the connection writes it, so this need not be one step.
        watchdog.beat.store(watchdog.beat.load(Relaxed).wrapping_add(1), Relaxed);
        if is_polling && !watchdog.is_watching.load(Relaxed) {
            watchdog.start();
        }
    })
}

impl Watchdog {
    #[cold]
    fn start(self: &Arc<Self>) {
        if !self.is_watching.swap(true, Relaxed) {
            let watchdog = Arc::clone(self);
            // A process that can have no more threads goes unwatched.
            let _ = thread::Builder::new().spawn(move || watchdog.watch());
        }
    }

    fn watch(self: Arc<Self>) {
        let mut last = self.beat.load(Relaxed);
        let mut abandoned = Duration::ZERO;
        loop {
            thread::sleep(TICK);
            let beat = self.beat.load(Relaxed);
            if beat != last {
                (last, abandoned) = (beat, Duration::ZERO);
            } else if beat.is_multiple_of(2) {
                break;
            } else if self.host.upgrade().is_some_and(|host| host.has_left()) {
                abandoned += TICK;
            }
            if abandoned >= self.patience {
                stderr::write_line(
                    "WARN linewire: the host has left, and an async handler still blocks the \
                     connection (drain_timeout): wrap it in `linewire::blocking`",
                );
                stderr::flush();
                process::exit(0);
            }
        }
        self.is_watching.store(false, Relaxed);
        // A poll may have begun just as we gave up, and have found us still watching.
        thread::sleep(Duration::from_millis(10));
        if self.beat.load(Relaxed) != last {
            self.start();
        }
    }
}
