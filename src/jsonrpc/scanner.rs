//! Passing over JSON without parsing it.

use memchr::memchr;

/// Finds where the keys and values of one object end. It starts just inside the object, and
/// accepts any bytes, in any pieces, at any depth.
#[derive(Debug, Default)]
pub(super) struct Scanner {
    /// How many brackets are open within the object.
    depth: usize,
    lexeme: Lexeme,
}

#[derive(Debug, Default, Clone, Copy, PartialEq)]
enum Lexeme {
    #[default]
    Structure,
    String,
    /// In a string, after a backslash that ended the last piece.
    Escape,
}

/// The length of the string that `json` starts with, quotes included, or all of it if unclosed.
pub(super) fn string_length(json: &[u8]) -> usize {
    Scanner::default().pass_string(json, 1).unwrap_or(json.len())
}

impl Scanner {
    /// The place in `piece` of the object's own next `:`, `,` or closing bracket. Go on from the
    /// byte after it or, if there is none, with the next piece.
    #[inline]
    pub(super) fn next_mark(&mut self, piece: &[u8]) -> Option<usize> {
        let mut at = match self.lexeme {
            Lexeme::Structure => 0,
            Lexeme::String => self.pass_string(piece, 0)?,
            Lexeme::Escape => self.pass_string(piece, 1)?,
        };
        loop {
            match *piece.get(at)? {
                b'"' => {
                    at = self.pass_string(piece, at + 1)?;
                    continue;
                }
                b':' | b',' | b'}' | b']' if self.depth == 0 => return Some(at),
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth -= 1,
                _ => {}
            }
            at += 1;
        }
    }

    /// The place after the closing quote. The byte at `from` is in a string, and is not escaped.
    #[inline]
    fn pass_string(&mut self, piece: &[u8], mut from: usize) -> Option<usize> {
        // Text has far fewer quotes than backslashes, so those are counted only before a quote.
        let escapes_next =
            |text: &[u8]| text.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
        loop {
            let rest = piece.get(from..)?;
            let Some(quote) = memchr(b'"', rest) else {
                self.lexeme = if escapes_next(rest) { Lexeme::Escape } else { Lexeme::String };
                return None;
            };
            from += quote + 1;
            if !escapes_next(&rest[..quote]) {
                self.lexeme = Lexeme::Structure;
                return Some(from);
            }
        }
    }
}
