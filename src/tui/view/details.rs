//! One MPI call in full.

use std::time::Duration;

use provscope_trace::calls::{Call, CallLog, CommId, Operation, Outcome, Payload};
use provscope_trace::values::Values;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::list::{Content, Line};
use crate::align::messages::Growth;
use crate::align::messages::values::{self, Index};
use crate::findings::words;
use crate::tui::app::App;
use crate::tui::paint::{self, Text};
use crate::tui::{rows, theme};

/// A title and all that is usually known of a call.
pub const LINES: u16 = 7;
/// Of the numbers that differ in one payload.
const MAX_VALUES: usize = 2;

/// Draws the selected call in full, if it is one, and takes its lines off `area`.
pub fn draw(app: &mut App, screen: &mut Buffer, area: &mut Rect) {
    let indices = app.selected_calls();
    let Some(open) = app.open.as_mut().filter(|_| indices != [None; 2]) else {
        return;
    };
    let Some(call_list) = &mut open.call_list else {
        return;
    };
    let calls = [0, 1].map(|side| call_list.call(side, indices[side]?).ok());
    let facts = [0, 1].map(|side| {
        let (call, index) = calls[side].as_ref().zip(indices[side])?;
        Some(facts(
            call,
            call_list.log(side),
            &open.counters[side],
            (&mut open.values[side], index),
        ))
    });
    let facts = facts.map(Option::unwrap_or_default);
    let caller = calls[0].as_ref().map(|it| (it.site, it.stack));
    let series = app.alignment.ranks[open.number as usize]
        .messages
        .series
        .iter();
    let growths = series
        .filter(|it| caller.is_some() && it.callers[0] == caller)
        .filter_map(|it| it.growth);
    let chart = growths
        .reduce(Growth::and)
        .map(|it| rows::chart(it.first, &it.chart).and(" along the run", theme::FAINT));
    let numbers = indices.map(|index| index.map_or("none".to_owned(), words::number));
    let title = Text::new(format!("call {}", numbers.join(" | ")), theme::STRONG);
    paint::rule(
        screen,
        paint::take_lines(area, 1),
        title,
        chart.unwrap_or_default(),
    );
    for (label, text) in differing_numbers(&mut open.values, indices, &calls) {
        Line::wide(Text::new(format!("{label:<4} "), theme::FAINT).join(text)).draw(
            0,
            screen,
            paint::take_lines(area, 1),
        );
    }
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

/// Those that a call gave MPI, and those that it got.
fn payloads_of(call: &Call) -> [Vec<Payload>; 2] {
    let sent = call.started.iter().filter_map(|operation| match operation {
        Operation::Send(_, payload) => Some(*payload),
        Operation::Collective(share) => Some(share.contribution),
        _ => None,
    });
    let got = call.completed.iter().filter_map(|done| match done.outcome {
        Outcome::Received(_, payload) | Outcome::Result(payload) => Some(payload),
        _ => None,
    });
    [sent.collect(), got.collect()]
}

/// The numbers that differ between two calls, each with whether it was `sent` or `got`.
pub fn differing_numbers(
    known: &mut [Index; 2],
    indices: [Option<u64>; 2],
    calls: &[Option<Call>; 2],
) -> Vec<(&'static str, Text)> {
    let ([Some(first), Some(second)], [Some(a), Some(b)]) = (calls, indices) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    for (label, (old, new)) in ["sent", "got"]
        .into_iter()
        .zip(payloads_of(first).iter().zip(&payloads_of(second)))
    {
        let mut pairs = old
            .iter()
            .zip(new)
            .filter(|(old, new)| old.hash != new.hash);
        let both = pairs.find_map(|(old, new)| {
            Some([known[0].find(a, old.hash?)?, known[1].find(b, new.hash?)?])
        });
        let named = both.iter().flat_map(values::named).take(MAX_VALUES);
        found.extend(named.map(|it| (label, rows::value(&it))));
    }
    found
}

fn facts(
    call: &Call,
    log: &CallLog,
    counters: &[String],
    (known, index): (&mut Index, u64),
) -> Vec<(String, String)> {
    let [sent, got] = payloads_of(call).map(|all| payloads(&all, |hash| known.find(index, hash)));
    let took = (call.time).map(|time| Duration::from_nanos(time.end.saturating_sub(time.start)));
    let took = took.map(|took| format!("{took:.1?}").replace('µ', "u"));
    let note = call.released.then(|| "released by the replay".to_owned());
    let fixed = [
        ("comm", communicator(call, log)),
        ("sent", sent),
        ("got", got),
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

fn payloads(payloads: &[Payload], mut find: impl FnMut(u64) -> Option<Values>) -> Option<String> {
    let describe = |payload: &Payload| {
        let size = words::counted(payload.bytes.filter(|bytes| *bytes > 0)?, "byte");
        Some(match payload.hash.map(|hash| (hash, find(hash))) {
            Some((_, Some(numbers))) => format!("{size}: {}", values::text(&numbers)),
            Some((hash, None)) => format!("{size}, hash {:08x}", hash as u32),
            None => size,
        })
    };
    let all: Vec<_> = payloads.iter().filter_map(describe).collect();
    (!all.is_empty()).then(|| all.join("; "))
}
