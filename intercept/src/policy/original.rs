//! The original rank's call log, and the search for a live call's counterpart in it.

use provscope_trace::calls::{
    Call, CallLog, Class, Cursor, Entry, Function, OpId, Operation, Outcome, Peer,
};
use provscope_trace::identity::Counterparts;
use provscope_trace::rank::RankInfo;
use rustc_hash::FxHashMap;

use super::{Answer, CallStart, Process};

pub struct Original {
    pub info: RankInfo,
    calls: Cursor,
    survey: Survey,
    /// `None` if both runs have block traces.
    by_site: Option<Counterparts>,
}

impl Original {
    /// Reads the whole log, so that damage shows before the program computes. `by_position` says
    /// that both runs have block traces.
    pub fn new(info: RankInfo, log: &CallLog, by_position: bool) -> Result<Self, String> {
        Ok(Self {
            info,
            calls: log.cursor(),
            survey: Survey::of(log)?,
            by_site: (!by_position).then(Counterparts::default),
        })
    }

    pub fn len(&self) -> u64 {
        self.calls.log().len()
    }

    /// Whether there is anything to force but the clock.
    pub fn has_choices(&self) -> bool {
        self.survey.has_choices
    }

    pub fn is_threaded(&self) -> bool {
        self.calls.log().threads().len() > 1
    }

    pub fn first_clock(&self) -> Option<f64> {
        self.survey.first_clock
    }

    #[inline]
    pub fn call(&mut self, index: u64) -> Option<&Call> {
        self.calls.get(index).ok()?
    }

    /// The index of a live call's counterpart.
    pub fn find(&mut self, live: CallStart, process: &impl Process) -> Option<u64> {
        let found = match &mut self.by_site {
            None => (live.by_name).unwrap_or_else(|| process.original_by_position(live.index)),
            Some(by_site) => {
                let caller = (live.site, live.function);
                let (site, modules) = (|id| process.site(id), || process.modules());
                let counted = by_site.find(&mut self.calls, caller, live.index, site, modules);
                live.by_name.flatten().or(counted)
            }
        }?;
        (self.call(found)?.function == live.function).then_some(found)
    }

    /// Whose message a receive took. It is empty if the receive was cancelled or never completed,
    /// and `None` if the receive left nothing to decide or the original died in it.
    #[inline]
    pub fn source(&mut self, op: OpId) -> Option<Answer<Peer>> {
        let call = self.call(op.call)?;
        if call.function.class() != Class::Post {
            return source_in(call.completed.iter().find(|done| done.op == op)?.outcome);
        }
        let at = self.survey.sources.binary_search_by_key(&op, |(op, _)| *op);
        Some(self.survey.sources[at.ok()?].1)
    }
}

#[inline]
fn source_in(outcome: Outcome) -> Option<Answer<Peer>> {
    match outcome {
        Outcome::Received(from, _) | Outcome::Found(from, _) => Some(Answer::Force(from.peer)),
        Outcome::Cancelled => Some(Answer::Empty),
        _ => None,
    }
}

/// What one pass over the log finds.
#[derive(Default)]
struct Survey {
    /// Of the non-blocking receives that had a wildcard or a cancel, in order.
    sources: Vec<(OpId, Answer<Peer>)>,
    has_choices: bool,
    first_clock: Option<f64>,
}

impl Survey {
    fn of(log: &CallLog) -> Result<Self, String> {
        let mut survey = Self::default();
        // The receives that have not completed, and whether each has a wildcard or a cancel.
        let mut pending = FxHashMap::default();
        log.scan(|entry| {
            let Entry::Call(index, call) = entry else {
                return;
            };
            survey.first_clock = survey.first_clock.or(call.clock);
            survey.has_choices = survey.has_choices || choices(call) > 0;
            survey.follow_receives(*index, call, &mut pending);
        })?;
        let open = pending.into_iter().filter(|(_, open)| *open);
        (survey.sources).extend(open.map(|(op, _)| (op, Answer::Empty)));
        survey.sources.sort_unstable_by_key(|(op, _)| *op);
        Ok(survey)
    }

    #[inline]
    fn follow_receives(&mut self, index: u64, call: &Call, pending: &mut FxHashMap<OpId, bool>) {
        match call.function {
            Function::Cancel => call.given.iter().for_each(|op| {
                pending.entry(*op).and_modify(|open| *open = true);
            }),
            function if function.class() == Class::Post => {
                for (op, operation) in call.operations(index) {
                    if let Operation::Receive(posted) = operation {
                        pending.insert(op, posted.peer == Peer::Any);
                    }
                }
            }
            _ => {}
        }
        if pending.is_empty() {
            return;
        }
        for done in &call.completed {
            if pending.remove(&done.op) == Some(true) {
                (self.sources).extend(source_in(done.outcome).map(|from| (done.op, from)));
            }
        }
    }
}

/// How many of a call's outcomes MPI is free to choose, not counting the clock.
#[inline]
pub fn choices(call: &Call) -> u64 {
    use Function::{Cancel, Waitany, Waitsome};
    if call.function.is_poll() || matches!(call.function, Waitany | Waitsome | Cancel) {
        return 1;
    }
    let wildcards = call.started.iter().filter(|operation| {
        matches!(operation, Operation::Receive(from) | Operation::Probe(from) if from.peer == Peer::Any)
    });
    wildcards.count() as u64
}
