//! The original rank's call log, and the search for a live call's counterpart in it.

use provscope_trace::calls::{
    Call, CallLog, Class, Cursor, Entry, Function, OpId, Operation, Outcome, Peer,
};
use provscope_trace::identity::Counterparts;
use provscope_trace::rank::RankInfo;

use super::sources::{LATE, Search, Sources, source_in};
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
        self.survey.sources.of(op, self.calls.log())
    }

    /// Whether `op` is a send that was delivered in spite of the cancel at `index`.
    pub fn was_sent(&mut self, op: OpId, index: u64) -> bool {
        let is_send = |(id, it): (OpId, &Operation)| id == op && matches!(it, Operation::Send(..));
        let starts = (self.call(op.call)).is_some_and(|it| it.operations(op.call).any(is_send));
        // A send that was freed has no outcome, so the search must end somewhere.
        let mut outcomes = (index..index + LATE).filter_map(|index| {
            let done = self.call(index)?.completed.iter().find(|it| it.op == op)?;
            Some(done.outcome)
        });
        starts && outcomes.next() == Some(Outcome::Done)
    }
}

/// What one pass over the log finds.
#[derive(Default)]
struct Survey {
    sources: Sources,
    has_choices: bool,
    first_clock: Option<f64>,
}

impl Survey {
    fn of(log: &CallLog) -> Result<Self, String> {
        let (mut survey, mut search) = (Self::default(), Search::default());
        log.scan(|entry| {
            let Entry::Call(index, call) = entry else {
                return;
            };
            survey.first_clock = survey.first_clock.or(call.clock);
            survey.has_choices = survey.has_choices || choices(call) > 0;
            search.follow(*index, call);
        })?;
        survey.sources = search.finish();
        Ok(survey)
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
