//! The Markdown page and the charts that it shows.

use std::fmt::Display;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use itertools::Itertools;

#[derive(Default)]
pub struct Page {
    blocks: Vec<String>,
    /// Each chart's name and SVG.
    charts: Vec<(String, String)>,
}

impl Page {
    pub fn heading(&mut self, text: impl Display) {
        self.text(format!("## {text}"));
    }

    pub fn subheading(&mut self, text: impl Display) {
        self.text(format!("### {text}"));
    }

    /// Adds a block of Markdown.
    pub fn text(&mut self, markdown: impl Into<String>) {
        self.blocks.push(markdown.into());
    }

    /// Adds a table. Cells are Markdown, but cannot break out of their column or row.
    pub fn table<Row: IntoIterator<Item: Display>>(
        &mut self,
        header: impl IntoIterator<Item: Display>,
        rows: impl IntoIterator<Item = Row>,
    ) {
        let header = header.into_iter().collect_vec();
        let mut lines = vec![table_row(&header), "|---".repeat(header.len()) + "|"];
        lines.extend(rows.into_iter().map(table_row));
        self.text(lines.join("\n"));
    }

    /// Adds what `fill` writes, folded away until the reader opens it.
    pub fn folded(&mut self, summary: &str, fill: impl FnOnce(&mut Self)) {
        self.text(format!("<details><summary>{summary}</summary>"));
        fill(self);
        self.text("</details>");
    }

    pub fn chart(&mut self, name: &str, description: &str, svg: String) {
        self.text(format!("![{description}](charts/{name}.svg)"));
        self.charts.push((name.to_owned(), svg));
    }

    pub fn write(&self, output: &Path) -> Result<()> {
        let write = || {
            let charts = output.join("charts");
            fs::create_dir_all(&charts)?;
            for old in fs::read_dir(&charts)? {
                let old = old?.path();
                if old.extension().is_some_and(|extension| extension == "svg") {
                    fs::remove_file(old)?;
                }
            }
            for (name, svg) in &self.charts {
                fs::write(charts.join(name).with_extension("svg"), svg)?;
            }
            fs::write(output.join("README.md"), self.blocks.join("\n\n") + "\n")
        };
        write().with_context(|| format!("cannot write to {}", output.display()))
    }
}

/// The word for a target that was or was not reached.
pub fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "**missed**" }
}

fn table_row(cells: impl IntoIterator<Item: Display>) -> String {
    let escape =
        |cell: String| cell.replace('|', "\\|").replace('<', "&lt;").replace(['\r', '\n'], " ");
    format!("| {} |", cells.into_iter().map(|cell| escape(cell.to_string())).join(" | "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_stays_in_its_place() {
        let mut page = Page::default();
        page.table(["name", "said"], [["a|b", "<b>\nc"]]);
        assert_eq!(page.blocks, ["| name | said |\n|---|---|\n| a\\|b | &lt;b> c |"]);
    }
}
