//! The report for a CI server: one test case, with the text report inside.

use std::io::{self, Write};

use super::html::escape;
use super::outline::Outline;
use super::text;

pub(super) fn write(outline: Outline, out: &mut dyn Write) -> io::Result<()> {
    let headline = outline
        .headline
        .as_ref()
        .unwrap_or(&outline.verdict)
        .clone();
    let (name, status) = (escape(&outline.title), outline.exit_status);
    let mut report = Vec::new();
    text::write(outline, &mut report)?;
    let report = String::from_utf8_lossy(&report).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    let report = html_escape::encode_text(&report);
    let headline = escape(&headline.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"));
    let (failures, errors, body) = match status {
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
    writeln!(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n\
         <testsuite name=\"provscope\" tests=\"1\" failures=\"{failures}\" errors=\"{errors}\">\n\
         <testcase classname=\"provscope\" name=\"{name}\">\n{body}\n</testcase>\n</testsuite>\n</testsuites>"
    )
}
