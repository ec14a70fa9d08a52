//! A server in a child process, and a host's end of its stdio.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
#[cfg(unix)]
use std::os::fd::OwnedFd as End;
#[cfg(windows)]
use std::os::windows::io::OwnedHandle as End;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

/// Only a hang should reach this, however busy the machine is.
pub const PATIENCE: Duration = Duration::from_secs(60);
pub const MIB: usize = 1024 * 1024;
/// Milliseconds that outlast any test.
pub const FOREVER: u64 = 600_000;

#[derive(Debug, Clone, Copy)]
pub enum Kind {
    Pipe,
    #[cfg(unix)]
    Socket,
}

#[cfg(unix)]
pub const KINDS: [Kind; 2] = [Kind::Pipe, Kind::Socket];
#[cfg(windows)]
pub const KINDS: [Kind; 1] = [Kind::Pipe];

impl Kind {
    /// The reading end and the writing end.
    pub fn pair(self) -> (End, End) {
        match self {
            Self::Pipe => io::pipe().map(|(reader, writer)| (reader.into(), writer.into())),
            #[cfg(unix)]
            Self::Socket => std::os::unix::net::UnixStream::pair()
                .map(|(one, other)| (one.into(), other.into())),
        }
        .unwrap()
    }
}

pub fn example(name: &str) -> PathBuf {
    let path = std::env::current_exe()
        .unwrap()
        .ancestors()
        .nth(2)
        .unwrap()
        .join("examples")
        .join(name)
        .with_extension(std::env::consts::EXE_EXTENSION);
    assert!(path.exists(), "run `cargo build --examples` first");
    path
}

pub fn test_server() -> Command {
    let mut command = Command::new(example("test_server"));
    command.env("RUST_BACKTRACE", "0").env_remove("LINEWIRE_LOG");
    command
}

pub fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id.into(), "method": method, "params": params })
}

pub fn call(id: impl Into<Value>, tool: &str, arguments: Value) -> Value {
    request(id, "tools/call", json!({ "name": tool, "arguments": arguments }))
}

pub fn cancel(id: impl Into<Value>) -> Value {
    json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id.into() } })
}

pub fn initialize(revision: &str, capabilities: Value) -> Value {
    let client = json!({ "name": "tests", "version": "1" });
    request(
        "init",
        "initialize",
        json!({ "protocolVersion": revision, "capabilities": capabilities, "clientInfo": client }),
    )
}

/// The text of a tool's reply.
pub fn text(reply: &Value) -> &str {
    reply["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {reply}"))
}

#[track_caller]
pub fn assert_error(reply: &Value, code: i64, words: &str) {
    assert_eq!(reply["error"]["code"], code, "{reply}");
    assert!(reply["error"]["message"].as_str().unwrap().contains(words), "{reply}");
}

#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !is_so() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// A stream whose reads fail the test rather than hang it, where the system can say.
pub struct Bounded(pub File);

impl Read for Bounded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        {
            use rustix::event::{PollFd, PollFlags, Timespec, poll};
            let timeout = Timespec::try_from(PATIENCE).unwrap();
            let ready = poll(&mut [PollFd::new(&self.0, PollFlags::IN)], Some(&timeout))?;
            assert!(ready > 0, "the server went silent");
        }
        self.0.read(buffer)
    }
}

pub struct Host {
    pub child: Child,
    pub input: Option<File>,
    pub output: Option<BufReader<Bounded>>,
}

impl Host {
    pub fn spawn(kind: Kind, command: &mut Command) -> Self {
        let ((stdin, input), (output, stdout)) = (kind.pair(), kind.pair());
        let child = command.stdin(stdin).stdout(stdout).stderr(Stdio::piped()).spawn().unwrap();
        // The command would otherwise keep the child's ends open.
        command.stdin(Stdio::null()).stdout(Stdio::null());
        Self {
            child,
            input: Some(input.into()),
            output: Some(BufReader::new(Bounded(output.into()))),
        }
    }

    /// Spawns, and does the handshake.
    pub fn connect(kind: Kind, command: &mut Command) -> Self {
        let mut host = Self::spawn(kind, command);
        let reply = host.ask(&initialize("2025-11-25", json!({ "elicitation": {} })));
        assert_eq!(reply["result"]["protocolVersion"], "2025-11-25");
        host
    }

    pub fn start(kind: Kind) -> Self {
        Self::connect(kind, &mut test_server())
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.input.as_mut().unwrap().write_all(bytes.as_ref()).unwrap();
    }

    pub fn send(&mut self, message: &Value) {
        self.write(format!("{message}\n"));
    }

    /// Writes from a thread, for input that the server will not take until we read.
    pub fn flood(
        &self,
        lines: impl Iterator<Item = String> + Send + 'static,
    ) -> std::thread::JoinHandle<()> {
        let mut input = io::BufWriter::new(self.input.as_ref().unwrap().try_clone().unwrap());
        std::thread::spawn(move || {
            lines.for_each(|line| writeln!(input, "{line}").unwrap());
            input.flush().unwrap();
        })
    }

    /// The next line with its line end, or `""` at the end of output.
    pub fn line(&mut self) -> String {
        let mut line = String::new();
        self.output.as_mut().unwrap().read_line(&mut line).unwrap();
        line
    }

    pub fn receive(&mut self) -> Value {
        let line = self.line();
        serde_json::from_str(&line).unwrap_or_else(|error| panic!("{error} in {line:?}"))
    }

    pub fn ask(&mut self, message: &Value) -> Value {
        self.send(message);
        self.receive()
    }

    /// All that the server says before it answers a ping sent now.
    pub fn until_pong(&mut self) -> Vec<Value> {
        self.send(&request("pong", "ping", json!({})));
        std::iter::repeat_with(|| self.receive())
            .take_while(|message| message["id"] != "pong")
            .collect()
    }

    /// Closes stdin, and gives all that the server still says.
    pub fn rest(&mut self) -> Vec<Value> {
        self.input = None;
        let lines = std::iter::repeat_with(|| self.line()).take_while(|line| !line.is_empty());
        lines.map(|line| serde_json::from_str(&line).unwrap()).collect()
    }

    pub fn wait(&mut self) -> ExitStatus {
        wait_until("the server exits", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap()
    }

    pub fn take_stderr(&mut self) -> Bounded {
        Bounded(End::from(self.child.stderr.take().unwrap()).into())
    }

    /// All of stderr, which ends when the server does.
    pub fn stderr(&mut self) -> String {
        io::read_to_string(self.take_stderr()).unwrap()
    }

    /// Closes stdin, expects a clean exit, and gives stderr.
    pub fn finish(mut self) -> String {
        self.input = None;
        let stderr = self.stderr();
        assert!(self.wait().success(), "{stderr}");
        stderr
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
