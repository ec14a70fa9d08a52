//! Tells a secret by its name, its shape or its place in a text.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex_lite::Regex;

/// A name is secret if one of its words is one of these...
const SECRET_WORDS: &[&str] = &[
    "auth",
    "authorization",
    "bearer",
    "cookie",
    "creds",
    "dsn",
    "jwt",
    "pass",
    "pat",
    "pw",
    "pwd",
    "sig",
    "signature",
];
/// ...or ends in one of these, as in `PGPASSWORD`...
const SECRET_ENDINGS: &[&str] = &[
    "credential",
    "credentials",
    "key",
    "keys",
    "passphrase",
    "passwd",
    "password",
    "secret",
    "secrets",
    "token",
];
/// ...unless its last word says that it only describes a secret, as in `--token-file`.
const ABOUT_A_SECRET: &[&str] = &[
    "dir", "file", "limit", "method", "mode", "name", "path", "sock", "type",
];
const PLAIN_VALUES: &[&str] = &[
    "false",
    "true",
    "none",
    "null",
    "enabled",
    "disabled",
    "development",
    "production",
    "localhost",
    "127.0.0.1",
];

/// A value in double quotes, in single quotes or bare.
const VALUE: &str = r#"(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s"'&;,]+))"#;

macro_rules! pattern {
    ($name:ident, $($source:tt)+) => {
        static $name: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(&format!($($source)+)).expect("a fixed pattern"));
    };
}

pattern!(WORD, "[A-Z]?[a-z]+|[A-Z]+");
pattern!(URL, r#"[a-zA-Z][a-zA-Z0-9+.-]*://([^\s"'<>]+)"#);
pattern!(
    URL_USER,
    r#"://(?:[^\s/:@"]*:([^\s"]*[^\s"/])|([^\s/:@"]+))@"#
);
pattern!(SCHEME, r"\b(?:[Bb]earer|Basic) +([\w.~+/=-]{{8,}})");
pattern!(
    ISSUED,
    r"\b((?:sk-|[sr]k_live_|gh[opsur]_|github_pat_|glpat-|xox[abprs]-|AKIA|AIza|eyJ)[\w.-]{{16,}})"
);
pattern!(ASSIGNMENT, r"([\w.-]+)=");
pattern!(FLAG, r"(?:^|\s)(--?[\w-]+) +");
pattern!(
    MEMBER,
    r#"([\w-]+)["']? *: *(?:(?:[Bb]earer|Basic|[Tt]oken) +)?"#
);
pattern!(LOGIN, r"(?:^|\s)(?:-u|--user)[ =][^\s:]+:(\S+)");
pattern!(LEADING_VALUE, "^{VALUE}");
pattern!(
    UUID,
    "[0-9a-fA-F]{{8}}(?:-[0-9a-fA-F]{{4}}){{3}}-[0-9a-fA-F]{{12}}"
);

pub fn is_secret_name(name: &str) -> bool {
    let words: Vec<String> = WORD
        .find_iter(name)
        .map(|word| word.as_str().to_lowercase())
        .collect();
    let secret = |word: &String| {
        SECRET_WORDS.contains(&word.as_str())
            || SECRET_ENDINGS.iter().any(|end| word.ends_with(end))
    };
    words.iter().any(secret)
        && words.first().is_some_and(|first| first != "no")
        && words
            .last()
            .is_some_and(|last| !ABOUT_A_SECRET.contains(&last.as_str()))
}

/// Whether `word` is the value of a flag such as `--api-key`.
pub fn is_secret_argument(flag: &str, word: &str) -> bool {
    flag.starts_with('-')
        && !flag.contains(['=', ' '])
        && is_secret_name(flag)
        && !word.starts_with("--")
        && !is_plain(word)
}

/// Whether a value is a common setting or a file's path, which error messages need to show.
pub fn is_plain(value: &str) -> bool {
    PLAIN_VALUES
        .iter()
        .any(|plain| plain.eq_ignore_ascii_case(value))
        || (value.contains(['/', '.'])
            && std::env::split_paths(value).any(|path| is_file_path(&path)))
}

fn is_file_path(path: &Path) -> bool {
    // The middle of a URL, split off at its colon, starts with two slashes.
    !path.as_os_str().as_encoded_bytes().starts_with(b"//") && path.exists()
}

/// Whether a value looks drawn at random, as keys are and words are not.
pub fn is_random(value: &str) -> bool {
    let mixed = |run: &str| {
        let has = |class: fn(&u8) -> bool| run.as_bytes().iter().any(class);
        run.len() >= 16 && has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)
    };
    let token = |c: char| c.is_ascii_alphanumeric() || "+/=_.-".contains(c);
    value.chars().all(token)
        && !value.starts_with(['/', '.', '-'])
        && (value.split(['/', '_', '.', '-']).any(mixed) || UUID.is_match(value))
        && !is_plain(value)
}

/// Secrets that are unmistakable in any text, such as a server's log.
pub fn evident(text: &str) -> Vec<Range<usize>> {
    let mut found = named(&ASSIGNMENT, text);
    found.extend(captured(&URL_USER, text));
    found.extend(captured(&ISSUED, text));
    let not_a_word =
        |span: &Range<usize>| !text[span.clone()].chars().all(|c| c.is_ascii_lowercase());
    found.extend(captured(&SCHEME, text).filter(not_a_word));
    found
}

/// Secrets in a user's settings. In a log these rules would also take `Unexpected token: x`.
pub fn configured(text: &str) -> Vec<&str> {
    let mut spans = evident(text);
    spans.extend(named(&FLAG, text));
    spans.extend(named(&MEMBER, text));
    spans.extend(captured(&LOGIN, text));
    let mut found: Vec<&str> = spans.into_iter().map(|span| &text[span]).collect();
    let in_urls =
        captured(&URL, text).flat_map(|url| text[url].split(['/', '?', '&', '=', '#']).skip(1));
    let words = text.split(|c: char| c.is_whitespace() || "\"'=,".contains(c));
    found.extend(in_urls.chain(words).filter(|word| is_random(word)));
    found
}

/// The values that follow a secret name, where `pattern` captures names.
fn named(pattern: &Regex, text: &str) -> Vec<Range<usize>> {
    let value_after = |name: regex_lite::Captures| {
        let start = name.get(0)?.end();
        let value =
            is_secret_name(&name[1]).then(|| captured(&LEADING_VALUE, &text[start..]).next())??;
        Some(start + value.start..start + value.end)
    };
    let is_value = |span: &Range<usize>| {
        let value = &text[span.clone()];
        !value.is_empty() && !value.starts_with("--") && !is_plain(value)
    };
    pattern
        .captures_iter(text)
        .filter_map(value_after)
        .filter(is_value)
        .collect()
}

/// For each match, the first group that took part in it.
fn captured(pattern: &Regex, text: &str) -> impl Iterator<Item = Range<usize>> {
    let groups = pattern.captures_iter(text);
    groups.filter_map(|groups| Some(groups.iter().skip(1).flatten().next()?.range()))
}
