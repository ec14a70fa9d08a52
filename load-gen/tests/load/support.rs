//! Running the command, and reading what it and the server saw.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

pub const LINEWIRE: &str = env!("CARGO_BIN_EXE_linewire");

pub fn misbehaving() -> PathBuf {
    let path = Path::new(LINEWIRE).with_file_name("examples").join("misbehaving");
    assert!(path.exists(), "run `cargo build --example misbehaving` first");
    path
}

/// A directory to run in, where the server is `./server` and keeps its journal.
pub struct Bench(TempDir);

impl Bench {
    pub fn new() -> Self {
        let bench = Self(TempDir::new().unwrap());
        std::os::unix::fs::symlink(misbehaving(), bench.path("server")).unwrap();
        bench
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    /// `linewire` with the words of `line`.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(LINEWIRE);
        command
            .args(shlex::split(line).unwrap())
            .current_dir(self.0.path())
            .env("JOURNAL", self.path("journal"));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Starts `linewire load`, for a short time with no warm-up unless `flags` say otherwise.
    pub fn start(&self, flags: &str) -> Child {
        let defaults = ["--duration 300ms", "--warmup 0s"].map(|default| {
            if flags.contains(default.split(' ').next().unwrap()) { "" } else { default }
        });
        self.command(&format!("load --json - {} {flags}", defaults.join(" "))).spawn().unwrap()
    }

    pub fn load(&self, flags: &str) -> Report {
        Report::of(self.start(flags))
    }

    pub fn journal(&self) -> Vec<Value> {
        let text = fs::read_to_string(self.path("journal")).unwrap_or_default();
        text.lines().filter_map(|line| line.parse().ok()).collect()
    }

    /// The requests and notifications of one method that reached the servers.
    pub fn received(&self, method: &str) -> Vec<Value> {
        self.journal().into_iter().filter(|entry| entry["method"] == method).collect()
    }

    pub fn pids(&self) -> Vec<u64> {
        self.journal().iter().filter_map(|entry| entry["pid"].as_u64()).collect()
    }

    /// The fixture's processes that are still there.
    pub fn survivors(&self) -> Vec<u64> {
        let is_there = |&pid: &u64| {
            rustix::process::test_kill_process(Pid::from_raw(pid as i32).unwrap()).is_ok()
        };
        self.pids().into_iter().filter(is_there).collect()
    }
}

pub struct Report {
    pub status: Option<i32>,
    /// `null` if no result was written.
    pub json: Value,
    pub stderr: String,
}

impl Report {
    /// Waits for the command, and checks that its sums add up.
    pub fn of(child: Child) -> Self {
        let Output { status, stdout, stderr } = child.wait_with_output().unwrap();
        let json: Value = serde_json::from_slice(&stdout).unwrap_or_default();
        for server in json["servers"].as_array().into_iter().flatten() {
            let sum = |keys: &[&str]| {
                keys.iter().filter_map(|key| server["requests"][key].as_u64()).sum::<u64>()
            };
            assert_eq!(sum(&["sent"]), sum(&["ok", "failed"]));
            assert_eq!(sum(&["failed"]), sum(&["rpc_errors", "tool_errors", "timeouts", "lost"]));
        }
        Self { status: status.code(), json, stderr: String::from_utf8(stderr).unwrap() }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        self
    }

    /// A member of the first server's entry, such as `requests/ok`.
    pub fn get(&self, path: &str) -> &Value {
        self.json["servers"][0].pointer(&format!("/{path}")).unwrap_or(&Value::Null)
    }

    #[track_caller]
    pub fn figure(&self, path: &str) -> f64 {
        self.get(path).as_f64().unwrap_or_else(|| panic!("no {path} in {:#}", self.json))
    }

    #[track_caller]
    pub fn assert_in(&self, path: &str, range: std::ops::RangeInclusive<f64>) {
        assert!(
            range.contains(&self.figure(path)),
            "{path} is {}, not in {range:?}",
            self.figure(path)
        );
    }

    #[track_caller]
    pub fn assert_says(&self, words: &str) {
        let said = self.stderr.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(said.contains(words), "{words:?} is not in: {said}");
    }

    pub fn warns(&self, kind: &str) -> bool {
        self.json["warnings"].as_array().unwrap().iter().any(|warning| warning["kind"] == kind)
    }
}

pub fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < Duration::from_secs(20), "it never happened");
        thread::sleep(Duration::from_millis(10));
    }
}
