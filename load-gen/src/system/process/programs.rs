//! The programs that run others, known by name in any folder and version.

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Shell,
    /// It starts another, and then only waits for it.
    Launcher,
    Interpreter,
    /// A word between a launcher and what it starts.
    Verb,
    /// It builds or runs a project, which its arguments do not name.
    Tool,
}

/// Each with the language that it gives away, if any.
#[rustfmt::skip]
const PROGRAMS: &[(Role, &str, &[&str])] = &[
    (Role::Shell, "shell", &["sh", "bash", "dash", "zsh", "ash", "ksh", "fish"]),
    (Role::Launcher, "", &["env", "sudo"]),
    (Role::Verb, "", &["exec", "dlx", "tool", "run"]),
    (Role::Launcher, "JavaScript", &["npm", "npx", "pnpm", "pnpx", "yarn", "bunx"]),
    (Role::Interpreter, "JavaScript", &["node", "nodejs", "bun", "deno", "tsx"]),
    (Role::Launcher, "Python", &["uv", "uvx", "pipx", "poetry"]),
    (Role::Interpreter, "Python", &["python", "pypy"]),
    (Role::Tool, "Python", &["fastmcp"]),
    (Role::Interpreter, "Java", &["java", "kotlin"]),
    (Role::Tool, "Java", &["mvn", "gradle", "gradlew"]),
    (Role::Interpreter, "Ruby", &["ruby"]),
    (Role::Tool, "Ruby", &["bundle"]),
    (Role::Interpreter, "PHP", &["php"]),
    (Role::Interpreter, "C#", &["dotnet"]),
    (Role::Tool, "Rust", &["cargo"]),
    (Role::Tool, "Go", &["go"]),
];

pub fn role(word: &str) -> Option<Role> {
    find(word).map(|(role, _)| role)
}

pub fn language(word: &str) -> Option<&'static str> {
    find(word).map(|(_, language)| language)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn find(word: &str) -> Option<(Role, &'static str)> {
    let name = file_name(word).trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
    let has_name = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    PROGRAMS.iter().find(|(.., names)| has_name(names)).map(|&(role, language, _)| (role, language))
}
