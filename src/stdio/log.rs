//! Where `tracing` events and handlers' panics go in a program that has not chosen.
//!
//! tracing-subscriber's writers either block or keep a thread, and its registry costs every idle
//! process memory. This one knows no spans, and costs nothing until the first event.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::fmt::{Debug, Write};
use std::panic;

use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Metadata, Subscriber, span};

use super::stderr;
use crate::dispatch::is_containing;

pub(super) fn install() {
    let level = std::env::var("LINEWIRE_LOG").ok().and_then(|level| level.parse().ok());
    // It fails if the program has a subscriber of its own, which is then used.
    let _ = tracing::subscriber::set_global_default(ToStderr(level.unwrap_or(LevelFilter::INFO)));

    // The default hook would stall the connection on a full stderr.
    let other_panics = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !is_containing() || cfg!(panic = "abort") {
            return other_panics(panic);
        }
        // Not through `tracing`, whose filters must not hide what the client is told to look for.
        let trace =
            Some(Backtrace::capture()).filter(|trace| trace.status() == BacktraceStatus::Captured);
        let trace = trace.map(|trace| format!("\n{trace}")).unwrap_or_default();
        stderr::write_line(&as_plain_text(&format!("ERROR linewire: a handler {panic}{trace}")));
    }));
}

struct ToStderr(LevelFilter);

impl Subscriber for ToStderr {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && *metadata.level() <= self.0
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(self.0)
    }

    fn event(&self, event: &Event<'_>) {
        let mut line = format!("{} {}:", event.metadata().level(), event.metadata().target());
        event.record(&mut |field: &Field, value: &dyn Debug| {
            let _ = match field.name() {
                "message" => write!(line, " {value:?}"),
                name => write!(line, " {name}={value:?}"),
            };
        });
        stderr::write_line(&as_plain_text(&line));
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}

/// An event may quote a client, whose text must neither drive a terminal nor pose as an event.
fn as_plain_text(line: &str) -> String {
    let mut plain = String::with_capacity(line.len());
    for character in line.chars() {
        match character {
            '\n' => plain.push_str("\n    "),
            _ if character.is_control() => plain.extend(character.escape_default()),
            _ => plain.push(character),
        }
    }
    plain
}
