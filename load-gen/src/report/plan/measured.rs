//! The figures that were taken from each server.

use itertools::Itertools;

use super::{Measured, bytes, ranged, seconds};
use crate::report::document::{Cell, Document, Table, Tone};
use crate::report::unit::Unit;
use crate::result::plan::Search;
use crate::secrets;

pub(super) fn describe_server(Measured { server, plan, client }: Measured, doc: &mut Document) {
    let counts = plan.points.iter().map(|point| point.clients).join(", ");
    doc.heading(format!("{}, measured with {counts} clients", server.name));
    doc.code([secrets::command_line(&server.command)]);

    let under_load =
        plan.load.as_ref().map(|load| format!(", {} under load", bytes(load.memory_bytes)));
    let memory = format!(
        "{} once settled, {} while starting{}",
        ranged(plan.settled_bytes, bytes),
        bytes(plan.startup_peak_bytes),
        under_load.unwrap_or_default(),
    );
    let per_request = client.cpu_us_per_request.zip(plan.load.as_ref());
    let per_request = per_request
        .map(|(us, load)| format!(", {} for each {}", Unit::Micros.show(us), load.workload));
    let cpu = format!(
        "{} of a core when idle{}",
        Unit::Percent.show(client.cpu_percent.unwrap_or(0.0)),
        per_request.unwrap_or_default()
    );
    let waves = plan.waves.iter().map(|wave| match wave.clients {
        1 => format!("{} alone", seconds(wave.slowest_s)),
        clients => format!("{} for {clients} at once", seconds(wave.slowest_s)),
    });
    doc.facts([
        ("Memory per client", memory),
        ("Shared by all", bytes(plan.fixed_bytes)),
        ("CPU per client", cpu),
        ("Time to start", waves.format(", ").to_string()),
    ]);

    let mut tree = Table::new(["Process", "Role", "Memory", "RSS", "Threads", "Descriptors"]);
    for member in &plan.tree {
        let known = |count: u64| Unit::Count.cell((count > 0).then_some(count as f64));
        tree.row([
            format!("{}{}", "↳ ".repeat(member.depth.min(8) as usize), member.name).into(),
            if member.launcher { "launcher" } else { "" }.into(),
            Unit::Bytes.cell(member.memory_bytes as f64),
            Unit::Bytes.cell(member.rss_bytes as f64),
            known(member.threads),
            known(member.descriptors),
        ]);
    }
    doc.table(tree);
    if plan.stragglers > 0 {
        doc.text(format!(
            "Processes that had yet to settle, and are counted like their copies that had: {}.",
            plan.stragglers
        ));
    }
    if let Some(search) = &plan.search {
        describe_search(search, doc);
    }
}

fn describe_search(search: &Search, doc: &mut Document) {
    let objective = Unit::Micros.show(search.objective_p99_us);
    doc.heading(format!("The search for a p99 of {objective}, measured"));
    let mut table = Table::new(["Clients", "Answered", "Failed", "p99", "Objective"]);
    for trial in search.trials.iter().sorted_by_key(|trial| trial.clients) {
        table.row([
            Unit::Count.cell(trial.clients as f64),
            Unit::Count.cell(trial.ok as f64),
            Unit::Count.cell(trial.failed as f64),
            Unit::Micros.cell(trial.p99_us),
            if trial.met {
                Cell::Verdict(Tone::Good, "met")
            } else {
                Cell::Verdict(Tone::Bad, "missed")
            },
        ]);
    }
    doc.table(table);
}
