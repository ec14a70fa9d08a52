//! What a row aims for, and whether it got there.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::contest::Contest;
use crate::stats::Spread;

#[derive(Serialize, Deserialize)]
pub struct Target {
    pub against: String,
    bound: Bound,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Bound {
    /// At least this many times as fast.
    Lead(f64),
    /// At most this many times the time or the memory.
    AtMost(f64),
}

impl Target {
    pub fn lead(factor: f64, against: &str) -> Self {
        Self { against: against.to_owned(), bound: Bound::Lead(factor) }
    }

    pub fn at_most(factor: f64, against: &str) -> Self {
        Self { against: against.to_owned(), bound: Bound::AtMost(factor) }
    }

    /// The measured ratio, the same way up as the target.
    pub fn reached(&self, contest: &Contest) -> Option<Spread> {
        match self.bound {
            Bound::Lead(_) => contest.advantage(&self.against),
            Bound::AtMost(_) => contest.ratio(&self.against),
        }
    }

    pub fn is_met(&self, contest: &Contest) -> bool {
        self.reached(contest).is_some_and(|ratio| match self.bound {
            Bound::Lead(factor) => ratio.median >= factor,
            Bound::AtMost(factor) => ratio.median <= factor,
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.bound {
            Bound::Lead(factor) => write!(f, "{factor}x as fast as {}", self.against),
            Bound::AtMost(factor) => write!(f, "at most {factor}x {}", self.against),
        }
    }
}
