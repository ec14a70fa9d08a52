//! Seeded text of the kinds that tools take and return. `tools/results` sends it to the peers too.

use fastrand::Rng;

const WORDS: &[&str] = &[
    "account", "branch", "buffer", "commit", "config", "entry", "file", "for", "from", "index",
    "issue", "label", "list", "of", "owner", "page", "path", "query", "record", "search", "table",
    "the", "to", "update", "user", "with",
];

pub fn word(rng: &mut Rng) -> &'static str {
    WORDS[rng.usize(..WORDS.len())]
}

/// Plain English words.
pub fn prose(rng: &mut Rng, size: usize) -> String {
    fill(size, || format!("{} ", word(rng)))
}

/// Source code: tabs, newlines, quotes, backslashes and a little non-ASCII.
pub fn code(rng: &mut Rng, size: usize) -> String {
    fill(size, || {
        let indent = "\t".repeat(rng.usize(..4));
        let [a, b, c] = [(); 3].map(|()| word(rng));
        let line = match rng.u8(..8) {
            0 => format!("fn {a}_{b}({c}: &str) -> Result<Vec<u8>, Error> {{"),
            1 => format!("let {a} = {b}.get(\"{c}\").ok_or(\"no {c}\")?;"),
            2 => format!("println!(\"{a}: {{}}\\t{{}}\\n\", {b}, {c}.len());"),
            3 => format!("// Moves the {a} → {b} when the {c} is “stale”."),
            4 => format!("let {a}_pattern = Regex::new(r\"^\\s*({b}|{c})\\d+$\")?;"),
            5 => format!("if {a}.{b}() > {} && !{c}.is_empty() {{", rng.u16(..)),
            6 => format!("self.{a}.push({b}.into_{c}());"),
            _ => "}".to_owned(),
        };
        format!("{indent}{line}\n")
    })
}

pub fn fill(size: usize, mut piece: impl FnMut() -> String) -> String {
    let mut text = String::new();
    while text.len() < size {
        text += &piece();
    }
    text
}
