//! The servers that configurations list, looked up by the command of a process.

use std::collections::HashMap;
use std::path::Path;

use super::command::{essence, words};
use crate::hosts::{Config, Entry, Host};
use crate::system::process::prefix;
use crate::system::process::programs::file_name;

/// Stands for a word that a placeholder fills, which may differ from session to session.
const ANY: &str = "\0";

#[derive(Clone, Copy)]
pub struct Listed<'a> {
    pub config: &'a Config,
    pub entry: &'a Entry,
}

struct Pattern<'a> {
    listed: Listed<'a>,
    /// The essence of its command here, and in any session.
    exact: Vec<String>,
    loose: Vec<String>,
}

/// Patterns by the file name of what they run.
pub struct Catalog<'a>(HashMap<String, Vec<Pattern<'a>>>);

impl<'a> Catalog<'a> {
    pub fn new(configs: &'a [Config]) -> Self {
        let mut patterns: HashMap<_, Vec<_>> = HashMap::new();
        for config in configs {
            for entry in &config.entries {
                let exact = essence(&entry.command);
                let Some(program) = exact.first() else { continue };
                let loose = loosened(&exact, entry);
                let alike = patterns.entry(file_name(program).to_owned()).or_default();
                alike.push(Pattern { listed: Listed { config, entry }, exact, loose });
            }
        }
        Self(patterns)
    }

    /// The entry that `command` fits best: one of its own host first, and then the closest.
    pub fn find(&self, command: &[String], host: Option<Host>) -> Option<Listed<'a>> {
        let seen = essence(command);
        let alike = self.0.get(file_name(seen.first()?))?;
        let fitting = alike.iter().filter(|it| fits(&it.exact, &seen) || fits(&it.loose, &seen));
        let distance = |Pattern { listed: Listed { config, entry }, exact, .. }: &&Pattern| {
            let is_wrapped = |command| prefix::split(command).is_some();
            (
                host.is_some_and(|host| host.name() != config.host.name()),
                !fits(exact, &seen),
                is_wrapped(&entry.command) != is_wrapped(command),
                entry.command != command,
                entry.launch.is_err(),
            )
        };
        fitting.min_by_key(distance).map(|pattern| pattern.listed)
    }
}

/// `exact` without what placeholders put there. Of a program, the file's name is left.
fn loosened(exact: &[String], entry: &Entry) -> Vec<String> {
    let written = words(&entry.written);
    let loosen = |(index, word): (usize, &String)| match index {
        _ if written.contains(word) && !word.contains("${") => word.clone(),
        0 => file_name(word).to_owned(),
        _ => ANY.to_owned(),
    };
    exact.iter().enumerate().map(loosen).collect()
}

/// The host or the kernel may have made the program's path longer.
fn fits(pattern: &[String], seen: &[String]) -> bool {
    let ([program, arguments @ ..], [seen_program, seen @ ..]) = (pattern, seen) else {
        return false;
    };
    Path::new(seen_program).ends_with(program.trim_start_matches("./"))
        && arguments.len() == seen.len()
        && arguments.iter().zip(seen).all(|(word, seen)| word == ANY || word == seen)
}
