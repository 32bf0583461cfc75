//! Decides which logged MPI calls become events.
//!
//! In a text run the lines alone say where control went, so an event for a call must never add or
//! move a divergence. A block's code makes the same calls each time, but a log may not show that:
//! it may stop early, or hold calls that untraced code made. So a span gets events only for the
//! calls that all its runs on this rank agree on. The others stay in the log without a position.

use provscope_trace::calls::Function;
use rustc_hash::FxHashMap;

use super::frames::{self, Span};
use super::log::Placed;
use super::names::Block;
use super::survey::Survey;
use super::trace::Trace;

#[derive(Default)]
struct Agreed {
    functions: Vec<Function>,
    /// False while it was seen only where a log stops, so that more calls may follow.
    is_whole: bool,
}

#[derive(Default)]
pub(super) struct Agreement(FxHashMap<Span, Agreed>);

impl Agreement {
    pub fn add(&mut self, trace: &Trace, blocks: &[Block], survey: &Survey, mut calls: &[Placed]) {
        frames::walk(trace, blocks, |lines, span, _| {
            if survey.may_call_mpi(span) {
                let here = Placed::take(&mut calls, lines);
                self.observe(span, here, !calls.is_empty());
            }
        });
    }

    pub fn functions(&self, span: Span) -> &[Function] {
        self.0.get(&span).map_or(&[], |agreed| &agreed.functions)
    }

    fn observe(&mut self, span: Span, calls: &[Placed], is_whole: bool) {
        let agreed = self.0.entry(span).or_default();
        let pairs = agreed.functions.iter().zip(calls);
        let common = pairs.take_while(|(it, call)| **it == call.function).count();
        let conflict = common < agreed.functions.len().min(calls.len());
        if conflict || (is_whole && common == calls.len()) {
            agreed.functions.truncate(common);
        } else if !agreed.is_whole {
            (agreed.functions).extend(calls[common..].iter().map(|call| call.function));
        }
        agreed.is_whole |= is_whole || conflict;
    }
}
