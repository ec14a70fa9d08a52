//! The arguments and the work of the benchmark tools. Servers on different SDKs share them, so
//! that they differ only in the SDK.

pub mod wide;

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub struct Add {
    pub a: f64,
    pub b: f64,
}

#[derive(Deserialize, JsonSchema)]
pub struct Echo {
    pub text: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct Wait {
    pub ms: u64,
}

#[derive(Deserialize, JsonSchema)]
pub struct Blob {
    pub bytes: usize,
}

/// Burns this thread's CPU time. By the wall clock, threads that share a core would seem to scale.
pub fn spin(ms: u64) {
    let used = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
    let end = used() + Duration::from_millis(ms);
    while used() < end {}
}
