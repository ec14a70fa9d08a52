//! linewire beside the other SDKs, with each row held against its target.

mod rows;
mod target;

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use self::target::Target;
use crate::chart::{self, Bar, Title};
use crate::contest::{Contest, GENERATOR_BOUND, Metric};
use crate::lab::Lab;
use crate::page::{self, Page};
use crate::part::Part;
use crate::units;

const OURS: &str = "linewire";
const RMCP: &str = "rmcp-fastest";
const FLOOR: &str = "floor";

#[derive(Serialize, Deserialize)]
pub struct Peers(Vec<Outcome>);

#[derive(Serialize, Deserialize)]
struct Outcome {
    name: String,
    table: Table,
    target: Target,
    contest: Contest,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Table {
    Main,
    Wide,
}

impl Part for Peers {
    const NAME: &str = "peers";

    fn measure(lab: &Lab) -> Result<Self> {
        let rows = rows::all(lab)?;
        let names = rows.iter().map(|row| &row.name).join("\n  ");
        let mut outcomes = Vec::new();
        for row in rows.into_iter().filter(|row| lab.wants(&row.name)) {
            let contest = Contest::run(lab, &row.title, row.metric, &row.entrants(lab)?);
            let outcome = Outcome { name: row.name, table: row.table, target: row.target, contest };
            println!("{}", outcome.summary());
            outcomes.push(outcome);
        }
        ensure!(!outcomes.is_empty(), "--row matches none of these:\n  {names}");
        Ok(Self(outcomes))
    }

    fn render(&self, page: &mut Page) -> Result<()> {
        page.heading("Beside the other SDKs");
        let met = self.0.iter().filter(|row| row.target.is_met(&row.contest)).count();
        page.text(format!(
            "{met} of {} targets are met. `{RMCP}` is the official Rust SDK set up for speed, and \
             `{FLOOR}` copies each id into a canned reply without parsing. Figures are medians of \
             interleaved repeats; brackets hold the lowest and the highest ratio. \
             {GENERATOR_BOUND} marks a figure that the load generator may have held down.",
            self.0.len()
        ));
        self.draw_headline(page)?;
        self.tabulate(Table::Main, page);
        self.draw_first_row(page)?;
        self.tabulate_everyone(page);
        if self.rows(Table::Wide).next().is_some() {
            page.subheading("Other kinds of work");
            self.tabulate(Table::Wide, page);
        }
        self.list_failures(page);
        Ok(())
    }
}

impl Peers {
    fn rows(&self, table: Table) -> impl Iterator<Item = &Outcome> {
        self.0.iter().filter(move |row| row.table == table)
    }

    fn contests(&self) -> impl Iterator<Item = &Contest> {
        self.rows(Table::Main).map(|row| &row.contest)
    }

    fn draw_headline(&self, page: &mut Page) -> Result<()> {
        // Over sockets rmcp falls back to its slow path, and that one ratio would dwarf the rest.
        let speeds = self
            .rows(Table::Main)
            .filter(|row| row.target.against != rows::NODE)
            .map(|row| &row.contest)
            .filter(|contest| contest.metric != Metric::IdlePssBytes);
        let mut bars = speeds
            .filter_map(|contest| {
                Some(Bar {
                    label: contest.title.clone(),
                    value: contest.advantage(RMCP)?,
                    is_ours: true,
                })
            })
            .collect_vec();
        bars.push(Bar { label: "rmcp, on each".to_owned(), value: 1.0.into(), is_ours: false });
        let title = Title(
            "linewire against rmcp, the official Rust SDK, at its fastest",
            "Times as fast, across processes. Lines span the repeats.",
        );
        page.chart("headline", title.0, chart::bars(title, &bars, units::ratio)?);
        Ok(())
    }

    fn draw_first_row(&self, page: &mut Page) -> Result<()> {
        let Some(contest) =
            self.contests().find(|contest| contest.metric == Metric::CallsPerSecond)
        else {
            return Ok(());
        };
        let bars = contest.scores.iter().filter_map(|score| {
            Some(Bar {
                label: score.name.clone(),
                value: score.spread()?,
                is_ours: score.name == OURS,
            })
        });
        let bars = bars.sorted_by(|a, b| b.value.median.total_cmp(&a.value.median)).collect_vec();
        let heading = format!("Every server: {}", contest.title);
        let title = Title(&heading, "Calls a second from one process. Lines span the repeats.");
        page.chart("peers", &heading, chart::bars(title, &bars, units::count)?);
        Ok(())
    }

    fn tabulate(&self, table: Table, page: &mut Page) {
        page.table(
            ["Work", OURS, "Held against", "Target", "Measured", ""],
            self.rows(table).map(|row @ Outcome { contest, target, .. }| {
                [
                    contest.title.clone(),
                    contest.cell(contest.score(OURS)),
                    contest.cell(contest.score(&target.against)),
                    target.to_string(),
                    row.reached(),
                    page::verdict(target.is_met(contest)).to_owned(),
                ]
            }),
        );
    }

    fn tabulate_everyone(&self, page: &mut Page) {
        let scores = self.contests().flat_map(|contest| &contest.scores);
        let names = scores.map(|score| score.name.as_str()).unique().collect_vec();
        page.folded("Every server on every row", |page| {
            page.table(
                ["Work"].iter().chain(&names),
                self.contests().map(|contest| {
                    let cells = names.iter().map(|name| contest.cell(contest.score(name)));
                    [contest.title.clone()].into_iter().chain(cells).collect_vec()
                }),
            );
            page.text("Peers that no target speaks of ran once. An empty cell was not run.");
        });

        let losses = self.contests().flat_map(|contest| {
            let rivals = contest.scores.iter().filter(|score| score.name != FLOOR);
            let ahead = rivals.filter(|rival| {
                contest.advantage(&rival.name).is_some_and(|lead| lead.median < 1.0)
            });
            ahead.map(|rival| format!("`{}` on \"{}\"", rival.name, contest.title))
        });
        page.text(match losses.collect_vec().as_slice() {
            [] => "No peer is ahead of linewire on any of these rows.".to_owned(),
            losses => format!("Ahead of linewire: {}.", losses.join("; ")),
        });
        page.text(
            "A lone round trip of microseconds mostly shows whether the system put client and \
             server on one core, which changes from run to run. The rows below that name the same \
             core hold that still.",
        );
    }

    fn list_failures(&self, page: &mut Page) {
        let failures = self.0.iter().flat_map(|Outcome { contest, .. }| {
            let scores = contest.scores.iter();
            scores.filter_map(|score| Some([&contest.title, &score.name, score.failure.as_ref()?]))
        });
        let failures = failures.collect_vec();
        if !failures.is_empty() {
            page.table(["Failed run", "Server", "Cause"], failures);
        }
    }
}

impl Outcome {
    fn reached(&self) -> String {
        self.target
            .reached(&self.contest)
            .map_or_else(|| "no figure".to_owned(), units::ratio_with_range)
    }

    /// One line for the terminal.
    fn summary(&self) -> String {
        let Self { name, target, contest, .. } = self;
        let figures = contest
            .scores
            .iter()
            .map(|score| format!("{} {}", score.name, contest.cell(Some(score))));
        let verdict = if target.is_met(contest) { "met" } else { "MISSED" };
        format!("{name}: {}; {} for {target}: {verdict}", figures.format(", "), self.reached())
    }
}
