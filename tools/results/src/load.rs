//! One run of `linewire load` against one server.

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use crate::lab::Lab;
use crate::peer::Server;

/// The last revision that every peer speaks. Naming one also saves starting a server to ask it.
const COMMON_REVISION: &str = "2025-11-25";

/// Where the generator and the server may run.
#[derive(Clone, Copy)]
pub enum Cores {
    All,
    /// Both on the same core, so that neither ever waits for an idle core to wake.
    One,
}

/// The part of a result that the page draws on.
#[derive(Deserialize)]
pub struct Measured {
    pub throughput_rps: f64,
    pub latency_us: Percentiles,
    pub startup_ms: Median,
    pub per_client: PerClient,
    /// Whether the generator was so busy that the server may be faster than it shows.
    #[serde(skip)]
    pub is_generator_bound: bool,
}

#[derive(Deserialize)]
pub struct Percentiles {
    pub p50: f64,
    pub p99: f64,
}

#[derive(Deserialize)]
pub struct Median {
    pub p50: f64,
}

#[derive(Deserialize)]
pub struct PerClient {
    pub memory_bytes: f64,
    pub idle_memory_bytes: Option<f64>,
    pub idle_pss_bytes: Option<f64>,
    pub cpu_us_per_request: Option<f64>,
}

/// Runs the load that `flags` describe. A run in which any request failed gives no figures.
pub fn run(lab: &Lab, server: &Server, cores: Cores, flags: &[String]) -> Result<Measured> {
    let mut args: Vec<&str> = flags.iter().map(String::as_str).collect();
    if !args.contains(&"--revision") {
        args.extend(["--revision", COMMON_REVISION]);
    }
    args.push("--");
    args.extend(server.command.iter().map(String::as_str));

    let wrapper: &[&str] = match cores {
        Cores::All => &[],
        Cores::One => &["taskset", "--cpu-list", "0"],
    };
    let result: serde_json::Value = lab.linewire_under(wrapper, "load", &args)?;
    let measured = &result["servers"][0];
    if let Some(cause) = measured["failure"]["cause"].as_str() {
        bail!("{cause}");
    }
    let (failed, sent) = (&measured["requests"]["failed"], &measured["requests"]["sent"]);
    ensure!(failed == 0, "{failed} of {sent} requests failed");
    ensure!(sent != 0, "no request was sent in the measured time");
    let mut warnings = result["warnings"].as_array().into_iter().flatten();
    Ok(Measured {
        is_generator_bound: warnings.any(|warning| warning["kind"] == "generator_bound"),
        ..Measured::deserialize(measured).context("the result lacks a figure")?
    })
}

/// Splits flags that are written as in a shell.
pub fn flags(line: &str) -> Vec<String> {
    shlex::Shlex::new(line).collect()
}
