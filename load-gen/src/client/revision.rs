//! The revisions of the protocol, and what a client says differently in each era.

use std::fmt;

use clap::ValueEnum;
use clap::builder::PossibleValue;
use serde_json::{Map, Value, json};

/// The prefix of the protocol's own keys in `_meta`.
pub(super) const RESERVED: &str = "io.modelcontextprotocol/";

/// Oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Revision {
    V2024_11_05,
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
}

impl Revision {
    /// The newest revision that opens with `initialize`.
    pub const LEGACY: Self = Self::V2025_11_25;
    /// The newest stateless revision.
    pub const MODERN: Self = Self::V2026_07_28;

    pub fn parse(date: &str) -> Option<Self> {
        Self::from_str(date, false).ok()
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::V2024_11_05 => "2024-11-05",
            Self::V2025_03_26 => "2025-03-26",
            Self::V2025_06_18 => "2025-06-18",
            Self::V2025_11_25 => "2025-11-25",
            Self::V2026_07_28 => "2026-07-28",
        }
    }

    pub fn is_modern(self) -> bool {
        self > Self::LEGACY
    }

    /// What every request carries in `_meta`: nothing in the legacy era.
    pub fn envelope(self) -> Map<String, Value> {
        let members = [
            ("protocolVersion", json!(self.as_str())),
            ("clientCapabilities", json!({})),
            ("clientInfo", client_info()),
        ];
        let members = members.into_iter().filter(|_| self.is_modern());
        members.map(|(key, value)| (format!("{RESERVED}{key}"), value)).collect()
    }

    /// The method and parameters of a client's first request, without the envelope.
    pub fn opening(self) -> (&'static str, Value) {
        if self.is_modern() {
            return ("server/discover", json!({}));
        }
        let version = self.as_str();
        (
            "initialize",
            json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client_info()}),
        )
    }
}

fn client_info() -> Value {
    json!({"name": "linewire", "version": env!("CARGO_PKG_VERSION")})
}

impl ValueEnum for Revision {
    fn value_variants<'a>() -> &'a [Self] {
        &[
            Self::V2024_11_05,
            Self::V2025_03_26,
            Self::V2025_06_18,
            Self::V2025_11_25,
            Self::V2026_07_28,
        ]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(self.as_str().into())
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}
