//! Compares what two runs' calls started and completed.
//!
//! Operations are compared, not calls: one run may complete a receive in a test and the other in a
//! later wait. Those of paired calls are counterparts. So are the n-th operations with one envelope
//! that each run starts while they are apart, as when polling finds a message in another iteration.

use std::collections::VecDeque;

use provscope_trace::calls::{
    Call, CallLog, Completion, Envelope, Function, OpId, Operation, Outcome,
};
use provscope_trace::equality::{self, Data, Mismatch};
use provscope_trace::merge::Kind;
use smallvec::SmallVec;

use super::difference::address;
use super::evidence::Evidence;
use super::operations::{Operations, PairId, Started};
use super::pairs::Damage;
use super::tracker::{Observation, Tracker};
use super::{Differences, Direction, How, Message};
use crate::align::SiteTally;
use crate::align::notes::Readings;
use crate::parse::Run;

/// An operation gives up waiting for a counterpart when this many others wait behind it.
const MAX_UNPAIRED: usize = 256;

#[derive(Default)]
pub(super) struct Comparison<'a> {
    /// The divergences that are still to come.
    sites: &'a [SiteTally],
    /// The differing clock readings that are still to come.
    clocks: &'a [Readings],
    /// The first run's log, and how many ranks it has.
    world: Option<(&'a CallLog, u32)>,
    evidence: Evidence<'a>,
    /// The indices that the logs have got to.
    reached: [u64; 2],
    pub operations: Operations,
    unpaired: VecDeque<(usize, (Direction, Envelope), PairId)>,
    tracker: Tracker,
    /// The latest poll whose outcome differed. It counts only if the runs diverge right after it.
    poll: Option<Observation>,
    unhashed: bool,
    has_equal_result: bool,
    first_clock: Option<u64>,
}

impl<'a> Comparison<'a> {
    pub fn new(
        sites: &'a [SiteTally],
        clocks: &'a [Readings],
        evidence: Evidence<'a>,
        world: (&'a CallLog, u32),
    ) -> Self {
        Self {
            sites,
            clocks,
            world: Some(world),
            tracker: Tracker::new(world.0.len()),
            evidence,
            ..Self::default()
        }
    }

    pub fn damage(&mut self) -> Option<Damage> {
        (0..2).find_map(|side| Some((side, self.evidence.values[side].damage()?)))
    }

    fn differs(&mut self, mut observation: Observation) {
        self.evidence.weigh(&mut observation, self.reached);
        self.tracker.differs(observation);
    }

    /// Takes the calls at `indices`, and says whether they showed a difference.
    pub fn visit(&mut self, indices: [u64; 2], calls: [Option<&Call>; 2]) -> bool {
        self.reached = indices;
        while let Some((readings, later)) = self.clocks.split_first()
            && readings.calls <= indices[0]
        {
            self.clocks = later;
            self.tracker.clock_differs(readings.count.into());
        }
        self.pass_divergences(indices);
        let paired = calls[0].zip(calls[1]).map(<[_; 2]>::from);
        if paired.is_some_and(|calls| !calls[0].started.is_empty() && !calls[0].function.is_poll())
        {
            self.give_up_pairing(0);
        }
        let count = self.tracker.count();
        self.start(indices, calls);
        if let Some(((log, ranks), call)) = self.world.zip(calls[0]) {
            self.tracker.pass_phases(phases_ended(log, call, ranks));
        }
        let mut completed = SmallVec::<[PairId; 4]>::new();
        for (side, call) in calls.into_iter().enumerate() {
            let completions = call.into_iter().flat_map(|call| &call.completed);
            completed.extend(completions.filter_map(|done| self.operations.complete(side, done)));
            if let Some(call) = call.filter(|call| call.function == Function::RequestFree) {
                (call.given.iter()).for_each(|op| self.operations.abandon(side, *op));
            }
        }
        if let Some(calls) = paired {
            self.compare_calls(indices, calls);
        }
        for id in completed {
            self.compare_outcomes(id);
        }
        self.tracker.count() > count
    }

    pub fn finish(mut self, runs: &[Run; 2], logs: [&CallLog; 2]) -> Differences {
        self.pass_divergences([u64::MAX; 2]);
        self.give_up_pairing(0);
        Differences {
            unhashed: self.unhashed,
            has_equal_result: self.has_equal_result,
            first_clock: self.first_clock,
            ..self.tracker.finish(runs, logs)
        }
    }

    fn pass_divergences(&mut self, indices: [u64; 2]) {
        while let Some((site, later)) = self.sites.split_first()
            && (0..2).all(|side| site.first.calls[side] <= indices[side])
        {
            self.sites = later;
            if site.kind != Kind::Poll {
                self.give_up_pairing(0);
                let is_just_before = |poll: &Observation| {
                    let mut sides = poll.difference.sides();
                    sides.all(|(side, poll)| poll.call + 1 == site.first.calls[side])
                };
                if let Some(poll) = self.poll.take().filter(is_just_before) {
                    self.tracker.differs(poll);
                }
            }
            self.tracker.diverges();
        }
    }

    fn start(&mut self, indices: [u64; 2], calls: [Option<&Call>; 2]) {
        // An empty probe starts nothing that could be completed.
        let calls = calls.map(|call| call.filter(|call| !call.is_empty_poll()));
        let counts = calls.map(|call| call.map_or(0, |call| call.started.len() as u32));
        for slot in 0..counts[0].max(counts[1]) {
            let mut id = self.operations.new_pair();
            for (side, call) in calls.into_iter().enumerate() {
                let Some(call) = call.filter(|_| slot < counts[side]) else {
                    continue;
                };
                if slot >= counts[1 - side] {
                    id = self.counterpart(side, &call.started[slot as usize], id);
                }
                let op = OpId {
                    call: indices[side],
                    slot,
                };
                self.operations.start(id, side, op, call);
            }
            self.compare_starts(id, calls.map(|call| call?.arguments));
        }
        self.give_up_pairing(MAX_UNPAIRED);
    }

    /// The other run's oldest unpaired operation of this sort, or else `own`, which then waits.
    fn counterpart(&mut self, side: usize, operation: &Operation, own: PairId) -> PairId {
        let sort = match operation {
            Operation::Probe(envelope) => (Direction::Neither, *envelope),
            _ => address(operation),
        };
        let waiting =
            (self.unpaired.iter()).position(|other| (other.0, other.1) == (1 - side, sort));
        match waiting.and_then(|at| self.unpaired.remove(at)) {
            Some((.., id)) => id,
            None => {
                self.unpaired.push_back((side, sort, own));
                own
            }
        }
    }

    /// Decides that the unpaired operations have no counterpart, but for the latest `spared` ones.
    fn give_up_pairing(&mut self, spared: usize) {
        while self.unpaired.len() > spared
            && let Some((_, (direction, _), id)) = self.unpaired.pop_front()
        {
            let Some(pair) = self.operations.pair(id) else {
                continue;
            };
            pair.is_settled = true;
            if direction != Direction::Neither {
                let observation = observation(How::Alone, &pair.sides, latest);
                self.tracker.differs(observation);
            }
            self.operations.drop_if_over(id);
        }
    }

    /// `digests` are those of the calls' other arguments.
    fn compare_starts(&mut self, id: PairId, digests: [Option<u64>; 2]) {
        let Some(pair) = self.operations.pair(id) else {
            return;
        };
        let [Some(first), Some(second)] = &pair.sides else {
            return;
        };
        let functions = [first, second].map(|side| side.message.function);
        let compared = equality::operations(functions, [&first.operation, &second.operation]);
        let (how, has_other_shares) = match (&first.operation, &second.operation) {
            (Operation::Send(..), Operation::Send(..)) => (How::Sent, false),
            (Operation::Collective(a), Operation::Collective(b)) => {
                (How::Contributed, a.shares != b.shares)
            }
            _ => (How::Asked, false),
        };
        let mut observation = observation(how, &pair.sides, |started| started.message);
        observation.has_other_details =
            has_other_shares || !equality::digests_agree(digests[0], digests[1]);
        pair.is_settled = compared.mismatch.is_some() && how == How::Asked;
        self.unhashed |= compared.data == Data::Unknown;
        if compared.mismatch.is_some() {
            self.differs(observation);
        } else if how != How::Asked {
            self.tracker.agrees(&observation);
        }
    }

    fn compare_outcomes(&mut self, id: PairId) {
        let Some(pair) = self.operations.pair(id) else {
            return;
        };
        let outcomes = (pair.sides.each_ref()).map(|side| side.as_ref()?.outcome);
        if let [Some((x, message)), Some((y, _))] = outcomes
            && !pair.is_settled
            && (x, y) != (Outcome::Done, Outcome::Done)
        {
            let compared = equality::outcomes([&x, &y]);
            let how = match compared.mismatch {
                Some(_) if [x, y].contains(&Outcome::Failed) => How::Asked,
                Some(Mismatch::Ending | Mismatch::Message) => How::Matched,
                _ if message.direction == Direction::Collective => How::Result,
                _ => How::Received,
            };
            let differs = compared.mismatch.is_some();
            self.unhashed |= compared.data == Data::Unknown;
            let observation = observation(how, &pair.sides, latest);
            // A matching probe has seen the message, but not yet its content.
            let is_seen_only = |outcome| matches!(outcome, Outcome::Found(..));
            pair.is_settled = differs || !(is_seen_only(x) || is_seen_only(y));
            match differs {
                true => self.differs(observation),
                false => self.tracker.agrees(&observation),
            }
            self.has_equal_result |= how == How::Result && compared.data == Data::Equal;
        }
        self.operations.drop_if_over(id);
    }

    /// Compares what the calls themselves gave: the time, an error, or which requests to report.
    fn compare_calls(&mut self, indices: [u64; 2], calls: [&Call; 2]) {
        if equality::clocks(calls).is_some() {
            self.first_clock.get_or_insert(indices[0]);
            self.tracker.clock_differs(1);
        } else if calls[0].clock == Some(0.0) {
            // Open MPI counts from its first reading, which so agrees by construction.
            self.tracker.clock_differs(1);
        }
        let picks = |side: usize| calls[side].completed.iter();
        let id = |side, done: &Completion| Some(self.operations.get(side, done.op)?.0);
        let agreed = (picks(0).zip(picks(1)))
            .take_while(|(a, b)| id(0, a) == id(1, b) || a.op.call == indices[0])
            .count();
        let picked = [0, 1].map(|side| {
            let done = picks(side).nth(agreed)?;
            Some(self.operations.get(side, done.op)?.1)
        });
        let function = calls[0].function;
        let is_choice = function.picks();
        let is_in_both =
            (picked.iter().flatten()).all(|pair| pair.sides.iter().all(Option::is_some));
        let how = match picked.iter().flatten().count() {
            _ if !calls[0].finished || !calls[1].finished => return,
            _ if equality::errors(calls).is_some() => How::Asked,
            _ if equality::results(calls).is_some() => How::Asked,
            // Operations that differ have been counted already.
            _ if equality::starts(calls, drop) == Some(Mismatch::Details) => How::Asked,
            0 if calls[0].is_empty_poll() && equality::starts(calls, drop).is_some() => How::Asked,
            1 if is_choice || function.is_poll() => How::Polled,
            2 if is_in_both && is_choice => How::Matched,
            2 if is_in_both => How::Asked,
            _ => return,
        };
        let message = |side: usize| {
            let started = picked[side].and_then(|pair| pair.sides[side].as_ref());
            let message = started.map_or(Message::of_call(indices[side], function), latest);
            Some(message.picked_by(indices[side], function))
        };
        let callers = calls.map(|call| Some((call.site, call.stack)));
        let observation = Observation::new(how, [0, 1].map(message), callers, [None; 2]);
        if how == How::Polled {
            self.tracker.poll_differs(&observation);
            self.poll = Some(observation);
        } else {
            self.differs(observation);
        }
    }
}

fn observation(
    how: How,
    sides: &[Option<Started>; 2],
    view: fn(&Started) -> Message,
) -> Observation {
    let sides = sides.each_ref().map(Option::as_ref);
    Observation::new(
        how,
        sides.map(|side| side.map(view)),
        sides.map(|side| Some(side?.caller)),
        sides.map(|side| side.map(|side| side.message.envelope)),
    )
}

/// How many collectives of all `ranks` a call starts. Those cut a run into *phases*.
pub fn phases_ended(log: &CallLog, call: &Call, ranks: u32) -> u64 {
    let is_of_all = |operation: &&Operation| {
        matches!(operation, Operation::Collective(share)
            if log.communicator(share.comm).is_some_and(|it| it.members.len() == ranks as usize))
    };
    call.started.iter().filter(is_of_all).count() as u64
}

/// The message as it arrived, or else as it was posted.
fn latest(started: &Started) -> Message {
    (started.outcome).map_or(started.message, |(_, message)| message)
}

#[cfg(test)]
mod tests {
    use provscope_trace::calls::Payload;

    use super::*;

    #[test]
    fn operations_that_are_over_take_no_memory() {
        let mut comparison = Comparison::default();
        for (index, is_paired) in (0..).zip([true, false, true]) {
            let mut send = Call::new(Function::Send);
            let message = Message::of_call(index, Function::Send);
            send.started
                .push(Operation::Send(message.envelope, message.payload));
            send.completed.push(Completion {
                op: message.op,
                outcome: Outcome::Done,
            });
            comparison.visit([index; 2], [Some(&send), is_paired.then_some(&send)]);
        }
        assert_eq!(comparison.operations.held(), 0);
    }

    /// How many differences there are between two runs that make these calls.
    fn differences(calls: &[[Call; 2]]) -> u64 {
        let mut comparison = Comparison::default();
        for (index, pair) in (0..).zip(calls) {
            comparison.visit([index; 2], pair.each_ref().map(Some));
        }
        comparison.tracker.count()
    }

    #[test]
    fn data_that_get_status_reported_is_compared_with_the_other_runs_wait() {
        let Message { envelope, op, .. } = Message::of_call(0, Function::Irecv);
        let mut post = Call::new(Function::Irecv);
        post.started.push(Operation::Receive(envelope));
        let call = |function, outcome: Option<Outcome>| Call {
            completed: outcome
                .map(|outcome| Completion { op, outcome })
                .into_iter()
                .collect(),
            ..Call::new(function)
        };
        let got = |hash| {
            let (bytes, hash) = (Some(8), Some(hash));
            Some(Outcome::Received(envelope, Payload { bytes, hash }))
        };
        for (hash, expected) in [(1, 0), (2, 1)] {
            let looks = [got(1), None].map(|outcome| call(Function::RequestGetStatus, outcome));
            let waits = [Some(Outcome::Done), got(hash)].map(|it| call(Function::Wait, it));
            assert_eq!(
                differences(&[[post.clone(), post.clone()], looks, waits]),
                expected
            );
        }
    }
}
