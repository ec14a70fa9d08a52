//! The hosts, and how to tell whose file is whose.

use std::path::Path;
use std::time::Duration;

use serde_json::{Map, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Host {
    ClaudeDesktop,
    ClaudeCode,
    #[value(name = "vscode")]
    VsCode,
    Cursor,
    Codex,
    Gemini,
    Zed,
    Opencode,
    // `mcpServers` in a file of any other name: the placeholders of Claude Code and of Cursor.
    Generic,
}

impl Host {
    /// How long hosts wait for a server to start unless told otherwise, as their users report it.
    pub const STARTUP_LIMITS: [(&str, Duration); 3] = [
        (Self::Codex.name(), Duration::from_secs(10)),
        (Self::ClaudeCode.name(), Duration::from_secs(30)),
        ("Copilot CLI", Duration::from_secs(60)),
    ];

    pub const fn name(self) -> &'static str {
        match self {
            Self::ClaudeDesktop => "Claude Desktop",
            Self::ClaudeCode => "Claude Code",
            Self::VsCode => "VS Code",
            Self::Cursor => "Cursor",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
            Self::Zed => "Zed",
            Self::Opencode => "opencode",
            Self::Generic => "a generic host",
        }
    }

    /// Four hosts share the key `mcpServers` and only the path tells them apart. The others each
    /// have a key of their own.
    pub(super) fn recognise(path: &Path, root: &Value) -> Option<Self> {
        let is_in = |folder| path.parent().is_some_and(|parent| parent.ends_with(folder));
        let has_projects = root["projects"].as_object().is_some_and(|projects| {
            projects.values().any(|project| project["mcpServers"].is_object())
        });
        let has_shared_key =
            root["mcpServers"].as_object().is_some_and(|servers| !servers.is_empty());
        if is_in(".vscode") && Self::VsCode.servers(root).is_some() {
            return Some(Self::VsCode);
        }
        if !has_shared_key && !has_projects {
            let hosts = [Self::Codex, Self::Zed, Self::VsCode, Self::Opencode];
            return hosts.into_iter().find(|host| host.servers(root).is_some());
        }
        Some(if path.ends_with("claude_desktop_config.json") {
            Self::ClaudeDesktop
        } else if is_in(".cursor") {
            Self::Cursor
        } else if is_in(".gemini") {
            Self::Gemini
        } else if path.ends_with(".mcp.json") || path.ends_with(".claude.json") || has_projects {
            Self::ClaudeCode
        } else if root["mcp"]["allowed"].is_array() || root["mcp"]["excluded"].is_array() {
            Self::Gemini
        } else {
            Self::Generic
        })
    }

    /// The table of servers by name.
    pub(super) fn servers(self, root: &Value) -> Option<&Map<String, Value>> {
        let places: &[&str] = match self {
            Self::VsCode => &["/servers", "/mcp/servers", "/mcp.servers"],
            Self::Codex => &["/mcp_servers"],
            Self::Zed => &["/context_servers"],
            Self::Opencode => &["/mcp"],
            _ => &["/mcpServers"],
        };
        places.iter().find_map(|place| root.pointer(place)?.as_object())
    }

    /// How long this host waits for the server with these fields to start.
    pub(super) fn startup_limit(self, fields: &Value) -> Option<Duration> {
        let millis = |key: &str| Some(fields[key].as_f64()? / 1e3);
        let seconds = match self {
            Self::Codex => fields["startup_timeout_sec"].as_f64().or(millis("startup_timeout_ms")),
            Self::Gemini | Self::Opencode => millis("timeout"),
            _ => None,
        };
        let usual = Self::STARTUP_LIMITS.into_iter().find(|(name, _)| *name == self.name());
        let set = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        set.or(usual.map(|(_, limit)| limit))
    }
}
