//! Writing to a stderr that nobody may be reading, without waiting for it.

use std::io::{self, Write};
use std::sync::{Condvar, Mutex};
use std::time::Duration;
use std::{mem, thread};

use crate::dispatch::lock;

/// Lines are dropped, and counted, while this much waits.
const MAX_WAITING_BYTES: usize = 256 * 1024;
/// The thread ends after this long with nothing to write.
const LINGER: Duration = Duration::from_secs(1);
/// The longest that stderr can hold up the exit.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(200);

struct Backlog {
    text: String,
    dropped_lines: usize,
    has_thread: bool,
    is_writing: bool,
}

static BACKLOG: Mutex<Backlog> = Mutex::new(Backlog {
    text: String::new(),
    dropped_lines: 0,
    has_thread: false,
    is_writing: false,
});
static CHANGED: Condvar = Condvar::new();

pub(super) fn write_line(line: &str) {
    let mut backlog = lock(&BACKLOG);
    if backlog.text.len() >= MAX_WAITING_BYTES {
        backlog.dropped_lines += 1;
        return;
    }
    backlog.text.extend([line, "\n"]);
    if !backlog.has_thread {
        backlog.has_thread =
            thread::Builder::new().name("linewire-log".into()).spawn(drain).is_ok();
    }
    CHANGED.notify_all();
}

/// Gives the last lines a moment to get out.
pub(super) fn flush() {
    let is_unwritten = |backlog: &mut Backlog| backlog.is_writing || !backlog.text.is_empty();
    drop(CHANGED.wait_timeout_while(lock(&BACKLOG), FLUSH_TIMEOUT, is_unwritten));
}

fn drain() {
    let is_empty = |backlog: &mut Backlog| backlog.text.is_empty();
    while let Ok((mut backlog, _)) = CHANGED.wait_timeout_while(lock(&BACKLOG), LINGER, is_empty) {
        let mut text = mem::take(&mut backlog.text);
        if text.is_empty() {
            backlog.has_thread = false;
            return;
        }
        if let dropped @ 1.. = mem::take(&mut backlog.dropped_lines) {
            text += &format!("WARN linewire: dropped {dropped} log lines while stderr was full\n");
        }
        backlog.is_writing = true;
        drop(backlog);
        let _ = io::stderr().write_all(text.as_bytes());
        lock(&BACKLOG).is_writing = false;
        CHANGED.notify_all();
    }
}
