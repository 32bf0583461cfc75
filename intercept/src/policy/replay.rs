//! The policy that repeats an original run, and checks each call against it.

use std::fmt::Display;

use provscope_trace::calls::{Call, Envelope, OpId, Outcome, Peer};
use provscope_trace::equality::{self, Data};
use provscope_trace::identity::ThreadOrder;
use provscope_trace::orders::{Choice, Wanted};
use rustc_hash::FxHashMap;

use super::original::{Original, choices};
use super::snapshot::Agreement;
use super::{
    Answer, CallStart, Counterpart, ExpectedHash, Few, Mask, Policy, Process, Repeated, Report,
    Step,
};

pub struct Replay {
    original: Original,
    forces_clock: bool,
    /// Whether either run has calls from several threads, which may interleave differently.
    threaded: bool,
    order: ThreadOrder,
    /// How many calls have had a counterpart.
    aligned: u64,
    departed: bool,
    /// The outcomes that a hunt wants in place of the original's.
    others: FxHashMap<OpId, Wanted>,
    has_chosen: bool,
}

impl Replay {
    pub fn new(original: Original, forces_clock: bool) -> Self {
        Self {
            threaded: original.is_threaded(),
            original,
            forces_clock,
            order: ThreadOrder::default(),
            aligned: 0,
            departed: false,
            others: FxHashMap::default(),
            has_chosen: false,
        }
    }

    pub fn but_for<'a>(mut self, choices: impl Iterator<Item = &'a Choice>) -> Self {
        self.others.extend(choices.map(|it| (it.op, it.wanted)));
        self
    }

    /// From the first of these on, a stall may come of any forced outcome.
    #[inline]
    fn other(&mut self, step: &Step, slot: u32) -> Option<Wanted> {
        let wanted = *self.others.get(&step.origin(slot)?)?;
        self.has_chosen = true;
        Some(wanted)
    }

    #[inline]
    fn counterpart(&mut self, step: &Step) -> Option<&Call> {
        self.original.call(step.original?.index)
    }

    /// Says whether that was the original's last call.
    #[inline]
    fn count_aligned(&mut self) -> bool {
        self.aligned += 1;
        self.aligned == self.original.len()
    }

    /// Only a rank's first departure is reported.
    #[cold]
    fn depart(&mut self, how: impl Display) -> Option<String> {
        (!std::mem::replace(&mut self.departed, true)).then(|| how.to_string())
    }
}

impl Policy for Replay {
    #[inline]
    fn locate(&mut self, call: CallStart, process: &impl Process) -> Option<Counterpart> {
        self.threaded |= call.by_name.is_some() || call.thread != 0;
        let index = self.original.find(call, process)?;
        let in_thread_order = self.order.admits(call.thread, index);
        let in_order = match self.threaded {
            true => in_thread_order,
            false => index == call.index,
        };
        Some(Counterpart { index, in_order })
    }

    fn clock(&mut self, step: &Step) -> Option<f64> {
        (self.counterpart(step)?.clock).filter(|_| self.forces_clock)
    }

    #[inline]
    fn receive(&mut self, step: &Step, slot: u32, posted: Envelope) -> Answer<Peer> {
        if let (Some(Wanted::Source(rank)), Peer::Any) = (self.other(step, slot), posted.peer) {
            return Answer::Force(Peer::Rank(rank));
        }
        match step.origin(slot).and_then(|op| self.original.source(op)) {
            Some(Answer::Empty) if posted.peer != Peer::Null => Answer::Empty,
            Some(Answer::Force(source)) if posted.peer == Peer::Any => Answer::Force(source),
            _ => Answer::Free,
        }
    }

    fn cancel(&mut self, step: &Step, origin: OpId) -> Answer<Peer> {
        let is_same = (self.counterpart(step)).is_some_and(|it| it.given.contains(&origin));
        match step.original.filter(|_| is_same) {
            Some(cancel) if self.original.was_sent(origin, cancel.index) => {
                Answer::Force(Peer::Null)
            }
            Some(_) => self.original.source(origin).unwrap_or(Answer::Free),
            None => Answer::Free,
        }
    }

    fn probe(&mut self, step: &Step, posted: Envelope) -> Answer<Peer> {
        match self.other(step, 0) {
            Some(Wanted::Source(rank)) if [Peer::Any, Peer::Rank(rank)].contains(&posted.peer) => {
                return Answer::Force(Peer::Rank(rank));
            }
            Some(Wanted::Nothing) => return Answer::Empty,
            _ => {}
        }
        let Some(call) = self.counterpart(step) else {
            return Answer::Free;
        };
        // A blocking probe of one source leaves nothing to decide.
        let is_choice =
            |peer| posted.peer == Peer::Any || posted.peer == peer && call.function.is_poll();
        match call.completed.first().map(|done| done.outcome) {
            Some(Outcome::Found(found, _)) if is_choice(found.peer) => Answer::Force(found.peer),
            _ if call.is_empty_poll() => Answer::Empty,
            _ => Answer::Free,
        }
    }

    fn poll(&mut self, step: &Step) -> Answer<()> {
        match self.counterpart(step) {
            Some(call) if call.is_empty_poll() => Answer::Empty,
            Some(call) if !call.completed.is_empty() => Answer::Force(()),
            _ => Answer::Free,
        }
    }

    fn complete(&mut self, step: &Step, origins: &[Option<OpId>], picks: bool) -> Answer<Mask> {
        match self.other(step, 0) {
            Some(Wanted::Request(op)) if origins.contains(&Some(op)) => {
                return Answer::Force(origins.iter().map(|it| !picks || *it == Some(op)).collect());
            }
            Some(Wanted::Nothing) => return Answer::Empty,
            _ => {}
        }
        let is_choice = |call: &&Call| picks || call.function.is_poll();
        let Some(call) = self.counterpart(step).filter(is_choice) else {
            return Answer::Free;
        };
        if call.is_empty_poll() && origins.iter().flatten().any(|op| call.given.contains(op)) {
            return Answer::Empty;
        }
        let mut completed: Few<_> = call.completed.iter().map(|done| Some(done.op)).collect();
        completed.sort_unstable();
        let was_completed = |origin: &Option<OpId>| completed.binary_search(origin).is_ok();
        let is_chosen = |origin| !picks || was_completed(origin);
        match origins.iter().any(was_completed) {
            true => Answer::Force(origins.iter().map(is_chosen).collect()),
            false => Answer::Free,
        }
    }

    fn check_start(&mut self, step: &Step, call: &Call) -> Option<Report> {
        let (mut report, is_over) = (Report::default(), self.aligned >= self.original.len());
        report.departure = match self.counterpart(step) {
            None if is_over => self.depart("comes after the end of the original"),
            None => self.depart("has no counterpart in the original"),
            Some(original) => {
                let mismatch = equality::starts([call, original], |data| count(data, &mut report));
                report.reached_end = self.count_aligned();
                match step.original?.in_order {
                    true => mismatch.and_then(|how| self.depart(how)),
                    false => self.depart("comes at another point than in the original"),
                }
            }
        };
        Some(report)
    }

    fn check_end(&mut self, step: &Step, call: &Call) -> Option<Report> {
        let mut report = Report::default();
        let clock = call.function.is_clock() && self.forces_clock;
        if let Some(original) = self.counterpart(step).filter(|original| original.finished) {
            let (pair, origins) = ([call, original], step.completed.iter().copied());
            let mismatch = equality::ends(pair, origins, |data| count(data, &mut report))
                .or(equality::clocks(pair).filter(|_| clock));
            report.as_recorded = mismatch.is_none();
            report.departure = mismatch.and_then(|how| self.depart(how));
        }
        // Some calls, such as a test of null requests, give the recorded answer without forcing.
        let unforced = (choices(call) + u64::from(clock)).saturating_sub(step.forced);
        match report.as_recorded && !self.departed {
            true => report.forced = unforced,
            false => report.free = unforced,
        }
        Some(report)
    }

    /// Admits only a call that the two checks would pass if its data had the expected hash.
    #[inline]
    fn admit(&mut self, original: Option<Counterpart>, live: Repeated) -> Option<ExpectedHash> {
        let index = original.filter(|it| it.in_order || self.departed)?.index;
        self.others.is_empty().then_some(())?;
        let call = self.original.call(index)?;
        let Repeated {
            arguments,
            posted,
            matched,
            bytes,
        } = live;
        let hash = equality::expected_hash(call, index, arguments, posted, matched, bytes)?;
        Some(ExpectedHash(Some(hash)))
    }

    #[inline]
    fn count_repeated(&mut self, call: Repeated) -> Option<Report> {
        Some(Report {
            forced: (call.posted.peer == Peer::Any).into(),
            payloads_matched: (call.bytes > 0).into(),
            reached_end: self.count_aligned(),
            as_recorded: true,
            ..Report::default()
        })
    }

    fn note_release(&mut self) -> Option<String> {
        self.depart("stalled, and a recorded outcome was released")
    }

    fn agreement(&self) -> Agreement {
        match self.threaded || !self.original.info.uncontrolled.is_empty() {
            _ if self.departed || self.has_chosen => Agreement::Departed,
            true => Agreement::Unchecked,
            false => Agreement::Exact,
        }
    }
}

#[inline]
fn count(data: Data, report: &mut Report) {
    report.payloads_matched += u64::from(data == Data::Equal);
    report.payloads_differed += u64::from(data == Data::Different);
    report.payloads_unchecked += u64::from(data == Data::Unknown);
}
