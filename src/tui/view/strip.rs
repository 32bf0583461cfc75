//! A rank's run as a line, with a mark wherever it diverges or its messages differ.

use crate::findings::{Compared, Findings, Site};
use crate::tui::paint::Text;
use crate::tui::theme;

/// Of the marks in one column, the last of these shows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mark {
    None,
    Message,
    Noise,
    Divergence,
    Cursor,
}

/// Marks all sites, or `only` one of the findings'.
pub fn strip(
    findings: &Findings,
    rank: u32,
    width: u16,
    only: Option<&Site>,
    cursor: Option<u64>,
) -> Text {
    // Messages are placed by the count of calls, so they would not line up with a cursor in blocks.
    let with_messages =
        only.is_none() && (cursor.is_none() || findings.compared == Compared::Calls);
    let has_message = |column| {
        with_messages && findings.ranks[rank as usize].has_message_in(column, width.into())
    };
    let columns = (0..width.into()).map(|it| {
        if has_message(it) {
            Mark::Message
        } else {
            Mark::None
        }
    });
    let mut columns = Vec::from_iter(columns);
    let marks = (findings.marks(rank, width.into()))
        .filter(|(site, _)| only.is_none_or(|only| std::ptr::eq(only, *site)))
        .map(|(site, at)| match site.noise {
            Some(_) => (Mark::Noise, at),
            None => (Mark::Divergence, at),
        });
    let cursor = cursor.map(|at| findings.ranks[rank as usize].column(at, width.into()));
    for (mark, column) in marks.chain(cursor.map(|column| (Mark::Cursor, column))) {
        if let Some(old) = columns.get_mut(column as usize) {
            *old = mark.max(*old);
        }
    }
    let draw = |text: Text, mark| match mark {
        Mark::None => text.and("─", theme::RULE),
        Mark::Message => text.and("~", theme::DIFFERS),
        Mark::Noise => text.and("·", theme::FAINT),
        Mark::Divergence => text.and("▮", theme::DIVERGES),
        Mark::Cursor => text.and("◆", theme::KEY),
    };
    columns.into_iter().fold(Text::default(), draw)
}
