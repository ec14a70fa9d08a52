//! What is sent to the reference tools, as flags for `linewire load`.

#[path = "../../../benches/strategies/inputs/text.rs"]
mod text;

use anyhow::Result;
use fastrand::Rng;
use serde_json::json;

use crate::lab::Lab;

pub const KIB: usize = 1024;
pub const MIB: usize = 1024 * KIB;

pub const ADD: &str = r#"--tool add --args '{"a":2,"b":3}'"#;
pub const SLEEP: &str = r#"--tool sleep --args '{"ms":1}'"#;
pub const SPIN: &str = r#"--tool spin --args '{"ms":5}'"#;

/// `echo` of text that is full of quotes, tabs, newlines and non-ASCII.
pub fn echo_code(lab: &Lab, size: usize) -> Result<String> {
    echo(lab, &format!("code-{size}.json"), &text::code(&mut Rng::with_seed(1), size))
}

/// `echo` of text that needs no escaping.
pub fn echo_plain(lab: &Lab, size: usize) -> Result<String> {
    echo(lab, &format!("plain-{size}.json"), &text::prose(&mut Rng::with_seed(1), size))
}

fn echo(lab: &Lab, file_name: &str, text: &str) -> Result<String> {
    let path = lab.scratch_file(file_name, &json!({"text": text}).to_string())?;
    Ok(format!("--tool echo --args @{path}"))
}
