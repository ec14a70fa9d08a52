//! Holds what `linewire plan` predicts against what the machine loses to a larger fleet.
//!
//! The fleet is started and measured here, with none of the command's code.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::lab::Lab;
use crate::page::Page;
use crate::part::Part;
use crate::units::bytes;

/// The lines of `/proc/meminfo` that a process takes and the kernel cannot take back.
const TRUTH: [&str; 5] = ["AnonPages", "PageTables", "KernelStack", "SUnreclaim", "Shmem"];
const SAMPLE: usize = 10;

/// The kernel frees the last fleet's memory a little after its processes have gone.
const REST: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub struct Validation {
    rows: Vec<Row>,
}

/// Memory is for one client.
#[derive(Serialize, Deserialize)]
struct Row {
    server: String,
    sample: usize,
    predicted_bytes: Range,
    rss_bytes: f64,
    fleet: usize,
    truth_bytes: f64,
    tolerance_percent: f64,
}

#[derive(Serialize, Deserialize)]
struct Range {
    value: f64,
    low: f64,
    high: f64,
}

impl Part for Validation {
    const NAME: &str = "validation";

    fn measure(lab: &Lab) -> Result<Self> {
        let npx = ["npx", "--offline", "--prefix", "benches/peers/node", "mcp-server-memory"];
        let cases = [
            ("linewire-server", lab.reference_server()?.command, 2000, 15.0),
            ("server-memory (Node)", lab.peer("server-memory")?.command, 50, 10.0),
            ("server-memory through npx", npx.map(String::from).into(), 50, 10.0),
            ("mcp-server-time (Python)", lab.peer("mcp-server-time")?.command, 50, 10.0),
        ];
        let wanted = cases.into_iter().filter(|(server, ..)| lab.wants(server));
        let rows = wanted.map(|(server, command, fleet, tolerance)| {
            measure_row(lab, server, &command, fleet, tolerance).context(server)
        });
        Ok(Self { rows: rows.try_collect()? })
    }

    fn render(&self, page: &mut Page) -> Result<()> {
        page.heading("How far to trust `linewire plan`");
        page.text(format!(
            "Memory for each idle client, as `plan` predicts it from a small sample and as a larger \
             fleet really takes it. *Truth* is the machine-wide rise in `{}`, divided by the size \
             of the fleet. RSS is what adding up `ps` would have said.",
            TRUTH.join(" + ")
        ));
        page.table(
            ["Server", "Sample", "Predicted (range)", "Fleet", "Truth", "Error", "Goal", "RSS"],
            self.rows.iter().map(|row| {
                let Range { value, low, high } = row.predicted_bytes;
                let error = 100.0 * (value / row.truth_bytes - 1.0);
                let verdict =
                    if error.abs() <= row.tolerance_percent { "met" } else { "**missed**" };
                [
                    row.server.clone(),
                    row.sample.to_string(),
                    format!("{} ({} to {})", bytes(value), bytes(low), bytes(high)),
                    row.fleet.to_string(),
                    bytes(row.truth_bytes),
                    format!("{error:+.1}%"),
                    format!("{}%: {verdict}", row.tolerance_percent),
                    bytes(row.rss_bytes),
                ]
            }),
        );
        Ok(())
    }
}

fn measure_row(
    lab: &Lab,
    server: &str,
    command: &[String],
    fleet: usize,
    tolerance_percent: f64,
) -> Result<Row> {
    let (sample, fleet) = if lab.quick { (SAMPLE / 5, fleet / 5) } else { (SAMPLE, fleet) };
    let mut args =
        ["--sample", &sample.to_string(), "--duration", "200ms", "--"].map(String::from).to_vec();
    args.extend_from_slice(command);
    let result: Value = lab.linewire("plan", &args)?;
    let measured = &result["servers"][0];
    let figure = |pointer| measured.pointer(pointer).and_then(Value::as_f64).context(pointer);
    let settle = Duration::try_from_secs_f64(figure("/plan/settled_after_s")?)?;
    Ok(Row {
        server: server.to_owned(),
        sample,
        predicted_bytes: Range::deserialize(&measured["plan"]["settled_bytes"])?,
        rss_bytes: figure("/per_client/rss_bytes")?,
        fleet,
        truth_bytes: truth(lab, command, fleet, settle)?,
        tolerance_percent,
    })
}

fn truth(lab: &Lab, command: &[String], clients: usize, settle: Duration) -> Result<f64> {
    sleep(REST);
    let before = unreclaimable_bytes()?;
    let mut fleet = Fleet(Vec::with_capacity(clients));
    // One at a time, as users arrive. Node takes minutes to settle from a start in a crowd.
    for client in 0..clients {
        fleet.0.push(spawn(lab, command)?);
        list_tools(&mut fleet.0[client])?;
    }
    sleep(settle);
    Ok((unreclaimable_bytes()? - before) / clients as f64)
}

/// Servers that end, and are waited for, when this is dropped.
struct Fleet(Vec<Child>);

impl Drop for Fleet {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|server| server.stdin = None);
        self.0.iter_mut().for_each(|server| drop(server.wait()));
    }
}

fn spawn(lab: &Lab, command: &[String]) -> Result<Child> {
    Command::new(&command[0])
        .args(&command[1..])
        .current_dir(lab.path(""))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot start a server; a fleet needs `ulimit -n` of three times its size")
}

fn list_tools(server: &mut Child) -> Result<()> {
    let (stdin, stdout) = server.stdin.as_mut().zip(server.stdout.as_mut()).context("no pipes")?;
    let mut replies = BufReader::new(stdout).lines();
    let client = json!({"name": "validation", "version": "1"});
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    for message in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/list"}),
    ] {
        stdin.write_all(format!("{message}\n").as_bytes())?;
        if message.get("id").is_some() {
            let reply = replies.next().context("the server exited")??;
            if serde_json::from_str::<Value>(&reply)?.get("result").is_none() {
                bail!("{} was answered with {reply}", message["method"]);
            }
        }
    }
    Ok(())
}

fn unreclaimable_bytes() -> Result<f64> {
    let meminfo = fs::read_to_string("/proc/meminfo").context("the validation needs Linux")?;
    let lines = meminfo.lines().filter_map(|line| line.split_once(':'));
    let counted = lines.filter(|(name, _)| TRUTH.contains(name));
    counted.map(|(_, size)| Ok(size.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0)).sum()
}
