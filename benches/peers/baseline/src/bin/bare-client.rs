//! The least a client can do: a blocking loop that sends `add` and counts newlines.
//!
//! What `linewire load` reports below this client's figures, on the same server, is the
//! generator's own overhead. The server must send one line for each request and nothing else.

use std::collections::VecDeque;
use std::error::Error;
use std::io::{BufRead, BufReader, Write};
use std::iter;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str = "usage: bare-client IN_FLIGHT SECONDS COMMAND...";
/// Writes block, so all requests in flight must fit in a 64 KiB pipe.
const MAX_IN_FLIGHT: usize = 512;
const WARMUP: Duration = Duration::from_millis(300);

const INITIALIZE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bare-client","version":"1"}}}"#;
const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;
const ADD_AFTER_ID: &[u8] =
    br#","method":"tools/call","params":{"name":"add","arguments":{"a":2,"b":3}}}"#;

struct Client<W, R> {
    requests: W,
    replies: R,
    last_id: u64,
    burst: Vec<u8>,
}

impl<W: Write, R: BufRead> Client<W, R> {
    /// Shakes hands, and reads one reply in full so that we never time a stream of errors.
    fn open(&mut self) -> Result<()> {
        writeln!(self.requests, "{INITIALIZE}")?;
        self.replies.skip_until(b'\n')?;
        writeln!(self.requests, "{INITIALIZED}")?;
        self.send(1)?;
        let mut reply = String::new();
        self.replies.read_line(&mut reply)?;
        if !reply.contains(r#""text":"5""#) {
            return Err(format!("the server did not add 2 and 3: {reply}").into());
        }
        Ok(())
    }

    fn send(&mut self, count: usize) -> Result<()> {
        self.burst.clear();
        for _ in 0..count {
            self.last_id += 1;
            write!(self.burst, r#"{{"jsonrpc":"2.0","id":{}"#, self.last_id)?;
            self.burst.extend_from_slice(ADD_AFTER_ID);
            self.burst.push(b'\n');
        }
        Ok(self.requests.write_all(&self.burst)?)
    }

    /// Reads once, and returns how many replies that completed.
    fn receive(&mut self) -> Result<usize> {
        let bytes = self.replies.fill_buf()?;
        if bytes.is_empty() {
            return Err("the server closed its output".into());
        }
        let (length, lines) = (bytes.len(), memchr::memchr_iter(b'\n', bytes).count());
        self.replies.consume(length);
        Ok(lines)
    }

    /// Keeps `in_flight` calls open for `duration`, then waits for the last of them. Returns the
    /// calls a second and the median latency of the first reply in each read.
    fn measure(&mut self, in_flight: usize, duration: Duration) -> Result<(f64, Duration)> {
        let start = Instant::now();
        let mut sent_at = VecDeque::from(vec![start; in_flight]);
        let mut latencies = Vec::new();
        let mut answered = 0;
        self.send(in_flight)?;
        while let Some(&oldest) = sent_at.front() {
            let count = self.receive()?;
            if count == 0 {
                continue;
            } else if count > sent_at.len() {
                return Err("the server sent more lines than it was sent requests".into());
            }
            let now = Instant::now();
            latencies.push(now - oldest);
            sent_at.drain(..count);
            answered += count;
            if now - start < duration {
                sent_at.extend(iter::repeat_n(now, count));
                self.send(count)?;
            }
        }
        let throughput = answered as f64 / start.elapsed().as_secs_f64();
        latencies.sort_unstable();
        Ok((throughput, latencies[latencies.len() / 2]))
    }
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [in_flight, seconds, program, program_arguments @ ..] = &arguments[..] else {
        return Err(USAGE.into());
    };
    let in_flight: usize = in_flight.parse()?;
    if !(1..=MAX_IN_FLIGHT).contains(&in_flight) {
        return Err(format!("IN_FLIGHT must be from 1 to {MAX_IN_FLIGHT}").into());
    }
    let duration = Duration::try_from_secs_f64(seconds.parse()?)?;

    let mut server = Command::new(program)
        .args(program_arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut client = Client {
        requests: server.stdin.take().ok_or("no stdin")?,
        replies: BufReader::with_capacity(64 * 1024, server.stdout.take().ok_or("no stdout")?),
        last_id: 0,
        burst: Vec::new(),
    };
    client.open()?;
    client.measure(in_flight, WARMUP)?;
    let (throughput, median) = client.measure(in_flight, duration)?;
    drop(client);
    server.wait()?;

    let p50 = median.as_secs_f64() * 1e6;
    println!(r#"{{"throughput_rps":{throughput:.0},"latency_us":{{"p50":{p50:.2}}}}}"#);
    Ok(())
}
