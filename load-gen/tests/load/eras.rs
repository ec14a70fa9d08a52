//! Finding a server's era, and behaving as a client should in each.

use crate::support::Bench;

const VERSION: &str = "io.modelcontextprotocol/protocolVersion";

#[test]
fn a_legacy_server_is_found_however_it_takes_the_probe() {
    for reaction in ["", "probe-exits", "probe-ignored"] {
        let bench = Bench::new();
        let report = bench.load(&format!("--clients 3 --rate 50 -- ./server {reaction}")).exits(0);
        assert_eq!(report.get("revision"), "2025-06-18", "{reaction}");
        assert_eq!(report.get("identity"), "misbehaving 1");
        assert_eq!(bench.received("server/discover").len(), 1);
    }
}

#[test]
fn a_modern_server_gets_the_envelope_even_if_it_is_slow_to_start() {
    let bench = Bench::new();
    let report = bench.load("--tool work --rate 50 -- ./server modern slow-start=500").exits(0);
    assert_eq!(report.get("revision"), "2026-07-28");
    assert_eq!(bench.received("tools/call")[0]["params"]["_meta"][VERSION], "2026-07-28");
}

#[test]
fn a_pinned_revision_is_spoken_without_a_probe_or_not_at_all() {
    let bench = Bench::new();
    bench.load("--revision 2025-06-18 --rate 50 -- ./server modern").exits(0);
    assert!(bench.received("server/discover").is_empty());
    bench.load("--revision 2025-11-25 -- ./server").exits(2).assert_says("with 2025-06-18");
    bench.load("--revision 2026-07-28 -- ./server").exits(2);
}

#[test]
fn pings_are_answered_and_other_requests_refused() {
    let report = Bench::new().load("--tool work -- ./server asks").exits(0);
    assert_eq!(report.figure("wire/server_requests"), 2.0 * report.figure("requests/ok"));
}

#[test]
fn a_server_that_cannot_start_is_status_2_with_its_stderr() {
    let bench = Bench::new();
    bench.load("-- ./missing").exits(2).assert_says("missing");
    bench.load("-- sh -c 'echo no licence >&2; exit 4'").exits(2).assert_says("no licence");
    bench.load("--start-timeout 200ms -- ./server slow-start=30000").exits(2);
    assert_eq!(bench.survivors(), [0; 0]);
}
