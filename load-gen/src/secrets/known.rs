//! The secrets learnt so far, and their removal from text.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;

use super::recognise;
use super::spellings::{DISTINCTIVE, SHORTEST, Spellings};

const MASK: &str = "***";
/// How far quoted commands and JSON are followed, as in `ssh host "sh -c '...'"`.
const DEEPEST_QUOTING: usize = 3;
const URL_RESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Default)]
pub struct Known {
    /// Each secret in every spelling that a server is likely to echo.
    spellings: Spellings,
}

impl Known {
    pub fn learn_value(&mut self, value: &str) {
        // A key of many lines comes back one line at a time.
        for line in value.lines().map(str::trim).filter(|line| line.len() >= SHORTEST) {
            let json = Value::from(line).to_string();
            let json = &json[1..json.len() - 1];
            let unescaped = serde_json::from_str::<String>(&format!("\"{line}\""));
            [
                line,
                json,
                // As Python writes it, in JSON and in a `repr`.
                &ascii_only(json),
                &line.replace('\\', r"\\").replace('\'', r"\'"),
                unescaped.as_deref().unwrap_or(line),
                &utf8_percent_encode(line, URL_RESERVED).to_string(),
                &percent_decode_str(line).decode_utf8_lossy(),
            ]
            .into_iter()
            .for_each(|spelling| self.spellings.insert(spelling));
        }
    }

    pub fn learn_text(&mut self, text: &str) {
        for secret in recognise::configured(text) {
            self.learn_value(secret);
        }
        self.learn_json(text, DEEPEST_QUOTING);
    }

    /// Finds what patterns cannot: lists and objects under a secret name, and JSON inside strings.
    fn learn_json(&mut self, text: &str, depth: usize) {
        let Ok(json @ Value::Object(_)) = serde_json::from_str(text) else {
            return;
        };
        let mut unread = vec![(json, false)];
        while let Some((json, is_secret)) = unread.pop() {
            match json {
                Value::String(text) if is_secret && !recognise::is_plain(&text) => {
                    self.learn_value(&text)
                }
                Value::String(text) if depth > 0 => self.learn_json(&text, depth - 1),
                Value::Array(items) => {
                    unread.extend(items.into_iter().map(|item| (item, is_secret)))
                }
                Value::Object(members) => {
                    unread.extend(members.into_iter().map(|(name, member)| {
                        (member, is_secret || recognise::is_secret_name(&name))
                    }))
                }
                _ => {}
            }
        }
    }

    pub fn learn_command(&mut self, command: &[String]) {
        self.learn_words(command, DEEPEST_QUOTING);
    }

    fn learn_words(&mut self, words: &[String], depth: usize) {
        for (before, word) in with_previous(words) {
            self.learn_text(word);
            match word.split_once('=') {
                Some((flag, value)) if flag.starts_with('-') && !flag.contains(' ') => {
                    self.learn_argument(flag, value);
                }
                _ => self.learn_argument(before, word),
            }
            if depth > 0 && word.contains(char::is_whitespace) {
                self.learn_words(&shlex::split(word).unwrap_or_default(), depth - 1);
            }
        }
    }

    fn learn_argument(&mut self, flag: &str, word: &str) {
        match (flag, word.split_once('='), word.split_once(':')) {
            _ if recognise::is_secret_argument(flag, word) => self.learn_value(word),
            ("Bearer", ..) => self.learn_value(word),
            ("-u" | "--user", _, Some((_, password))) => self.learn_value(password),
            ("-H" | "--header", _, Some((name, value))) => {
                self.learn_given(name, recognise::without_scheme(value));
            }
            ("-e" | "--env" | "env", Some((name, value)), _) => self.learn_given(name, value),
            (_, Some((name, value)), _) if recognise::is_variable_name(name) => {
                self.learn_given(name, value);
            }
            (_, Some((name, value)), _) if !name.contains([' ', '?']) => {
                self.learn_named(name, value, SHORTEST);
            }
            _ => {}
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
        spans.extend(self.spellings.find(text));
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
        let scrubbed = |(before, word): (&str, &str)| {
            if recognise::is_secret_argument(before, word) {
                MASK.to_owned()
            } else {
                self.scrub(word)
            }
        };
        with_previous(command).map(scrubbed).collect()
    }
}

fn ascii_only(json: &str) -> String {
    let escaped = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!(r"\u{unit:04x}"),
    };
    json.encode_utf16().map(escaped).collect()
}

/// Each word after the one before it, which for the first is empty.
fn with_previous(words: &[String]) -> impl Iterator<Item = (&str, &str)> {
    let words = words.iter().map(String::as_str);
    std::iter::once("").chain(words.clone()).zip(words)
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
            ("s postgres://me:p@ss/w@db/app", "s postgres://me:***@db/app"),
            ("s https://h/mcp?a=1&apiKey=abc&b=2", "s https://h/mcp?a=1&apiKey=***&b=2"),
            ("s https://h/s/a1B2c3D4e5F6g7H8i9/mcp", "s https://h/s/***/mcp"),
            ("s --header 'Authorization: Bearer abcd'", "s --header Authorization: Bearer ***"),
            ("s --header X-Api-Key:abcdef", "s --header X-Api-Key:***"),
            (r#"s '{"clientSecret":"a b c"}'"#, r#"s {"clientSecret":"***"}"#),
            ("docker run -e ANY=opensesame img", "docker run -e ANY=*** img"),
            ("sh -c 'exec s --token abcdef'", "sh -c exec s --token ***"),
            ("s -u me:letmein", "s -u me:***"),
            ("s 9f8e7d6c5b4a39281706f5e4", "s ***"),
            ("'s --api-key hunter2'", "s --api-key ***"),
            ("'s -v --auth --token hunter2'", "s -v --auth --token ***"),
            ("'s -v --token hunter2 \"'", "s -v --token *** \""),
            ("API_KEY=hunter2 s", "API_KEY=*** s"),
            ("env A=1 ANY=opensesame s", "env A=1 ANY=*** s"),
            ("sh -c 'cd x; ANY=opensesame s'", "sh -c cd x; ANY=*** s"),
            ("docker --env=ANY=opensesame", "docker --env=ANY=***"),
            ("s -H 'X-Tenant: opensesame'", "s -H X-Tenant: ***"),
            ("s --header 'Cookie: a=b; c=d'", "s --header Cookie: ***"),
            ("s --auth Bearer letmein", "s --auth *** ***"),
            ("s 'host=db password = letmein'", "s host=db password = ***"),
            ("env ANY=letmein:/ s", "env ANY=*** s"),
            (r#"s '{"keys":["open","sesame"]}'"#, r#"s {"keys":["***","***"]}"#),
            (r#"s '{"auth":{"value":"sesame"}}'"#, r#"s {"auth":{"value":"***"}}"#),
            (r#"s '{"h":"{\"token\":\"sesame\"}"}'"#, r#"s {"h":"{\"token\":\"***\"}"}"#),
            ("s --user=me:letmein", "s --user=me:***"),
            ("s 'me:letmein@tcp(db)/app'", "s me:***@tcp(db)/app"),
        ] {
            assert_eq!(shown(line), expected);
        }
    }

    #[test]
    fn ordinary_arguments_are_kept() {
        for line in [
            "npx -y @modelcontextprotocol/server-memory@2026.1.26 /tmp",
            "s --max-tokens 4096 --token-file t.txt --no-auth main.js --auth none",
            "env PATH=/absent/bin:/usr/bin s",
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
        known.learn_text(r#"{"password": "back\\slash"}"#);
        known.learn_given("GREETING", "l'été \"chaud\"");
        known.learn_given("NODE_ENV", "production");
        for (echo, expected) in [
            ("got open \"sesame\"/42.", "got ***."),
            (r#"{"v":"open \"sesame\"/42"}"#, r#"{"v":"***"}"#),
            ("GET /open%20%22sesame%22%2F42", "GET /***"),
            ("denied for p@ssword", "denied for ***"),
            ("second-line", "***"),
            (r#""l'\u00e9t\u00e9 \"chaud\"""#, r#""***""#),
            (r#"'l\'été "chaud"'"#, "'***'"),
            (r"not back\slash", "not ***"),
            ("first-l... or second-l…", "***... or ***…"),
            ("got open \"ses…", "got ***…"),
            ("sesame\"/42 was refused", "*** was refused"),
            ("production: Unexpected token: x", "production: Unexpected token: x"),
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

    /// At these sizes, quadratic work would take minutes.
    #[test]
    fn many_secrets_and_long_texts_are_masked() {
        let mut known = Known::default();
        let secrets: Vec<_> = (0..5_000).map(|n| format!("hush-{n:05}")).collect();
        secrets.iter().for_each(|secret| known.learn_value(secret));
        for secret in &secrets {
            assert_eq!(known.scrub(&format!("got {secret}...")), "got ***...");
        }
        assert_eq!(known.scrub(&"key=".repeat(20_000)), "key=***");
        let dots = ".".repeat(100_000);
        assert_eq!(known.scrub(&dots), dots);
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
