//! The machine that a result was measured on. It holds no host or user name, so results can be shared.

use std::fmt;

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Machine {
    pub os: String,
    pub kernel: String,
    pub arch: String,
    pub cpu: String,
    /// Those that this process may use.
    pub cores: u64,
    pub memory_bytes: u64,
}

impl Machine {
    pub fn this() -> Self {
        let system = System::new_with_specifics(
            RefreshKind::nothing()
                .with_cpu(CpuRefreshKind::nothing())
                .with_memory(MemoryRefreshKind::nothing().with_ram()),
        );
        let cpu = system.cpus().first().map(|cpu| cpu.brand().trim());
        Self {
            os: std::env::consts::OS.to_owned(),
            kernel: System::kernel_version().unwrap_or_default(),
            arch: std::env::consts::ARCH.to_owned(),
            cpu: cpu.unwrap_or_default().to_owned(),
            cores: std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64),
            memory_bytes: system.total_memory(),
        }
    }

    /// Whether speeds measured on both can be compared.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.os, &self.cpu, self.cores) == (&other.os, &other.cpu, other.cores)
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { os, kernel, arch, cpu, cores, memory_bytes } = self;
        write!(f, "{cores} x {cpu}, {}, {os} {kernel} {arch}", ByteSize(*memory_bytes))
    }
}
