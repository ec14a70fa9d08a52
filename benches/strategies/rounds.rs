//! The repetitions within one sample, and the stopwatch around them.

use std::time::{Duration, Instant};

use crate::allocator;

/// Yields once more than it was asked to, and measures all but that first round.
///
/// A sample thus stands for a connection that is under way. Otherwise growing and freeing buffers
/// would weigh most on the slow strategies, which fit the fewest rounds into a sample.
pub struct Rounds {
    measured: u64,
    begun: u64,
    start: Option<(Instant, u64)>,
    cost: Option<Cost>,
}

#[derive(Clone, Copy)]
pub struct Cost {
    pub time: Duration,
    /// Zero unless the allocator is [counting](allocator::while_counting).
    pub allocations: u64,
}

impl Rounds {
    /// What `run` spends on `measured` rounds. It must go on until the iterator ends.
    pub fn measure(measured: u64, run: impl FnOnce(&mut Self)) -> Cost {
        let mut rounds = Self { measured, begun: 0, start: None, cost: None };
        run(&mut rounds);
        rounds.cost.expect("the strategy runs to the end of its input")
    }
}

impl Iterator for Rounds {
    type Item = ();

    fn next(&mut self) -> Option<()> {
        if self.begun == 1 {
            self.start = Some((Instant::now(), allocator::count()));
        }
        if self.begun <= self.measured {
            self.begun += 1;
            return Some(());
        }
        if let Some((time, count)) = self.start.take() {
            self.cost =
                Some(Cost { time: time.elapsed(), allocations: allocator::count() - count });
        }
        None
    }
}
