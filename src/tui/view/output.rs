//! What one rank printed in both runs, and the same lines among the rows of a trace.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use unicode_width::UnicodeWidthStr;

use super::list::{self, Content, GUTTER, Line};
use super::quotes;
use crate::findings::words::{self, story};
use crate::tui::app::App;
use crate::tui::paint::{self, Text};
use crate::tui::printout::Printout;
use crate::tui::theme;

/// Whether two columns fit is judged by the lines so near the cursor.
const NEAR: usize = 100;
/// Of the lines that were printed before one MPI call, a trace shows so many.
const MAX_IN_TRACE: usize = 3;

pub fn heading(app: &App, screen: &mut Buffer, area: &mut Rect) {
    let Some(open) = &app.open else { return };
    let printout = &open.printout;
    let count = words::counted(printout.pairs.len() as u64, "line");
    let differing = words::number(printout.differing.len() as u64);
    let title = Text::new(
        format!("rank {}", app.ranks().map_or(app.rank, |it| it.0)),
        theme::STRONG,
    );
    let title = title.and(format!("  {count}"), theme::PLAIN);
    let excuse = printout
        .current()
        .and_then(|it| it.excuse)
        .map(story::reason);
    let remark = match (
        excuse,
        printout.differing.binary_search(&printout.selection.at),
    ) {
        (Some(reason), _) => Text::new(format!("set aside: {reason}"), theme::FAINT),
        (_, Ok(at)) => Text::new(format!("difference {}/{differing}", at + 1), theme::DIFFERS),
        _ => Text::new(
            words::counted(printout.differing.len() as u64, "difference"),
            theme::FAINT,
        ),
    };
    paint::rule(screen, paint::take_lines(area, 1), title, remark);
}

pub fn draw(app: &mut App, screen: &mut Buffer, mut area: Rect) {
    let Some(printout) = app.open.as_ref().map(|open| &open.printout) else {
        return;
    };
    if printout.pairs.is_empty() {
        return Text::new(
            "  The runs hold no line that this rank printed.",
            theme::PLAIN,
        )
        .draw(screen, area);
    }
    let (selection, width) = (&printout.selection, area.width.saturating_sub(GUTTER));
    let near = printout.pairs[selection.at.saturating_sub(NEAR)..]
        .iter()
        .take(2 * NEAR);
    let differing = near
        .filter(|it| it.differs)
        .flat_map(|it| it.lines.iter().flatten());
    let half = usize::from(width.saturating_sub(3) / 2);
    let is_split = differing
        .map(|it| it.text.trim_end().width())
        .max()
        .is_some_and(|it| it <= half);
    if is_split {
        super::trace::column_titles(&app.findings, screen, &mut area);
    }
    // All lines scroll together, so that the columns of a table stay under their titles.
    let hidden = match is_split {
        true => 0..app.display.shift.unwrap_or(0),
        false => quotes::hidden(&printout.quotes(selection.at), width, app.display.shift),
    };
    app.display.shown_shift = hidden.len();
    let row = |at: usize| {
        let pair = &printout.pairs[at];
        let plain = |text: &str| {
            Text::new(text.replace('\t', "    "), theme::PLAIN).without(hidden.clone())
        };
        if !pair.differs {
            let text = plain(printout.text(at));
            return vec![match is_split && text.width() <= half {
                true => Line::new(Text::default(), Content::Split([text.clone(), text])),
                false if is_split => Line::wide(text),
                false => Line::wide(Text::new("  ", theme::PLAIN).join(text)),
            }];
        }
        let quotes = printout.quotes(at);
        let faded = |text: Text| {
            if pair.excuse.is_some() {
                text.restyled(theme::FAINT)
            } else {
                text
            }
        };
        if !is_split {
            let lines = quotes::without(&quotes, hidden.clone());
            return lines.into_iter().map(|it| Line::wide(faded(it))).collect();
        }
        let of_run = |run| {
            quotes
                .iter()
                .find(|it| it.run == run)
                .map(|it| faded(Text::of_quote(it).without(hidden.clone())))
        };
        let sign = faded(Text::new("~", theme::DIFFERS));
        vec![Line::new(
            sign,
            Content::Split([0, 1].map(|run| of_run(run).unwrap_or_default())),
        )]
    };
    list::draw_selected(&mut app.display, app.view, selection, screen, area, row);
}

/// What was printed just before some calls. For many calls, that is the first line that differs, or
/// else the last.
pub fn in_trace(printout: &Printout, calls: &[Range<u64>; 2], width: u16) -> Vec<Line> {
    let side = usize::from(calls[0].is_empty());
    let pairs = printout.before(side, &calls[side]);
    let most = if calls[side].end - calls[side].start == 1 {
        MAX_IN_TRACE
    } else {
        1
    };
    let from = printout
        .first_differing(pairs)
        .map(|at| pairs.partition_point(|it| *it < at));
    let from = from
        .unwrap_or(usize::MAX)
        .min(pairs.len().saturating_sub(most));
    let lead = || Text::new("  » ", theme::FAINT);
    let lines = |&at: &usize| match printout.differing.binary_search(&at) {
        Ok(_) => quotes::lines(&printout.quotes(at), width.saturating_sub(width / 5), None),
        Err(_) => vec![Text::new(
            printout.text(at).replace('\t', "    "),
            theme::FAINT,
        )],
    };
    let texts = pairs[from..]
        .iter()
        .take(most)
        .flat_map(lines)
        .filter(|it| !it.plain().trim().is_empty());
    texts
        .map(|text| Line::wide(lead().join(text)).remark())
        .collect()
}
