//! Tells a secret by its name, its shape or its place in a text.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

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
const ABOUT_A_SECRET: &[&str] =
    &["dir", "file", "limit", "method", "mode", "name", "path", "sock", "type"];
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

/// A longer run of random characters is data, such as an image, and not a key.
const LONGEST_KEY: usize = 8 * 1024;

/// A value in double quotes, in single quotes or bare.
const VALUE: &str = r#"(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s"'&;,]+))"#;
const SCHEMES: &str = "(?:[Bb]earer|Basic|[Tt]oken) +";

/// Every pattern starts and ends its groups beside ASCII, so they fall between characters.
macro_rules! pattern {
    ($name:ident, $($source:tt)+) => {
        static $name: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = RegexBuilder::new(&format!($($source)+)).unicode(false).build();
            pattern.expect("a fixed pattern")
        });
    };
}

pattern!(WORD, "[A-Z]?[a-z]+|[A-Z]+");
pattern!(URL, r#"://([^\s"'<>]+)"#);
pattern!(URL_USER, r#"://(?:[^\s/:@"]*:([^\s"]*[^\s"/])|([^\s/:@"]+))@"#);
pattern!(SCHEME, r"\b(?:[Bb]earer|Basic) +([\w.~+/=-]{{8,}})");
pattern!(
    ISSUED,
    r"\b((?:sk-|[sr]k_live_|gh[opsur]_|github_pat_|glpat-|xox[abprs]-|AKIA|AIza|eyJ)[\w.-]{{16,}})"
);
pattern!(ASSIGNMENT, r"[\w.-]+=");
pattern!(FLAG, r"\B--?[\w-]+ +");
pattern!(MEMBER, r#"[\w-]+["']? *[:=] *(?:{SCHEMES})?"#);
pattern!(LEADING_SCHEME, "^ *(?:{SCHEMES})?");
pattern!(LOGIN, r"(?:^|\s)(?:-u|--user)[ =][^\s:]+:(\S+)|:(\S+)@(?:tcp|unix)\(");
pattern!(LEADING_VALUE, "^{VALUE}");
pattern!(UUID, "[0-9a-fA-F]{{8}}(?:-[0-9a-fA-F]{{4}}){{3}}-[0-9a-fA-F]{{12}}");

pub fn is_secret_name(name: &str) -> bool {
    let words: Vec<String> = WORD
        .find_iter(name.as_bytes())
        .map(|word| name[word.range()].to_ascii_lowercase())
        .collect();
    let secret = |word: &String| {
        SECRET_WORDS.contains(&word.as_str())
            || SECRET_ENDINGS.iter().any(|end| word.ends_with(end))
    };
    words.iter().any(secret)
        && words.first().is_some_and(|first| first != "no")
        && words.last().is_some_and(|last| !ABOUT_A_SECRET.contains(&last.as_str()))
}

/// Whether `name` is spelt as environment variables are.
pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_uppercase())
        && name.chars().all(|c| matches!(c, 'A'..='Z' | '0'..='9' | '_'))
}

/// A header's value without the `Bearer` or the like before it.
pub fn without_scheme(value: &str) -> &str {
    let scheme = LEADING_SCHEME.find(value.as_bytes());
    &value[scheme.map_or(0, |scheme| scheme.end())..]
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
    PLAIN_VALUES.iter().any(|plain| plain.eq_ignore_ascii_case(value))
        || (value.contains(['/', '.']) && is_path_list(value))
}

/// One path or several, as in `PATH`, where some folders may be missing.
fn is_path_list(value: &str) -> bool {
    let paths = || std::env::split_paths(value).filter(|path| !path.as_os_str().is_empty());
    !value.contains("://")
        && paths().all(|path| path.is_absolute() || path.exists())
        && paths().any(|path| path.exists())
}

/// Whether a value looks drawn at random, as keys are and words are not.
fn is_random(value: &str) -> bool {
    let mixed = |run: &str| {
        let has = |class: fn(&u8) -> bool| run.as_bytes().iter().any(class);
        run.len() >= 16 && has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)
    };
    let token = |c: char| c.is_ascii_alphanumeric() || "+/=_.-".contains(c);
    (16..=LONGEST_KEY).contains(&value.len())
        && value.chars().all(token)
        && !value.starts_with(['/', '.', '-'])
        && (value.split(['/', '_', '.', '-']).any(mixed) || UUID.is_match(value.as_bytes()))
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

/// The values that follow a secret name, where `pattern` matches from a name up to its value.
fn named(pattern: &Regex, text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    // Names inside a value are passed over, so that no text is read twice.
    let mut read_to = 0;
    for lead in pattern.find_iter(text.as_bytes()) {
        let (start, mut name) = (lead.end(), text[lead.range()].split([':', '=']));
        if start < read_to || !name.next().is_some_and(is_secret_name) {
            continue;
        }
        if let Some(span) = captured(&LEADING_VALUE, &text[start..]).next() {
            read_to = start + span.end;
            let value = &text[start + span.start..read_to];
            if !value.is_empty() && !value.starts_with("--") && !is_plain(value) {
                found.push(start + span.start..read_to);
            }
        }
    }
    found
}

/// For each match, the first group that took part in it.
fn captured(pattern: &Regex, text: &str) -> impl Iterator<Item = Range<usize>> {
    let groups = pattern.captures_iter(text.as_bytes());
    groups.filter_map(|groups| Some(groups.iter().skip(1).flatten().next()?.range()))
}
