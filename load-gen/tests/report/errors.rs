//! What any command says when it cannot run.

use crate::{Desk, Ran};

fn refusal(line: &str) -> String {
    let ran = Ran::of(&mut Desk::new().command(line));
    assert_eq!((ran.code, ran.stdout.as_str()), (2, ""), "{line}");
    ran.stderr
}

#[test]
fn no_error_quotes_a_secret() {
    for line in [
        "load -- './absent --api-key hush-hush'",
        "load -- './absent --api-key hush/hush-hush'",
        "plan -- './absent -v --api-key hush-hush'",
        "check -- API_KEY=hush-hush ./absent",
        "record --output r.jsonl -- './absent --token hush-hush'",
        "load --env A=b ANY=hush-hush",
        "load './absent --password hush-hush'",
        r#"check --tool add --args '"hush-hush"'"#,
    ] {
        let said = refusal(line);
        assert!(said.contains("error") && !said.contains("hush"), "{said}");
    }
}

#[test]
fn no_error_steers_the_terminal() {
    for line in [
        "load --json '/absent/\u{1b}[2J\rx'",
        "load --tool '\u{1b}[2J\rx'",
        "load --clients '\u{9b}2J\rx'",
    ] {
        let said = refusal(line);
        assert!(said.contains("2J"), "{said}");
        assert!(!said.contains(['\u{1b}', '\u{9b}', '\r']), "{said:?}");
    }
}

#[test]
fn an_error_names_a_next_step() {
    for (line, step) in [
        ("load node server.js", "after `--`"),
        ("load -- 'node server.js'", "each argument"),
        ("load --max-p99 20", "with its unit"),
        ("plan --config absent.json", "name a file that you can read"),
        ("check --tool add --args @absent", "cannot read absent"),
    ] {
        let said = refusal(line);
        assert!(said.replace("\n  ", " ").contains(step), "{said}");
    }
}
