//! Several servers, several settings, and the exit status.

use serde_json::json;

use crate::support::Bench;

#[test]
fn every_combination_of_lists_is_an_entry() {
    let report = Bench::new()
        .load("--clients 1,3 --rate 100,200 --threads 2 --duration 100ms -- ./server")
        .exits(0);
    let entries = report.json["servers"].as_array().unwrap().iter();
    let entries: Vec<_> = entries
        .map(|entry| json!([entry["settings"]["clients"], entry["requests"]["ok"]]))
        .collect();
    assert_eq!(json!(entries), json!([[1, 10], [1, 20], [3, 10], [3, 20]]));
}

#[test]
fn servers_are_compared_over_repeats() {
    let flags = "--tool work --server 'slow=./server delay=100' --server 'fast=./server delay=2'";
    let report = Bench::new().load(flags).exits(0);
    assert_eq!(report.get("repeats").as_array().unwrap().len(), 3);
    assert!(report.json["comparisons"][0]["throughput"]["median"].as_f64().unwrap() > 2.0);
}

#[test]
fn one_server_that_cannot_start_does_not_cost_the_others_figures() {
    let report = Bench::new()
        .load("--repeats 1 --rate 10 --server a=./server --server b=./missing")
        .exits(2);
    assert_eq!(report.figure("requests/ok"), 3.0);
}

#[test]
fn thresholds_set_the_exit_status() {
    let load = |flags: &str| Bench::new().load(&format!("--tool work --rate 100 {flags}"));
    load("--max-p99 1ms -- ./server delay=5").exits(1);
    load("--max-p99 9s --max-failures 60% -- ./server half-errors").exits(0);
}

#[test]
fn env_and_cwd_reach_the_server_and_its_secrets_no_report() {
    let bench = Bench::new();
    std::fs::create_dir(bench.path("home")).unwrap();
    let server = "sh -c 'echo $API_TOKEN | tee seen; echo $API_TOKEN >&2; exec ../server crash'";
    let report = bench
        .load(&format!("--tool work --cwd home --env API_TOKEN=swordfish-123 -- {server}"))
        .exits(1);
    assert_eq!(std::fs::read_to_string(bench.path("home/seen")).unwrap(), "swordfish-123\n");
    assert!(!format!("{} {}", report.json, report.stderr).contains("swordfish"));
}

#[test]
fn impossible_values_are_bad_usage() {
    for flags in [
        "--clients 0",
        "--rate nan",
        "--rate 0",
        "--duration 0s",
        "--duration 5",
        "--args {}",
        "--tool a --args [1]",
    ] {
        Bench::new().load(&format!("{flags} -- ./server")).exits(2);
    }
}
