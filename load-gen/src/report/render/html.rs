//! A document as one HTML page that loads nothing and runs no script.

use askama::Template;

use super::chart;
use crate::report::document::{Block, Cell, Document, Mark, Tone};

/// A longer cell wraps. A table of shorter ones scrolls on a narrow screen.
const LONGEST_LABEL: usize = 32;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    blocks: &'a [Block],
}

pub fn render(document: &Document) -> anyhow::Result<String> {
    let blocks = &document.blocks;
    Ok(Page { blocks }.render()? + "\n")
}

impl Page<'_> {
    fn title(&self) -> &str {
        match self.blocks.first() {
            Some(Block::Title(title)) => title,
            _ => "linewire",
        }
    }
}

impl Tone {
    fn class(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Info => "info",
            Self::Warn => "warn",
            Self::Bad => "bad",
        }
    }
}

impl Mark {
    fn class(self) -> &'static str {
        match self {
            Self::Line | Self::LinePoints => "line",
            Self::Points => "points",
            Self::Dashed => "dashed",
        }
    }
}

impl Cell {
    fn class(&self) -> &'static str {
        match self {
            Self::Text(text) if text.len() > LONGEST_LABEL => "prose",
            Self::Text(_) => "label",
            Self::Figure(..) => "figure",
            Self::Verdict(tone, _) => tone.class(),
        }
    }
}
