//! Reports of [`Findings`].

mod html;
pub mod info;
mod json;
mod junit;
mod markdown;
mod outline;
mod picture;
mod text;

use std::io::Write;
use std::path::Path;

use anyhow::Result;

use crate::findings::Findings;
use crate::os::output::{to_stdout, write_named};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Markdown,
    Html,
    Junit,
}

impl Format {
    /// By the file's ending. Text if that says nothing.
    pub fn of(path: &Path) -> Self {
        let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
        match ending.to_str() {
            Some("json") => Self::Json,
            Some("md" | "markdown") => Self::Markdown,
            Some("html" | "htm") => Self::Html,
            Some("xml") => Self::Junit,
            _ => Self::Text,
        }
    }
}

pub fn write(findings: &Findings, format: Format, out: &mut dyn Write) -> Result<()> {
    match format {
        Format::Text => Ok(text::write(findings, out)?),
        Format::Json => json::write(findings, out),
        Format::Markdown => Ok(markdown::write(findings, out)?),
        Format::Junit => Ok(junit::write(findings, out)?),
        Format::Html => Ok(html::write(findings, out)?),
    }
}

/// Writes a report to a file, whole or not at all.
pub fn save(findings: &Findings, format: Format, path: &Path) -> Result<()> {
    write_named(path, |out| write(findings, format, out))
}

/// Writes a report to standard output.
pub fn print(findings: &Findings, format: Format) -> Result<()> {
    to_stdout(|out| write(findings, format, out))
}
