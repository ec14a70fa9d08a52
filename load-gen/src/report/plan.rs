//! What a capacity plan says.

use super::document::{Document, Table};
use crate::result::Run;

pub(super) fn describe(_: &Run, _: &mut Document) {}

pub(super) fn rows(_: &Run) -> Table {
    Table::new(["Server"])
}
