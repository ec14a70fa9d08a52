//! The rows of the peer comparison: what is sent, to whom, and what we aim for.

use std::fs;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::target::Target;
use super::{FLOOR, OURS, RMCP, Table};
use crate::contest::{Entrant, Metric};
use crate::lab::Lab;
use crate::load::{Cores, flags};
use crate::peer::Server;
use crate::workloads::{ADD, KIB, MIB, SLEEP, SPIN, echo_code, echo_plain};

pub const NODE: &str = "node-no-sdk";

/// The peers that run once in each row, because no target speaks of them and they are slow to start.
const FIELD: [&str; 6] =
    ["rmcp-default", NODE, "typescript-sdk-2", "typescript-sdk-1", "python-sdk", "fastmcp"];

const WIDE_ROWS: &str = "benches/peers/wide.json";

pub struct Row {
    pub name: String,
    pub title: String,
    pub table: Table,
    pub metric: Metric,
    pub target: Target,
    flags: Vec<String>,
    lineup: Lineup,
    cores: Cores,
}

enum Lineup {
    /// Ours and every peer that can serve the load.
    Everyone,
    /// Ours, rmcp and the floor.
    Native,
    /// Two peers by name, which stand for linewire and for rmcp.
    Pair(&'static str, &'static str),
    /// Ours with two calls in flight, against itself with one.
    Scaling,
}

const ONE_CALL: &str = "one call at a time";

pub fn all(lab: &Lab) -> Result<Vec<Row>> {
    use Metric::{CallsPerSecond, IdlePssBytes, RoundTripUs, StartupUs};
    let (lead, at_most) = (Target::lead, Target::at_most);
    let row = |name: &str, title: &str, metric, target, load: &str, more: &str| Row {
        name: name.to_owned(),
        title: title.to_owned(),
        table: Table::Main,
        metric,
        target,
        flags: [flags(load), flags(more)].concat(),
        lineup: Lineup::Everyone,
        cores: Cores::All,
    };
    let native = |row| Row { lineup: Lineup::Native, ..row };
    let wide = |lineup, row| Row { table: Table::Wide, lineup, ..row };
    let one_core = |row| Row { cores: Cores::One, ..wide(Lineup::Native, row) };
    let (code_4k, code_70k) = (echo_code(lab, 4 * KIB)?, echo_code(lab, 70_000)?);
    let (plain_1m, code_1m) = (echo_plain(lab, MIB)?, echo_code(lab, MIB)?);

    #[rustfmt::skip]
    let mut rows = vec![
        row("add-pipelined", "add, 64 in flight", CallsPerSecond, lead(10.0, RMCP),
            ADD, "--in-flight 64"),
        row("add-modern", "add, 64 in flight, revision 2026-07-28", CallsPerSecond, lead(8.0, RMCP),
            ADD, "--in-flight 64 --revision 2026-07-28"),
        row("add-socket", "add, 64 in flight, over socket pairs", CallsPerSecond, lead(5.0, NODE),
            ADD, "--in-flight 64 --stdio socket"),
        row("add-lone", "add, lone round trip", RoundTripUs, at_most(1.25, FLOOR),
            ADD, "--in-flight 1"),
        row("sleep", "sleep 1 ms, 2,048 in flight", CallsPerSecond, lead(4.0, RMCP),
            SLEEP, "--in-flight 2048"),
        row("echo-4k", "echo 4 KiB of code, 16 in flight", CallsPerSecond, lead(3.0, RMCP),
            &code_4k, "--in-flight 16"),
        row("echo-70k", "echo 70 kB of code, 4 in flight", CallsPerSecond, lead(2.5, RMCP),
            &code_70k, "--in-flight 4"),
        row("echo-1m-plain", "echo 1 MiB of plain text, round trip", RoundTripUs, lead(2.0, RMCP),
            &plain_1m, "--in-flight 1"),
        row("echo-1m-code", "echo 1 MiB of code, round trip", RoundTripUs, lead(3.0, RMCP),
            &code_1m, "--in-flight 1"),
        native(row("idle", "idle PSS each, of 500 processes", IdlePssBytes, at_most(0.65, RMCP),
            ADD, "--clients 500 --duration 100ms --warmup 0s")),
        native(row("startup", "spawn to first reply", StartupUs, at_most(1.25, FLOOR),
            ADD, "--clients 200 --start-parallel 1 --duration 100ms --warmup 0s")),
        one_core(row("one-core-pipelined", "add, 64 in flight, client on the same core", CallsPerSecond, lead(10.0, RMCP),
            ADD, "--in-flight 64")),
        one_core(row("one-core-lone", "add, lone round trip, client on the same core", RoundTripUs, at_most(1.25, FLOOR),
            ADD, "--in-flight 1")),
        wide(Lineup::Pair("readme-example", RMCP),
            row("readme", "the README's example as a crate of its own", CallsPerSecond, lead(10.0, RMCP),
            ADD, "--in-flight 64")),
        wide(Lineup::Scaling,
            row("spin", "spin 5 ms, 2 in flight", CallsPerSecond, lead(1.8, ONE_CALL), SPIN, "")),
    ];
    for WideRow { name, args } in wide_rows(lab)? {
        let row = row(&format!("wide: {name}"), &name, CallsPerSecond, lead(2.0, RMCP), "", "");
        rows.push(wide(Lineup::Pair("wide-linewire", "wide-rmcp"), Row { flags: args, ..row }));
    }
    Ok(rows)
}

#[derive(Deserialize)]
struct WideRow {
    name: String,
    args: Vec<String>,
}

fn wide_rows(lab: &Lab) -> Result<Vec<WideRow>> {
    serde_json::from_str(&fs::read_to_string(lab.path(WIDE_ROWS)).context(WIDE_ROWS)?)
        .context(WIDE_ROWS)
}

impl Row {
    pub fn entrants(&self, lab: &Lab) -> Result<Vec<Entrant>> {
        let is_main_timing = self.table == Table::Main && self.metric != Metric::IdlePssBytes;
        let repeats = if is_main_timing && !lab.quick { 5 } else { 3 };
        let enter = |name: &str, server, repeats| self.entrant(lab, name, server, repeats);
        let peer = |name: &str, repeats| lab.peer(name).map(|server| enter(name, server, repeats));
        let ours = |name| lab.reference_server().map(|server| enter(name, server, repeats));
        match self.lineup {
            Lineup::Everyone => {
                let mut entrants = vec![ours(OURS)?, peer(RMCP, repeats)?];
                if !self.has("sleep") {
                    entrants.push(peer(FLOOR, repeats)?);
                }
                for name in FIELD {
                    if name == self.target.against {
                        entrants.push(peer(name, repeats)?);
                    } else if !lab.quick {
                        entrants.push(peer(name, 1)?);
                    }
                }
                entrants.retain(|entrant| entrant.server.modern || !self.has("2026-07-28"));
                Ok(entrants)
            }
            Lineup::Native => Ok(vec![ours(OURS)?, peer(RMCP, repeats)?, peer(FLOOR, repeats)?]),
            Lineup::Pair(linewire, rmcp) => Ok(vec![
                enter(OURS, lab.peer(linewire)?, repeats),
                enter(RMCP, lab.peer(rmcp)?, repeats),
            ]),
            Lineup::Scaling => {
                let (mut two, mut one) = (ours(OURS)?, ours(ONE_CALL)?);
                two.flags.extend(flags("--in-flight 2"));
                one.flags.extend(flags("--in-flight 1"));
                Ok(vec![two, one])
            }
        }
    }

    fn entrant(&self, lab: &Lab, name: &str, server: Server, repeats: usize) -> Entrant {
        let mut all_flags = self.flags.clone();
        if !self.has("--duration") {
            let duration = if lab.quick { "300ms" } else { "500ms" };
            // Node compiles its hot code only after running it for a while.
            let warmup = if server.command[0].ends_with("node") { "1s" } else { "150ms" };
            all_flags.extend(flags(&format!("--duration {duration} --warmup {warmup}")));
        }
        Entrant { name: name.to_owned(), server, cores: self.cores, flags: all_flags, repeats }
    }

    fn has(&self, word: &str) -> bool {
        self.flags.iter().any(|flag| flag == word)
    }
}
