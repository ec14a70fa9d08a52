//! Text to a JSON string and back, a block at a time.
//!
//! The usual way searches again after each escape, which makes source code cost many times what
//! plain text does. Here all of a block's escapes are made or undone at once, with no branch for
//! any but the rare `\u` ones.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, mask8x64, u8x16, u8x64, u64x2};
use memchr::{memchr, memchr_iter};

const BLOCK: usize = 64;

/// Output gathers here, because a store of fixed size needs initialized memory past its use.
type Stage = [u8; STAGE + BLOCK];
const STAGE: usize = 1024;

/// The control characters that have an escape of one letter, each with its letter.
const LETTERS: [(u8, u8); 5] =
    [(b'\n', b'n'), (b'\t', b't'), (b'\r', b'r'), (0x08, b'b'), (0x0C, b'f')];

/// For each choice among eight bytes, the shuffle that puts a ninth byte before the chosen ones.
static SPREADS: [[u8; 16]; 256] = {
    let mut spreads = [[8; 16]; 256];
    let mut entry = 0;
    while entry < 256 * 8 {
        let (chosen, byte) = (entry / 8, entry % 8);
        spreads[chosen][byte + (chosen % (2 << byte)).count_ones() as usize] = byte as u8;
        entry += 1;
    }
    spreads
};

/// Appends `text` as a JSON string.
#[inline]
pub(super) fn string(text: &str, out: &mut Vec<u8>) {
    let text = text.as_bytes();
    out.reserve(text.len() + 2);
    out.push(b'"');
    if text.len() < BLOCK && is_plain(text) {
        out.extend_from_slice(text);
    } else {
        dispatch!(Level::new(), simd => escape_blocks(simd, text, out));
    }
    out.push(b'"');
}

/// Whether nothing in `text` needs an escape.
#[inline]
fn is_plain(text: &[u8]) -> bool {
    let escapes =
        |byte: &u8| u8::from(*byte < b' ') | u8::from(*byte == b'"') | u8::from(*byte == b'\\');
    // With no early exit, eight bytes are looked at together.
    let is_plain = |eight: &[u8; 8]| u64::from_ne_bytes(eight.each_ref().map(escapes)) == 0;
    match text.last_chunk() {
        Some(last) => is_plain(last) && text.as_chunks().0.iter().all(is_plain),
        None => text.iter().all(|byte| escapes(byte) == 0),
    }
}

/// This and what it calls are inlined, so as to be compiled for each instruction set.
#[inline(always)]
fn escape_blocks<S: Simd>(simd: S, mut text: &[u8], out: &mut Vec<u8>) {
    let (mut stage, mut staged) = ([0; _], 0);
    while !text.is_empty() {
        if staged >= STAGE - 3 * BLOCK {
            out.extend_from_slice(&stage[..std::mem::take(&mut staged)]);
        }
        let (block, mut taken) = (load(simd, text), text.len().min(BLOCK));
        let mut places =
            (block.simd_lt(b' ') | block.simd_eq(b'"') | block.simd_eq(b'\\')).to_bitmask();
        if places == 0 {
            put(&mut stage, staged, block.as_slice());
        } else {
            let lettered = replace(block, LETTERS);
            put_with_backslashes(&mut stage, staged, lettered, places);
            let without_letter = lettered.simd_lt(b' ').to_bitmask();
            if without_letter != 0 {
                // The block ends early, with the first of them.
                let first = without_letter.trailing_zeros() as usize;
                (taken, places) = (first + 1, places & bits_below(first));
                let hex = |digit: u8| b"0123456789abcdef"[usize::from(digit & 15)];
                let escape = [b'\\', b'u', b'0', b'0', hex(text[first] >> 4), hex(text[first])];
                put(&mut stage, staged + first + places.count_ones() as usize, &escape);
                staged += escape.len() - 1;
            }
        }
        staged += taken + places.count_ones() as usize;
        text = &text[taken..];
    }
    out.extend_from_slice(&stage[..staged]);
}

/// Writes `block` at `at`, with a backslash before each byte that has a bit in `places`.
#[inline(always)]
fn put_with_backslashes<S: Simd>(stage: &mut Stage, mut at: usize, block: u8x64<S>, places: u64) {
    for (eight, places) in block.as_slice().as_chunks().0.iter().zip(places.to_le_bytes()) {
        let halves = [*eight, [b'\\'; 8]].map(u64::from_ne_bytes);
        let source: u8x16<S> = u64x2::from_slice(block.simd, &halves).bitcast();
        put(stage, at, source.swizzle_dyn(SPREADS[usize::from(places)]).as_slice());
        at += eight.len() + places.count_ones() as usize;
    }
}

#[inline(always)]
fn put(stage: &mut Stage, at: usize, bytes: &[u8]) {
    // No index reaches the modulus, which only spares the bounds check.
    stage[at % STAGE..][..bytes.len()].copy_from_slice(bytes);
}

/// Appends the text of the string whose opening quote stood just before `json`, and gives what
/// follows its closing quote. `None` if it is no valid string, short of checking its UTF-8.
pub(super) fn unescape<'a>(json: &'a [u8], out: &mut Vec<u8>) -> Option<&'a [u8]> {
    dispatch!(Level::new(), simd => unescape_blocks(simd, json, out))
}

#[inline(always)]
fn unescape_blocks<'a, S: Simd>(simd: S, json: &'a [u8], out: &mut Vec<u8>) -> Option<&'a [u8]> {
    let (mut at, mut starts_escaped) = (0, 0);
    loop {
        let block = load(simd, json.get(at..)?);
        let (backslashes, quotes) = (block.simd_eq(b'\\'), block.simd_eq(b'"'));
        let openers = escape_openers(backslashes.to_bitmask() & !starts_escaped);
        let escaped = mask8x64::from_bitmask(simd, openers << 1 | starts_escaped);
        let unlettered = replace(block, LETTERS.map(|(control, letter)| (letter, control)));
        let is_short = unlettered.simd_lt(b' ') | backslashes | quotes | block.simd_eq(b'/');
        let stops = block.simd_lt(b' ') | (quotes & !escaped) | (escaped & !is_short);

        let text =
            escaped.select(unlettered, block).compress(mask8x64::from_bitmask(simd, !openers));
        if !stops.any_true() {
            append(out, text.as_slice(), openers.count_zeros() as usize);
            (at, starts_escaped) = (at + BLOCK, openers >> (BLOCK - 1));
            continue;
        }
        // The closing quote, a `\u` escape or a mistake.
        let stop = stops.to_bitmask().trailing_zeros() as usize;
        append(out, text.as_slice(), (!openers & bits_below(stop)).count_ones() as usize);
        let rest = match &json[at + stop..] {
            [b'"', rest @ ..] => return Some(rest),
            [b'u', ..] => unescape_code_units(&json[at + stop - 1..], out)?,
            _ => return None,
        };
        (at, starts_escaped) = (json.len() - rest.len(), 0);
    }
}

/// The first, third and so on of each run of backslashes: those that are not escaped themselves.
#[inline(always)]
fn escape_openers(backslashes: u64) -> u64 {
    const EVEN: u64 = 0x5555_5555_5555_5555;
    let even_starts = backslashes & !(backslashes << 1) & EVEN;
    // Adding a run's lowest bit clears the run.
    let in_even_runs = backslashes & !backslashes.wrapping_add(even_starts);
    backslashes & !(in_even_runs ^ EVEN)
}

/// Appends the characters of the `\uXXXX` escapes that `json` starts with, and gives the rest.
fn unescape_code_units<'a>(mut json: &'a [u8], out: &mut Vec<u8>) -> Option<&'a [u8]> {
    let start = json;
    let units = std::iter::from_fn(|| {
        let (digits, rest) = json.strip_prefix(br"\u")?.split_first_chunk::<4>()?;
        let add = |unit: u32, digit: &u8| Some(unit << 4 | char::from(*digit).to_digit(16)?);
        let unit = digits.iter().try_fold(0, add)?;
        json = rest;
        Some(unit as u16)
    });
    for character in char::decode_utf16(units) {
        let mut bytes = [0; 4];
        let length = character.ok()?.encode_utf8(&mut bytes).len();
        append(out, &bytes, length);
    }
    (json.len() < start.len()).then_some(json)
}

/// The block that `bytes` starts with, filled up with spaces.
#[inline(always)]
fn load<S: Simd>(simd: S, bytes: &[u8]) -> u8x64<S> {
    if let Some(block) = bytes.first_chunk::<BLOCK>() {
        return u8x64::from_slice(simd, block);
    }
    let mut block = [b' '; BLOCK];
    block[..bytes.len()].copy_from_slice(bytes);
    u8x64::from_slice(simd, &block)
}

#[inline(always)]
fn replace<S: Simd>(block: u8x64<S>, pairs: [(u8, u8); 5]) -> u8x64<S> {
    let mut replaced = block;
    for (from, to) in pairs {
        replaced = block.simd_eq(from).select(u8x64::splat(block.simd, to), replaced);
    }
    replaced
}

/// Appends the first `count` bytes. Copying all and then taking some back is a single store.
#[inline(always)]
fn append(out: &mut Vec<u8>, bytes: &[u8], count: usize) {
    let end = out.len() + count;
    out.extend_from_slice(bytes);
    out.truncate(end);
}

#[inline(always)]
fn bits_below(place: usize) -> u64 {
    (1 << place) - 1
}

/// Escapes U+2028 and U+2029 in the JSON at `out[from..]`. They are allowed in a string, but some
/// clients split lines on them.
#[inline]
pub(crate) fn line_separators(out: &mut Vec<u8>, from: usize) {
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
    if !dispatch!(Level::new(), _ => has_line_separator(&out[from..])) {
        return;
    }
    let (tail, mut copied) = (out.split_off(from), 0);
    for at in memchr_iter(0xE2, &tail) {
        let escape = match tail[at..] {
            [_, 0x80, 0xA8, ..] => br"\u2028",
            [_, 0x80, 0xA9, ..] => br"\u2029",
            _ => continue,
        };
        out.extend_from_slice(&tail[copied..at]);
        out.extend_from_slice(escape);
        copied = at + 3;
    }
    out.extend_from_slice(&tail[copied..]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unescaping_agrees_with_serde_json_on_valid_strings_and_others() {
        let valid = [
            r"\\",
            r"\n",
            r"\t",
            r"\r",
            r"\b",
            r"\f",
            r"\/",
            r#"\""#,
            r"\u00E9",
            r"\ud83e\udd80",
            "n",
            "u",
            "한",
            "/",
            "plain text",
        ];
        let doubtful = ["\"", "\\", r"\x", r"\ud83e", r"\udd80", r"\u12", r"\u+123", "\t", "\0"];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5_000 {
            let mut json = String::from('"');
            for _ in 0..rng.usize(..60) {
                let pieces: &[&str] = if rng.u8(..60) == 0 { &doubtful } else { &valid };
                json += &pieces[rng.usize(..pieces.len())].repeat(1 << rng.u8(..3));
            }
            json += ["\"", "\",1]", ""][rng.usize(..3)];

            let mut strings = serde_json::Deserializer::from_str(&json).into_iter::<String>();
            let expected = strings.next().unwrap().ok();
            let expected =
                expected.map(|text| (text.into_bytes(), &json.as_bytes()[strings.byte_offset()..]));
            let mut text = Vec::new();
            let rest = unescape(&json.as_bytes()[1..], &mut text);
            assert_eq!(rest.map(|rest| (text, rest)), expected, "{json}");
        }
    }
}
