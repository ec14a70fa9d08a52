//! The machine that a measurement ran on.

use std::fmt;

use serde::{Deserialize, Serialize};
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

use crate::units;

#[derive(Serialize, Deserialize, PartialEq)]
pub struct Machine {
    cpu: String,
    cores: usize,
    memory_bytes: u64,
    system: String,
    kernel: String,
}

impl Machine {
    pub fn detect() -> Self {
        let system = System::new_with_specifics(
            RefreshKind::nothing()
                .with_cpu(CpuRefreshKind::nothing())
                .with_memory(MemoryRefreshKind::nothing().with_ram()),
        );
        let cpu = system.cpus().first().map_or("", |cpu| cpu.brand().trim());
        let kernel = System::kernel_version().unwrap_or_default();
        Self {
            cpu: format!("{cpu} ({})", System::cpu_arch()),
            cores: cores(),
            memory_bytes: system.total_memory(),
            system: System::long_os_version().unwrap_or_default(),
            // What follows the dash is the builder's label, which may name a private host.
            kernel: kernel.split('-').next().unwrap_or_default().to_owned(),
        }
    }
}

/// The cores that this process may use.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { cpu, cores, system, kernel, .. } = self;
        let memory = units::bytes(self.memory_bytes as f64);
        write!(f, "{cpu}, {cores} cores, {memory}, {system}, kernel {kernel}")
    }
}
