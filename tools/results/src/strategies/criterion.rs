//! Runs `cargo bench`, and reads what criterion leaves behind.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Timing;
use crate::lab::Lab;
use crate::units::rounded;

/// Apart from the user's own runs, and emptied first, so that no stale figure can get in.
const HOME: &str = "target/results/criterion";

/// The libraries under comparison.
const CRATES: [&str; 8] = [
    "criterion",
    "memchr",
    "mimalloc",
    "serde_json",
    "simd-json",
    "sonic-rs",
    "tokio",
    "tokio-util",
];

const QUICK: [&str; 4] = ["--warm-up-time", "0.02", "--measurement-time", "0.08"];

/// Every selected benchmark, in the order in which they ran.
pub fn run(lab: &Lab) -> Result<Vec<Timing>> {
    let home = lab.path(HOME);
    if home.exists() {
        fs::remove_dir_all(&home)?;
    }
    let (set_home, filter) = (format!("CRITERION_HOME={HOME}"), lab.rows().join("|"));
    let mut command = vec!["env", "-u", "LINEWIRE_TRAFFIC", "-u", "LINEWIRE_MIMALLOC", &set_home];
    command.extend(["cargo", "bench", "--locked", "-p", "linewire", "--bench", "strategies", "--"]);
    command.extend(Some(filter.as_str()).filter(|filter| !filter.is_empty()));
    lab.run(&[&command[..], if lab.quick { &QUICK } else { &[] }].concat())?;
    note_versions(lab)?;

    let listed = lab.ask(&[&command[..], &["--list"]].concat())?;
    let names = listed.lines().filter_map(|line| line.strip_suffix(": benchmark"));
    let timings: Vec<Timing> =
        names.map(|name| read_timing(&home.join(name))).collect::<Result<_>>()?;
    ensure!(!timings.is_empty(), "--row matches no benchmark; `cargo bench -- --list` names them");
    Ok(timings)
}

#[derive(Deserialize)]
struct Benchmark {
    group_id: String,
    function_id: String,
    value_str: String,
    throughput: Throughput,
}

#[derive(Deserialize)]
enum Throughput {
    ElementsAndBytes { elements: f64, bytes: f64 },
}

/// Of one round, in nanoseconds.
#[derive(Deserialize)]
struct Estimates {
    median: Estimate,
    median_abs_dev: Estimate,
}

#[derive(Deserialize)]
struct Estimate {
    point_estimate: f64,
}

fn read_timing(directory: &Path) -> Result<Timing> {
    let benchmark: Benchmark = read(directory.join("new/benchmark.json"))?;
    let Estimates { median, median_abs_dev } = read(directory.join("new/estimates.json"))?;
    let Throughput::ElementsAndBytes { elements, bytes } = benchmark.throughput;
    let allocations = Some(directory.join("allocations.json")).filter(|file| file.exists());
    let rounds_per_second = 1e9 / median.point_estimate;
    Ok(Timing {
        group: benchmark.group_id,
        strategy: benchmark.function_id,
        input: benchmark.value_str,
        messages_per_second: rounded(elements * rounds_per_second),
        bytes_per_second: rounded(bytes * rounds_per_second),
        relative_deviation: rounded(median_abs_dev.point_estimate / median.point_estimate),
        allocations_per_message: allocations.map(read).transpose()?.map(rounded),
    })
}

fn read<T: DeserializeOwned>(file: PathBuf) -> Result<T> {
    let parse = || anyhow::Ok(serde_json::from_slice(&fs::read(&file)?)?);
    parse().with_context(|| format!("cannot read {}", file.display()))
}

fn note_versions(lab: &Lab) -> Result<()> {
    #[derive(Deserialize)]
    struct Lock {
        package: Vec<Package>,
    }
    #[derive(Deserialize)]
    struct Package {
        name: String,
        version: String,
    }
    let lock: Lock = toml::from_str(&fs::read_to_string(lab.path("Cargo.lock"))?)?;
    for package in lock.package.iter().filter(|package| CRATES.contains(&package.name.as_str())) {
        lab.note_version(&package.name, &package.version);
    }
    Ok(())
}
