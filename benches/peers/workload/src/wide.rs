//! The `wide` server: everything that the five reference tools leave out.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const TEXT_URI: &str = "wide://text";
pub const BINARY_URI: &str = "wide://binary";
const RESOURCE_BYTES: usize = 256 * 1024;

/// Source code: full of quotes, tabs, newlines and non-ASCII.
pub static TEXT: LazyLock<String> = LazyLock::new(|| {
    let function = "fn greet(name: &str) -> String {\n\t// Grüße, 世界\n\tformat!(\"hello, {name}\\n\")\n}\n\n";
    function.repeat(RESOURCE_BYTES / function.len())
});

pub static BINARY: LazyLock<Vec<u8>> =
    LazyLock::new(|| (0..=u8::MAX).cycle().take(RESOURCE_BYTES).collect());

/// The names and descriptions of the tools that bring the list to 500. Each takes a [`Query`].
pub fn filler_tools() -> impl Iterator<Item = (String, String)> {
    (0..495).map(|table| {
        let description = format!("Find the records of table {table} that match, newest first");
        (format!("find_{table:03}"), description)
    })
}

#[derive(Deserialize, JsonSchema)]
pub struct Query {
    /// Words that a record must hold.
    pub words: String,
    /// The most records to return.
    pub limit: u32,
}

#[derive(Serialize, JsonSchema)]
pub struct Matches {
    total: u32,
    records: Vec<Record>,
}

#[derive(Serialize, JsonSchema)]
struct Record {
    id: u32,
    path: String,
    score: f64,
    tags: Vec<&'static str>,
}

impl Query {
    pub fn matches(self) -> Matches {
        let record = |id| Record {
            id,
            path: format!("docs/{}/{id}.md", self.words),
            score: 1.0 / f64::from(id + 1),
            tags: vec!["manual", "current"],
        };
        Matches { total: self.limit, records: (0..self.limit).map(record).collect() }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Tree {
    weight: u64,
    children: Vec<Tree>,
}

impl Tree {
    pub fn total_weight(&self) -> u64 {
        self.weight + self.children.iter().map(Self::total_weight).sum::<u64>()
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Count {
    pub steps: u32,
}

#[derive(Deserialize, JsonSchema)]
pub struct Open {
    path: String,
}

impl Open {
    pub fn refusal(&self) -> String {
        format!("cannot open {}: no such file", self.path)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Review {
    language: String,
    code: String,
}

impl Review {
    pub fn request(&self) -> String {
        let Self { language, code } = self;
        format!("Review this {language} code for faults, then for style.\n\n{code}")
    }
}
