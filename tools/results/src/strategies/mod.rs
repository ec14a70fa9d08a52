//! The comparison of strategies that `cargo bench` makes.

mod advice;
mod criterion;
mod targets;

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::chart::{Cell, Grid, Title};
use crate::lab::Lab;
use crate::page::Page;
use crate::part::Part;
use crate::units;

const OURS: &str = "linewire";

#[derive(Serialize, Deserialize)]
pub struct Strategies(Vec<Timing>);

/// One benchmark, named `group/strategy/input`.
#[derive(Serialize, Deserialize)]
struct Timing {
    group: String,
    strategy: String,
    input: String,
    messages_per_second: f64,
    bytes_per_second: f64,
    /// The median absolute deviation of the samples, over their median.
    relative_deviation: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    allocations_per_message: Option<f64>,
}

impl Timing {
    fn micros_per_message(&self) -> f64 {
        1e6 / self.messages_per_second
    }
}

/// How a group's chart reads: its subtitle, and the figure in a cell.
type Reading = (&'static str, fn(&Timing) -> String);

const BYTES: Reading = ("GB/s. The darkest cell of each row is the fastest.", |timing| {
    units::number(timing.bytes_per_second / 1e9)
});
const CALLS: Reading = ("Calls a second. The darkest cell of each row is the fastest.", |timing| {
    units::count(timing.messages_per_second)
});

const CHARTS: [(&str, &str, Reading); 8] = [
    ("framing", "Framing: bytes to messages, in reads of 64 KiB", BYTES),
    ("chunks", "Framing the mix when it arrives in small reads", BYTES),
    ("parsing", "Framing and parsing: bytes to decoded values", BYTES),
    ("writing", "Writing: a tool's text to a reply", BYTES),
    ("transport", "Reaching stdin and stdout, across processes", CALLS),
    ("dispatch", "Running handlers, across processes", CALLS),
    ("flushing", "Flushing replies, across processes", CALLS),
    (
        "allocator",
        "Allocators, under linewire and under serde_json::Value with a task a request",
        CALLS,
    ),
];

impl Part for Strategies {
    const NAME: &str = "strategies";

    fn measure(lab: &Lab) -> Result<Self> {
        let strategies = Self(criterion::run(lab)?);
        for row in targets::rows(&strategies) {
            println!("{}", row.join("; "));
        }
        Ok(strategies)
    }

    fn render(&self, page: &mut Page) -> Result<()> {
        page.heading("Strategies for JSON-RPC on stdio");
        advice::render(self, page);
        page.subheading("Every strategy");
        page.text(
            "[docs/benchmarks.md](../docs/benchmarks.md#the-strategies) describes each strategy and input. \
             `bare-memchr` is a floor that keeps no message. `content-length` and `length-prefix` are \
             not MCP, and show what the newline costs. Across processes, `linewire` is the whole \
             library, and the others are bare loops with no limits and no protocol.",
        );
        for (group, heading, (subtitle, show)) in CHARTS {
            if self.group(group).next().is_some() {
                let svg = self.grid(group, show).draw(Title(heading, subtitle))?;
                page.chart(group, heading, svg);
            }
        }
        page.folded("Allocations for each message, once buffers are warm", |page| {
            for group in ["framing", "parsing", "writing"] {
                self.tabulate_allocations(group, page);
            }
        });
        page.subheading("Targets");
        page.table(["Comparison", "Target", "Measured", ""], targets::rows(self));
        Ok(())
    }
}

impl Strategies {
    fn group(&self, group: &str) -> impl Iterator<Item = &Timing> {
        self.0.iter().filter(move |timing| timing.group == group)
    }

    fn get(&self, group: &str, strategy: &str, input: &str) -> Option<&Timing> {
        self.group(group).find(|timing| timing.strategy == strategy && timing.input == input)
    }

    fn inputs(&self, group: &str) -> impl Iterator<Item = &str> {
        self.group(group).map(|timing| timing.input.as_str()).unique()
    }

    fn grid(&self, group: &str, show: fn(&Timing) -> String) -> Grid<'_> {
        let columns =
            self.group(group).map(|timing| timing.strategy.as_str()).unique().collect_vec();
        let cell = |timing: &Timing| Cell { text: show(timing), score: timing.messages_per_second };
        let row = |input| {
            columns.iter().map(|strategy| self.get(group, strategy, input).map(cell)).collect()
        };
        let rows = self.inputs(group).map(|input| (input, row(input))).collect();
        Grid { columns, rows }
    }

    fn tabulate_allocations(&self, group: &str, page: &mut Page) {
        let Grid { columns, rows } = self.grid(group, |timing| {
            timing.allocations_per_message.map(units::count).unwrap_or_default()
        });
        page.table(
            [group].iter().chain(&columns),
            rows.into_iter().map(|(input, cells)| {
                let counts =
                    cells.into_iter().map(|cell| cell.map(|cell| cell.text).unwrap_or_default());
                [input.to_owned()].into_iter().chain(counts)
            }),
        );
    }
}
