//! How many clients fit.

use std::fs;
use std::process::{Command, Stdio};

use crate::support::{Bench, LINEWIRE, Report, misbehaving};
use crate::{MIB, QUICK, plan, printed};

#[test]
fn a_given_memory_is_divided_among_clients_and_machines() {
    let report =
        plan(&Bench::new(), "--sample 3 --clients 300 --memory 1GiB -- ./server hold=8").exits(0);
    let room = 1024.0 * MIB - report.figure("plan/fixed_bytes");
    let fit = (room / report.figure("per_client/memory_bytes")).floor();
    assert_eq!(report.figure("max_clients"), fit);
    assert_eq!(report.get("plan/projection/bounds/0/kind"), "memory");
    assert_eq!(report.figure("plan/projection/machines/value"), (300.0 / fit).ceil());
    assert!(report.figure("plan/projection/capacity/low") < fit);
}

#[test]
#[cfg(target_os = "linux")]
fn few_cores_make_the_cpu_bind() {
    let flags = "--sample 1 --memory 1TiB --cores 1 --client-rate 100 -- ./server";
    let report = plan(&Bench::new(), flags).exits(0);
    assert_eq!(report.get("plan/projection/bounds/0/kind"), "cpu");
}

#[test]
fn the_ramp_stops_short_of_a_limit_and_names_it() {
    let child = Command::new("sh")
        .args([
            "-c",
            &format!(r#"ulimit -n 150 && exec "$0" plan --json - {QUICK} -- "$1""#),
            LINEWIRE,
        ])
        .arg(misbehaving())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let report = Report::of(child.unwrap()).exits(0);
    assert!(report.warns("ramp_stopped"));
    assert_eq!(report.get("plan/projection/bounds/0/kind"), "descriptors");
    assert_eq!(report.get("max_clients"), 50);
}

#[test]
fn a_storm_includes_the_time_that_a_start_waits() {
    let report = plan(&Bench::new(), "--clients 3 -- ./server slow-start=200").exits(0);
    assert!(report.figure("plan/waves/1/slowest_s") >= 0.2);
    assert!(report.figure("plan/projection/storm/seconds/value") >= 0.2);
    assert_eq!(report.get("plan/projection/storm/deadlines/0/host"), "Codex");
}

#[test]
fn an_objective_that_no_client_meets_is_a_failure() {
    let flags = "--sample 2 --tool work --client-rate 200 --max-p99 500us -- ./server delay=1";
    let report = plan(&Bench::new(), flags).exits(1);
    assert_eq!(report.get("max_clients"), 0);
    assert_eq!(report.get("plan/projection/bounds/0/kind"), "latency");
}

#[test]
fn a_search_that_runs_out_of_time_claims_no_limit() {
    let flags = "--sample 2 --client-rate 200 --max-p99 9s --search-time 1ms -- ./server";
    let report = plan(&Bench::new(), flags).exits(0);
    assert_eq!(report.get("plan/search/trials/0/met"), true);
    assert!(report.warns("search_unfinished"));
    assert_ne!(report.get("plan/projection/bounds/0/kind"), "latency");
}

#[test]
fn the_report_gives_the_answer_and_plots_the_limit() {
    let bench = Bench::new();
    let said = printed(&bench, "--sample 3 --memory 1GiB --html plan.html --csv plan.csv");
    for words in [
        "linewire-server",
        "50 clients need",
        "fit on a machine with 1.0 GiB",
        "projected from the 3 measured",
    ] {
        assert!(said.contains(words), "{words:?} is not in: {said}");
    }
    let page = fs::read_to_string(bench.path("plan.html")).unwrap();
    assert!(
        ["<svg", "measured", "projected", "limit: memory"].iter().all(|part| page.contains(part))
    );
    assert_eq!(fs::read_to_string(bench.path("plan.csv")).unwrap().lines().count(), 2);
}
