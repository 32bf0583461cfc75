//! Checks the manual against the product.

#[path = "../harness/mod.rs"]
mod harness;

mod flags;
mod links;
mod transcripts;

use std::fs;
use std::path::PathBuf;

/// The pages of one part of the manual, such as `guide`.
fn pages(part: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(harness::repo("docs").join(part)).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}
