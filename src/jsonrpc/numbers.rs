//! JSON puts no bound on a number, and simd-json fails a whole line for one that it cannot hold.

use std::io::Write;

use super::scanner::string_length;

/// A copy of `json` in which each number that is not a 64-bit integer is the nearest finite `f64`.
pub(super) fn with_readable_numbers(mut json: &[u8]) -> Vec<u8> {
    // With room for some to grow, and for the padding.
    let mut readable = Vec::with_capacity(json.len() + json.len() / 16 + 256);
    while let Some(&first) = json.first() {
        let is_number = matches!(first, b'-' | b'0'..=b'9');
        let length = match first {
            b'"' => string_length(json),
            _ if is_number => {
                json.iter().take_while(|byte| b"0123456789+-.eE".contains(byte)).count()
            }
            _ => 1,
        };
        let token;
        (token, json) = json.split_at(length);
        match is_number.then(|| as_float(token)).flatten() {
            // Writing to a vector cannot fail.
            Some(number) => drop(write!(readable, "{:e}", number.clamp(f64::MIN, f64::MAX))),
            None => readable.extend_from_slice(token),
        }
    }
    readable
}

/// `None` for a 64-bit integer, and for what Rust would parse but JSON forbids, such as `01.`.
fn as_float(token: &[u8]) -> Option<f64> {
    let text = serde_json::from_slice::<&serde_json::value::RawValue>(token).ok()?.get();
    let is_integer = text.parse::<i64>().is_ok() || text.parse::<u64>().is_ok();
    if is_integer { None } else { text.parse().ok() }
}
