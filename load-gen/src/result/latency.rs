//! A latency distribution, reduced to what reports need.

use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

/// Points on the percentile curve for each further nine (90%, 99%, 99.9%, ...).
const POINTS_PER_NINE: f64 = 10.0;
const BUCKETS: u32 = 12;

/// Latencies in microseconds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Latency {
    pub samples: u64,
    pub min: f64,
    pub mean: f64,
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub p999: f64,
    pub max: f64,
    /// Goes as far into the tail as the number of samples supports.
    pub curve: Vec<Percentile>,
    /// From `min` to `max`, each bucket wider than the last by the same factor.
    pub histogram: Vec<Bucket>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Percentile {
    pub percent: f64,
    pub us: f64,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Bucket {
    pub up_to_us: f64,
    pub count: u64,
}

impl Latency {
    /// Summarises a histogram of nanoseconds; `None` if it is empty.
    pub fn from_nanos(nanos: &Histogram<u64>) -> Option<Self> {
        let at = |quantile| micros(nanos.value_at_quantile(quantile));
        let points = (nanos.len() as f64).log10() * POINTS_PER_NINE;
        let curve = (0..=points as u32).map(|point| {
            let quantile = 1.0 - 10f64.powf(-f64::from(point) / POINTS_PER_NINE);
            Percentile { percent: quantile * 100.0, us: at(quantile) }
        });
        (!nanos.is_empty()).then(|| Self {
            samples: nanos.len(),
            min: micros(nanos.min()),
            mean: nanos.mean().round() / 1e3,
            p50: at(0.5),
            p90: at(0.9),
            p99: at(0.99),
            p999: at(0.999),
            max: micros(nanos.max()),
            curve: curve.collect(),
            histogram: buckets(nanos),
        })
    }
}

fn buckets(nanos: &Histogram<u64>) -> Vec<Bucket> {
    let (min, max) = (nanos.min().max(1) as f64, nanos.max() as f64);
    let mut edges: Vec<u64> = (1..BUCKETS)
        .map(|step| (min * (max / min).powf(f64::from(step) / f64::from(BUCKETS))) as u64)
        .chain([nanos.max()])
        .map(|edge| nanos.highest_equivalent(edge))
        .collect();
    edges.dedup();
    let mut counted = 0;
    let bucket = |edge| {
        let count = nanos.count_between(0, edge) - counted;
        counted += count;
        Bucket { up_to_us: micros(edge), count }
    };
    edges.into_iter().map(bucket).collect()
}

fn micros(nanos: u64) -> f64 {
    nanos as f64 / 1e3
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(nanos: impl IntoIterator<Item = u64>) -> Option<Latency> {
        let mut histogram = Histogram::new(3).unwrap();
        nanos.into_iter().for_each(|n| histogram.record(n).unwrap());
        Latency::from_nanos(&histogram)
    }

    #[test]
    fn every_sample_is_in_one_bucket() {
        for samples in [vec![0], vec![7; 5], (1..=1000).map(|n| n * n).collect()] {
            let latency = summary(samples.clone()).unwrap();
            let counted: u64 = latency.histogram.iter().map(|bucket| bucket.count).sum();
            assert_eq!(counted, samples.len() as u64);
        }
    }

    #[test]
    fn the_curve_stops_where_the_samples_do() {
        let latency = summary(1..=1000).unwrap();
        assert_eq!((latency.p50, latency.p99, latency.max), (0.5, 0.99, 1.0));
        assert!((99.8..99.91).contains(&latency.curve.last().unwrap().percent));
        assert!(summary([]).is_none());
    }
}
