//! Reads a result that was saved with `--json`.

use std::path::Path;

use anyhow::{Context, bail};
use serde::Deserialize;

use crate::result::{FORMAT, Run};
use crate::text;

/// A result of one server is about 30 kB, so this holds any sweep.
const LARGEST_BYTES: u64 = 64 << 20;

/// What every format has in common.
#[derive(Deserialize)]
struct Stamp {
    format: u32,
    #[serde(rename = "servers")]
    _servers: serde::de::IgnoredAny,
}

pub fn read(path: &Path) -> anyhow::Result<Run> {
    let json = text::read(path, LARGEST_BYTES)?;
    let path = path.display();
    let Stamp { format, .. } = serde_json::from_str(&json)
        .with_context(|| format!("{path} is not a linewire result (save one with --json FILE)"))?;
    if format != FORMAT {
        bail!(
            "{path} is in format {format} and this release reads format {FORMAT}; upgrade linewire"
        );
    }
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&json))
        .with_context(|| format!("{path} is damaged (save it again with --json FILE)"))
}
