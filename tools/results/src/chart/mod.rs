//! SVG charts, all in one style.

mod bars;
mod grid;
mod lines;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

pub use bars::{Bar, bars};
pub use grid::{Cell, Grid};
pub use lines::{Axis, lines};

const WIDTH: i32 = 880;
const MARGIN: i32 = 16;
/// The height of the title and the subtitle.
const HEADER: i32 = 62;

const INK: RGBColor = RGBColor(31, 35, 40);
const FAINT_INK: RGBColor = RGBColor(101, 109, 118);
const RULE: RGBColor = RGBColor(226, 230, 234);
const OURS: RGBColor = RGBColor(0, 114, 178);
const THEIRS: RGBColor = RGBColor(160, 168, 177);

type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;

/// What a chart shows, and how to read it.
pub struct Title<'a>(pub &'a str, pub &'a str);

/// Has `draw` fill the `height` pixels below the title.
fn svg(
    Title(title, subtitle): Title,
    height: i32,
    draw: impl FnOnce(&Canvas) -> Result<()>,
) -> Result<String> {
    let mut svg = String::new();
    {
        let size = (WIDTH as u32, (HEADER + height + MARGIN) as u32);
        let canvas = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        // A background of its own keeps the chart readable on a dark page.
        canvas.fill(&WHITE)?;
        canvas.draw_text(title, &style(22, INK, HPos::Left), (MARGIN, 22))?;
        canvas.draw_text(subtitle, &style(16, FAINT_INK, HPos::Left), (MARGIN, 45))?;
        draw(&canvas.margin(HEADER, MARGIN, 0, 0))?;
        canvas.present()?;
    }
    Ok(svg)
}

fn style(size: u32, color: RGBColor, anchor: HPos) -> TextStyle<'static> {
    ("sans-serif", size).into_font().color(&color).pos(Pos::new(anchor, VPos::Center))
}

fn label(anchor: HPos) -> TextStyle<'static> {
    style(16, INK, anchor)
}

/// Room for the longest of `labels`. The viewer picks the font, so this is an estimate.
fn width_of<'a>(labels: impl IntoIterator<Item = &'a str>) -> i32 {
    labels.into_iter().map(|label| label.chars().count() as i32 * 7).max().unwrap_or(0) + 2 * MARGIN
}
