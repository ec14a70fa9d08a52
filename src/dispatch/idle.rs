//! Noticing that a busy time is over, with no timer running when all is quiet.

use std::pin::Pin;
use std::task::Context;
use std::time::Duration;

use tokio::time::{Sleep, sleep};

/// Less traffic than this cannot have grown the buffers enough to matter.
const NOTABLE_BYTES: usize = 64 * 1024;
/// A busy time is over after this long without notable traffic, so a ping does not prolong it.
const QUIET: Duration = Duration::from_millis(400);

#[derive(Default)]
pub(super) struct Idle {
    /// The traffic count when `timer` was started, or when it last found quiet.
    mark: usize,
    timer: Option<Pin<Box<Sleep>>>,
}

impl Idle {
    /// Whether a busy time has just ended. `traffic` is a wrapping count of all bytes handled.
    pub(super) fn has_begun(&mut self, traffic: usize, cx: &mut Context<'_>) -> bool {
        loop {
            if self.timer.as_mut().is_some_and(|timer| timer.as_mut().poll(cx).is_pending()) {
                return false;
            }
            let was_watching = self.timer.take().is_some();
            if traffic.wrapping_sub(self.mark) < NOTABLE_BYTES {
                return was_watching;
            }
            self.mark = traffic;
            self.timer = Some(Box::pin(sleep(QUIET)));
        }
    }
}
