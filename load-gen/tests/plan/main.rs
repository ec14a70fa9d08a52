//! `linewire plan`, run as users run it, on servers of known properties.

mod capacity;
mod config;
mod cost;
#[allow(dead_code, reason = "the tests of `load` use the rest")]
#[path = "../load/support.rs"]
mod support;

use support::{Bench, Report};

const MIB: f64 = 1_048_576.0;
/// The fixture has nothing to settle, so the waits can be short.
const QUICK: &str = "--settle 60ms --duration 200ms";

fn plan(bench: &Bench, flags: &str) -> Report {
    Report::of(bench.command(&format!("plan --json - {QUICK} {flags}")).spawn().unwrap())
}

/// Everything that a run prints, with its lines joined.
fn printed(bench: &Bench, flags: &str) -> String {
    let output = bench.command(&format!("plan {QUICK} {flags}")).output().unwrap();
    let text = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// What a piece of advice is worth, if it was given.
fn advice(report: &Report, kind: &str) -> Option<f64> {
    let advice = report.json["plan"]["advice"].as_array().unwrap();
    advice.iter().find(|advice| advice["kind"] == kind)?["bytes"].as_f64()
}
