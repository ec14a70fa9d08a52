//! Keeps the client and its children on one core.
//!
//! Across cores, most of a round trip is the time that an idle core takes to wake, which varies
//! severalfold from one second to the next. On one core the figures repeat, and show the work that
//! each strategy causes: system calls, copies and switches between threads.

use std::io;

use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};

pub fn confine() -> io::Result<()> {
    let mut this_core = CpuSet::new();
    this_core.set(sched_getcpu());
    Ok(sched_setaffinity(None, &this_core)?)
}
