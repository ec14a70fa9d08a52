//! The revisions of the protocol, and which of them has what.

/// A revision of MCP. Later ones compare greater.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Revision {
    /// The first.
    V2024_11_05,
    /// Adds audio and tool annotations. The only one with batches.
    V2025_03_26,
    /// Adds structured output, links, titles and elicitation.
    V2025_06_18,
    /// Adds icons and elicitation by URL. The last to open with `initialize`.
    V2025_11_25,
    /// Stateless: each request says who is asking, and the server sends no requests.
    V2026_07_28,
}

impl Revision {
    pub(super) const ALL: [Self; 5] = [
        Self::V2024_11_05,
        Self::V2025_03_26,
        Self::V2025_06_18,
        Self::V2025_11_25,
        Self::V2026_07_28,
    ];

    /// Its name on the wire, such as `2025-11-25`.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::V2024_11_05 => "2024-11-05",
            Self::V2025_03_26 => "2025-03-26",
            Self::V2025_06_18 => "2025-06-18",
            Self::V2025_11_25 => "2025-11-25",
            Self::V2026_07_28 => "2026-07-28",
        }
    }

    /// The answer to `initialize`: the revision asked for, or else a counter-offer.
    pub(super) fn negotiate(requested: &str) -> Self {
        let known = Self::ALL.into_iter().find(|revision| revision.as_str() == requested);
        known.filter(|revision| !revision.is_stateless()).unwrap_or(Self::V2025_11_25)
    }

    pub(super) fn is_stateless(self) -> bool {
        self >= Self::V2026_07_28
    }

    /// `value`, if this revision is `first` or later.
    pub(super) fn since<T>(self, first: Self, value: Option<T>) -> Option<T> {
        value.filter(|_| self >= first)
    }
}
