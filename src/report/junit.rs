//! The report for a CI server: one test case, with the text report inside.

use std::io::{self, Write};

use super::html::escape;
use super::text;
use crate::findings::{Findings, words};

pub(super) fn write(findings: &Findings, out: &mut dyn Write) -> io::Result<()> {
    let mut report = Vec::new();
    text::write(findings, &mut report)?;
    let report = String::from_utf8_lossy(&report).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    let report = html_escape::encode_text(&report);
    let headline = words::story::headline(findings).unwrap_or_else(|| words::verdict(findings));
    let headline = escape(&headline.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"));
    let (failures, errors, body) = match findings.exit_status() {
        0 => (0, 0, format!("<system-out>{report}</system-out>")),
        1 => (
            1,
            0,
            format!("<failure message=\"{headline}\">{report}</failure>"),
        ),
        _ => (
            0,
            1,
            format!("<error message=\"{headline}\">{report}</error>"),
        ),
    };
    let name = escape(&words::title(findings));
    writeln!(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n\
         <testsuite name=\"provscope\" tests=\"1\" failures=\"{failures}\" errors=\"{errors}\">\n\
         <testcase classname=\"provscope\" name=\"{name}\">\n{body}\n</testcase>\n</testsuite>\n</testsuites>"
    )
}
