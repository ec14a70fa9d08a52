use std::{env, fs};

use tempfile::TempDir;

use super::*;

/// A project folder with files in it.
struct Project(TempDir);

impl Project {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self) -> PathBuf {
        self.0.path().canonicalize().unwrap()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    fn read(&self, name: &str, content: &str) -> Config {
        read(&self.write(name, content), &Session::default()).unwrap()
    }
}

/// Each entry as `name: command` or `name: reason`.
fn outcomes(config: &Config) -> Vec<String> {
    let outcome = |entry: &Entry| match &entry.launch {
        Ok(launch) => format!("{}: {}", entry.name, launch.command.join(" ")),
        Err(reason) => format!("{}: {reason}", entry.name),
    };
    config.entries.iter().map(outcome).collect()
}

fn first_launch(config: &Config) -> &Launch {
    config.entries[0].launch.as_ref().unwrap()
}

fn pairs(launch: &Launch) -> Vec<String> {
    launch.env.iter().map(|(name, value)| format!("{name}={value}")).collect()
}

#[test]
fn each_host_fills_in_only_its_own_placeholders() {
    let project = Project::new();
    let (home, here) = (env::var("HOME").unwrap(), project.path().display().to_string());
    let forms =
        ["${HOME}", "${UNSET_:-d}", "$HOME", "${env:HOME}", "${workspaceFolder}", "{env:HOME}"];
    let values = [&home, "d", &home, &home, &here, &home];
    for (file, key, host, filled) in [
        ("claude_desktop_config.json", "mcpServers", Host::ClaudeDesktop, &[][..]),
        (".mcp.json", "mcpServers", Host::ClaudeCode, &[0, 1]),
        (".vscode/mcp.json", "servers", Host::VsCode, &[3, 4]),
        (".cursor/mcp.json", "mcpServers", Host::Cursor, &[3, 4]),
        (".gemini/settings.json", "mcpServers", Host::Gemini, &[0, 1, 2]),
        (".zed/settings.json", "context_servers", Host::Zed, &[]),
        ("opencode.jsonc", "mcp", Host::Opencode, &[5]),
    ] {
        for (index, form) in forms.into_iter().enumerate() {
            let text = format!(r#"{{"{key}": {{"s": {{"command": "sh", "args": ["{form}"]}}}}}}"#);
            let config = project.read(file, &text);
            let expected = match (host, form) {
                _ if filled.contains(&index) => format!("s: sh {}", values[index]),
                (Host::ClaudeCode | Host::Gemini, "${workspaceFolder}") => {
                    "s: unresolvable: needs the variable workspaceFolder, which is not set".into()
                }
                _ => format!("s: sh {form}"),
            };
            assert_eq!((config.host, outcomes(&config)), (host, vec![expected]));
        }
    }
}

#[test]
fn a_bad_entry_is_skipped_alone() {
    let config = Project::new().read(
        "servers.json",
        r#"{ // as people leave it
          "history": "cut at \ud83d",
          "mcpServers": {
            "a": {"command": "sh", "args": ["--port", 80,], "env": {"N": 1, "GONE": null}},
            "b": {"url": "https://example.com/mcp"},
            "c": {"command": "sh", "disabled": true},
            "d": {"command": "sh", "args": "--token hunter2"},
            "e": {"args": []},
            "f": 7,
            "g": {"command": "no-such-program --flag"},
            "h": {"command": "sh", "cwd": "/no/such/folder"},
            "한": {"command": "sh", "env": {"K": []}},
          },
        }"#,
    );
    assert_eq!(
        outcomes(&config),
        [
            "a: sh --port 80",
            "b: remote: it starts no process",
            "c: disabled",
            "d: broken: `args` is not a list of strings",
            "e: broken: it has neither `command` nor `url`",
            "f: broken: the entry is not an object",
            "g: unresolvable: its program was not found; arguments belong in `args`",
            "h: unresolvable: there is no folder /no/such/folder",
            "한: broken: K in `env` is not a string",
        ]
    );
    assert_eq!(pairs(first_launch(&config)), ["N=1"]);
}

#[test]
fn only_half_a_surrogate_pair_is_dropped() {
    assert_eq!(
        without_lone_surrogates(r"\ud83d\ude00 C:\\udaaa \ud83d."),
        r"\ud83d\ude00 C:\\udaaa ."
    );
}

#[test]
fn codex_passes_on_only_listed_variables() {
    let text = "[mcp_servers.a]\ncommand = 'sh'\nenv_vars = ['CARGO_PKG_NAME']\nenv = { N = 1 }\n\
                startup_timeout_sec = 20\n[mcp_servers.b]\ncommand = 'sh'\nenabled = false\n";
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let config = read(&Project::new().write("config.toml", utf16), &Session::default()).unwrap();
    assert_eq!(outcomes(&config), ["a: sh", "b: disabled"]);
    let launch = first_launch(&config);
    assert!(launch.clear_env);
    assert!(pairs(launch).ends_with(&["CARGO_PKG_NAME=linewire-cli".into(), "N=1".into()]));
    assert!(launch.env.iter().all(|(name, _)| name != "CARGO_MANIFEST_DIR"));
    let limits = config.entries.iter().map(|entry| entry.startup_limit.unwrap().as_secs());
    assert_eq!(limits.collect::<Vec<_>>(), [20, 10]);
}

#[test]
fn claude_code_starts_the_open_projects_servers() {
    let project = Project::new();
    let sh = serde_json::json!({"command": "sh"});
    let file = serde_json::json!({
        "mcpServers": {"off": sh, "twice": sh, "user": sh},
        "projects": {
            project.path().to_str().unwrap(): {"mcpServers": {"twice": sh}, "disabledMcpServers": ["off"]},
            "/elsewhere": {"mcpServers": {"far": sh}},
        },
    });
    let session = Session { project: Some(project.path()), ..Session::default() };
    let config = read(&project.write(".claude.json", file.to_string()), &session).unwrap();
    assert_eq!(
        outcomes(&config),
        [
            "off: disabled by `disabledMcpServers`",
            "twice: replaced by the project's entry of this name",
            "user: sh",
            "twice: sh",
            "far: belongs to another project; plan it with --project /elsewhere",
        ]
    );
}

#[test]
fn vs_code_reads_inputs_and_env_files() {
    let project = Project::new();
    project.write(".env", "FROM_FILE=1\r\n");
    let path = project.write(
        ".vscode/settings.json",
        r#"{"mcp": {"inputs": [{"id": "preset", "default": "p"}], "servers": {
            "a": {"command": "sh", "args": ["${input:given}", "${input:preset}"], "envFile": ".env"},
            "b": {"command": "sh", "args": ["${input:asked}"]}}}}"#,
    );
    let session = Session { inputs: vec![("given".into(), "g".into())], ..Session::default() };
    let config = read(&path, &session).unwrap();
    assert_eq!(
        outcomes(&config),
        ["a: sh g p", "b: unresolvable: needs an answer: pass --input asked=VALUE"]
    );
    assert_eq!(pairs(first_launch(&config)), ["FROM_FILE=1"]);
    assert_eq!(first_launch(&config).cwd, Some(project.path()));
}

#[test]
fn gemini_has_lists_of_servers_to_start() {
    let config = Project::new().read(
        "settings.json",
        r#"{"mcp": {"allowed": ["a", "b"], "excluded": ["b"]}, "mcpServers": {
            "a": {"command": "sh", "args": ["pa$sword_"]}, "b": {"command": "sh"}, "c": {"command": "sh"}}}"#,
    );
    assert_eq!(
        outcomes(&config),
        ["a: sh pa$sword_", "b: disabled by `mcp.excluded`", "c: disabled: not in `mcp.allowed`"]
    );
}

#[test]
fn zed_nests_older_commands() {
    let config = Project::new().read(
        "settings.json",
        r#"{"context_servers": {"a": {"command": {"path": "sh", "args": ["x"]}}, "b": {"settings": {}}}}"#,
    );
    assert_eq!(
        outcomes(&config),
        ["a: sh x", "b: unresolvable: a Zed extension supplies its command"]
    );
}

#[test]
fn opencode_takes_one_array_and_values_from_files() {
    let project = Project::new();
    project.write("key", "from-a-file\n");
    let config = project.read(
        "opencode.json",
        r#"{"mcp": {"a": {"type": "local", "command": ["sh", "x"], "environment": {"K": "{file:key}"}}}}"#,
    );
    assert_eq!(outcomes(&config), ["a: sh x"]);
    assert_eq!(pairs(first_launch(&config)), ["K=from-a-file"]);
}

#[test]
fn an_unreadable_file_is_refused_without_quoting_it() {
    let deep = "[".repeat(100_000);
    for (name, text, cause) in [
        ("a.json", "{\n\"key\": hunter2}", "line 2"),
        ("a.toml", "\nkey = \"hunter2", "line 2"),
        ("a.json", "", "lists no MCP servers"),
        ("a.json", "```json\n{}\n```", "Markdown code fence"),
        ("a.toml", "key\u{a0}= 1", "no-break space"),
        ("a.json", "[]", "lists no MCP servers"),
        ("a.json", &deep, "not valid JSON"),
        ("a.toml", &format!("key = {deep}"), "not valid TOML"),
    ] {
        let error = read(&Project::new().write(name, text), &Session::default()).err().unwrap();
        let message = format!("{error:#}");
        assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
    }
}
