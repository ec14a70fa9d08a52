//! The traffic that the strategies are timed on.

mod file;
mod seeded;
pub mod text;

pub use file::{read, test_reading};
pub use seeded::{all, call, small_results};

/// A named sequence of JSON-RPC messages, each without its newline.
pub struct Input {
    pub name: &'static str,
    pub messages: Vec<String>,
}

impl Input {
    /// The messages as they cross stdio.
    pub fn lines(&self) -> Vec<u8> {
        (self.messages.join("\n") + "\n").into_bytes()
    }

    /// The length of [`Self::lines`].
    pub fn size(&self) -> usize {
        self.messages.iter().map(|message| message.len() + 1).sum()
    }

    /// Whether it holds messages of many sizes, and so stands for a whole session.
    pub fn is_session(&self) -> bool {
        [seeded::MIX, file::NAME].contains(&self.name)
    }
}
