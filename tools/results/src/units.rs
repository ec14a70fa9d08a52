//! Figures as the page shows them: three significant digits and a unit.

use crate::stats::Spread;

/// `1.23`, `12.3`, `123`.
pub fn number(value: f64) -> String {
    let decimals = match value.abs() {
        0.0 | 99.95.. => 0,
        9.995.. => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}

/// `950`, `12.3k`, `1.23M`.
pub fn count(value: f64) -> String {
    scaled(value, 1000.0, &["", "k", "M", "G"])
}

pub fn bytes(value: f64) -> String {
    scaled(value, 1024.0, &[" B", " KiB", " MiB", " GiB", " TiB"])
}

pub fn micros(value: f64) -> String {
    scaled(value * 1000.0, 1000.0, &[" ns", " µs", " ms", " s"])
}

/// `2.50x`.
pub fn ratio(value: f64) -> String {
    number(value) + "x"
}

/// `2.50x (2.41 to 2.62)`.
pub fn ratio_with_range(Spread { low, median, high }: Spread) -> String {
    format!("{} ({} to {})", ratio(median), number(low), number(high))
}

/// Drops the digits that are only noise, to keep the data files readable.
pub fn rounded(value: f64) -> f64 {
    format!("{value:.4e}").parse().unwrap_or(value)
}

fn scaled(mut value: f64, step: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value.abs() >= 999.5 && unit + 1 < units.len() {
        value /= step;
        unit += 1;
    }
    number(value) + units[unit]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_never_shows_a_fourth_digit() {
        assert_eq!(number(9.996), "10.0");
        assert_eq!(count(999_600.0), "1.00M");
        assert_eq!(bytes(314.0 * 1024.0), "314 KiB");
        assert_eq!(micros(0.25), "250 ns");
        assert_eq!(micros(3600.0), "3.60 ms");
    }
}
