//! The supervisor: starts servers, drains their stderr, and sees that none of them stays behind.

pub mod prefix;
pub mod programs;

mod interrupt;
mod keeper;
mod launch;
mod room;
mod signals;
mod stderr;
mod stop;

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use interrupt::interrupted;
pub use keeper::{Sole, supervise};
pub use launch::{Launch, LaunchArgs, Transport};
pub use room::{cores, ensure_room_for_copies, make_room_for};
use signals::pause;
pub use signals::{Signals, catch};
pub use stop::{GRACE, adopted, stop};

/// The most that every pipe takes without a reader, even one that the user's quota has shrunk.
const SURE_TO_FIT: usize = 4096;

/// A running server, in a process group of its own. Dropping it kills its whole tree.
pub struct Process {
    pid: u32,
    spawned_at: Instant,
    stdin: Option<File>,
    stdout: Option<File>,
    stderr: Arc<stderr::Drain>,
    /// Set once the tree has been stopped, after which `pid` may be somebody else's.
    ended: Option<Option<ExitStatus>>,
}

/// Why a server's program could not be run.
#[derive(Debug, thiserror::Error)]
pub enum SpawnError {
    #[error("`{0}` was not found or is not executable; {remedy}", remedy = remedy_for_missing(.0))]
    NotFound(String),
    #[error("the working directory `{0}` does not exist; check its path")]
    NoDirectory(String),
    #[error("`{program}` could not be started: {cause}")]
    Refused { program: String, cause: io::Error },
}

fn remedy_for_missing(program: &str) -> &'static str {
    if program.contains(' ') {
        "check its path, and give each argument as a word of its own, without quotes around them all"
    } else {
        "check its path, or PATH"
    }
}

impl Process {
    /// Starts a server with `opening` already waiting on its stdin, so that the time to its first
    /// reply holds none of ours.
    pub fn spawn(launch: &Launch, opening: &[u8]) -> Result<Self, SpawnError> {
        debug_assert!(opening.len() <= SURE_TO_FIT);
        let order = launch.resolve()?;
        Self::start(launch, order, opening)
            .map_err(|cause| SpawnError::Refused { program: launch.program().to_owned(), cause })
    }

    fn start(launch: &Launch, order: keeper::Order, opening: &[u8]) -> io::Result<Self> {
        let (their_stdin, stdin) = channel(launch.transport)?;
        let (stdout, their_stdout) = channel(launch.transport)?;
        let (stderr, their_stderr) = channel(launch.transport)?;
        for ours in [&stdin, &stdout, &stderr] {
            rustix::io::ioctl_fionbio(ours, true)?;
        }
        let mut stdin = File::from(stdin);
        stdin.write_all(opening)?;
        let stderr = stderr::Drain::new(stderr.into(), launch.drain_stderr)?;

        let theirs = [&their_stdin, &their_stdout, &their_stderr].map(AsFd::as_fd);
        let (pid, spawned_at) = keeper::spawn(order, theirs)?;
        Ok(Self {
            pid,
            spawned_at,
            stdin: Some(stdin),
            stdout: Some(stdout.into()),
            stderr,
            ended: None,
        })
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// The moment just before the system was asked to start it.
    pub fn spawned_at(&self) -> Instant {
        self.spawned_at
    }

    /// Our end of its stdin, non-blocking, unless that has been closed.
    pub fn stdin(&self) -> Option<&File> {
        self.stdin.as_ref()
    }

    /// Our end of its stdout, non-blocking, unless that has been closed.
    pub fn stdout(&self) -> Option<&File> {
        self.stdout.as_ref()
    }

    pub fn close_stdin(&mut self) {
        self.stdin = None;
    }

    pub fn close_stdout(&mut self) {
        self.stdout = None;
    }

    /// `None` while it runs.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.ended.unwrap_or_else(|| keeper::exit_status(self.pid))
    }

    /// Its exit status, if it exits within `timeout`.
    pub fn wait_exit(&self, timeout: Duration) -> Option<ExitStatus> {
        let began = Instant::now();
        loop {
            let status = self.exit_status();
            if status.is_some() || began.elapsed() >= timeout || interrupted() {
                return status;
            }
            pause(began);
        }
    }

    /// The last lines that it wrote to stderr, as it wrote them.
    pub fn stderr_tail(&self) -> Vec<String> {
        self.stderr.tail()
    }

    /// How much of its stderr has been read.
    pub fn stderr_bytes(&self) -> u64 {
        self.stderr.bytes()
    }

    /// The size of its smaller protocol pipe, if the user's quota has shrunk one.
    pub fn shrunken_pipe(&self) -> Option<usize> {
        let pipes = [self.stdin(), self.stdout()].into_iter().flatten();
        pipes.filter_map(room::shrunken_pipe).min()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        stop([self], Duration::ZERO);
    }
}

/// How a process ended, to follow its name: "exited with status 3".
pub fn describe_exit(status: ExitStatus) -> String {
    match (status.code(), status.signal()) {
        (Some(code), _) => format!("exited with status {code}"),
        (None, signal) => {
            let name = signal.and_then(signal_hook::low_level::signal_name);
            format!("was killed by {}", name.unwrap_or("a signal"))
        }
    }
}

/// The reading and the writing end of one standard stream.
pub fn channel(transport: Transport) -> io::Result<(OwnedFd, OwnedFd)> {
    match transport {
        Transport::Pipe => io::pipe().map(|(read, write)| (read.into(), write.into())),
        Transport::Socket => UnixStream::pair().map(|(read, write)| (read.into(), write.into())),
    }
}
