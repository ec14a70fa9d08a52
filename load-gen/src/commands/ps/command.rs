//! What a command line tells about a process.

use std::path::Path;

use crate::hosts::Host;
use crate::secrets;
use crate::system::process::prefix;
use crate::system::process::programs::{Role, file_name, role};
use crate::system::usage;

/// Files and folders whose names say nothing about a server.
const PLAIN_NAMES: &[&str] =
    &["index", "main", "__main__", "cli", "server", "app", "dist", "build", "src", "bin", "lib"];

/// The other programs that hosts talk to over stdio have one of these in a name or an option.
#[rustfmt::skip]
const HELPER_MARKS: &[&str] = &[
    "language-server", "languageserver", "language_server", "langserver", "lsp", "--node-ipc",
    "--clientprocessid",
];
/// Or they go by one of these names.
#[rustfmt::skip]
const HELPERS: &[&str] = &[
    "rust-analyzer", "gopls", "clangd", "ccls", "zls", "nil", "nixd", "jdtls", "metals", "pyls",
    "pyright", "tsserver", "vtsls", "ruff", "ty", "biome", "taplo", "marksman", "texlab",
    "solargraph", "intelephense", "omnisharp", "esbuild", "git", "rg",
];

/// A command without what only serves to start it, so that it reads the same in a configuration
/// and in the process: `npx -y x` and the title `npm exec x` are both `x`.
pub fn essence(command: &[String]) -> Vec<String> {
    let is_preamble = |word: &String| {
        word.starts_with('-')
            || word.contains('=')
            || role(word).is_some_and(|role| role != Role::Tool)
    };
    let rest: Vec<_> = words(prefix::strip(command)).into_iter().skip_while(is_preamble).collect();
    if prefix::split(&rest).is_some() { essence(&rest) } else { rest }
}

/// A title, like a shell's script, is many words in one.
pub fn words(command: &[String]) -> Vec<String> {
    let words = command.iter().flat_map(|word| {
        let is_whole = !word.contains(' ') || Path::new(word).exists();
        word.split(move |letter| letter == ' ' && !is_whole)
    });
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

pub fn is_title(command: &[String]) -> bool {
    command.len() == 1 && words(command).len() > 1
}

pub fn is_launcher(command: &[String]) -> bool {
    words(command).first().is_some_and(|it| matches!(role(it), Some(Role::Launcher | Role::Shell)))
}

pub fn is_shell(command: &[String]) -> bool {
    command.first().is_some_and(|program| role(program) == Some(Role::Shell))
}

pub fn host(command: &[String]) -> Option<Host> {
    Host::of_process(command).or_else(|| Host::of_process(&words(command)))
}

/// Whether it is one of the processes that an Electron program, such as an editor, is made of.
pub fn is_electron_part(command: &[String]) -> bool {
    words(command).get(1).is_some_and(|word| word.starts_with("--type="))
}

/// Whether it calls itself an MCP server: by its name, its package, its image or a subcommand.
pub fn says_mcp(essence: &[String]) -> bool {
    let is_subcommand = |word: &String| ["mcp", "mcp-server"].contains(&word.as_str());
    mentions_mcp(subject(essence)) || essence.get(1).is_some_and(is_subcommand)
}

/// Whether it is a language server, or another tool of an editor.
pub fn is_helper(essence: &[String]) -> bool {
    let name = subject(essence).to_lowercase();
    let options = essence.iter().filter(|word| !word.contains('/')).map(|word| word.to_lowercase());
    let is_marked = |word: String| HELPER_MARKS.iter().any(|mark| word.contains(mark));
    HELPERS.contains(&stem(file_name(&name)))
        || name.ends_with("-ls")
        || options.chain([name]).any(is_marked)
}

/// A name for reports, which holds no secret.
pub fn name(command: &[String]) -> String {
    let command = secrets::scrub_command(&words(command));
    let (essence, program) = (essence(&command), command.first().map_or("", |it| file_name(it)));
    let is_inline = command.get(1).is_some_and(|option| ["-c", "-e"].contains(&option.as_str()));
    let has_no_name = essence.is_empty() || is_inline && role(program) == Some(Role::Interpreter);
    if has_no_name { program } else { subject(&essence) }.to_owned()
}

/// What is run: the image of a container, a package, or the nearest telling part of a path.
fn subject(essence: &[String]) -> &str {
    let Some((program, arguments)) = essence.split_first() else { return "" };
    let is_image = |word: &&String| mentions_mcp(word) && !word.contains('=') && word.contains('/');
    let image = usage::memory_elsewhere(Path::new(program)).and(arguments.iter().rfind(is_image));
    if let Some(package) = image.or(Some(program).filter(|program| program.starts_with('@'))) {
        return package;
    }
    let mut folders = Path::new(program).ancestors().filter_map(Path::to_str);
    let telling = folders.find(|path| !PLAIN_NAMES.contains(&stem(file_name(path))));
    let telling = telling.filter(|path| !stem(file_name(path)).is_empty()).unwrap_or(program);
    let scope = telling.rfind("/@").filter(|&at| telling[at + 1..].matches('/').count() == 1);
    scope.map_or(file_name(telling), |at| &telling[at + 1..])
}

fn mentions_mcp(name: &str) -> bool {
    let name = name.to_lowercase();
    ["mcp", "modelcontextprotocol", "linewire-server"].iter().any(|mark| name.contains(mark))
}

fn stem(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn typed(line: &str) -> Vec<String> {
        shlex::split(line).unwrap()
    }

    #[test]
    fn a_command_reads_the_same_as_written_and_as_run() {
        for (written, run) in [
            ("npx -y @a/b 'x y'", "'npm exec @a/b x y'"),
            ("uvx b --c", "/opt/uv tool uvx b --c"),
            ("/v/bin/b", "/v/bin/python3.11 /v/bin/b"),
            ("sh -c 'A=1 exec b c'", "b c"),
            ("b c", "/bin/linewire-lazy --idle 5m -- b c"),
            ("b c", "sh -c 'linewire-lazy -- node b c'"),
        ] {
            assert_eq!(essence(&typed(written)), essence(&typed(run)), "{written}");
        }
    }

    #[test]
    fn a_command_tells_its_name_and_its_kind() {
        for (line, named, is_mcp, helps) in [
            ("node /a/mcp-notes/dist/index.js", "mcp-notes", true, false),
            (
                "node /n/@modelcontextprotocol/x/dist/index.js",
                "@modelcontextprotocol/x",
                true,
                false,
            ),
            ("python3 -m mcp_server_time", "mcp_server_time", true, false),
            ("docker run -i -e MCP=a/b mcp/github", "mcp/github", true, false),
            ("gopls mcp", "gopls", true, true),
            ("python ./server.py", "server.py", false, false),
            ("python3 -c 'import os'", "python3", false, false),
            ("tail -f mcp.log", "tail", false, false),
            ("node /mcp/bin/typescript-language-server", "typescript-language-server", false, true),
            ("node /ts/lib/tsserver.js", "tsserver.js", false, true),
            ("node eslint.js --clientProcessId=7", "eslint.js", false, true),
        ] {
            let (command, essence) = (typed(line), essence(&typed(line)));
            let told = (name(&command), says_mcp(&essence), is_helper(&essence));
            assert_eq!(told, (named.to_owned(), is_mcp, helps), "{line}");
        }
    }
}
