//! Finds any of many secrets in a text, whole or cut short, in one pass.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::{Bound, Range};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use itertools::Itertools;

/// Anything shorter would match ordinary text, so it is masked only where its place gives it away.
pub const SHORTEST: usize = 4;
/// A value that is merely suspect must be this long. Shorter secrets match only as whole words.
pub const DISTINCTIVE: usize = 8;
/// A text this long may have been cut, in the middle of a secret.
const MAYBE_CUT: usize = 80;

#[derive(Default)]
pub struct Spellings {
    forwards: Sorted,
    /// The same with their bytes reversed, so that a tail is found as a head is.
    backwards: Sorted,
    /// Built by the first search after a change.
    searcher: OnceCell<AhoCorasick>,
}

impl Spellings {
    pub fn insert(&mut self, spelling: &str) {
        if self.forwards.insert(spelling.into()) {
            self.backwards.insert(spelling.bytes().rev().collect());
            self.searcher.take();
        }
    }

    pub fn find(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let whole = self.whole(text);
        whole.chain(self.heads(text)).chain(self.tail(text))
    }

    fn whole(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let searcher = self.searcher.get_or_init(|| {
            AhoCorasick::builder()
                .kind(Some(AhoCorasickKind::NoncontiguousNFA))
                .build(&self.forwards.members)
                .expect("inputs are limited to far less than the 2 GiB that it holds")
        });
        let spans = searcher.find_overlapping_iter(text);
        spans.map(|found| found.range()).filter(|span| {
            let inside_a_word = text[..span.start].ends_with(char::is_alphabetic)
                || text[span.end..].starts_with(char::is_alphabetic);
            span.len() >= DISTINCTIVE || !inside_a_word
        })
    }

    /// The start of a secret, wherever `text` was cut off.
    fn heads(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let ellipses = |mark| text.match_indices(mark).map(|(at, _)| at);
        let cuts = ellipses("…").merge(ellipses("..."));
        let cuts = cuts.chain((text.len() >= MAYBE_CUT).then_some(text.len()));
        let pieces = std::iter::once(0).chain(cuts).tuple_windows();
        pieces.filter_map(|(start, end)| {
            let piece = &text.as_bytes()[start..end];
            Some(end - self.forwards.overlap(piece, SHORTEST + 1)?..end)
        })
    }

    /// The end of a secret, if `text` begins inside one.
    fn tail(&self, text: &str) -> Option<Range<usize>> {
        let start = text.bytes().take(self.backwards.longest);
        Some(0..self.backwards.overlap(&start.rev().collect_vec(), DISTINCTIVE)?)
    }
}

#[derive(Default)]
struct Sorted {
    members: BTreeSet<Vec<u8>>,
    longest: usize,
}

impl Sorted {
    fn insert(&mut self, member: Vec<u8>) -> bool {
        self.longest = self.longest.max(member.len());
        self.members.insert(member)
    }

    /// The length of the longest ending of `bytes` that a member starts with.
    fn overlap(&self, bytes: &[u8], shortest: usize) -> Option<usize> {
        (shortest..=self.longest.min(bytes.len())).rfind(|length| {
            let ending = &bytes[bytes.len() - length..];
            let onwards = (Bound::Included(ending), Bound::Unbounded);
            let next = self.members.range::<[u8], _>(onwards).next();
            next.is_some_and(|member| member.starts_with(ending))
        })
    }
}
