//! Which process trees are servers.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::catalog::{Catalog, Listed};
use super::command::{self, essence};
use crate::hosts::Host;
use crate::system::process::{prefix, programs};
use crate::system::running::{self, Link, Running, Wire, Wiring};
use crate::system::usage::ProcessTable;

/// The programs that take in orphans, where process 1 does not.
const ADOPTERS: &[&str] = &["systemd", "init", "launchd"];

/// Which server a tree is a copy of.
pub struct Identity<'a> {
    pub name: String,
    pub command: Vec<String>,
    pub listed: Option<Listed<'a>>,
}

/// The processes from the one that a host started down to the one that does the work.
pub struct Chain<'a> {
    /// Those that only wait, and the front if there is one.
    pub above: Vec<&'a Running>,
    /// The front itself, while it is dormant.
    pub worker: &'a Running,
}

impl<'a> Chain<'a> {
    pub fn all(&self) -> impl Iterator<Item = &'a Running> {
        self.above.iter().copied().chain([self.worker])
    }

    pub fn root(&self) -> &'a Running {
        self.above.first().copied().unwrap_or(self.worker)
    }
}

pub fn is_front(process: &Running) -> bool {
    prefix::split(&process.command).is_some()
}

/// One copy of a server.
pub struct Found<'a> {
    pub identity: Rc<Identity<'a>>,
    pub chain: Chain<'a>,
    /// The host's process and its name. An orphan has none.
    pub host: Option<(u32, Rc<str>)>,
    /// Whether its streams could not be followed.
    pub is_presumed: bool,
}

/// A process that is connected as a server would be.
struct Candidate<'a> {
    chain: Chain<'a>,
    host: Option<&'a Running>,
    is_presumed: bool,
}

pub struct Finder<'a> {
    pub table: &'a ProcessTable,
    pub wiring: &'a Wiring,
    pub catalog: &'a Catalog<'a>,
}

impl<'a> Finder<'a> {
    /// Every server but the process `excepted`. No process is in two of them.
    pub fn servers(&self, excepted: Option<u32>) -> Vec<Found<'a>> {
        let processes = self.wiring.all().filter(|process| Some(process.pid) != excepted);
        let mut candidates: Vec<_> = processes.filter_map(|it| self.candidate(it)).collect();
        // An orphan that has lost its launcher is known only by its likeness to another copy.
        candidates.sort_by_key(|candidate| candidate.host.is_none());

        let mut found = Vec::new();
        let mut seen: HashMap<Vec<String>, Rc<Identity>> = HashMap::new();
        let mut names: HashMap<u32, Rc<str>> = HashMap::new();
        for candidate in candidates {
            let Some(identity) = self.identify(&candidate, &seen) else { continue };
            let Candidate { chain, host, is_presumed } = candidate;
            for process in chain.all() {
                seen.entry(essence(&process.command)).or_insert_with(|| identity.clone());
            }
            let host = host.map(|host| {
                let name = names.entry(host.pid).or_insert_with(|| self.host_name(host).into());
                (host.pid, name.clone())
            });
            found.push(Found { identity, chain, host, is_presumed });
        }
        let below = |found: &Found| self.table.tree(found.chain.root().pid).into_iter().skip(1);
        let parts: HashSet<u32> = found.iter().flat_map(below).collect();
        found.retain(|found| !parts.contains(&found.chain.root().pid));
        found
    }

    fn candidate(&self, root: &'a Running) -> Option<Candidate<'a>> {
        let link = self.link(root)?;
        let parent = self.wiring.get(root.parent).filter(|parent| !is_adopter(parent));
        // A parent that we may not look into may well hold the far ends.
        let closed_parent = parent.filter(|parent| parent.is_closed);
        let (host, wire) = match link {
            Link::To(host, wire) => (self.wiring.get(host), Some(wire)),
            // It was started from outside this container.
            Link::Cut(_) if root.parent == 0 => return None,
            Link::Cut(wire) => (closed_parent, Some(wire)),
            Link::Unseen(wire) => (Some(closed_parent?), Some(wire)),
            Link::Unknown => (parent, None),
        };
        Some(Candidate { chain: self.chain(root, wire), host, is_presumed: wire.is_none() })
    }

    fn link(&self, process: &Running) -> Option<Link> {
        self.wiring.link(process, |peer| self.known_host(peer).is_some())
    }

    fn chain(&self, root: &'a Running, mut wire: Option<Wire>) -> Chain<'a> {
        let mut chain = Chain { above: Vec::new(), worker: root };
        while let Some(next) = self.successor(chain.worker, wire) {
            if is_front(chain.worker) {
                wire = match self.link(next) {
                    Some(Link::To(_, wire)) => Some(wire),
                    _ => None,
                };
            }
            chain.above.push(std::mem::replace(&mut chain.worker, next));
        }
        chain
    }

    /// The process to which `process` has left the work.
    fn successor(&self, process: &Running, wire: Option<Wire>) -> Option<&'a Running> {
        let mut children = self.children(process);
        if is_front(process) {
            return children.find_map(|keeper| self.children(keeper).next());
        }
        let child = children.find(|it| wire.is_none_or(|wire| self.wiring.shares(it.pid, wire)))?;
        // A server's helper may have inherited the streams too, but has said less on them.
        let written = |process: &Running| Some(running::activity(process.pid)?.written_bytes);
        let has_said_less = || written(process).zip(written(child)).is_some_and(|(a, b)| a <= b);
        (command::is_launcher(&process.command) || wire.is_some() && has_said_less())
            .then_some(child)
    }

    fn children(&self, process: &Running) -> impl Iterator<Item = &'a Running> + use<'a> {
        let wiring = self.wiring;
        self.table.children(process.pid).filter_map(move |child| wiring.get(child))
    }

    /// `None` if it is no server.
    fn identify(
        &self,
        candidate: &Candidate<'a>,
        seen: &HashMap<Vec<String>, Rc<Identity<'a>>>,
    ) -> Option<Rc<Identity<'a>>> {
        let Candidate { chain, host, .. } = candidate;
        let known_host = host.and_then(|host| self.known_host(host));
        if let Some(listed) = chain.all().find_map(|it| self.catalog.find(&it.command, known_host))
        {
            let (name, command) = (listed.entry.name.clone(), listed.entry.written.clone());
            return Some(Rc::new(Identity { name, command, listed: Some(listed) }));
        }
        // A title has lost the bounds of its arguments, and a shell's line may be a long one.
        let is_plain =
            |it: &&Running| !command::is_title(&it.command) && !command::is_shell(&it.command);
        let shown = &chain.all().find(is_plain).unwrap_or(chain.worker).command;
        let twin = chain.all().find_map(|process| seen.get(&essence(&process.command)));
        let is_server = match host {
            _ if self.runs_a_shell_line(chain.worker) => false,
            None => twin.is_some() || !candidate.is_presumed && says_so(chain),
            Some(_) => says_so(chain) || known_host.is_some() && self.could_serve(candidate),
        };
        let own = || Identity { name: command::name(shown), command: shown.clone(), listed: None };
        is_server.then(|| twin.cloned().unwrap_or_else(|| Rc::new(own())))
    }

    /// Whether it is a shell that runs a pipeline or waits for commands, and not a server's script.
    fn runs_a_shell_line(&self, worker: &Running) -> bool {
        let has_script = worker.command.get(1).is_some_and(|word| !word.starts_with('-'));
        command::is_shell(&worker.command)
            && (!has_script || self.children(worker).next().is_some())
    }

    /// Whether nothing speaks against a known host's child.
    fn could_serve(&self, Candidate { chain, is_presumed, .. }: &Candidate) -> bool {
        let tree = self.table.tree(chain.root().pid);
        let is_a_host =
            |&pid: &u32| self.wiring.get(pid).and_then(|it| self.known_host(it)).is_some();
        !is_presumed
            && !chain.all().any(|process| command::is_helper(&essence(&process.command)))
            && !tree.iter().any(is_a_host)
            && !tree.contains(&std::process::id())
    }

    fn known_host(&self, process: &Running) -> Option<Host> {
        let mut line = self.wiring.upwards(process.pid);
        let whole = line.find(|process| !command::is_electron_part(&process.command));
        command::host(&process.command).or_else(|| command::host(&whole?.command))
    }

    fn host_name(&self, host: &Running) -> String {
        self.known_host(host).map_or_else(|| command::name(&host.command), |it| it.name().into())
    }
}

fn says_so(chain: &Chain) -> bool {
    chain.all().any(|process| is_front(process) || command::says_mcp(&essence(&process.command)))
}

fn is_adopter(process: &Running) -> bool {
    let program = process.command.first().map_or("", |program| programs::file_name(program));
    ADOPTERS.contains(&program) || process.pid == 1 && command::host(&process.command).is_none()
}
