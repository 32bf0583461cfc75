//! The one pass over each rank, and what is kept of it.

use std::collections::BTreeMap;
use std::sync::Mutex;

use provscope_trace::calls::{
    Call, CallLog, Class, CommId, Entry, Envelope, FrameId, Function, Group, OpId, Operation,
    Outcome, Peer, Tag,
};
use provscope_trace::format::section;
use provscope_trace::matching::{Channel, End, Matched, Matcher};
use provscope_trace::notes::{Argument, Handle, Note, What};
use provscope_trace::rank::NESTED_CALLS;
use provscope_trace::stream::Ending;
use provscope_trace::values::Entry as Values;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::collectives::{self, Ledger};
use super::fate::{Fate, Moment, Samples};
use super::live::Watched;
use super::shares::{Context, Shares};
use crate::findings::{Gap, GapKind, Place, place};
use crate::parse::{Rank, Run};

/// What all ranks add to.
#[derive(Default)]
pub struct Ledgers {
    messages: Mutex<Messages>,
    collectives: Mutex<FxHashMap<Context, Ledger>>,
}

#[derive(Default)]
pub struct Messages {
    /// How many more were sent than receives were posted, unless that is 0.
    pub surplus: FxHashMap<Channel, i64>,
    /// Those for which any rank has posted a receive.
    pub wanted_tags: FxHashSet<Tag>,
}

pub struct Job<'a> {
    pub run: &'a Run,
    pub ranks: Vec<Survey>,
    pub messages: Messages,
    pub collectives: FxHashMap<Context, Ledger>,
    pub is_live: bool,
    watched: Option<&'a Watched>,
    /// When the job ended, or was last looked at.
    now: Option<u64>,
    /// The longest that any rank has gone from one call to the next.
    pub longest_pause: u64,
}

pub struct Survey {
    pub fate: Fate,
    /// From the sample of its ending.
    pub moment: Option<Moment>,
    answer: Option<(u64, Moment)>,
    pub calls: u64,
    pub last: Option<LastCall>,
    /// Its latest call that was no empty poll and no clock: the index, and the time of its end.
    active: (u64, u64),
    longest_pause: u64,
    pub has_threads: bool,
    /// Whether its log has all that it sent, received and entered, in order.
    pub is_whole: bool,
    pub has_reached_finalize: bool,
    /// The operations that never completed, in order.
    pub open: Vec<Open>,
    pub entered: FxHashMap<Context, u64>,
    pub remarks: Remarks,
    /// Two receives with one envelope that were open at once, from different places.
    pub twins: Option<[u64; 2]>,
    /// The latest call that returned an error to the program.
    pub last_error: Option<u64>,
    /// Whether such a call may have taken a message.
    pub has_failed_receive: bool,
    pub has_bad_numbers: bool,
    pub gaps: Vec<Gap>,
}

/// Only of a rank that has not finished.
pub struct LastCall {
    pub index: u64,
    pub call: Call,
    pub stack: Vec<Place>,
    /// Whether it has not returned, or is an empty poll.
    pub is_waiting: bool,
    /// The operations that it waits for, or that its latest polls asked about.
    pub awaited: Vec<Open>,
    /// Its collective on a file or a window.
    pub joined: Option<(Context, u64, Group)>,
}

#[derive(Clone)]
pub struct Open {
    pub op: OpId,
    pub function: Function,
    pub stack: Option<FrameId>,
    pub operation: Operation,
    /// Of a send or receive: its channel, its number there, and how many were posted from it on.
    pub place: Option<(Channel, u64, u64)>,
    /// Of a collective or a wildcard: all who take part in its communicator.
    pub members: Group,
}

/// What the recorder noted beside the log. Each has the index of its call.
#[derive(Default)]
pub struct Remarks {
    pub joined: Vec<(u64, CommId)>,
    pub arguments: Vec<(u64, Argument, i64)>,
    pub changed_sends: Vec<(u64, OpId)>,
    pub has_made_nan: bool,
    /// The history of each count: the call, and the handles that were live then.
    pub handles: BTreeMap<(Handle, FrameId), Vec<(u64, u64)>>,
}

impl Remarks {
    pub fn of(rank: &Rank) -> Result<Self, String> {
        let (mut all, mut records) = (Self::default(), rank.records(section::NOTES));
        while let Some(Note { calls, stack, what }) =
            records.as_mut().map_or(Ok(None), |it| it.next_record())?
        {
            let call = calls.saturating_sub(1);
            match (what, stack) {
                (What::Joined(comm), _) => all.joined.push((call, comm)),
                (What::Argument(kind, value), _) => all.arguments.push((call, kind, value)),
                (What::SendChanged(op), _) => all.changed_sends.push((call, op)),
                (What::NotFinite(it), _) => all.has_made_nan |= it.mark.site.is_nan(it.bits),
                (What::Live(kind, count), Some(stack)) => all
                    .handles
                    .entry((kind, stack))
                    .or_default()
                    .push((call, count)),
                _ => {}
            }
        }
        Ok(all)
    }
}

impl Survey {
    /// How many empty polls and clock readings its log ends with.
    pub fn polls(&self) -> u64 {
        self.calls.saturating_sub(self.active.0 + 1)
    }

    pub(super) fn of(run: &Run, number: u32, ledgers: &Ledgers) -> Self {
        let rank = run.rank_without_blocks(number);
        let mut problems = Vec::new();
        let samples = Samples::of(run, &rank)
            .map_err(|it| problems.push(it))
            .unwrap_or_default();
        let is_unseen = |name: &&String| {
            *name == NESTED_CALLS
                || name.starts_with("MPIX_")
                || name.starts_with("MPI_Comm_")
                || name.starts_with("MPI calls")
        };
        let unseen = Vec::from_iter(
            rank.info
                .iter()
                .flat_map(|it| it.uncontrolled.keys())
                .filter(is_unseen),
        );
        let mut survey = Self {
            fate: Fate::of(run, &rank, samples.last.as_ref()),
            moment: samples.last.map(|(_, moment)| moment),
            answer: samples.answer,
            calls: rank.calls.as_ref().map_or(0, CallLog::len),
            last: None,
            active: (0, 0),
            longest_pause: 0,
            has_threads: rank
                .calls
                .as_ref()
                .is_some_and(|log| log.threads().len() > 1),
            is_whole: unseen.is_empty() && rank.info.is_some(),
            has_reached_finalize: false,
            open: Vec::new(),
            entered: FxHashMap::default(),
            remarks: Remarks::of(&rank)
                .map_err(|it| problems.push(it))
                .unwrap_or_default(),
            twins: None,
            last_error: None,
            has_failed_receive: false,
            has_bad_numbers: has_bad_numbers(&rank).map_err(|it| problems.push(it)) == Ok(true),
            gaps: Vec::new(),
        };
        if let Ending::Broken(problem) = rank.ending() {
            problems.push(problem);
        }
        survey.is_whole &= problems.is_empty();
        if let Some(log) = &rank.calls {
            problems.extend(survey.read(run, log, number, ledgers).err());
        }
        survey.is_whole &= problems.is_empty();
        let gap = |kind, what| Gap { kind, what };
        survey.gaps.extend(
            problems
                .into_iter()
                .take(1)
                .map(|it| gap(GapKind::Damaged, it)),
        );
        let unseen = unseen
            .iter()
            .map(|it| format!("not recorded, so messages and collectives were not matched: {it}"));
        survey
            .gaps
            .extend(unseen.map(|it| gap(GapKind::UnrecordedCalls, it)));
        if rank.info.is_none() && run.manifest().is_none() {
            survey.gaps.push(gap(
                GapKind::UnrecordedCalls,
                "a text run lacks the tags and endings that a check needs".into(),
            ));
        }
        survey
    }

    fn read(
        &mut self,
        run: &Run,
        log: &CallLog,
        rank: u32,
        ledgers: &Ledgers,
    ) -> Result<(), String> {
        let joined = std::mem::take(&mut self.remarks.joined);
        let (mut matcher, mut shares) = (
            Matcher::new(log, rank, &|| false),
            Shares::new(log, rank, &joined),
        );
        let mut own = collectives::Own::default();
        let (mut open, mut posted) = (BTreeMap::new(), FxHashMap::default());
        let mut polled = Polled::default();
        let read = loop {
            let matched = match matcher.advance() {
                Ok(Some(matched)) => matched,
                other => break other.map(drop),
            };
            let Entry::Call(index, call) = matched.entry else {
                continue;
            };
            shares.of(&matched).for_each(|share| own.add(&share, call));
            self.note_twins(&matched, &mut posted);
            for ((op, operation), started) in call.operations(*index).zip(&matched.started) {
                if matches!(started.outcome, None | Some(Outcome::Found(..)))
                    && !call.is_empty_poll()
                    && !matches!(operation, Operation::Probe(_) if call.finished)
                {
                    let place = started
                        .message
                        .filter(|it| it.end != End::Probe)
                        .map(|it| (it.channel, it.number, 0));
                    open.insert(
                        op,
                        Open {
                            place,
                            ..Open::new(log, op, call, operation)
                        },
                    );
                }
            }
            if call.function == Function::RequestFree {
                call.given
                    .iter()
                    .filter_map(|op| open.get_mut(op).map(|it| it.stack = None))
                    .for_each(drop);
            }
            self.has_reached_finalize |= matches!(call.function, Function::Finalize);
            if call.error != 0 {
                self.last_error = Some(*index);
                self.has_failed_receive |= call.function.flow().is_none();
            }
            match call.is_empty_poll() || call.function.is_clock() {
                true => polled.add(log, *index, call),
                false => {
                    let time = call.time.unwrap_or_default();
                    if *index > 0 {
                        self.longest_pause = self
                            .longest_pause
                            .max(time.start.saturating_sub(self.active.1));
                    }
                    (self.active, polled) = ((*index, time.end), Polled::default());
                }
            }
        };
        let counts = Vec::from_iter(matcher.into_traffic().balances(rank));
        if !open.is_empty() {
            let totals = FxHashMap::from_iter(
                counts
                    .iter()
                    .map(|it| ((it.channel, it.sent > 0), it.sent + it.received)),
            );
            for it in open.values_mut() {
                let sends = matches!(it.operation, Operation::Send(..));
                if let Some((channel, number, later)) = &mut it.place {
                    *later = totals
                        .get(&(*channel, sends))
                        .map_or(0, |total| total.saturating_sub(*number));
                }
            }
        }
        let messages = &mut *ledgers
            .messages
            .lock()
            .expect("nothing panics under the lock");
        for count in counts {
            let surplus = messages.surplus.remove(&count.channel).unwrap_or(0) + count.sent as i64
                - count.received as i64;
            messages
                .surplus
                .extend((surplus != 0).then_some((count.channel, surplus)));
            messages
                .wanted_tags
                .extend((count.received > 0).then_some(count.channel.tag));
        }
        self.entered = own.counts();
        if self.is_whole && read.is_ok() {
            let ledgers = &mut ledgers
                .collectives
                .lock()
                .expect("nothing panics under the lock");
            own.add_to(ledgers, log, self.has_reached_finalize);
        }
        if !matches!(self.fate, Fate::Finished(_)) {
            self.last = last_call(run, log, &open, polled, &shares, self.fate.is_own());
        }
        self.open = open.into_values().collect();
        read
    }

    fn note_twins(
        &mut self,
        matched: &Matched,
        posted: &mut FxHashMap<Envelope, (OpId, Option<FrameId>)>,
    ) {
        let Entry::Call(index, call) = matched.entry else {
            return;
        };
        if self.twins.is_some() {
            return;
        }
        for ((op, operation), started) in call.operations(*index).zip(&matched.started) {
            if let (Class::Post, Operation::Receive(from), Some(Outcome::Received(..))) =
                (call.function.class(), operation, started.outcome)
                && matches!((from.peer, from.tag), (Peer::Rank(_), Tag::Value(_)))
                && let Some((first, stack)) = posted.insert(*from, (op, call.stack))
                && stack != call.stack
            {
                self.twins = Some([first.call, op.call]);
            }
        }
        for (op, message) in matched
            .arrived
            .iter()
            .filter(|_| call.function.class() != Class::Transfer)
        {
            if posted
                .get(&message.channel.source())
                .is_some_and(|(latest, _)| latest == op)
            {
                posted.remove(&message.channel.source());
            }
        }
    }

    /// The call that it is in, or was in when it ended.
    pub fn waiting(&self) -> Option<&LastCall> {
        self.last.as_ref().filter(|it| it.is_waiting)
    }

    pub fn failed_to_make_handle(&self) -> bool {
        let moves_data = |it: &LastCall| {
            it.call.started.is_empty()
                || it
                    .call
                    .started
                    .iter()
                    .any(|it| it.payload().is_none_or(|it| it.bytes != Some(0)))
        };
        matches!(self.fate, Fate::MpiError(..)) && !self.waiting().is_some_and(moves_data)
    }
}

impl LastCall {
    /// The collective that the call itself has begun.
    pub fn collective(&self) -> Option<(Context, u64)> {
        match (&self.joined, self.call.started.first()) {
            (Some((context, sequence, _)), _) => Some((*context, *sequence)),
            (_, Some(Operation::Collective(it))) => Some((
                Context {
                    comm: it.comm,
                    is_access: false,
                },
                it.sequence,
            )),
            _ => None,
        }
    }
}

impl Open {
    fn new(log: &CallLog, op: OpId, call: &Call, operation: &Operation) -> Self {
        let comm = match operation {
            Operation::Receive(from) | Operation::Probe(from) if from.peer == Peer::Any => {
                Some(from.comm)
            }
            Operation::Collective(share) => Some(share.comm),
            _ => None,
        };
        Self {
            op,
            function: call.function,
            stack: call.stack,
            operation: operation.clone(),
            place: None,
            members: comm.map(|it| everyone(log, it)).unwrap_or_default(),
        }
    }
}

pub fn everyone(log: &CallLog, comm: CommId) -> Group {
    match log.communicator(comm) {
        Some(it) if it.remote.is_empty() => it.members.clone(),
        other => other
            .iter()
            .flat_map(|it| it.members.iter().chain(it.remote.iter()))
            .collect(),
    }
}

/// What the empty polls since the latest other call have asked about.
#[derive(Default)]
struct Polled {
    latest: Option<u64>,
    requests: SmallVec<[OpId; 4]>,
    probes: Vec<Open>,
}

impl Polled {
    const MOST: usize = 256;

    fn add(&mut self, log: &CallLog, index: u64, call: &Call) {
        self.latest = call.is_empty_poll().then_some(index).or(self.latest);
        for op in &call.given {
            if self.requests.len() < Self::MOST && !self.requests.contains(op) {
                self.requests.push(*op);
            }
        }
        for (op, operation) in call.operations(index) {
            if self.probes.len() < Self::MOST
                && !self.probes.iter().any(|it| it.operation == *operation)
            {
                self.probes.push(Open::new(log, op, call, operation));
            }
        }
    }
}

fn last_call(
    run: &Run,
    log: &CallLog,
    open: &BTreeMap<OpId, Open>,
    polled: Polled,
    shares: &Shares,
    has_ended_itself: bool,
) -> Option<LastCall> {
    let polling = polled.latest.filter(|_| !has_ended_itself);
    let index = polling.or(log.len().checked_sub(1))?;
    let call = log.cursor().get(index).ok()??.clone();
    let (ops, mut awaited) = match polling {
        Some(_) => (polled.requests.to_vec(), polled.probes),
        None => (
            call.operations(index)
                .map(|(op, _)| op)
                .chain(call.given.iter().copied())
                .collect(),
            Vec::new(),
        ),
    };
    awaited.extend(ops.iter().filter_map(|op| open.get(op).cloned()));
    Some(LastCall {
        index,
        stack: place::stack_of(run, log, (call.site, call.stack)),
        is_waiting: !call.finished || polling.is_some(),
        awaited,
        joined: shares
            .joined_at(index)
            .map(|(context, sequence)| (context, sequence, everyone(log, context.comm))),
        call,
    })
}

fn has_bad_numbers(rank: &Rank) -> Result<bool, String> {
    let mut records = rank.records(section::VALUES);
    while let Some(Values { values, .. }) =
        records.as_mut().map_or(Ok(None), |it| it.next_record())?
    {
        if values.not_finite() > 0 {
            return Ok(true);
        }
    }
    Ok(false)
}

impl<'a> Job<'a> {
    pub(super) fn new(
        run: &'a Run,
        ranks: Vec<Survey>,
        ledgers: Ledgers,
        watched: Option<&'a Watched>,
    ) -> Self {
        let sampled = ranks
            .iter()
            .filter_map(|it| Some(it.moment.as_ref()?.time))
            .min();
        Self {
            run,
            is_live: watched.is_some() || run.is_live(),
            now: watched
                .map(|it| it.time)
                .or(sampled)
                .or(run.manifest().and_then(|it| it.ended)),
            longest_pause: ranks.iter().map(|it| it.longest_pause).max().unwrap_or(0),
            messages: ledgers
                .messages
                .into_inner()
                .expect("nothing panics under the lock"),
            collectives: ledgers
                .collectives
                .into_inner()
                .expect("nothing panics under the lock"),
            ranks,
            watched,
        }
    }

    pub fn each(&self) -> impl Iterator<Item = (u32, &Survey)> + Clone {
        (0..).zip(&self.ranks)
    }

    pub fn rank(&self, rank: u32) -> &Survey {
        &self.ranks[rank as usize]
    }

    /// Whether a rank has done nothing but poll since it was first watched. True once it has ended.
    pub fn is_still(&self, rank: u32) -> bool {
        let survey = self.rank(rank);
        let has_returned = survey.waiting().is_none_or(|it| it.call.finished);
        let finished = survey.active.0 + u64::from(has_returned);
        self.watched
            .map_or(!self.is_live, |it| finished <= it.calls[rank as usize])
    }

    /// Where a rank was at its end, or when it was asked just now.
    pub fn moment(&self, rank: u32) -> Option<&Moment> {
        let Survey {
            moment,
            answer,
            calls,
            ..
        } = self.rank(rank);
        let question = self.watched.and_then(|it| it.question);
        let was_cut = self.run.manifest().is_some_and(|it| it.cut_short.is_some());
        let holds = |(number, moment): &&(u64, Moment)| match question {
            Some(question) => question <= *number,
            None => was_cut && moment.calls == *calls,
        };
        let answer = answer.as_ref().filter(holds).map(|(_, moment)| moment);
        let known = moment.iter().chain(answer);
        known.min_by_key(|it| it.stack.is_empty())
    }

    /// For how long a rank has made no call but empty polls. `None` if it is not known to be still.
    pub fn pause(&self, rank: u32) -> Option<u64> {
        let survey = self.rank(rank);
        // Another host's view of a rank that did not answer may be old.
        let is_polling = survey.waiting().is_some_and(|it| it.call.finished)
            && self
                .watched
                .is_some_and(|it| survey.calls > it.calls[rank as usize]);
        let is_seen = self.moment(rank).is_some()
            || is_polling
            || self.watched.is_none_or(|it| it.question.is_none());
        (self.is_still(rank) && is_seen && survey.calls > 0).then_some(())?;
        let now = survey.moment.as_ref().map(|it| it.time).or(self.now);
        match now {
            Some(now) => Some(now.saturating_sub(survey.active.1)),
            // Nothing says when it was killed, but a call that never returned is a wait.
            None => survey
                .waiting()
                .filter(|it| !it.call.finished)
                .map(|_| u64::MAX),
        }
    }
}
