//! What to start.

use std::env;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, ensure};

use super::keeper::Order;
use super::programs::{Role, file_name, role};
use super::{SpawnError, prefix};
use crate::secrets;

const REFERENCE_SERVER: &str = "linewire-server";

/// What a server gets as its standard streams.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Transport {
    /// Pipes, as most hosts give
    #[default]
    Pipe,
    /// Socket pairs, as hosts on Node give
    Socket,
}

/// A server's command and its surroundings.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    /// The program and its arguments. A relative path starts from `cwd`.
    pub command: Vec<String>,
    pub env: Vec<(String, String)>,
    /// Whether `env` replaces our environment rather than adding to it.
    pub clear_env: bool,
    pub cwd: Option<PathBuf>,
    pub transport: Transport,
    /// If not, stderr is read only when its tail is asked for, and fills up.
    pub drain_stderr: bool,
}

impl Launch {
    pub fn new(command: Vec<String>) -> Self {
        Self {
            command,
            env: Vec::new(),
            clear_env: false,
            cwd: None,
            transport: Transport::default(),
            drain_stderr: true,
        }
    }

    /// The `linewire-server` beside this program.
    pub fn reference() -> anyhow::Result<Self> {
        let ours = env::current_exe().context("cannot tell where this program is")?;
        let path = ours.with_file_name(REFERENCE_SERVER);
        ensure!(
            path.exists(),
            "no server was named, and {} is missing; name one after `--`, or run `cargo build --release`",
            path.display()
        );
        Ok(Self::new(vec![path.to_string_lossy().into_owned()]))
    }

    /// Whether this is our own server, whose tools are known to be harmless.
    pub fn is_reference(&self) -> bool {
        prefix::strip(&self.command)
            .first()
            .is_some_and(|program| file_name(program) == REFERENCE_SERVER)
    }

    pub fn program(&self) -> &str {
        self.command.first().map_or("", String::as_str)
    }

    /// A short name for reports: the program's, or for an interpreter or a launcher, what it runs.
    pub fn name(&self) -> String {
        let is_runner = |word: &str| {
            matches!(role(word), Some(Role::Launcher | Role::Interpreter | Role::Verb))
        };
        // Masked first, as the part of a secret after a slash would not be recognised.
        let command = secrets::scrub_command(prefix::strip(&self.command));
        // What follows an unknown option may be its value, and that may be a secret.
        let words =
            command.iter().filter(|word| !["-y", "--yes", "-m", "-u"].contains(&word.as_str()));
        let words = words.take_while(|word| !word.starts_with('-') && !word.contains('='));
        let mut names = words.map(|word| file_name(word));
        let program = command.first().map_or("", |program| file_name(program));
        names.find(|name| !is_runner(name)).unwrap_or(program).to_owned()
    }

    /// Finds the program now, so that the search is no part of a server's start-up time.
    pub(super) fn resolve(&self) -> Result<Order, SpawnError> {
        let given = self.cwd.as_deref().unwrap_or(Path::new("."));
        let cwd = path::absolute(given).ok().filter(|cwd| cwd.is_dir());
        let cwd = cwd.ok_or_else(|| SpawnError::NoDirectory(given.display().to_string()))?;
        let theirs = self.env.iter().rfind(|(name, _)| name == "PATH");
        let search = theirs.map(|(_, path)| OsString::from(path)).or_else(|| env::var_os("PATH"));
        let program = which::which_in(self.program(), search, &cwd)
            .map_err(|_| SpawnError::NotFound(self.program().to_owned()))?;
        Ok(Order {
            program: program.into(),
            args: self.command.iter().skip(1).map(OsString::from).collect(),
            env: self.env.iter().cloned().chain(self.cache_blocker()).collect(),
            clear_env: self.clear_env,
            cwd: self.cwd.is_some().then(|| cwd.into()),
        })
    }

    /// Keeps a lazy front, even one hidden in a script, from finding the user's memory. It then
    /// starts its server at once, and cannot pass for it.
    fn cache_blocker(&self) -> Option<(String, String)> {
        let leads_to_cache =
            |name: &str| ["HOME", "XDG_CACHE_HOME", prefix::CACHE_VARIABLE].contains(&name);
        let could_find = !self.clear_env || self.env.iter().any(|(name, _)| leads_to_cache(name));
        could_find.then(|| (prefix::CACHE_VARIABLE.into(), "/dev/null".into()))
    }
}

/// The flags that name a server and its surroundings.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Server")]
pub struct LaunchArgs {
    /// Set a variable in the server's environment (repeatable)
    #[arg(long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// Give the server only the variables of --env
    #[arg(long)]
    clear_env: bool,
    /// The server's working directory
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// What the server gets as stdin, stdout and stderr
    #[arg(long, value_enum, default_value_t, value_name = "KIND")]
    stdio: Transport,
    /// The server's command [default: the linewire-server beside this program]
    #[arg(last = true)]
    pub command: Vec<String>,
}

impl LaunchArgs {
    /// The server that was named, or else the reference server.
    pub fn launch(&self) -> anyhow::Result<Launch> {
        if self.command.is_empty() {
            self.surround(Launch::reference()?)
        } else {
            self.surround(Launch::new(self.command.clone()))
        }
    }

    /// The names and values of `--env`.
    pub fn variables(&self) -> anyhow::Result<Vec<(String, String)>> {
        // Checked here, as clap would quote the word, which may be a secret.
        let env: Option<_> = self.env.iter().map(|word| Launch::assignment(word)).collect();
        env.context("each --env needs a name and a value, as in --env LOG_LEVEL=debug")
    }

    /// `launch` in the surroundings that the flags ask for. Its own variables and directory win.
    /// From here on, its secrets are masked in all output.
    pub fn surround(&self, launch: Launch) -> anyhow::Result<Launch> {
        let env = [self.variables()?, launch.env].concat();
        secrets::learn(&launch.command, &env);
        Ok(Launch {
            env,
            clear_env: self.clear_env || launch.clear_env,
            cwd: launch.cwd.or_else(|| self.cwd.clone()),
            transport: self.stdio,
            ..launch
        })
    }
}

impl Launch {
    /// The two sides of `NAME=VALUE`.
    pub fn assignment(word: &str) -> Option<(String, String)> {
        let (name, value) = word.split_once('=')?;
        (!name.is_empty() && !name.contains('/')).then(|| (name.to_owned(), value.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_is_named_for_what_runs() {
        for (command, name) in [
            ("/opt/bin/files --root /tmp", "files"),
            ("npx -y @modelcontextprotocol/server-memory", "server-memory"),
            (".venv/bin/python3.12 -m mcp_server_time", "mcp_server_time"),
            ("linewire-lazy --idle 5m -- node server.js", "server.js"),
            ("uv run server.py", "server.py"),
            ("node --token hunter2 server.js", "node"),
        ] {
            assert_eq!(Launch::new(shlex::split(command).unwrap()).name(), name);
        }
    }
}
