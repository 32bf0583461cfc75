//! A few lines of source around a link, as each run recorded them.

use crate::align::Alignment;
use crate::align::origins::Link;

/// Longer lines are cut, since generated code can have megabytes in one.
const MAX_LINE_CHARS: usize = 200;

#[derive(PartialEq)]
pub(super) struct Line {
    pub number: u32,
    pub text: String,
    pub is_site: bool,
}

/// `context` lines to either side, where the run has a copy of the file.
pub(super) fn around(
    alignment: &Alignment,
    link: &Link,
    side: usize,
    context: u32,
) -> Option<Vec<Line>> {
    let place = &link.place[side];
    let site = place.line?;
    let source = alignment.runs[side].source(place.path.as_ref()?).ok()?;
    let near = |(number, _): &(u32, &str)| number.abs_diff(site) <= context;
    let lines = (1..).zip(source.lines()).filter(near);
    let lines = lines.map(|(number, text)| Line {
        number,
        text: (text.chars().take(MAX_LINE_CHARS).collect::<String>()).replace('\t', "    "),
        is_site: number == site,
    });
    Some(lines.collect::<Vec<_>>()).filter(|lines| !lines.is_empty())
}

/// The same as plain text with a gutter, from the run that the link is about if possible.
pub(super) fn plain(alignment: &Alignment, link: &Link, context: u32) -> Vec<String> {
    let side = link.anchor.side();
    let lines = [side, 1 - side].map(|side| around(alignment, link, side, context));
    let lines = lines.into_iter().flatten().next().unwrap_or_default();
    let line = |line: Line| {
        let mark = if line.is_site { '>' } else { ' ' };
        format!("{mark}{:>5} | {}", line.number, line.text)
    };
    lines.into_iter().map(line).collect()
}
