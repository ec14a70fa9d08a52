//! What follows from the measurements for the clients and the machine that were asked about.

use itertools::Itertools;

use super::{Measured, bytes, count, limit_name, ranged, sample_size, seconds};
use crate::report::document::{Cell, Document, Table, Tone};
use crate::report::label::counted;
use crate::report::unit::Unit;
use crate::result::plan::{Advice, Lever, Limit, Plan, Projection};

pub(super) fn describe_ranking(servers: &[Measured], total: &Projection, doc: &mut Document) {
    doc.heading("Servers by cost");
    let users = format!("{}, projected", counted(total.clients, "user"));
    let mut table =
        Table::new(["Server", "Each user", "Part of total", "Shared by all", &users, "Processes"]);
    let rows =
        servers.iter().map(|measured| (measured.server.name.as_str(), &measured.plan.projection));
    for (name, projection) in rows.chain([("Total", total)]) {
        let each = projection.per_client_bytes.value as f64;
        table.row([
            name.into(),
            Unit::Bytes.cell(each),
            Unit::Percent.cell((100.0 * each / total.per_client_bytes.value as f64).round()),
            Unit::Bytes.cell(projection.fixed_bytes as f64),
            Unit::Bytes.cell(projection.memory_bytes.value as f64),
            Unit::Count.cell(projection.processes as f64),
        ]);
    }
    doc.table(table);
}

pub(super) fn describe_storm(total: &Projection, noun: &str, doc: &mut Document) {
    let storm = &total.storm;
    doc.heading(format!("{} starting at once, projected", counted(total.clients, noun)));
    doc.text(format!(
        "On {}, the last has listed its tools after {}.",
        cores(storm.cores),
        ranged(storm.seconds, seconds)
    ));
    let mut table = Table::new(["Host", "Gives up after", "Most at once", "Verdict"]);
    for deadline in &storm.deadlines {
        table.row([
            (&deadline.host).into(),
            Unit::Seconds.cell(deadline.seconds),
            Unit::Count.cell(deadline.clients as f64),
            match deadline.seconds {
                limit if storm.seconds.value > limit => Cell::Verdict(Tone::Bad, "times out"),
                limit if storm.seconds.high > limit => Cell::Verdict(Tone::Warn, "at risk"),
                _ => Cell::Verdict(Tone::Good, "in time"),
            },
        ]);
    }
    doc.table(table);
}

pub(super) fn describe_limits(plan: &Plan, total: &Projection, noun: &str, doc: &mut Document) {
    let target = &plan.target;
    doc.heading(format!("Limits of {}, projected", machine(plan)));
    let mut table = Table::new(["Limit", &format!("Most {noun}s"), "Set by"]);
    for bound in &total.bounds {
        let source = match bound.kind {
            Limit::Memory => format!("{} available", bytes(target.memory_bytes)),
            Limit::Cpu => format!(
                "{} fully busy, with each client sending {}",
                cores(target.cores.unwrap_or(0.0)),
                Unit::PerSecond.show(plan.client_rate_rps)
            ),
            Limit::Pids => {
                format!("{} more processes and threads", count(target.tasks.unwrap_or(0)))
            }
            Limit::Descriptors => {
                let host = target
                    .host_descriptors
                    .map(|most| format!("{} in one host process (ulimit -Hn)", count(most)));
                // The usual setting is the largest integer, which tells nobody anything.
                let files = target.open_files.filter(|&most| most < u32::MAX.into());
                host.into_iter()
                    .chain(files.map(|most| format!("{} in all", count(most))))
                    .join(", ")
            }
            Limit::Latency => "measured by the search".to_owned(),
            Limit::Copies => "measured: another did not start".to_owned(),
        };
        table.row([
            limit_name(bound.kind).into(),
            ranged(bound.clients, count).into(),
            source.into(),
        ]);
    }
    doc.table(table);
}

/// A label and a sentence for each piece of advice. Sharing applies to every server, so once will do.
pub(super) fn advice(plan: &Plan, servers: &[Measured]) -> Vec<(&'static str, String)> {
    let (sharing, others): (Vec<_>, Vec<_>) =
        plan.advice.iter().partition(|advice| advice.kind == Lever::ShareOneProcess);
    let sentence = |Advice { kind, server, bytes: worth }: &Advice| {
        let plan = servers.iter().find(|measured| measured.server.name == *server)?.plan;
        let worth = bytes(*worth);
        Some(match kind {
            Lever::DropLauncher => {
                let mut launchers =
                    plan.tree.iter().filter(|member| member.launcher).map(|member| &member.name);
                let launchers = launchers.join(" and ");
                let real = &plan.tree.iter().find(|member| !member.launcher)?.name;
                (
                    "Drop the launcher",
                    format!(
                        "{server}: start {real} directly, without {launchers}, to save {worth}."
                    ),
                )
            }
            Lever::GrowsIdle => {
                let rate = bytes(plan.idle_growth_bytes_per_minute);
                (
                    "Grows while idle",
                    format!(
                        "Each {server} gained {rate} a minute: {worth} an hour if it goes on. A longer --settle will tell."
                    ),
                )
            }
            Lever::GrowsUnderLoad => {
                let load = plan.load.as_ref()?;
                let (gain, requests) =
                    (bytes(load.late_growth_bytes), counted(load.late_requests, "request"));
                (
                    "Grows under load",
                    format!(
                        "{server} gained {gain} over its last {requests}: {worth} for each 1,000 to every client if it goes on. A longer --duration tells a leak from a heap warming up."
                    ),
                )
            }
            Lever::ShareOneProcess => return None,
        })
    };
    let savings =
        sharing.iter().map(|advice| format!("{} for {}", bytes(advice.bytes), advice.server));
    let sharing = (!sharing.is_empty()).then(|| {
        let savings = savings.format(", ");
        ("Share one process", format!("One server for all clients would save at most {savings}. They would then share its credentials and state."))
    });
    others.into_iter().filter_map(sentence).chain(sharing).collect()
}

pub(super) fn describe_answer(
    plan: &Plan,
    total: &Projection,
    servers: &[Measured],
    noun: &str,
    doc: &mut Document,
) {
    let asked = counted(total.clients, noun);
    let mut loads = servers.iter().filter_map(|measured| measured.plan.load.as_ref());
    let state = if loads.any(|load| load.chosen) { "under load" } else { "once settled" };
    let each = total.per_client_bytes.value;
    let binding = total.bounds.first().map_or("", |bound| limit_name(bound.kind));
    let machines = match total.machines {
        Some(machines) if machines.high > 1 => {
            format!("; machines needed: {}", ranged(machines, count))
        }
        _ => String::new(),
    };

    doc.heading(format!("{asked}, projected from the {} measured", sample_size(servers)));
    doc.facts([
        (
            format!("One {noun}"),
            format!(
                "{} {state}; each further one adds {}",
                bytes(each.saturating_add(total.fixed_bytes)),
                bytes(each),
            ),
        ),
        ("Memory".to_owned(), ranged(total.memory_bytes, bytes)),
        (
            "CPU".to_owned(),
            format!(
                "{}, with each client sending {}",
                cores(total.cores),
                Unit::PerSecond.show(plan.client_rate_rps)
            ),
        ),
        (
            "Processes".to_owned(),
            format!(
                "{}, with {} and {}",
                count(total.processes),
                counted(total.threads, "thread"),
                counted(total.descriptors, "descriptor"),
            ),
        ),
        (
            "Most that fit".to_owned(),
            format!("{}, limited by {binding}{machines}", ranged(total.capacity, count)),
        ),
    ]);
    let singular = |count| if count == 1 { "s" } else { "" };
    let (cost, fit) = (bytes(total.memory_bytes.value), total.capacity.value);
    let answer = format!(
        "{asked} need{} {cost}; {} fit{} on {}.",
        singular(total.clients),
        count(fit),
        singular(fit),
        machine(plan)
    );
    doc.note(if fit >= total.clients { Tone::Good } else { Tone::Warn }, answer, [""; 0]);
}

fn machine(plan: &Plan) -> String {
    let memory = bytes(plan.target.memory_bytes);
    match plan.target.cores {
        _ if plan.target.this_machine => "this machine".to_owned(),
        Some(given) => format!("a machine with {memory} and {}", cores(given)),
        None => format!("a machine with {memory}"),
    }
}

fn cores(cores: f64) -> String {
    format!("{} {}", Unit::Count.show(cores), if cores == 1.0 { "core" } else { "cores" })
}
