//! A chart as SVG. The page supplies its title and legend, which can then wrap on a narrow screen.

use std::ops::Range;

use itertools::Itertools;
use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint, Ranged};
use plotters::prelude::*;

use crate::report::document::{Axis, Chart, Mark, Scale};
use crate::report::unit::Unit;

const SIZE: (u32, u32) = (480, 300);
const FONT: (&str, u32) = ("sans-serif", 16);
/// Room for half of the longest last label, `99.999999%`.
const RIGHT_MARGIN: u32 = 46;
const MOST_TICKS: f64 = 5.0;
/// Fewer than other ticks, as their labels are long.
const MOST_NINES: f64 = 4.0;
/// The ratio of largest to smallest value from which a wide scale turns logarithmic.
const WIDE_SPAN: f64 = 30.0;
/// Legible on both a light and a dark page.
const PALETTE: [RGBColor; 8] = [
    RGBColor(0x2f, 0x81, 0xd6),
    RGBColor(0xe6, 0x7e, 0x22),
    RGBColor(0x12, 0xa0, 0x74),
    RGBColor(0xc8, 0x5c, 0xa8),
    RGBColor(0x8a, 0x6f, 0xe0),
    RGBColor(0xd6, 0x45, 0x45),
    RGBColor(0xa8, 0x98, 0x1c),
    RGBColor(0x7d, 0x87, 0x92),
];

pub fn css_colour(series: usize) -> String {
    let RGBColor(red, green, blue) = PALETTE[series % PALETTE.len()];
    format!("#{red:02x}{green:02x}{blue:02x}")
}

pub fn svg(chart: &Chart) -> anyhow::Result<String> {
    let points = || chart.series.iter().flat_map(|series| &series.points);
    let x = Ruler::new(&chart.x, points().map(|point| point.0));
    let y = Ruler::new(&chart.y, points().map(|point| point.1));
    let (x_name, y_name) = (x.name(&chart.x), y.name(&chart.y));
    let grey = RGBColor(128, 128, 128);

    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
        let mut plot = ChartBuilder::on(&area)
            .margin_top(12)
            .margin_right(RIGHT_MARGIN)
            .x_label_area_size(44)
            .y_label_area_size(90)
            .build_cartesian_2d(x, y)?;
        plot.configure_mesh()
            .max_light_lines(0)
            .bold_line_style(grey.mix(0.2))
            .axis_style(grey)
            .label_style(FONT)
            .x_desc(x_name)
            .y_desc(y_name)
            .x_label_formatter(&|value| tick_label(&chart.x, *value))
            .y_label_formatter(&|value| tick_label(&chart.y, *value))
            .draw()?;
        for (series, colour) in chart.series.iter().zip(PALETTE.iter().cycle()) {
            let (points, stroke) = (series.points.iter().copied(), colour.stroke_width(2));
            match series.mark {
                Mark::Line | Mark::LinePoints => {
                    _ = plot.draw_series(LineSeries::new(points.clone(), stroke))?
                }
                Mark::Dashed => {
                    _ = plot.draw_series(DashedLineSeries::new(points.clone(), 6, 5, stroke))?
                }
                Mark::Points => {}
            }
            if matches!(series.mark, Mark::Points | Mark::LinePoints) || series.points.len() == 1 {
                plot.draw_series(points.map(|point| Circle::new(point, 4, colour.filled())))?;
            }
        }
        area.present()?;
    }
    Ok(svg)
}

fn tick_label(axis: &Axis, value: f64) -> String {
    match axis.unit {
        _ if axis.scale == Scale::Nines => format!("{}%", (value * 1e8).round() / 1e8),
        _ if value == 0.0 => "0".to_owned(),
        Unit::Count | Unit::PerSecond if value >= 1e6 => Unit::Count.show(value / 1e6) + "M",
        Unit::Count | Unit::PerSecond if value >= 1e4 => Unit::Count.show(value / 1e3) + "k",
        Unit::PerSecond => Unit::Count.show(value),
        unit => unit.show(value).replace(".0 ", " "),
    }
}

/// An axis fitted to its values. It runs from its first tick to its last.
#[derive(Clone)]
struct Ruler {
    ticks: Vec<f64>,
    position: fn(f64) -> f64,
    logarithmic: bool,
}

impl Ruler {
    fn new(axis: &Axis, values: impl Iterator<Item = f64>) -> Self {
        let (min, max) = values.minmax().into_option().unwrap_or((0.0, 1.0));
        let logarithmic = axis.scale == Scale::Wide && min > 0.0 && max / min >= WIDE_SPAN;
        let (ticks, position): (Vec<f64>, fn(f64) -> f64) = if axis.scale == Scale::Nines {
            let most = nines(max).max(1.0);
            let ticks = steps(0.0, most, (most / MOST_NINES).ceil())
                .map(|nines| 100.0 - 10f64.powf(2.0 - nines));
            (ticks.collect(), nines)
        } else if logarithmic {
            (
                steps(min.log10(), max.log10(), 1.0).map(|power| 10f64.powf(power)).collect(),
                f64::log10,
            )
        } else {
            let (min, max) = (min.min(0.0), if max > 0.0 { max } else { 1.0 });
            (steps(min, max, round_step(axis.unit, max - min)).collect(), |value| value)
        };
        Self { ticks, position, logarithmic }
    }

    fn name(&self, axis: &Axis) -> String {
        let scale = if self.logarithmic { " (log scale)" } else { "" };
        format!("{}{scale}", axis.label)
    }
}

fn nines(percent: f64) -> f64 {
    2.0 - (100.0 - percent).max(1e-9).log10()
}

/// Multiples of `step`, or of a multiple of it if they would be too many, that enclose `min` and `max`.
fn steps(min: f64, max: f64, step: f64) -> impl Iterator<Item = f64> {
    let step = step * ((max - min) / step / (MOST_TICKS + 1.0)).ceil().max(1.0);
    let first = (min / step).floor();
    let count = ((max / step).ceil() - first).clamp(1.0, 2.0 * MOST_TICKS) as u32;
    (0..=count).map(move |index| (first + f64::from(index)) * step)
}

/// A distance between ticks that reads as a round number in `unit`.
fn round_step(unit: Unit, span: f64) -> f64 {
    let least = span / MOST_TICKS;
    if unit == Unit::Bytes {
        return least.max(1.0).log2().ceil().exp2();
    }
    let power = 10f64.powf(least.log10().floor());
    let step =
        [1.0, 2.0, 5.0].into_iter().find(|digit| digit * power >= least).unwrap_or(10.0) * power;
    if unit == Unit::Count { step.max(1.0) } else { step }
}

impl Ranged for Ruler {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        let Range { start, end } = self.range();
        let [start, end, value] = [start, end, *value].map(self.position);
        let share = ((value - start) / (end - start)).clamp(0.0, 1.0);
        from + (share * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() { Vec::new() } else { self.ticks.clone() }
    }

    fn range(&self) -> Range<f64> {
        self.ticks[0]..self.ticks[self.ticks.len() - 1]
    }
}
