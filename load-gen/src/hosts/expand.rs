//! Placeholders, such as `${env:TOKEN}`, in each host's syntax.

use std::env;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::Host;
use crate::{secrets, text};

/// For a file that a configuration names: one secret, or a list of variables.
pub(super) const INCLUDED_FILE_LIMIT: u64 = 1 << 20;

/// Every host's forms. Which of them a host fills in is up to [`Variables::value`].
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"\$\{(?<scope>env|input|config|command):(?<key>[^-{}][^{}]*)\}",
        r"|\$\{(?<name>[A-Za-z_][[:word:]]*|/)(?::-(?<default>[^{}]*))?\}",
        r"|\$(?<bare>[A-Za-z_][[:word:]]*)",
        r"|\{(?<source>env|file):(?<target>[^{}]+)\}",
    ))
    .expect("the pattern is valid")
});

/// What placeholders are filled in from.
pub(super) struct Variables<'a> {
    pub host: Host,
    pub project: &'a Path,
    pub config_folder: &'a Path,
    pub answers: &'a [(String, String)],
    /// VS Code's `inputs`.
    pub prompts: &'a Value,
}

impl Variables<'_> {
    /// `text` with its placeholders filled in, or what is missing.
    pub fn expand(&self, text: &str) -> Result<String, String> {
        let mut missing = None;
        let expanded = PLACEHOLDER.replace_all(text, |found: &Captures| {
            let value = self.value(found, found[0].len() == text.len());
            value.unwrap_or_else(|| Ok(found[0].to_owned())).unwrap_or_else(|reason| {
                missing.get_or_insert(reason);
                String::new()
            })
        });
        missing.map_or(Ok(expanded.into_owned()), Err)
    }

    /// `None` if this host takes the placeholder as plain text.
    fn value(&self, found: &Captures, stands_alone: bool) -> Option<Result<String, String>> {
        use Host::{ClaudeCode, Cursor, Gemini, Generic, Opencode, VsCode};
        let part = |name| found.name(name).map(|part| part.as_str());

        if let Some((scope, key)) = part("scope").zip(part("key")) {
            return match (self.host, scope) {
                (VsCode | Cursor | Generic, "env") => Some(variable(key)),
                (VsCode, "input") => Some(self.input(key)),
                (VsCode, _) => Some(Err(format!("only VS Code can fill in {}", &found[0]))),
                _ => None,
            };
        }
        if let Some((source, target)) = part("source").zip(part("target")) {
            return match (self.host, source) {
                (Opencode, "env") => Some(variable(target)),
                (Opencode, _) => Some(self.file(target)),
                _ => None,
            };
        }
        if let Some(name) = part("bare") {
            // Within other text an unset name is left as it is: it may be part of a password.
            let applies = self.host == Gemini && (stands_alone || env::var_os(name).is_some());
            return applies.then(|| variable(name));
        }
        let name = part("name")?;
        match (self.host, self.folder(name), part("default")) {
            (VsCode | Cursor | Generic, Some(folder), _) => Some(Ok(folder)),
            (ClaudeCode | Gemini | Generic, _, None) => Some(variable(name)),
            (ClaudeCode | Gemini | Generic, _, Some(default)) => {
                secrets::learn(&[], &[(name.to_owned(), default.to_owned())]);
                let value = variable(name).ok().filter(|value| !value.is_empty());
                Some(Ok(value.unwrap_or_else(|| default.to_owned())))
            }
            _ => None,
        }
    }

    fn folder(&self, name: &str) -> Option<String> {
        let folder = match name {
            "workspaceFolder" | "workspaceRoot" | "cwd" => self.project.to_owned(),
            "workspaceFolderBasename" => self.project.file_name()?.into(),
            "userHome" => env::home_dir()?,
            "pathSeparator" | "/" => std::path::MAIN_SEPARATOR_STR.into(),
            _ => return None,
        };
        Some(folder.to_string_lossy().into_owned())
    }

    fn input(&self, id: &str) -> Result<String, String> {
        let answer = self.answers.iter().rfind(|(key, _)| key == id);
        let default = || {
            let prompt = self.prompts.as_array()?.iter().find(|prompt| prompt["id"] == id)?;
            prompt["default"].as_str()
        };
        let value = answer.map(|(_, value)| value.as_str()).or_else(default);
        let value = value.ok_or_else(|| format!("needs an answer: pass --input {id}=VALUE"))?;
        Ok(confidential(value))
    }

    fn file(&self, name: &str) -> Result<String, String> {
        let path = match name.strip_prefix("~/").zip(env::home_dir()) {
            Some((rest, home)) => home.join(rest),
            None => self.config_folder.join(name),
        };
        let content =
            text::read(&path, INCLUDED_FILE_LIMIT).map_err(|error| format!("{error:#}"))?;
        Ok(confidential(content.trim()))
    }
}

fn variable(name: &str) -> Result<String, String> {
    let value =
        env::var(name).map_err(|_| format!("needs the variable {name}, which is not set"))?;
    Ok(confidential(&value))
}

/// A value that was kept out of the file is presumed to be a secret, unless it is a path
/// or so short that masking it would garble ordinary words.
fn confidential(value: &str) -> String {
    if value.len() >= 8 && !Path::new(value).exists() {
        secrets::learn_value(value);
    }
    value.to_owned()
}
