//! The secrets learnt so far, and their removal from text.

use std::collections::BTreeSet;
use std::ops::Range;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::recognise;

const MASK: &str = "***";
/// Anything shorter would match ordinary text, so it is masked only where its place gives it away.
const SHORTEST: usize = 4;
/// A value that is merely suspect must be this long. Shorter secrets match only as whole words.
const DISTINCTIVE: usize = 8;
/// A text this long may have been cut, in the middle of a secret.
const MAYBE_CUT: usize = 80;
const URL_RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

#[derive(Default)]
pub struct Known {
    /// Each secret in every spelling that a server is likely to echo.
    spellings: BTreeSet<String>,
}

impl Known {
    pub fn learn_value(&mut self, value: &str) {
        // A key of many lines comes back one line at a time.
        for line in value
            .lines()
            .map(str::trim)
            .filter(|line| line.len() >= SHORTEST)
        {
            let json = serde_json::Value::from(line).to_string();
            self.spellings.extend([
                line.to_owned(),
                json[1..json.len() - 1].to_owned(),
                utf8_percent_encode(line, URL_RESERVED).to_string(),
                percent_decode_str(line).decode_utf8_lossy().into_owned(),
            ]);
        }
    }

    pub fn learn_text(&mut self, text: &str) {
        for secret in recognise::configured(text) {
            self.learn_value(secret);
        }
    }

    pub fn learn_command(&mut self, command: &[String]) {
        for (before, word) in command.iter().zip(command.iter().skip(1)) {
            self.learn_text(word);
            match (before.as_str(), word.split_once('=')) {
                ("-u" | "--user", _) => self.learn_text(&format!("{before} {word}")),
                ("-e" | "--env" | "env", Some((name, value))) => self.learn_given(name, value),
                _ if recognise::is_secret_argument(before, word) => self.learn_value(word),
                (_, Some((name, value))) if !name.contains([' ', '?']) => {
                    self.learn_named(name, value, SHORTEST)
                }
                _ => {}
            }
        }
    }

    /// A variable that was set for the server. Any of them may be a credential, whatever its name.
    pub fn learn_given(&mut self, name: &str, value: &str) {
        self.learn_named(name, value, SHORTEST);
        self.learn_text(value);
        if value.len() >= DISTINCTIVE && !recognise::is_plain(value) {
            self.learn_value(value);
        }
    }

    /// A variable of our own environment, which servers inherit. Most are harmless.
    pub fn learn_inherited(&mut self, name: &str, value: &str) {
        self.learn_named(name, value, DISTINCTIVE);
        for span in recognise::evident(value) {
            self.learn_value(&value[span]);
        }
    }

    fn learn_named(&mut self, name: &str, value: &str, shortest: usize) {
        if value.len() >= shortest && recognise::is_secret_name(name) && !recognise::is_plain(value)
        {
            self.learn_value(value);
        }
    }

    pub fn scrub(&self, text: &str) -> String {
        let mut spans = recognise::evident(text);
        for secret in &self.spellings {
            spans.extend(whole(text, secret).chain(cut(text, secret)));
        }
        spans.sort_by_key(|span| span.start);

        let mut clean = String::with_capacity(text.len());
        let mut masked_to = None;
        for span in spans {
            if masked_to.is_none_or(|end| span.start > end) {
                clean.push_str(&text[masked_to.unwrap_or(0)..span.start]);
                clean.push_str(MASK);
            }
            masked_to = masked_to.max(Some(span.end));
        }
        clean + &text[masked_to.unwrap_or(0)..]
    }

    pub fn scrub_command(&mut self, command: &[String]) -> Vec<String> {
        self.learn_command(command);
        let before = std::iter::once("").chain(command.iter().map(String::as_str));
        let scrubbed = |(before, word): (&str, &String)| {
            if recognise::is_secret_argument(before, word) {
                MASK.to_owned()
            } else {
                self.scrub(word)
            }
        };
        before.zip(command).map(scrubbed).collect()
    }
}

fn whole(text: &str, secret: &str) -> impl Iterator<Item = Range<usize>> {
    let spans = text
        .match_indices(secret)
        .map(|(at, _)| at..at + secret.len());
    spans.filter(|span| {
        let inside_a_word = text[..span.start].ends_with(char::is_alphabetic)
            || text[span.end..].starts_with(char::is_alphabetic);
        span.len() >= DISTINCTIVE || !inside_a_word
    })
}

/// The head of `secret` where `text` was cut off, and its tail where `text` was cut into.
fn cut(text: &str, secret: &str) -> impl Iterator<Item = Range<usize>> {
    let long = text.len() >= MAYBE_CUT;
    let splits = || secret.char_indices().map(|(at, _)| secret.split_at(at));
    let ellipses = text.match_indices('…').chain(text.match_indices("..."));
    let ends = ellipses.map(|(at, _)| at).chain(long.then_some(text.len()));
    let heads = ends.filter_map(move |end| {
        let (head, _) = splits().rfind(|(head, _)| text[..end].ends_with(head))?;
        Some(end - head.len()..end)
    });
    let tail = splits().find(|(_, tail)| text.starts_with(tail) && tail.len() >= DISTINCTIVE);
    let tail = tail.map(|(_, tail)| 0..tail.len());
    heads.filter(|head| head.len() > SHORTEST).chain(tail)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn shown(line: &str) -> String {
        let command = shlex::split(line).unwrap();
        Known::default().scrub_command(&command).join(" ")
    }

    #[test]
    fn secrets_in_arguments_are_masked() {
        for (line, expected) in [
            ("s --api-key hunter2 --port 80", "s --api-key *** --port 80"),
            ("s --password=pw", "s --password=***"),
            ("s --password 'two words'", "s --password ***"),
            ("s '--password=two words'", "s --password=***"),
            ("s --token x", "s --token ***"),
            (
                "s postgres://me:p@ss/w@db/app",
                "s postgres://me:***@db/app",
            ),
            (
                "s https://h/mcp?a=1&apiKey=abc&b=2",
                "s https://h/mcp?a=1&apiKey=***&b=2",
            ),
            (
                "s https://h/s/a1B2c3D4e5F6g7H8i9/mcp",
                "s https://h/s/***/mcp",
            ),
            (
                "s --header 'Authorization: Bearer abcd'",
                "s --header Authorization: Bearer ***",
            ),
            ("s --header X-Api-Key:abcdef", "s --header X-Api-Key:***"),
            (
                r#"s '{"clientSecret":"a b c"}'"#,
                r#"s {"clientSecret":"***"}"#,
            ),
            (
                "docker run -e ANY=opensesame img",
                "docker run -e ANY=*** img",
            ),
            ("sh -c 'exec s --token abcdef'", "sh -c exec s --token ***"),
            ("s -u me:letmein", "s -u me:***"),
            ("s 9f8e7d6c5b4a39281706f5e4", "s ***"),
        ] {
            assert_eq!(shown(line), expected);
        }
    }

    #[test]
    fn ordinary_arguments_are_kept() {
        for line in [
            "npx -y @modelcontextprotocol/server-memory@2026.1.26 /tmp",
            "s --max-tokens 4096 --token-file t.txt --no-auth main.js --auth none",
            "s --author someone https://example.com:8080/a?page=2",
            "s https://example.com:8080/@scope/name",
        ] {
            assert_eq!(shown(line), line);
        }
    }

    #[test]
    fn echoes_are_masked_in_any_spelling() {
        let mut known = Known::default();
        known.learn_given("ANYTHING", "open \"sesame\"/42");
        known.learn_given("DB", "mysql://me:p%40ssword@db/app");
        known.learn_given("PEM_KEY", "first-line\nsecond-line");
        known.learn_given("NODE_ENV", "production");
        for (echo, expected) in [
            ("got open \"sesame\"/42.", "got ***."),
            (r#"{"v":"open \"sesame\"/42"}"#, r#"{"v":"***"}"#),
            ("GET /open%20%22sesame%22%2F42", "GET /***"),
            ("denied for p@ssword", "denied for ***"),
            ("second-line", "***"),
            ("got open \"ses…", "got ***…"),
            ("sesame\"/42 was refused", "*** was refused"),
            (
                "production: Unexpected token: x",
                "production: Unexpected token: x",
            ),
        ] {
            assert_eq!(known.scrub(echo), expected);
        }
    }

    #[test]
    fn inherited_variables_are_secret_only_by_name_or_shape() {
        let mut known = Known::default();
        known.learn_inherited("GITHUB_TOKEN", "abcdefgh");
        known.learn_inherited("LANG", "en_US.UTF-8");
        known.learn_inherited("PWD", env!("CARGO_MANIFEST_DIR"));
        let harmless = concat!("en_US.UTF-8 ", env!("CARGO_MANIFEST_DIR"));
        assert_eq!(known.scrub(harmless), harmless);
        assert_eq!(known.scrub("xabcdefghx"), "x***x");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_text_keeps_a_learnt_secret(before in ".{0,60}", secret in "[^\\s*]{8,20}", after in ".{0,60}") {
            let mut known = Known::default();
            known.learn_value(&secret);
            let clean = known.scrub(&[before, secret.clone(), after].concat());
            prop_assert!(!clean.contains(&secret));
        }
    }
}
