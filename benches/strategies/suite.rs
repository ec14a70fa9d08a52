//! Criterion, set up so that every strategy is checked, timed and counted in the same way.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, fs};

use anyhow::Result;
use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};

use crate::allocator;
use crate::rounds::Rounds;

pub const KIB: usize = 1024;
pub const MIB: usize = 1024 * KIB;

const COUNTED_ROUNDS: u64 = 4;

/// `cargo bench` passes this flag, and `cargo test` does not.
pub static IS_TIMED: LazyLock<bool> =
    LazyLock::new(|| env::args_os().any(|flag| flag == "--bench"));

/// A size as it is when timing, and a fraction of it when a debug build only tests the benchmarks.
pub fn scaled(size: usize) -> usize {
    if *IS_TIMED { size } else { size.div_ceil(32).min(80 * KIB) }
}

/// One benchmark, named `group/strategy/input`, and what one round of it handles.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub group: &'a str,
    pub strategy: &'a str,
    pub input: &'a str,
    pub messages: usize,
    pub bytes: usize,
}

pub struct Suite {
    criterion: Criterion,
    directory: PathBuf,
    all_agreed: bool,
}

impl Suite {
    pub fn from_args() -> Self {
        let beside_the_build =
            || Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("criterion");
        let directory = env::var_os("CRITERION_HOME").map_or_else(beside_the_build, PathBuf::from);
        // Some three hundred benchmarks share five minutes. Criterion's flags override these.
        let criterion = Criterion::default()
            .warm_up_time(Duration::from_millis(150))
            .measurement_time(Duration::from_millis(650))
            .sample_size(10)
            .nresamples(2000)
            .output_directory(&directory)
            .configure_from_args();
        Self { criterion, directory, all_agreed: true }
    }

    /// Times `run` and counts its allocations, if `check` found its output right.
    pub fn time(&mut self, case: Case, check: Result<()>, mut run: impl FnMut(&mut Rounds)) {
        let Case { group, strategy, input, .. } = case;
        if let Err(error) = check {
            eprintln!("error: {group}/{strategy}/{input} is not timed: {error:#}\n");
            self.all_agreed = false;
            return;
        }
        let mut was_selected = false;
        self.time_only(case, |rounds| {
            was_selected = true;
            run(rounds);
        });
        if was_selected && *IS_TIMED {
            let cost = allocator::while_counting(|| Rounds::measure(COUNTED_ROUNDS, run));
            let each = cost.allocations as f64 / (COUNTED_ROUNDS as f64 * case.messages as f64);
            println!("{:24}{each:.2} allocations a message\n", "");
            let directory = self.directory.join(group).join(strategy).join(input);
            fs::create_dir_all(&directory)
                .and_then(|()| fs::write(directory.join("allocations.json"), each.to_string()))
                .expect("criterion's directory is writable");
        }
    }

    /// Times `run`, for work whose allocations happen in another process.
    pub fn time_only(&mut self, case: Case, mut run: impl FnMut(&mut Rounds)) {
        let (elements, bytes) = (case.messages as u64, case.bytes as u64);
        self.criterion
            .benchmark_group(case.group)
            .sampling_mode(SamplingMode::Flat)
            .throughput(Throughput::ElementsAndBytes { elements, bytes })
            .bench_function(BenchmarkId::new(case.strategy, case.input), |bencher| {
                bencher.iter_custom(|count| Rounds::measure(count, &mut run).time);
            });
    }

    pub fn finish(self) -> ExitCode {
        self.criterion.final_summary();
        if self.all_agreed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}
