//! Several servers under one load, taking turns, so that drift in the machine falls on all alike.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::lab::Lab;
use crate::load::{self, Cores, Measured};
use crate::peer::Server;
use crate::stats::Spread;
use crate::units;

/// Marks a figure that the load generator may have held down.
pub const GENERATOR_BOUND: &str = "†";

/// The figure that a contest compares.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    CallsPerSecond,
    RoundTripUs,
    StartupUs,
    IdlePssBytes,
}

impl Metric {
    fn of(self, measured: &Measured) -> Result<f64> {
        Ok(match self {
            Self::CallsPerSecond => measured.throughput_rps,
            Self::RoundTripUs => measured.latency_us.p50,
            Self::StartupUs => measured.startup_ms.p50 * 1000.0,
            Self::IdlePssBytes => {
                measured.per_client.idle_pss_bytes.context("this system gives no PSS")?
            }
        })
    }

    pub fn show(self, value: f64) -> String {
        match self {
            Self::CallsPerSecond => units::count(value) + "/s",
            Self::RoundTripUs | Self::StartupUs => units::micros(value),
            Self::IdlePssBytes => units::bytes(value),
        }
    }
}

/// One side of a contest.
pub struct Entrant {
    pub name: String,
    pub server: Server,
    pub cores: Cores,
    /// For `linewire load`.
    pub flags: Vec<String>,
    pub repeats: usize,
}

/// What a contest found.
#[derive(Serialize, Deserialize)]
pub struct Contest {
    pub title: String,
    pub metric: Metric,
    /// The first is the one that ratios speak of.
    pub scores: Vec<Score>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Score {
    pub name: String,
    /// One for each repeat. Those at one index were taken next to each other.
    values: Vec<f64>,
    /// In how many of them the generator may have been the limit.
    generator_bound: usize,
    /// Why there are no values.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

impl Score {
    pub fn spread(&self) -> Option<Spread> {
        Spread::of(self.values.iter().copied())
    }
}

impl Contest {
    pub fn run(lab: &Lab, title: &str, metric: Metric, entrants: &[Entrant]) -> Self {
        let score = |entrant: &Entrant| Score { name: entrant.name.clone(), ..Score::default() };
        let mut scores: Vec<Score> = entrants.iter().map(score).collect();
        for repeat in 0..entrants.iter().map(|entrant| entrant.repeats).max().unwrap_or(0) {
            for (entrant, score) in entrants.iter().zip(&mut scores) {
                if repeat >= entrant.repeats || score.failure.is_some() {
                    continue;
                }
                let run = load::run(lab, &entrant.server, entrant.cores, &entrant.flags);
                match run.and_then(|run| Ok((metric.of(&run)?, run.is_generator_bound))) {
                    Ok((value, is_generator_bound)) => {
                        score.values.push(units::rounded(value));
                        score.generator_bound += usize::from(is_generator_bound);
                    }
                    Err(error) => {
                        eprintln!("warning: {}: {error:#}", entrant.name);
                        score.values.clear();
                        score.failure = Some(format!("{error:#}"));
                    }
                }
            }
        }
        Self { title: title.to_owned(), metric, scores }
    }

    pub fn score(&self, name: &str) -> Option<&Score> {
        self.scores.iter().find(|score| score.name == name)
    }

    /// A score's median, as a table shows it.
    pub fn cell(&self, score: Option<&Score>) -> String {
        let Some(score) = score else {
            return String::new();
        };
        let Some(spread) = score.spread() else {
            return "failed".to_owned();
        };
        let is_under_load = matches!(self.metric, Metric::CallsPerSecond | Metric::RoundTripUs);
        let is_doubtful = is_under_load && 2 * score.generator_bound > score.values.len();
        self.metric.show(spread.median) + if is_doubtful { GENERATOR_BOUND } else { "" }
    }

    /// The first entrant's figure divided by `other`'s, repeat by repeat.
    pub fn ratio(&self, other: &str) -> Option<Spread> {
        let pairs = self.scores.first()?.values.iter().zip(&self.score(other)?.values);
        Spread::of(pairs.map(|(first, other)| first / other))
    }

    /// How many times better than `other` the first entrant is, whichever way the metric runs.
    pub fn advantage(&self, other: &str) -> Option<Spread> {
        let ratio = self.ratio(other)?;
        Some(if self.metric == Metric::CallsPerSecond { ratio } else { ratio.reciprocal() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shorter_time_is_an_advantage_and_repeats_are_paired() {
        let score = |name: &str, values: &[f64]| Score {
            name: name.to_owned(),
            values: values.to_vec(),
            ..Score::default()
        };
        let contest = Contest {
            title: String::new(),
            metric: Metric::RoundTripUs,
            scores: vec![
                score("a", &[1.0, 2.0, 4.0]),
                score("b", &[8.0, 8.0, 8.0]),
                score("c", &[]),
            ],
        };
        assert_eq!(contest.advantage("b"), Some(Spread { low: 2.0, median: 4.0, high: 8.0 }));
        assert_eq!(contest.advantage("c"), None);
    }
}
