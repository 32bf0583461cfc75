//! Whose message each non-blocking receive of the original took, if it had a wildcard or a cancel.
//!
//! The answer is in a later call. Most come soon, and are read a stretch of the log at a time, so
//! that a long run takes no more memory than a short one. Only the late ones are kept throughout.

use std::collections::VecDeque;

use provscope_trace::calls::{
    Call, CallLog, Class, Entry, Function, OpId, Operation, Outcome, Peer,
};
use rustc_hash::FxHashMap;

use super::Answer;

/// In calls.
const STRETCH: u64 = 1 << 15;
/// An answer is late if it comes so many calls after its receive, or never.
pub(super) const LATE: u64 = 1 << 13;

/// In the order of the receives.
type Answers = Vec<(OpId, Answer<Peer>)>;

#[derive(Default)]
pub struct Sources {
    late: Answers,
    has_prompt: bool,
    /// Those read last, each with its number.
    stretches: VecDeque<(u64, Answers)>,
}

/// Makes [`Sources`] in one pass over the log.
#[derive(Default)]
pub struct Search {
    open: OpenReceives,
    found: Sources,
}

/// Whether each has a wildcard or a cancel.
#[derive(Default)]
struct OpenReceives(FxHashMap<OpId, bool>);

impl Sources {
    /// `None` if the receive left nothing to decide.
    pub fn of(&mut self, op: OpId, log: &CallLog) -> Option<Answer<Peer>> {
        let find = |all: &Answers| Some(all[all.binary_search_by_key(&op, |it| it.0).ok()?].1);
        find(&self.late).or_else(|| find(self.stretch(op.call / STRETCH, log)?))
    }

    fn stretch(&mut self, number: u64, log: &CallLog) -> Option<&Answers> {
        self.has_prompt.then_some(())?;
        let known = self.stretches.iter().position(|it| it.0 == number);
        if known.is_none() {
            // Each thread may be in a stretch of its own, and cancel a receive of the one before.
            self.stretches.truncate(2 * log.threads().len().max(1) - 1);
            self.stretches.push_front((number, read(number, log)));
        }
        Some(&self.stretches[known.unwrap_or(0)].1)
    }
}

fn read(stretch: u64, log: &CallLog) -> Answers {
    let (mut open, mut answers) = (OpenReceives::default(), Vec::new());
    let (mut cursor, mut next) = (log.cursor(), stretch * STRETCH);
    while next < (stretch + 1) * STRETCH + LATE
        && let Ok(Some(entry)) = cursor.entry(next)
    {
        next = entry.indices().end;
        if let Entry::Call(index, call) = entry {
            open.follow(*index, call, |op, answer| answers.push((op, answer)));
        }
    }
    answers.sort_unstable_by_key(|it| it.0);
    answers
}

impl Search {
    #[inline]
    pub fn follow(&mut self, index: u64, call: &Call) {
        let found = &mut self.found;
        self.open.follow(index, call, |op, answer| {
            if index - op.call < LATE {
                found.has_prompt = true;
            } else {
                found.late.push((op, answer));
            }
        });
    }

    pub fn finish(self) -> Sources {
        let mut found = self.found;
        let never = self.open.0.into_iter().filter(|it| it.1);
        found.late.extend(never.map(|it| (it.0, Answer::Empty)));
        found.late.sort_unstable_by_key(|it| it.0);
        found
    }
}

impl OpenReceives {
    #[inline]
    fn follow(&mut self, index: u64, call: &Call, mut answer: impl FnMut(OpId, Answer<Peer>)) {
        match call.function {
            Function::Cancel => call.given.iter().for_each(|op| {
                self.0
                    .entry(*op)
                    .and_modify(|has_choice| *has_choice = true);
            }),
            function if function.class() == Class::Post => {
                for (op, operation) in call.operations(index) {
                    if let Operation::Receive(posted) = operation {
                        self.0.insert(op, posted.peer == Peer::Any);
                    }
                }
            }
            _ => {}
        }
        if self.0.is_empty() {
            return;
        }
        for done in &call.completed {
            if self.0.remove(&done.op) == Some(true)
                && let Some(source) = source_in(done.outcome)
            {
                answer(done.op, source);
            }
        }
    }
}

#[inline]
pub fn source_in(outcome: Outcome) -> Option<Answer<Peer>> {
    match outcome {
        Outcome::Received(from, _) | Outcome::Found(from, _) => Some(Answer::Force(from.peer)),
        Outcome::Cancelled => Some(Answer::Empty),
        _ => None,
    }
}
