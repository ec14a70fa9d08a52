//! A document as one HTML page that loads nothing and runs no script.

use askama::Template;

use super::chart;
use crate::report::document::{Block, Cell, Document, Mark, Table, Tone};

/// A column with a longer cell wraps. A table of shorter ones scrolls on a narrow screen.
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

impl Table {
    fn classes(&self) -> Vec<&'static str> {
        (0..self.header.len()).map(|column| self.class(column)).collect()
    }

    fn class(&self, column: usize) -> &'static str {
        let is_long = |row: &Vec<Cell>| matches!(&row[column], Cell::Text(text) if text.len() > LONGEST_LABEL);
        match self.unit(column) {
            Some(_) => "figure",
            None if self.rows.iter().any(is_long) => "prose",
            None => "label",
        }
    }
}
