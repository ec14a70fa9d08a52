//! Copies the first Rust block out of the README.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

const README: &str = "../../README.md";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={README}");
    let example: String = fs::read_to_string(README)?
        .split_inclusive('\n')
        .skip_while(|line| !line.starts_with("```rust"))
        .skip(1)
        .take_while(|line| !line.starts_with("```"))
        .collect();
    if example.is_empty() {
        return Err("README.md has no Rust block".into());
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("main.rs"), example)?)
}
