//! Faults that one rank shows by itself: bad arguments, changed send buffers and twin receives.

use itertools::Itertools;
use provscope_trace::calls::Operation;
use provscope_trace::notes::Argument;

use super::Found;
use super::locate::{self, Locator};
use super::survey::Job;
use crate::findings::words::calls::{peer, tag};
use crate::findings::{Event, Fault, FaultKind, Place, place, words};

pub(super) fn find(job: &Job, locator: &Locator, found: &mut Found) {
    for (rank, survey) in job.each() {
        let remarks = &survey.remarks;
        let is_plain = remarks.arguments.is_empty()
            && remarks.changed_sends.is_empty()
            && survey.twins.is_none();
        let Some(log) = (!is_plain).then(|| locator.log(rank)).flatten() else {
            continue;
        };
        let mut cursor = log.cursor();
        let mut call = |index| cursor.get(index).ok().flatten().cloned();
        let at =
            |index, stack: Vec<Place>, what| locate::link(rank, Event::Call(index), stack, what);
        let stack =
            |it: &provscope_trace::calls::Call| place::stack_of(job.run, &log, (it.site, it.stack));
        let arguments = remarks
            .arguments
            .iter()
            .map(|it| (it, call(it.0)))
            .unique_by(|(it, call)| (it.1, call.as_ref().map(|it| it.stack)));
        for (&(index, kind, value), call) in arguments.collect_vec() {
            // A call that does not block is logged only once it has returned.
            let own = call
                .as_ref()
                .map(stack)
                .or_else(|| Some(job.moment(rank)?.stack.clone()));
            let function = call.as_ref().map_or("the call", |it| it.function.name());
            let is_handled = call.as_ref().is_some_and(|it| it.error != 0);
            let fault = Fault::new(
                FaultKind::Argument,
                at(
                    index,
                    own.unwrap_or_default(),
                    argument(function, kind, value),
                ),
            );
            match is_handled || kind == Argument::BackwardDisplacement {
                true => {
                    found.hints.push(fault.with(
                        is_handled.then(|| "MPI returned an error to the program".to_owned()),
                    ))
                }
                false => found.faults.push(fault),
            }
        }
        let sends = remarks
            .changed_sends
            .iter()
            .filter_map(|(end, op)| Some((*end, *op, call(op.call)?)));
        for (end, op, send) in sends.unique_by(|it| it.2.stack).collect_vec() {
            let what = format!(
                "the buffer of this {} changed before the send was complete",
                send.function
            );
            let end = call(end).map(|it| {
                format!(
                    "it was completed by {} at {}",
                    it.function,
                    locate::own(&stack(&it))
                )
            });
            found
                .faults
                .push(Fault::new(FaultKind::SendBuffer, at(op.call, stack(&send), what)).with(end));
        }
        if let Some([first, second]) = survey.twins
            && let (Some(earlier), Some(later)) = (call(first), call(second))
            && let Some(Operation::Receive(from)) = later.started.first()
        {
            let what = format!(
                "this and the receive at {} are open at once, both from {} with{}",
                locate::own(&stack(&earlier)),
                peer(from.peer),
                tag(from.tag)
            );
            let fault = Fault::new(FaultKind::TwinReceives, at(second, stack(&later), what));
            found.hints.push(
                fault.with(["only the order of the sends decides which gets which".to_owned()]),
            );
        }
    }
}

fn argument(function: &str, kind: Argument, value: i64) -> String {
    let wrapped = (1i64 << 32) + value;
    let overflow = match value < -(1 << 20) && wrapped > 0 {
        true => format!(
            ", which is what {} becomes in a 32-bit integer",
            words::number(wrapped as u64)
        ),
        false => String::new(),
    };
    match kind {
        Argument::Count => format!("{function} was given a count of {value}{overflow}"),
        Argument::Displacement | Argument::BackwardDisplacement => {
            format!("{function} was given a displacement of {value}{overflow}")
        }
        Argument::Rank => {
            format!("{function} was given rank {value}, which its communicator does not have")
        }
        Argument::Tag => format!("{function} was given a tag of {value}"),
    }
}
