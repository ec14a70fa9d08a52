//! JSON strings, a block at a time.
//!
//! The escaping crates search again after each escape, which makes source code cost twenty times
//! what plain text does. Here one comparison finds all of a block's escapes, and the copies between
//! them have a fixed size, so that none waits for another.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};
use memchr::memchr;

const BLOCK: usize = 64;
/// A block, and enough after it that a block can be copied from anywhere within it.
type Window = [u8; 2 * BLOCK];

/// Output gathers here, because a fixed-size copy needs initialized memory past its useful end.
const STAGE: usize = 1024;
const LONGEST_ESCAPE: usize = br"\u0000".len();

/// For each byte that needs one, its escape, with the escape's length in the last place.
static ESCAPES: [[u8; 8]; 128] = {
    let hex = b"0123456789abcdef";
    let mut escapes = [[0; 8]; 128];
    let mut byte = 0;
    while byte < escapes.len() {
        let short = match byte as u8 {
            0x08 => b'b',
            b'\t' => b't',
            b'\n' => b'n',
            0x0C => b'f',
            b'\r' => b'r',
            quoted @ (b'"' | b'\\') => quoted,
            _ => 0,
        };
        escapes[byte] = match short {
            0 => [b'\\', b'u', b'0', b'0', hex[byte >> 4], hex[byte & 15], 0, 6],
            _ => [b'\\', short, 0, 0, 0, 0, 0, 2],
        };
        byte += 1;
    }
    escapes
};

/// Appends `text` as a JSON string.
#[inline]
pub(super) fn string(text: &str, out: &mut Vec<u8>) {
    let text = text.as_bytes();
    out.reserve(text.len() + 2);
    out.push(b'"');
    if text.len() < BLOCK && !text.iter().any(|byte| matches!(byte, ..b' ' | b'"' | b'\\')) {
        out.extend_from_slice(text);
    } else {
        dispatch!(Level::new(), simd => blocks(simd, text, out));
    }
    out.push(b'"');
}

/// This and what it calls are inlined, so as to be compiled for each instruction set.
#[inline(always)]
fn blocks(simd: impl Simd, mut text: &[u8], out: &mut Vec<u8>) {
    let (mut stage, mut staged) = ([0; STAGE + BLOCK], 0);
    let mut last_window: Window;
    while !text.is_empty() {
        if staged + BLOCK * LONGEST_ESCAPE >= STAGE {
            out.extend_from_slice(&stage[..std::mem::take(&mut staged)]);
        }
        let window = match text.first_chunk() {
            Some(window) => window,
            None => {
                last_window = [b' '; _];
                last_window[..text.len()].copy_from_slice(text);
                &last_window
            }
        };
        let taken = text.len().min(BLOCK);
        staged = block(simd, window, &mut stage, staged) + taken;
        text = &text[taken..];
    }
    out.extend_from_slice(&stage[..staged]);
}

/// Writes the block that `window` starts with at `start`, and gives `start` plus the bytes that
/// escaping added. No index reaches its modulus: those only spare the bounds checks.
#[inline(always)]
fn block(
    simd: impl Simd,
    window: &Window,
    stage: &mut [u8; STAGE + BLOCK],
    mut start: usize,
) -> usize {
    let mut put =
        |at: usize, bytes: &[u8]| stage[at % STAGE..][..bytes.len()].copy_from_slice(bytes);
    put(start, &window[..BLOCK]);
    let mut places = places_to_escape(u8x64::from_slice(simd, &window[..BLOCK]));
    while places != 0 {
        let at = places.trailing_zeros() as usize;
        places &= places - 1;
        let escape @ [.., length] = &ESCAPES[usize::from(window[at]) % ESCAPES.len()];
        put(start + at, escape);
        start += usize::from(*length) - 1;
        put(start + at + 1, &window[at + 1..][..BLOCK]);
    }
    start
}

/// A bit for each quote, backslash and control character.
#[inline(always)]
fn places_to_escape<S: Simd>(block: u8x64<S>) -> u64 {
    (block.simd_lt(b' ') | block.simd_eq(b'"') | block.simd_eq(b'\\')).to_bitmask()
}

/// Escapes U+2028 and U+2029 in the JSON at `out[from..]`. They are allowed in a string, but some
/// clients split lines on them.
#[inline]
pub(super) fn line_separators(out: &mut Vec<u8>, from: usize) {
    // Both are `E2 80`, then `A8` or `A9`.
    if let Some(offset) = memchr(0xE2, &out[from..]) {
        replace_line_separators(out, from + offset);
    }
}

#[inline(always)]
fn has_line_separator(json: &[u8]) -> bool {
    // With no early exit this is vectorized, and curly quotes, which start alike, cost nothing.
    let is_separator =
        |bytes: &[u8]| (bytes[0] == 0xE2) & (bytes[1] == 0x80) & (bytes[2] | 1 == 0xA9);
    json.windows(3).fold(0, |found, bytes| found | u8::from(is_separator(bytes))) != 0
}

fn replace_line_separators(out: &mut Vec<u8>, from: usize) {
    if dispatch!(Level::new(), _ => has_line_separator(&out[from..])) {
        let tail = out.split_off(from);
        let tail = String::from_utf8_lossy(&tail)
            .replace('\u{2028}', r"\u2028")
            .replace('\u{2029}', r"\u2029");
        out.extend_from_slice(tail.as_bytes());
    }
}
