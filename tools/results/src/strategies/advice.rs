//! Which strategy to pick for which traffic, worked out from the figures.

use itertools::Itertools;

use super::{OURS, Strategies, Timing};
use crate::page::Page;
use crate::units;

/// Strategies this close to the fastest count as its equals.
const TIE: f64 = 0.10;

/// The share of a call's time below which a saving is not worth having.
const NEGLIGIBLE: f64 = 0.10;

/// Measured for reference only: no framer, not MCP, unable to let a handler wait, or quadratic.
const NOT_ON_OFFER: [&str; 5] =
    ["bare-memchr", "content-length", "length-prefix", "blocking", "rescan"];

pub fn render(timings: &Strategies, page: &mut Page) {
    page.subheading("What to pick");
    page.text(format!(
        "Each cell names the fastest strategy, then those within {:.0}% of it. \
         \"Any\" means that the choice does not matter. `rescan` is never picked: it keeps up \
         only until a line outgrows a read. Nor is `blocking`, under which handlers cannot wait side by side.",
        TIE * 100.0
    ));
    tabulate_picks(timings, page, "Traffic", &["framing", "parsing", "writing"]);
    tabulate_picks(timings, page, "Across processes", &["transport", "dispatch", "flushing"]);

    page.subheading("When it matters");
    page.text(format!(
        "The plain way to read is `BufRead::lines` and `serde_json::Value`. Once a tool's own work on a \
         message takes longer than the last column, leaving the plain way saves under {:.0}% of the call.",
        NEGLIGIBLE * 100.0
    ));
    page.table(
        ["Traffic", "Mean size", "Plain way", "linewire", "Negligible beside"],
        timings.inputs("parsing").filter_map(|input| {
            let (plain, ours) = (
                timings.get("parsing", "lines-value", input)?,
                timings.get("parsing", OURS, input)?,
            );
            let saved = plain.micros_per_message() - ours.micros_per_message();
            let work = saved / NEGLIGIBLE - plain.micros_per_message();
            Some([
                format!("`{input}`"),
                units::bytes(ours.bytes_per_second / ours.messages_per_second),
                units::micros(plain.micros_per_message()),
                units::micros(ours.micros_per_message()),
                if work > 0.0 { units::micros(work) } else { "any work".to_owned() },
            ])
        }),
    );
}

fn tabulate_picks(timings: &Strategies, page: &mut Page, corner: &str, groups: &[&str]) {
    let inputs = groups.iter().flat_map(|group| timings.inputs(group)).unique();
    page.table(
        [corner].iter().chain(groups),
        inputs.map(|input| {
            let picks = groups
                .iter()
                .map(|group| pick(timings.group(group).filter(|timing| timing.input == input)));
            [format!("`{input}`")].into_iter().chain(picks).collect_vec()
        }),
    );
}

fn pick<'a>(timings: impl Iterator<Item = &'a Timing>) -> String {
    let ranked = timings
        .filter(|timing| !NOT_ON_OFFER.contains(&timing.strategy.as_str()))
        .sorted_by(|a, b| b.messages_per_second.total_cmp(&a.messages_per_second))
        .collect_vec();
    let Some((best, others)) = ranked.split_first() else {
        return String::new();
    };
    let is_tied =
        |timing: &&Timing| timing.messages_per_second >= best.messages_per_second * (1.0 - TIE);
    if !others.is_empty() && others.iter().all(is_tied) {
        return "any".to_owned();
    }
    let tied =
        others.iter().copied().filter(is_tied).map(|timing| format!(", {}", timing.strategy));
    format!("**{}**{}", best.strategy, tied.format(""))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pick_among(speeds: &[(&str, f64)]) -> String {
        let timings = speeds.iter().map(|&(strategy, speed)| Timing {
            group: String::new(),
            strategy: strategy.to_owned(),
            input: String::new(),
            messages_per_second: speed,
            bytes_per_second: speed,
            relative_deviation: 0.0,
            allocations_per_message: None,
        });
        pick(timings.collect_vec().iter())
    }

    #[test]
    fn the_fastest_on_offer_is_picked_with_its_equals() {
        let speeds = [("linewire", 95.0), ("bare-memchr", 500.0), ("rival", 100.0), ("slow", 50.0)];
        assert_eq!(pick_among(&speeds), "**rival**, linewire");
        assert_eq!(pick_among(&speeds[..3]), "any");
    }
}
