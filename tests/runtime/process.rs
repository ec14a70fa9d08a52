//! Descriptors, stray output, and the ways that a host leaves.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::process::{Command, Stdio};

use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};
use serde_json::{Value, json};

use crate::child::{
    Bounded, FOREVER, Host, KINDS, Kind, assert_error, call, example, initialize, request,
    test_server, text,
};

/// A handshake, and one call that has to wait.
fn script() -> String {
    format!(
        "{}\n{}\n",
        initialize("2025-11-25", json!({})),
        call(1, "hold", json!({ "n": 5, "text": "abc" }))
    )
}

fn assert_script_answered(output: impl Read) {
    let mut replies = BufReader::new(output)
        .lines()
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    assert_eq!(replies.next().unwrap()["id"], "init");
    assert_eq!(text(&replies.next().unwrap()), "3");
}

#[test]
fn whatever_is_printed_lands_on_stderr() {
    for kind in KINDS {
        let mut host = Host::connect(kind, test_server().env("BANNER", "1"));
        assert_eq!(text(&host.ask(&call(1, "pollute", json!({})))), "done");
        assert_eq!(host.rest(), [Value::Null; 0]);
        assert!(host.finish().starts_with("starting up\nfrom println\nfrom a child\n"));
    }
}

#[test]
fn a_child_reads_an_empty_stdin_and_inherits_no_protocol_descriptor() {
    for kind in KINDS {
        let mut host = Host::start(kind);
        let script =
            "cat; for n in 3 4 5 6 7 8 9; do (: >&$n) 2>/dev/null && echo open $n; done; echo end";
        host.send(&call(1, "shell", json!({ "text": script })));
        assert_eq!(text(&host.receive()), "end\n");
    }
}

#[test]
fn files_and_the_null_device_work() {
    let (mut input, mut output) = (tempfile::tempfile().unwrap(), tempfile::tempfile().unwrap());
    input.write_all(script().as_bytes()).unwrap();
    input.rewind().unwrap();
    let run = |input: &File, output: Stdio| {
        test_server().stdin(input.try_clone().unwrap()).stdout(output).status()
    };
    assert!(run(&input, output.try_clone().unwrap().into()).unwrap().success());
    output.rewind().unwrap();
    assert_script_answered(output);

    input.rewind().unwrap();
    assert!(run(&input, Stdio::null()).unwrap().success());
    assert!(test_server().stdin(Stdio::null()).status().unwrap().success());
}

#[test]
fn a_terminal_works_whether_or_not_it_blocks() {
    use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
    use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};

    for flags in [OFlags::empty(), OFlags::NONBLOCK] {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let flags = flags | OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let terminal =
            rustix::fs::open(ptsname(&master, Vec::new()).unwrap(), flags, 0.into()).unwrap();
        let mut modes = tcgetattr(&terminal).unwrap();
        modes.local_modes -= LocalModes::ECHO;
        tcsetattr(&terminal, OptionalActions::Now, &modes).unwrap();

        let mut child =
            test_server().stdin(terminal.try_clone().unwrap()).stdout(terminal).spawn().unwrap();
        let mut master = File::from(master);
        master.write_all(script().as_bytes()).unwrap();
        assert_script_answered(Bounded(master.try_clone().unwrap()));
        master.write_all(b"\x04").unwrap();
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn a_named_pipe_ends_even_if_its_writer_left_first() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("fifo");
    assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
    let reader = rustix::fs::open(&path, OFlags::NONBLOCK | OFlags::CLOEXEC, 0.into()).unwrap();
    std::fs::write(&path, script()).unwrap();
    assert_script_answered(&test_server().stdin(reader).output().unwrap().stdout[..]);
}

#[test]
fn flags_shared_with_others_are_never_changed() {
    for (kind, flags) in
        KINDS.into_iter().flat_map(|kind| [(kind, OFlags::empty()), (kind, OFlags::NONBLOCK)])
    {
        let ((stdin, input), (output, stdout)) = (kind.pair(), kind.pair());
        let shared = [&stdin, &stdout].map(|end| end.try_clone().unwrap());
        shared.iter().for_each(|end| fcntl_setfl(end, flags).unwrap());
        let mut child = test_server().stdin(stdin).stdout(stdout).spawn().unwrap();

        let mut input = File::from(input);
        input.write_all(script().as_bytes()).unwrap();
        assert_script_answered(Bounded(output.try_clone().unwrap().into()));
        assert!(shared.iter().all(|end| fcntl_getfl(end).unwrap() & OFlags::NONBLOCK == flags));
        drop(input);
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn one_socket_may_be_both_stdin_and_stdout() {
    let (mut ours, theirs) = std::os::unix::net::UnixStream::pair().unwrap();
    let theirs = OwnedFd::from(theirs);
    let mut child =
        test_server().stdin(theirs.try_clone().unwrap()).stdout(theirs).spawn().unwrap();
    ours.write_all(script().as_bytes()).unwrap();
    ours.shutdown(std::net::Shutdown::Write).unwrap();
    assert_script_answered(Bounded(OwnedFd::from(ours).into()));
    assert!(child.wait().unwrap().success());
}

#[test]
fn the_server_lives_as_long_as_stdin_is_open() {
    let mut host = Host::start(Kind::Pipe);
    std::thread::sleep(std::time::Duration::from_millis(1500));
    assert_eq!(text(&host.ask(&call(1, "echo", json!({ "text": "still here" })))), "still here");
}

#[test]
fn accepted_work_finishes_after_the_end_of_input() {
    for kind in KINDS {
        let mut host = Host::start(kind);
        host.send(&call(1, "sleep", json!({ "n": 100 })));
        host.send(&call(2, "block", json!({ "n": 100 })));
        host.send(&call(3, "late_blob", json!({ "n": 3_000_000 })));
        let replies = host.rest();
        assert_eq!(replies.iter().filter(|reply| reply["result"].is_object()).count(), 3);
        assert_eq!(host.finish(), "");
    }
}

#[test]
fn a_stuck_handler_gets_an_error_at_the_deadline_and_the_exit_is_clean() {
    for runtime in ["UNUSED", "OWN_RUNTIME"] {
        let mut host =
            Host::connect(Kind::Pipe, test_server().env("DRAIN_MS", "100").env(runtime, "1"));
        host.send(&call(1, "block", json!({ "n": FOREVER })));
        let [reply] = &host.rest()[..] else { panic!("not one reply") };
        assert_error(reply, -32603, "stopped before");
        assert!(host.finish().contains("drain_timeout"));
    }
}

#[test]
fn a_client_that_neither_reads_nor_leaves_does_not_keep_the_server() {
    for kind in KINDS {
        let mut host = Host::connect(kind, test_server().env("DRAIN_MS", "100"));
        host.send(&call(1, "blob", json!({ "n": 3_000_000 })));
        assert!(host.finish().contains("stopped reading"));
    }
}

#[test]
fn a_closed_stdout_is_a_quiet_exit() {
    for kind in KINDS {
        let mut host = Host::connect(kind, test_server().env("DRAIN_MS", FOREVER.to_string()));
        host.send(&call(1, "sleep", json!({ "n": FOREVER })));
        host.output = None;
        // Elsewhere it takes a write to find out.
        if !cfg!(target_os = "linux") {
            host.send(&request(2, "ping", json!({})));
        }
        assert!(host.wait().success());
        assert_eq!(host.finish(), "");
    }
}

#[test]
fn a_full_or_closed_stderr_never_stalls_serving() {
    for is_closed in [false, true] {
        let mut host = Host::start(Kind::Pipe);
        let _unread = host.child.stderr.take().filter(|_| !is_closed);
        for id in 0..100 {
            assert_eq!(
                host.ask(&call(id, "trace", json!({ "text": "x".repeat(10_000) })))["id"],
                id
            );
            assert_error(&host.ask(&call(id, "panic", json!({}))), -32603, "panicked");
        }
        host.input = None;
        assert!(host.wait().success());
    }
}

#[test]
fn a_clients_text_stays_text_in_the_log() {
    let mut host = Host::start(Kind::Pipe);
    host.ask(&call(1, "trace", json!({ "text": "\u{1b}[2Ja\nERROR forged" })));
    assert_eq!(host.finish(), "ERROR test_server: \\u{1b}[2Ja\n    ERROR forged\n");
}

#[test]
#[cfg(target_os = "linux")]
fn the_server_ends_when_only_its_launcher_is_killed() {
    for kind in KINDS {
        let mut launcher = Command::new("sh");
        launcher.args(["-c", "\"$0\"; exit"]).arg(example("test_server"));
        let mut host = Host::connect(kind, &mut launcher);
        host.child.kill().unwrap();
        assert_eq!(host.ask(&request(1, "ping", json!({})))["id"], 1);
        assert_eq!(host.line(), "");
    }
}
