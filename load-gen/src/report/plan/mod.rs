//! What a capacity plan says: the measurements first, and the answer last.

mod charts;
mod measured;
mod projected;

use itertools::Itertools;

use super::document::{Document, Table};
use super::label::counted;
use super::unit::Unit;
use crate::result::plan::{Estimate, Limit, Plan, ServerPlan};
use crate::result::{PerClient, Run, Server};
use crate::secrets;
use charts::{projection_chart, sample_chart};
use measured::describe_server;
use projected::{advice, describe_answer, describe_limits, describe_ranking, describe_storm};

/// A server that has figures.
#[derive(Clone, Copy)]
struct Measured<'a> {
    server: &'a Server,
    plan: &'a ServerPlan,
    client: &'a PerClient,
}

fn measured(run: &Run) -> Vec<Measured<'_>> {
    let servers = run.servers.iter();
    servers
        .filter_map(|server| {
            Some(Measured {
                server,
                plan: server.plan.as_ref()?,
                client: server.per_client.as_ref()?,
            })
        })
        .collect()
}

pub(super) fn describe(run: &Run, doc: &mut Document) {
    let Some(plan) = &run.plan else { return };
    let servers = measured(run);
    if let Some(host) = &plan.host {
        doc.text(format!("The configuration was read by the rules of {host}."));
    }
    describe_dry_run(plan, doc);
    servers.iter().for_each(|&server| describe_server(server, doc));
    if !servers.is_empty() {
        doc.text(format!(
            "Memory is the {}. Brackets hold the range in which a figure may lie.",
            plan.memory_figure
        ));
    }
    describe_skipped(plan, doc);
    let Some(total) = &plan.total else { return };

    let noun = noun(plan);
    if plan.host.is_some() {
        describe_ranking(&servers, total, doc);
    }
    describe_storm(total, noun, doc);
    describe_limits(plan, total, noun, doc);
    if !plan.advice.is_empty() {
        doc.heading(format!("What to change, for {}", counted(total.clients, noun)));
        doc.facts(advice(plan, &servers));
    }
    doc.chart(sample_chart(&servers));
    doc.chart(projection_chart(plan, total, &servers, noun));
}

/// The answer, which comes after any warning so that it is what stays on the screen.
pub(super) fn conclude(run: &Run, doc: &mut Document) {
    if let Some(plan) = &run.plan
        && let Some(total) = &plan.total
    {
        describe_answer(plan, total, &measured(run), noun(plan), doc);
    }
}

/// A user of a configuration is one client of each of its servers.
fn noun(plan: &Plan) -> &'static str {
    if plan.host.is_some() { "user" } else { "client" }
}

fn describe_dry_run(plan: &Plan, doc: &mut Document) {
    if plan.would_start.is_empty() {
        return;
    }
    doc.heading("Would start");
    doc.facts(plan.would_start.iter().map(|start| {
        let variables = start.variables.iter().map(|name| format!("{name}=…"));
        let mut words = variables.chain([secrets::command_line(&start.command)]);
        (&start.name, words.join(" "))
    }));
}

fn describe_skipped(plan: &Plan, doc: &mut Document) {
    if plan.skipped.is_empty() {
        return;
    }
    doc.heading("Skipped");
    doc.facts(plan.skipped.iter().map(|entry| match &entry.command[..] {
        [] => (&entry.name, entry.reason.clone()),
        command => (&entry.name, format!("{} ({})", entry.reason, secrets::command_line(command))),
    }));
}

pub(super) fn rows(run: &Run) -> Table {
    let mut table = Table::new([
        "Server",
        "Settled",
        "Start-up peak",
        "Under load",
        "Fixed",
        "Processes",
        "Threads",
        "Descriptors",
        "Idle CPU",
        "CPU per request",
        "Clients",
        "Projected",
        "Projected low",
        "Projected high",
        "Max clients",
        "Limit",
    ]);
    let whole = |unit: Unit, value: Option<u64>| unit.cell(value.map(|value| value as f64));
    for Measured { server, plan, client } in measured(run) {
        let projection = &plan.projection;
        let size = |value: u64| Unit::Bytes.cell(value as f64);
        table.row([
            (&server.name).into(),
            size(plan.settled_bytes.value),
            size(plan.startup_peak_bytes),
            whole(Unit::Bytes, plan.load.as_ref().map(|load| load.memory_bytes)),
            size(plan.fixed_bytes),
            Unit::Count.cell(client.processes as f64),
            whole(Unit::Count, client.threads),
            whole(Unit::Count, client.descriptors),
            Unit::Percent.cell(client.cpu_percent),
            Unit::Micros.cell(client.cpu_us_per_request),
            Unit::Count.cell(projection.clients as f64),
            size(projection.memory_bytes.value),
            size(projection.memory_bytes.low),
            size(projection.memory_bytes.high),
            whole(Unit::Count, server.max_clients),
            projection.bounds.first().map_or("", |bound| limit_name(bound.kind)).into(),
        ]);
    }
    table
}

fn sample_size(servers: &[Measured]) -> u64 {
    let largest = servers.iter().filter_map(|measured| measured.plan.points.last());
    largest.map(|point| point.clients).min().unwrap_or(0)
}

fn limit_name(limit: Limit) -> &'static str {
    match limit {
        Limit::Memory => "memory",
        Limit::Cpu => "CPU",
        Limit::Pids => "pids",
        Limit::Descriptors => "descriptors",
        Limit::Latency => "latency",
        Limit::Copies => "copies that can run",
    }
}

fn ranged<T: PartialEq>(
    Estimate { value, low, high }: Estimate<T>,
    show: fn(T) -> String,
) -> String {
    if low == high {
        return show(value);
    }
    format!("{} ({} to {})", show(value), show(low), show(high))
}

fn bytes(bytes: u64) -> String {
    Unit::Bytes.show(bytes as f64)
}

fn count(count: u64) -> String {
    Unit::Count.show(count as f64)
}

fn seconds(seconds: f64) -> String {
    Unit::Seconds.show(seconds)
}
