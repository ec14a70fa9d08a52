//! Reasons to doubt a result, each with what to do about it.

use serde::{Deserialize, Serialize};

/// A [`Concern`] as it is stored: in words, so that any release can show it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Warning {
    pub kind: String,
    /// `None` if it concerns the whole run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    pub message: String,
    pub remedy: String,
}

#[derive(Clone, Debug)]
pub enum Concern {
    /// `busy` is the share of its time, from 0 to 1, that the busiest generator thread worked.
    GeneratorBound {
        busy: f64,
    },
    RateMissed {
        asked_rps: f64,
        sent_rps: f64,
    },
    FewSamples {
        percentile: f64,
        samples: u64,
    },
    PipesShrunk {
        clients: u64,
        bytes: u64,
    },
    StrayOutput {
        lines: u64,
        first: String,
    },
    UnknownIds {
        replies: u64,
        first: String,
    },
    ForcedExit {
        processes: u64,
    },
    /// A result that this one is compared with was measured on other hardware.
    OtherMachine {
        other: String,
    },
    /// The result that this one is compared with has no such server under such a load.
    NoCounterpart,
    /// A concern whose words belong to the command that raises it.
    Other {
        kind: &'static str,
        message: String,
        remedy: String,
    },
}

impl Warning {
    pub fn new(server: Option<&str>, concern: Concern) -> Self {
        let (kind, message, remedy) = match &concern {
            Concern::GeneratorBound { busy } => (
                "generator_bound",
                format!(
                    "the load generator was busy {:.0}% of the time, so the server may be faster than shown",
                    busy * 100.0
                ),
                "Run on a machine with more cores, or lower --clients or --rate.",
            ),
            Concern::RateMissed { asked_rps, sent_rps } => (
                "rate_missed",
                format!("{sent_rps:.0} requests/s went out of the {asked_rps:.0} asked for"),
                "Lower --rate, or raise --clients or --in-flight.",
            ),
            Concern::FewSamples { percentile, samples } => (
                "few_samples",
                format!("{samples} samples are too few to trust p{percentile}"),
                "Raise --duration.",
            ),
            Concern::PipesShrunk { clients, bytes } => (
                "pipes_shrunk",
                format!(
                    "the user's pipe quota shrank the pipes of {clients} clients to {bytes} bytes"
                ),
                "Use --stdio socket, or raise the sysctl fs.pipe-user-pages-soft.",
            ),
            Concern::StrayOutput { lines, first } => (
                "stray_output",
                format!("lines on stdout that are not JSON-RPC: {lines}; the first: {first}"),
                "Log to stderr. `linewire check` gives the fix for the server's language.",
            ),
            Concern::UnknownIds { replies, first } => (
                "unknown_ids",
                format!("replies that match no waiting request: {replies}; the first: {first}"),
                "Answer each request once, under the id it came with. `linewire check` tests this.",
            ),
            Concern::ForcedExit { processes } => (
                "forced_exit",
                format!("processes that outlived their stdin and had to be signalled: {processes}"),
                "Make the server and its children exit at end of input.",
            ),
            Concern::OtherMachine { other } => (
                "other_machine",
                format!("measured on another machine ({other})"),
                "Measure both results on one machine before you compare them.",
            ),
            Concern::NoCounterpart => (
                "no_counterpart",
                "the earlier result has no server of this name under this load".to_owned(),
                "Measure both with the same server names, workload, --clients, --in-flight, --rate and --stdio.",
            ),
            Concern::Other { kind, message, remedy } => (*kind, message.clone(), remedy.as_str()),
        };
        Self {
            kind: kind.to_owned(),
            server: server.map(str::to_owned),
            message,
            remedy: remedy.to_owned(),
        }
    }
}
