//! Fixes in the server's own language, as far as its command gives that away.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use itertools::Itertools;

use crate::system::process::{Launch, programs};

pub struct Language {
    name: &'static str,
    extensions: &'static [&'static str],
    log: &'static str,
    flush: &'static str,
}

/// Those with no interpreter to give them away come first: they are offered when nothing matches.
const LANGUAGES: &[Language] = &[
    Language {
        name: "Rust",
        extensions: &["rs"],
        log: "eprintln! in place of println!",
        flush: "stdout.flush()",
    },
    Language {
        name: "Go",
        extensions: &["go"],
        log: "log.Println in place of fmt.Println",
        flush: "writer.Flush()",
    },
    Language {
        name: "C",
        extensions: &[],
        log: "fprintf(stderr, ...) in place of printf",
        flush: "fflush(stdout)",
    },
    Language {
        name: "Python",
        extensions: &["py"],
        log: "print(..., file=sys.stderr)",
        flush: "print(..., flush=True) or sys.stdout.flush()",
    },
    Language {
        name: "JavaScript",
        extensions: &["js", "mjs", "cjs", "ts", "mts"],
        log: "console.error in place of console.log (and --silent after `npm run`)",
        flush: "process.stdout.write in the handler of each line, not at the end of input",
    },
    Language {
        name: "Java",
        extensions: &["jar", "java"],
        log: "System.err.println, and point the console appender at System.err",
        flush: "writer.flush()",
    },
    Language {
        name: "C#",
        extensions: &["dll"],
        log: "Console.Error.WriteLine in place of Console.WriteLine",
        flush: "writer.Flush() or AutoFlush = true",
    },
    Language {
        name: "Ruby",
        extensions: &["rb"],
        log: "warn in place of puts",
        flush: "$stdout.sync = true",
    },
    Language {
        name: "PHP",
        extensions: &["php"],
        log: "fwrite(STDERR, ...) in place of echo",
        flush: "fflush(STDOUT)",
    },
    Language {
        name: "shell",
        extensions: &["sh"],
        log: "echo ... >&2",
        flush: "the unbuffered mode of each filter, such as jq --unbuffered or sed -u",
    },
];
/// How many of [`LANGUAGES`] to offer when the command names none.
const COMMONEST: usize = 5;

/// The language of a server, or several that it may be in.
#[derive(Clone, Copy)]
pub struct Languages(&'static [Language]);

impl Languages {
    pub fn of(launch: &Launch) -> Self {
        let shebang = shebang(launch).unwrap_or_default();
        let texts = launch.command.iter().chain([&shebang]);
        let words: Vec<&Path> =
            texts.flat_map(|text| text.split_whitespace()).map(Path::new).collect();
        let speaks = |language: &&Language| words.iter().any(|word| language.is_named_by(word));
        // A shell often only starts something else, which is why it is last in the table.
        Self(LANGUAGES.iter().find(speaks).map_or(&LANGUAGES[..COMMONEST], std::slice::from_ref))
    }

    pub fn log_fix(self) -> String {
        format!(
            "Send logs to stderr; stdout is for messages alone. {}",
            self.advice(|language| language.log)
        )
    }

    pub fn flush_fix(self) -> String {
        format!(
            "Read one line at a time, and flush stdout after each reply. {}",
            self.advice(|language| language.flush)
        )
    }

    fn advice(self, way: fn(&Language) -> &str) -> String {
        self.0
            .iter()
            .map(|language| format!("In {}, use {}.", language.name, way(language)))
            .join(" ")
    }
}

impl Language {
    fn is_named_by(&self, word: &Path) -> bool {
        programs::language(&word.to_string_lossy()) == Some(self.name)
            || word
                .extension()
                .is_some_and(|found| self.extensions.iter().any(|known| found == *known))
    }
}

fn shebang(launch: &Launch) -> Option<String> {
    let cwd = launch.cwd.as_deref().unwrap_or(Path::new("."));
    let program = which::which_in(launch.program(), std::env::var_os("PATH"), cwd).ok()?;
    let mut head = Vec::new();
    File::open(program).ok()?.take(256).read_to_end(&mut head).ok()?;
    Some(String::from_utf8_lossy(head.strip_prefix(b"#!")?).lines().next()?.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fix_is_in_the_language_of_the_command() {
        for (command, expected, unexpected) in [
            (".venv/bin/python3.12 -m server", "file=sys.stderr", "console.error"),
            ("npx -y some-server", "console.error", "file=sys.stderr"),
            ("sh -c 'cd app && node main.js'", "console.error", ">&2"),
            ("./server.rb", "warn in place of puts", "eprintln"),
            ("./compiled", "eprintln", "puts"),
        ] {
            let fix = Languages::of(&Launch::new(shlex::split(command).unwrap())).log_fix();
            assert!(fix.contains(expected) && !fix.contains(unexpected), "{command}: {fix}");
        }
    }
}
