//! MPI calls side by side: the Messages view, the Trace of runs without blocks, and one call in full.

use std::time::Duration;

use provscope_trace::calls::{Call, CallLog, CommId, Operation, Outcome, Payload};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::list::{self, Content, Line, Window};
use crate::align::Alignment;
use crate::findings::{Place, words};
use crate::tui::app::App;
use crate::tui::call_list::{CallList, Row};
use crate::tui::keys::{Direction, View};
use crate::tui::paint::{self, Text};
use crate::tui::theme;

pub const COARSER: &str = "MPI calls only: coarser than a build with `provscope cc` gives";
/// A title and all that is usually known of a call.
pub const DETAIL_LINES: u16 = 6;

pub fn title(view: View, call_list: &CallList) -> Text {
    let counts = [0, 1].map(|side| call_list.log(side).len());
    let title = match counts.map(words::number) {
        _ if view == View::Trace => return Text::new(COARSER, theme::DIFFERS),
        [first, second] if first == second => words::counted(counts[0], "MPI call"),
        [first, second] => format!("{first} | {second} MPI calls"),
    };
    Text::new(title, theme::PLAIN)
}

pub fn draw(app: &mut App, screen: &mut Buffer, mut area: Rect) {
    super::trace::column_titles(&app.findings, screen, &mut area);
    let (alignment, view) = (&app.alignment, app.view);
    let cursor_line = app.display.cursor_lines[view as usize];
    let call_list = app.open.as_mut().and_then(|open| open.call_list.as_mut());
    let window = call_list.and_then(|call_list| {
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
            let lines = vec![row_line(alignment, call_list, end)];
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

fn row_line(alignment: &Alignment, call_list: &mut CallList, row: &Row) -> Line {
    let count = row.slots.end - row.slots.start;
    if row.is_fold {
        let text = Text::new("▸ ", theme::FAINT).and(words::counted(count, "call"), theme::STRONG);
        let text = Content::Wide(text.and("  identical", theme::SAME));
        return Line::new(Text::new("=", theme::SAME), text);
    }
    let polls = (count > 1).then(|| format!(" ({} polls)", words::number(count)));
    let descriptions = [0, 1].map(|side| match call_list.call(side, row.calls[side]?) {
        Ok(call) => Some(words::call(&call) + polls.as_deref().unwrap_or_default()),
        Err(problem) => Some(problem),
    });
    let place = match call_list.places(&alignment.runs, row.calls) {
        Some([place, _]) if place != Place::default() => {
            Text::new(format!("  {place}"), theme::FAINT)
        }
        _ => Text::default(),
    };
    line("", descriptions, call_list.differs(row), place)
}

/// One line for a call that either run or both make.
pub fn line(lead: &str, descriptions: [Option<String>; 2], differs: bool, place: Text) -> Line {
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
            let remark = if differs { "  different data" } else { "" };
            let text = text(&first, theme::PLAIN).and(remark, style).join(place);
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

/// Draws the selected call in full, if it is one, and takes its lines off `area`.
pub fn details(app: &mut App, screen: &mut Buffer, area: &mut Rect) {
    let indices = app.selected_calls();
    let Some(open) = app.open.as_mut().filter(|_| indices != [None; 2]) else {
        return;
    };
    let Some(call_list) = &mut open.call_list else {
        return;
    };
    let facts = [0, 1].map(|side| {
        let call = call_list.call(side, indices[side]?).ok()?;
        Some(facts(&call, call_list.log(side), &open.counters[side]))
    });
    let facts = facts.map(Option::unwrap_or_default);
    let numbers = indices.map(|index| index.map_or("none".to_owned(), words::number));
    let title = Text::new(format!("call {}", numbers.join(" | ")), theme::STRONG);
    paint::rule(screen, paint::take_lines(area, 1), title, Text::default());
    for index in 0..facts[0].len().max(facts[1].len()) {
        let texts = [0, 1].map(|side| {
            let Some((label, value)) = facts[side].get(index) else {
                return Text::default();
            };
            let differs = (facts[1 - side].get(index)).is_some_and(|(_, other)| other != value);
            let matters = differs && matches!(label.as_str(), "sent" | "got" | "comm");
            Text::new(format!("{label:<4} "), theme::FAINT).and(value, theme::difference(matters))
        });
        let line = Line::new(Text::default(), Content::Split(texts));
        line.draw(0, screen, paint::take_lines(area, 1));
    }
}

fn facts(call: &Call, log: &CallLog, counters: &[String]) -> Vec<(String, String)> {
    let sent = call.started.iter().filter_map(|operation| match operation {
        Operation::Send(_, payload) => Some(*payload),
        Operation::Collective(share) => Some(share.contribution),
        _ => None,
    });
    let got = call.completed.iter().filter_map(|done| match done.outcome {
        Outcome::Received(_, payload) | Outcome::Result(payload) => Some(payload),
        _ => None,
    });
    let took = (call.time).map(|time| Duration::from_nanos(time.end.saturating_sub(time.start)));
    let took = took.map(|took| format!("{took:.1?}").replace('µ', "u"));
    let note = call.released.then(|| "released by the replay".to_owned());
    let fixed = [
        ("comm", communicator(call, log)),
        ("sent", payloads(sent)),
        ("got", payloads(got)),
        ("took", took),
        ("thread", (call.thread > 0).then(|| call.thread.to_string())),
        ("note", note),
    ];
    let fixed = (fixed.into_iter()).filter_map(|(label, value)| Some((label.to_owned(), value?)));
    let gained = |count: &u64| format!("+{}", words::number(*count));
    let counts = call.counters.iter().map(gained);
    fixed.chain(counters.iter().cloned().zip(counts)).collect()
}

fn communicator(call: &Call, log: &CallLog) -> Option<String> {
    let id = call.started.iter().find_map(|operation| match operation {
        Operation::Send(to, _) | Operation::Receive(to) | Operation::Probe(to) => Some(to.comm),
        Operation::Collective(share) => Some(share.comm),
        Operation::Foreign => None,
    })?;
    let size = (log.communicator(id)).map(|it| words::counted(it.members.len() as u64, "rank"));
    let size = size.as_deref().unwrap_or("unknown size");
    Some(match id {
        CommId::WORLD => "MPI_COMM_WORLD".to_owned(),
        _ => format!("{:08x}, {size}", id.0 >> 32),
    })
}

fn payloads(payloads: impl Iterator<Item = Payload>) -> Option<String> {
    let describe = |payload: Payload| {
        let size = words::counted(payload.bytes.filter(|bytes| *bytes > 0)?, "byte");
        Some(match payload.hash {
            Some(hash) => format!("{size}, hash {:08x}", hash as u32),
            None => size,
        })
    };
    let all: Vec<_> = payloads.filter_map(describe).collect();
    (!all.is_empty()).then(|| all.join("; "))
}
