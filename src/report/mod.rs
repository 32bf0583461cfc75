//! Reports of a comparison, or of the check of one run.

mod chart;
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

use crate::findings::{Checked, Findings};
use crate::os::output::{to_stdout, write_named};
use outline::Outline;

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

#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Comparison(&'a Findings),
    Check(&'a Checked),
}

impl<'a> From<&'a Findings> for Subject<'a> {
    fn from(findings: &'a Findings) -> Self {
        Self::Comparison(findings)
    }
}

impl<'a> From<&'a Checked> for Subject<'a> {
    fn from(checked: &'a Checked) -> Self {
        Self::Check(checked)
    }
}

pub fn write<'a>(
    subject: impl Into<Subject<'a>>,
    format: Format,
    out: &mut dyn Write,
) -> Result<()> {
    let subject = subject.into();
    let outline = || match subject {
        Subject::Comparison(findings) => Outline::of(findings),
        Subject::Check(checked) => Outline::of_check(checked),
    };
    match format {
        Format::Text => Ok(text::write(outline(), out)?),
        Format::Json => json::write(subject, out),
        Format::Markdown => Ok(markdown::write(outline(), out)?),
        Format::Junit => Ok(junit::write(outline(), out)?),
        Format::Html => Ok(html::write(outline(), out)?),
    }
}

/// Writes a report to a file, whole or not at all.
pub fn save<'a>(subject: impl Into<Subject<'a>>, format: Format, path: &Path) -> Result<()> {
    write_named(path, |out| write(subject, format, out))
}

/// Writes a report to standard output.
pub fn print<'a>(subject: impl Into<Subject<'a>>, format: Format) -> Result<()> {
    to_stdout(|out| write(subject, format, out))
}
