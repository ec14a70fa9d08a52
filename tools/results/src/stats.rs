//! The middle and the range of repeated measurements.

use itertools::Itertools;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    pub low: f64,
    pub median: f64,
    pub high: f64,
}

impl Spread {
    /// `None` when there are no values.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let sorted = values.into_iter().sorted_by(f64::total_cmp).collect_vec();
        Some(Self {
            low: *sorted.first()?,
            median: sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2]),
            high: *sorted.last()?,
        })
    }

    pub fn reciprocal(self) -> Self {
        Self { low: self.high.recip(), median: self.median.recip(), high: self.low.recip() }
    }
}

impl From<f64> for Spread {
    fn from(only: f64) -> Self {
        Self { low: only, median: only, high: only }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_of_an_even_count_lies_between_the_middle_two() {
        let expected = Spread { low: 1.0, median: 2.5, high: 9.0 };
        assert_eq!(Spread::of([9.0, 2.0, 1.0, 3.0]), Some(expected));
        assert_eq!(Spread::of([]), None);
    }
}
