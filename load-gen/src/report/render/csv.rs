//! A table as CSV: bare numbers, with each unit in its column's name.

use crate::report::document::{Cell, Table};

pub fn render(table: &Table) -> anyhow::Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record((0..table.header.len()).map(|column| name(table, column)))?;
    for row in &table.rows {
        writer.write_record(row.iter().map(field))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn name(table: &Table, column: usize) -> String {
    let name = table.header[column].to_lowercase().replace([' ', '-'], "_");
    let suffix = table.unit(column).map_or("", |unit| unit.suffix());
    format!("{}{suffix}", name.trim_end_matches(suffix))
}

fn field(cell: &Cell) -> String {
    match cell {
        Cell::Figure(value, _) => value.map(|value| value.to_string()).unwrap_or_default(),
        Cell::Verdict(_, word) => word.to_lowercase(),
        Cell::Text(text) => defuse(text),
    }
}

/// Puts an apostrophe before anything that a spreadsheet would run as a formula. Where lists are
/// separated by semicolons, a cell also begins after each of those.
fn defuse(text: &str) -> String {
    let cell = |part: &str| {
        let formula = part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
        format!("{}{part}", if formula { "'" } else { "" })
    };
    text.split_inclusive(';').map(cell).collect()
}
