//! MPI calls side by side: the Messages view, and the Trace of runs without blocks.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::list::{self, Content, Line, Window};
use super::{details, output};
use crate::align::Alignment;
use crate::align::messages::values::Index;
use crate::findings::{Place, words};
use crate::tui::app::App;
use crate::tui::call_list::{CallList, Row};
use crate::tui::keys::{Direction, View};
use crate::tui::paint::Text;
use crate::tui::printout::Printout;
use crate::tui::stack::leader;
use crate::tui::theme;

/// What a file and a line mostly take.
const PLACE_WIDTH: usize = 16;

pub fn title(view: View, call_list: &CallList) -> Text {
    let counts = [0, 1].map(|side| call_list.log(side).len());
    let title = match counts.map(words::number) {
        _ if view == View::Trace => {
            return Text::new("MPI calls only, with no branches", theme::FAINT);
        }
        [first, second] if first == second => words::counted(counts[0], "MPI call"),
        [first, second] => format!("{first} | {second} MPI calls"),
    };
    Text::new(title, theme::PLAIN)
}

pub fn draw(app: &mut App, screen: &mut Buffer, mut area: Rect) {
    super::trace::column_titles(&app.findings, screen, &mut area);
    let (alignment, view) = (&app.alignment, app.view);
    let cursor_line = app.display.cursor_lines[view as usize];
    let window = app.open.as_mut().and_then(|open| {
        let call_list = open.call_list.as_mut()?;
        let printout: Option<&Printout> = Some(&open.printout).filter(|_| view == View::Trace);
        let current = call_list.current()?;
        let mut ends = [current.clone(), current];
        Window::fill(cursor_line, area.height, |offset| {
            let (end, direction) = match offset {
                ..0 => (&mut ends[0], Direction::Back),
                _ => (&mut ends[1], Direction::Forward),
            };
            if offset != 0 {
                *end = call_list.neighbour(end, direction)?;
            }
            let len = end.slots.end - end.slots.start;
            let calls = end
                .calls
                .map(|first| first.map_or(0..0, |first| first..first + len));
            let mut lines =
                printout.map_or(Vec::new(), |it| output::in_trace(it, &calls, area.width));
            let own = row_line(alignment, (call_list, &mut open.values), end, area.width);
            lines.insert(if end.is_fold { 0 } else { lines.len() }, own);
            Some(list::Row { indent: 0, lines })
        })
    });
    match window {
        Some(window) => window.draw(&mut app.display, view, screen, area),
        None => {
            Text::new("  This rank has no MPI calls to compare.", theme::DIFFERS).draw(screen, area)
        }
    }
}

fn row_line(
    alignment: &Alignment,
    (call_list, known): (&mut CallList, &mut [Index; 2]),
    row: &Row,
    width: u16,
) -> Line {
    let count = row.slots.end - row.slots.start;
    if row.is_fold {
        let text = Text::new("▸ ", theme::FAINT).and(words::counted(count, "call"), theme::STRONG);
        let text = Content::Wide(text.and(format!("  {}", same(alignment, "calls")), theme::SAME));
        return Line::new(Text::new("=", theme::SAME), text);
    }
    let polls = (count > 1).then(|| format!(" ({} polls)", words::number(count)));
    let descriptions = [0, 1].map(|side| match call_list.call(side, row.calls[side]?) {
        Ok(call) => Some(words::call(&call) + polls.as_deref().unwrap_or_default()),
        Err(problem) => Some(problem),
    });
    let stack = call_list.stack(&alignment.runs, row.calls);
    let place = stack.frames.get(stack.start).and_then(leader);
    let place = place
        .filter(|(_, it)| **it != Place::default())
        .map(|(_, it)| format!("  {}", words::place(it)));
    let place = Text::new(place.unwrap_or_default(), theme::FAINT);
    let difference = call_list
        .differs(row)
        .then(|| difference(call_list, known, row.calls));
    line(("", width), descriptions, difference, place)
}

/// Equal events do not show that edited code did the same.
pub fn same(alignment: &Alignment, what: &str) -> String {
    match alignment.changes.edits.is_empty() {
        true => "identical".to_owned(),
        false => format!("the same {what}"),
    }
}

/// The first numbers that differ between two calls, if those are known.
pub fn difference(
    call_list: &mut CallList,
    known: &mut [Index; 2],
    indices: [Option<u64>; 2],
) -> Text {
    let calls = [0, 1].map(|side| call_list.call(side, indices[side]?).ok());
    let first = details::differing_numbers(known, indices, &calls)
        .into_iter()
        .next();
    first.map_or(Text::new("different data", theme::DIFFERS), |(_, text)| {
        text
    })
}

/// One line for a call that either run or both make.
pub fn line(
    (lead, width): (&str, u16),
    descriptions: [Option<String>; 2],
    difference: Option<Text>,
    place: Text,
) -> Line {
    let differs = difference.is_some();
    let text = |description: &str, style: Style| {
        let (name, rest) = description.split_at(description.find(' ').unwrap_or(description.len()));
        Text::new(lead, theme::PLAIN)
            .and(name, style.patch(theme::STRONG))
            .and(rest, style)
    };
    let style = theme::difference(differs);
    let sign = |sign| Text::new(sign, if differs { style } else { theme::FAINT });
    match descriptions {
        [Some(first), Some(second)] if first == second => {
            let remark = difference
                .map(|it| Text::new("  ", theme::PLAIN).join(it))
                .unwrap_or_default();
            let mut own = text(&first, theme::PLAIN);
            // The numbers say more than the arguments.
            if differs
                && own.width() + remark.width() + place.width().min(PLACE_WIDTH) > width.into()
            {
                own = text(first.split(' ').next().unwrap_or_default(), theme::PLAIN);
            }
            let text = own.join(remark).join(place);
            Line::new(sign(if differs { "~" } else { "=" }), Content::Wide(text))
        }
        [Some(first), Some(second)] => {
            let texts = [text(&first, style), text(&second, style)];
            Line::new(sign("~"), Content::Split(texts))
        }
        [first, second] => {
            let side = usize::from(first.is_none());
            let description = first.or(second).unwrap_or_default();
            Line::one_sided(side, text(&description, theme::SIDES[side]).join(place))
        }
    }
}
