//! A run's calls, with a vector clock for each send.
//!
//! A standard send counts as buffered, and a collective waits only for those whose data it needs.

use std::rc::Rc;

use anyhow::{Context, Result};
use provscope_trace::calls::{
    Call, Code, CommId, Entry, Flow, Function, OpId, Operation, Outcome, Peer,
};
use provscope_trace::matching::{Channel, End, Matcher, Message, Started};
use rustc_hash::FxHashMap;

use crate::parse::Run;

/// For each rank, how many of its calls are known to have returned.
type Clock = Rc<Vec<u64>>;
/// A message, by its channel and its number there.
pub(super) type Key = (Channel, u64);

pub struct History {
    /// For each rank, its calls but for repeated empty polls.
    pub(super) ranks: Vec<Vec<Made>>,
    pub(super) sends: FxHashMap<Key, Posted>,
    pub(super) receives: FxHashMap<Key, Posted>,
    /// By rank: the call that completed each operation.
    pub(super) completed: Vec<FxHashMap<OpId, u64>>,
}

pub(super) struct Made {
    pub index: u64,
    pub call: Call,
    pub started: Vec<Started>,
    /// The same for all calls from one place of the program.
    pub site: Option<u64>,
}

pub(super) struct Posted {
    pub op: OpId,
    /// It says nothing of the rank's own calls.
    clock: Clock,
}

/// The members of a collective that have entered it, with their calls and clocks.
#[derive(Default)]
struct Meeting {
    size: usize,
    entered: Vec<(u32, u64, Clock)>,
    /// What all of them know, once one has asked.
    joined: Option<Clock>,
}

struct Ordering {
    history: History,
    meetings: FxHashMap<(CommId, u64), Meeting>,
    clocks: Vec<Clock>,
    /// For each rank: the call that it is at, and whether that has begun.
    places: Vec<(usize, bool)>,
}

impl History {
    pub fn of(run: &Run) -> Result<Self> {
        let ranks = (0..run.rank_count).map(|rank| read(run, rank));
        let ranks = ranks.collect::<Result<Vec<_>>>()?;
        let completed = ranks.iter().map(|calls| {
            let latest_first = calls.iter().rev();
            (latest_first.flat_map(|it| it.call.completed.iter().map(|done| (done.op, it.index))))
                .collect()
        });
        let mut meetings = FxHashMap::<_, Meeting>::default();
        for operation in ranks.iter().flatten().flat_map(|it| &it.call.started) {
            if let Operation::Collective(share) = operation {
                meetings
                    .entry((share.comm, share.sequence))
                    .or_default()
                    .size += 1;
            }
        }
        let mut ordering = Ordering {
            meetings,
            clocks: std::iter::repeat_n(Rc::new(vec![0; ranks.len()]), ranks.len()).collect(),
            places: vec![(0, false); ranks.len()],
            history: Self {
                completed: completed.collect(),
                ranks,
                sends: FxHashMap::default(),
                receives: FxHashMap::default(),
            },
        };
        ordering.run();
        Ok(ordering.history)
    }

    pub(super) fn call(&self, rank: u32, index: u64) -> Option<&Made> {
        let calls = self.ranks.get(rank as usize)?;
        calls.get(calls.binary_search_by_key(&index, |it| it.index).ok()?)
    }

    pub(super) fn message(&self, rank: u32, op: OpId) -> Option<Message> {
        self.call(rank, op.call)?
            .started
            .get(op.slot as usize)?
            .message
    }

    /// Whether a send could begin only once a call of some rank had returned.
    pub(super) fn is_after(&self, send: Key, (rank, call): (u32, u64)) -> bool {
        self.sends
            .get(&send)
            .is_some_and(|it| match send.0.from == rank {
                true => it.op.call > call,
                false => it.clock[rank as usize] > call,
            })
    }

    /// The call whose return showed the sender that its message had been matched.
    pub(super) fn acknowledged(&self, send: Key) -> Option<(u32, u64)> {
        let (rank, op) = (send.0.from, self.sends.get(&send)?.op);
        is_synchronous(self.call(rank, op.call)?.call.function).then_some(())?;
        Some((rank, *self.completed[rank as usize].get(&op)?))
    }
}

fn is_synchronous(function: Function) -> bool {
    matches!(function, Function::Ssend | Function::Issend)
}

fn read(run: &Run, rank: u32) -> Result<Vec<Made>> {
    let lacks = || format!("rank {rank} of {} has no calls", run.name());
    let log = run.rank_without_blocks(rank).calls.with_context(lacks)?;
    let (mut matcher, mut calls) = (Matcher::new(&log, rank, &|| false), Vec::new());
    while let Some(matched) = matcher.advance().map_err(anyhow::Error::msg)? {
        if let Entry::Call(index, call) = matched.entry
            && !call.function.is_clock()
        {
            let offsets = log.stack(call.stack).map(|frame| match &frame.code {
                Code::Native(site) => site.offset,
                Code::Python { line, .. } => (*line).into(),
            });
            calls.push(Made {
                index: *index,
                call: call.clone(),
                started: matched.started.to_vec(),
                site: offsets.reduce(|all, offset| all.rotate_left(13) ^ offset),
            });
        }
    }
    Ok(calls)
}

impl Ordering {
    /// Plays the calls in some order that their messages allow.
    fn run(&mut self) {
        let ranks = 0..self.places.len() as u32;
        let mut open = Vec::from_iter(ranks);
        while !open.is_empty() {
            let mut has_moved = false;
            for &rank in &open {
                while self.advance(rank, true) {
                    has_moved = true;
                }
            }
            open.retain(|&rank| self.current(rank).is_some());
            // A scan does not need all that it is taken to, and a killed rank lacks its last sends.
            let is_collective = |rank: &&u32| {
                self.current(**rank)
                    .is_some_and(|it| it.call.function.is_collective())
            };
            if let Some(&rank) = open
                .iter()
                .find(is_collective)
                .or(open.first())
                .filter(|_| !has_moved)
            {
                self.advance(rank, false);
            }
        }
    }

    fn current(&self, rank: u32) -> Option<&Made> {
        self.history.ranks[rank as usize].get(self.places[rank as usize].0)
    }

    /// Begins or ends a rank's call. With `waits`, it ends only once all that it needs is there.
    fn advance(&mut self, rank: u32, waits: bool) -> bool {
        let (at, has_begun) = self.places[rank as usize];
        let Some(made) = self.history.ranks[rank as usize].get(at) else {
            return false;
        };
        let clock = &self.clocks[rank as usize];
        if !has_begun {
            for ((op, operation), started) in made.call.operations(made.index).zip(&made.started) {
                let posted = Posted {
                    op,
                    clock: clock.clone(),
                };
                match (operation, started.message) {
                    (Operation::Collective(share), _) => {
                        let meeting = self
                            .meetings
                            .entry((share.comm, share.sequence))
                            .or_default();
                        meeting.entered.push((rank, op.call, posted.clock));
                    }
                    (_, Some(it)) if it.end == End::Send => {
                        _ = self.history.sends.insert((it.channel, it.number), posted)
                    }
                    (_, Some(it)) if it.end == End::Receive => {
                        _ = self
                            .history
                            .receives
                            .insert((it.channel, it.number), posted)
                    }
                    _ => {}
                }
            }
            self.places[rank as usize].1 = true;
            return true;
        }
        let mut clock = clock.clone();
        for done in made.call.completed.clone() {
            if self
                .learn(rank, done.op, done.outcome, &mut clock, waits)
                .is_none()
                && waits
            {
                return false;
            }
        }
        (self.clocks[rank as usize], self.places[rank as usize]) = (clock, (at + 1, false));
        true
    }

    /// Adds to `clock` what an operation's end shows. `None` if that has yet to happen.
    fn learn(
        &mut self,
        rank: u32,
        op: OpId,
        outcome: Outcome,
        clock: &mut Clock,
        waits: bool,
    ) -> Option<()> {
        let history = &self.history;
        let Some(made) = history.call(rank, op.call) else {
            return Some(());
        };
        if let Some(operation @ Operation::Collective(share)) =
            made.call.started.get(op.slot as usize)
        {
            let meeting = self.meetings.get_mut(&(share.comm, share.sequence))?;
            match made.call.function_of(operation).flow() {
                Some(Flow::None) | None => {}
                Some(Flow::ToRoot) if share.root != Peer::Rank(rank) => {}
                Some(Flow::FromRoot) if share.root == Peer::Null => {}
                Some(Flow::FromRoot) => {
                    let root = meeting
                        .entered
                        .iter()
                        .find(|it| Peer::Rank(it.0) == share.root)?;
                    join(clock, &root.2, (root.0, root.1));
                }
                Some(_) if meeting.entered.len() < meeting.size && waits => return None,
                Some(_) => {
                    let mut all = meeting.joined.clone().unwrap_or_else(|| clock.clone());
                    let members = meeting
                        .entered
                        .iter()
                        .take_while(|_| meeting.joined.is_none());
                    members.for_each(|it| join(&mut all, &it.2, (it.0, it.1)));
                    meeting.joined = (meeting.entered.len() == meeting.size).then(|| all.clone());
                    join(clock, &all, (rank, 0));
                }
            }
        } else if let Some(message) = history.message(rank, op) {
            let (key, channel) = ((message.channel, message.number), message.channel);
            let (other, peer) = match (message.end, outcome) {
                (End::Send, _) if is_synchronous(made.call.function) => {
                    (history.receives.get(&key)?, channel.to)
                }
                (_, Outcome::Received(..) | Outcome::Found(..)) => {
                    (history.sends.get(&key)?, channel.from)
                }
                _ => return Some(()),
            };
            join(clock, &other.clock, (peer, other.op.call));
        }
        Some(())
    }
}

/// `other` is the clock of a rank at the start of one of its calls.
fn join(clock: &mut Clock, other: &Clock, (rank, call): (u32, u64)) {
    let clock = Rc::make_mut(clock);
    (clock.iter_mut().zip(other.iter())).for_each(|(own, theirs)| *own = (*own).max(*theirs));
    clock[rank as usize] = clock[rank as usize].max(call);
}
