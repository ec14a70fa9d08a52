//! Counting a line's values before any room is made for them.

use super::error::RpcError;
use super::scanner::string_length;

/// A map of one member takes as much room as this many elements of an array, and their place on
/// the tape.
const NODES_PER_OBJECT: usize = 10;
/// Few enough bytes to be counted in a `u8`, which lets the compiler count many at a time.
const BLOCK_BYTES: usize = 224;

/// Whether `line` has more than `max_nodes`. It need not be JSON.
#[inline]
pub(super) fn is_past(max_nodes: usize, line: &[u8]) -> bool {
    // Nothing is denser than `{"":` and its `}`, at 11 nodes in 5 bytes.
    line.len() > max_nodes / 3 && may_be_past(max_nodes, line) && count(line, max_nodes) > max_nodes
}

/// Why `line`, which has more nodes than are allowed now, is refused.
#[cold]
pub(super) fn too_many(max_nodes: usize, line: &[u8]) -> RpcError {
    if !is_past(max_nodes, line) {
        let why =
            format_args!("the requests in flight leave no room for this one (max_held_bytes)");
        return RpcError::overloaded(why);
    }
    RpcError::invalid_request(format!(
        "the message has more than the limit of {max_nodes} values and keys, \
         with each object counted as {NODES_PER_OBJECT} (max_nodes)"
    ))
}

/// A quick look that takes no notice of strings. A line that is JSON has no more nodes than it
/// finds, and any other has no more tokens than twice the limit.
fn may_be_past(max_nodes: usize, line: &[u8]) -> bool {
    let weigh = |block: &[u8]| {
        let (mut marks, mut objects) = (0, 0);
        for &byte in block {
            marks += u8::from(byte == b',') + u8::from(byte == b':') + u8::from(byte == b'[');
            objects += u8::from(byte == b'{');
        }
        usize::from(marks) + usize::from(objects) * NODES_PER_OBJECT
    };
    line.len() / 2 > max_nodes || line.chunks(BLOCK_BYTES).map(weigh).sum::<usize>() >= max_nodes
}

/// Stops soon after `enough`. Punctuation counts only where it outnumbers what JSON needs.
#[cold]
fn count(mut rest: &[u8], enough: usize) -> usize {
    let (mut nodes, mut marks) = (0, 0);
    let is_word = |byte: &u8| {
        !(byte.is_ascii_whitespace()
            || matches!(byte, b'{' | b'}' | b'[' | b']' | b',' | b':' | b'"'))
    };
    while nodes.max(marks / 2) <= enough
        && let token @ [first, after @ ..] = rest.trim_ascii_start()
    {
        rest = after;
        match first {
            b',' | b':' | b']' | b'}' => marks += 1,
            b'{' if !rest.trim_ascii_start().starts_with(b"}") => nodes += NODES_PER_OBJECT,
            b'{' | b'[' => nodes += 1,
            b'"' => {
                rest = &token[string_length(token)..];
                nodes += 1;
            }
            _ => {
                rest = &rest[rest.iter().take_while(|byte| is_word(byte)).count()..];
                nodes += 1;
            }
        }
    }
    nodes.max(marks / 2)
}
