//! Keeping an eye on the host while the connection cannot.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::time::{Sleep, sleep};

use super::host::Host;
use super::watchdog;
use crate::dispatch::Limits;

/// How often to look for a hang-up while reading is paused.
const HANG_UP_INTERVAL: Duration = Duration::from_millis(200);

pub(super) struct Watch {
    pub(super) host: Arc<Host>,
    next_look: Option<Pin<Box<Sleep>>>,
    drain_timeout: Duration,
}

impl Watch {
    pub(super) fn new(host: Host, limits: &Limits) -> Self {
        Self { host: host.into(), next_look: None, drain_timeout: limits.drain_timeout }
    }

    /// Asks now and then. A reactor cannot say, since to it the unread input is news already.
    pub(super) fn poll_hang_up(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        loop {
            let timer = self.next_look.get_or_insert_with(|| Box::pin(sleep(HANG_UP_INTERVAL)));
            ready!(timer.as_mut().poll(cx));
            self.next_look = None;
            if self.host.has_left() {
                return Poll::Ready(());
            }
        }
    }

    pub(super) fn pulse(&self) -> Box<dyn Fn(bool) + Send> {
        watchdog::pulse(&self.host, self.drain_timeout)
    }
}
