//! What is wrong with one run, in words.

use super::{counted, location, story};
use crate::findings::{Checked, Event, Fault, FaultKind, StackRow, State};

pub fn kind(kind: FaultKind) -> &'static str {
    match kind {
        FaultKind::Deadlock => "Deadlock",
        FaultKind::Spin => "Stuck outside MPI",
        FaultKind::Crash => "Crash",
        FaultKind::MpiError => "MPI error",
        FaultKind::CollectiveMismatch => "Collectives disagree",
        FaultKind::Argument => "Bad argument",
        FaultKind::Unreceived => "Never received",
        FaultKind::Leak => "Leak",
        FaultKind::SendBuffer => "Send buffer changed",
        FaultKind::Nan => "NaN or Inf",
        FaultKind::TwinReceives => "Twin receives",
        FaultKind::ExitStatus => "Exit status",
    }
}

/// `Deadlock: rank 2, io.f90:140 in checkpoint, step 17`.
pub fn heading(fault: &Fault) -> String {
    match fault.is_one_of {
        true => format!("{}: one of {}", kind(fault.kind), fault.ranks.named()),
        false => format!("{}: {}", kind(fault.kind), location(&fault.at)),
    }
}

/// All that is told under the heading.
pub fn lines(fault: &Fault) -> Vec<String> {
    let alike = super::alike(&fault.ranks).filter(|_| !fault.is_one_of);
    let innermost = fault.at.stack.first().filter(|it| *it != fault.at.place());
    let library = innermost.filter(|_| matches!(fault.at.anchor.event, Event::Call(_)));
    let library = library
        .and_then(|it| it.function_name())
        .filter(|_| fault.at.place().line.is_none());
    let library = library.map(|name| format!("the call is in {name}"));
    let lines = [fault.at.what.clone()]
        .into_iter()
        .chain(fault.details.iter().cloned());
    lines
        .chain(library)
        .chain(story::callers(&fault.at))
        .chain(alike)
        .collect()
}

/// `hung: 512 ranks, ended by --timeout`.
pub fn title(checked: &Checked) -> String {
    let state = match checked.state {
        State::Finished => "finished",
        State::Failed => "did not finish",
        State::TimedOut => "ended at the time limit",
        State::Interrupted => "ended by Ctrl-C, a signal or the batch system",
        State::Progressing => "still running, and making progress",
        State::Still => "still running, with no MPI call just now",
    };
    format!(
        "{}: {}, {state}",
        checked.name,
        counted(checked.ranks.into(), "rank")
    )
}

pub fn verdict(checked: &Checked) -> String {
    let hints = Some(checked.hints.len() as u64).filter(|count| *count > 0);
    let hints = hints.map(|count| format!("; {}", counted(count, "hint")));
    let verdict = match checked.exit_status() {
        0 => "nothing found".to_owned(),
        1 => counted(checked.faults.len() as u64, "finding"),
        _ => "nothing found, but a gap could hide something".to_owned(),
    };
    verdict + &hints.unwrap_or_default()
}

/// The row's label after its lines. `strokes` are a fork, a last fork, and a line that passes.
pub fn stack_label(row: &StackRow, [fork, last, passing]: [&str; 3]) -> String {
    let stroke =
        |(level, has_more): (usize, &bool)| match (level + 1 == row.branches.len(), has_more) {
            (true, true) => fork,
            (true, false) => last,
            (false, true) => passing,
            (false, false) => "   ",
        };
    row.branches
        .iter()
        .enumerate()
        .map(stroke)
        .collect::<String>()
        + &row.label
}

/// Nothing for the outermost frame.
pub fn stack_place(row: &StackRow) -> String {
    match row.place.block.is_some() || row.place.line.is_some() {
        true => row.place.to_string(),
        false => String::new(),
    }
}

/// `200 ms`, `35 s`.
pub fn duration(nanoseconds: u64) -> String {
    match nanoseconds as f64 / 1e9 {
        ..0.001 => "under 1 ms".to_owned(),
        seconds @ ..1.0 => format!("{:.0} ms", seconds * 1e3),
        seconds @ ..10.0 => format!("{seconds:.1} s"),
        seconds => format!("{} s", super::number(seconds as u64)),
    }
}
