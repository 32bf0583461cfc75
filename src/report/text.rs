//! The report for a terminal.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::outline::{Outline, Part, plain_quotes, plain_source, plain_story};
use crate::os::printable::printable;

pub(super) fn write(outline: Outline, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{}", printable(&outline.title))?;
    writeln!(out, "Verdict: {}", outline.verdict)?;
    for part in outline.parts {
        match part {
            Part::Heading(heading) => writeln!(out, "\n{}", printable(&heading))?,
            Part::Story(rows) => {
                writeln!(out)?;
                indented(&plain_story(&rows), out)?;
            }
            Part::Lines(lines) | Part::List(lines) => indented(&lines, out)?,
            Part::Quote(quotes) => indented(&plain_quotes(&quotes), out)?,
            Part::Steps(steps) => {
                let step = |[at, what]: [String; 2]| [format!("-> {at}"), format!("     {what}")];
                indented(&steps.into_iter().flat_map(step).collect::<Vec<_>>(), out)?;
            }
            Part::Table(mut rows) => {
                (rows[0].iter_mut()).for_each(|name| name.make_ascii_uppercase());
                table(&rows, out)?;
            }
            Part::Source(link) => indented(&plain_source(link, 1), out)?,
            Part::Picture(_) | Part::Chart(_) | Part::Changes(_) => {}
        }
    }
    Ok(())
}

fn indented(lines: &[String], out: &mut dyn Write) -> io::Result<()> {
    (lines.iter()).try_for_each(|line| writeln!(out, "  {}", printable(line).trim_end()))
}

/// Rows of equal length, in columns.
pub(super) fn table(rows: &[Vec<String>], out: &mut dyn Write) -> io::Result<()> {
    let width = |column: usize| rows.iter().map(|row| printable(&row[column]).width()).max();
    let widths: Vec<_> = (0..rows[0].len()).filter_map(width).collect();
    let pad = |(cell, width): (&String, &usize)| {
        let cell = printable(cell);
        format!("{cell}{}", " ".repeat(width + 2 - cell.width()))
    };
    let line = |row: &Vec<String>| row.iter().zip(&widths).map(pad).collect();
    indented(&rows.iter().map(line).collect::<Vec<String>>(), out)
}
