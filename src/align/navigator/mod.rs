//! Random access to the merged events of one rank.
//!
//! Every question is "where does this stop being true?", for something that changes only once
//! along the merge. The answer is found from the nearest checkpoint by moves that double until
//! one goes too far, then halve. All that lies in a call, a loop or an iteration is one range of
//! events, so its totals are the difference of the [`Step`]s at [`Target::at`] and
//! [`Target::after`].

mod coverage;
mod scan;

use std::collections::VecDeque;
use std::sync::Arc;

use provscope_trace::merge::{self, Kind, Merge, Presence};
use provscope_trace::position::{self, Key, Level, LevelKind, Node};
use provscope_trace::program::Program;
use provscope_trace::strands::Owners;
use provscope_trace::walk;

use super::{Alignment, RankAlignment};

pub use coverage::Coverage;

/// A move costs about as much as walking this many blocks.
const BLOCKS_PER_MOVE: u64 = 32;
const MAX_EFFORT: u64 = 1 << 40;
/// A move of this effort is worth not making twice.
const REMEMBERED_EFFORT: u64 = 1 << 11;
const MAX_REMEMBERED: usize = 256;
const MAX_REMEMBERED_LEVELS: usize = 1 << 18;

/// A point between events.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target(Vec<Key>);

impl Target {
    const LAST: Key = Key {
        point: u32::MAX,
        count: u64::MAX,
        callee: u64::MAX,
    };

    /// Just before an event, or before all that is in a frame or iteration.
    pub fn at(levels: &[Level]) -> Self {
        Self(position::keys(levels).collect())
    }

    /// Just after an event, or after all that is in a frame or iteration. After no levels is the end.
    pub fn after(levels: &[Level]) -> Self {
        Self(position::keys(levels).chain([Self::LAST]).collect())
    }

    /// Just before an iteration of the loop that is the last of `levels`. With `u64::MAX`, after it.
    pub fn iteration(levels: &[Level], iteration: u64) -> Self {
        let mut target = Self::at(levels);
        if let Some(the_loop) = target.0.last_mut() {
            the_loop.count = iteration;
        }
        target
    }
}

/// Just before all positions that begin with these keys.
impl FromIterator<Key> for Target {
    fn from_iter<I: IntoIterator<Item = Key>>(keys: I) -> Self {
        Self(keys.into_iter().collect())
    }
}

/// One event of the merge, or its end.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub presence: Presence,
    /// In each run that has the event, in terms of that run's build. Empty in the others.
    pub positions: [Vec<Level>; 2],
    /// Each run's blocks before this event.
    pub blocks: [u64; 2],
    /// Each run's MPI calls before this event.
    pub calls: [u64; 2],
    /// Divergences before this event.
    pub divergences: u64,
    /// How far into its stream each run is.
    pub offsets: [u64; 2],
    /// Set if the runs go different ways after this event.
    pub parting: Option<Parting>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parting {
    pub kind: Kind,
    pub site: [Node; 2],
    /// Each run's next event, unless it ends.
    pub next: [Option<Level>; 2],
}

impl Step {
    /// The position in a run that has the event. Empty at the end.
    pub fn position(&self) -> &[Level] {
        &self.positions[self.presence.leader().unwrap_or(0)]
    }
}

/// What a checkpoint and a live merge both can tell.
struct Sight<'a> {
    walkers: [&'a walk::State; 2],
    presence: Presence,
    divergences: u64,
}

impl<'a> Sight<'a> {
    fn of_merge(merge: &'a Merge) -> Self {
        Self {
            walkers: [0, 1].map(|side| merge.walker(side).state()),
            presence: merge.presence(),
            divergences: merge.divergences(),
        }
    }

    fn of_checkpoint(state: &'a merge::State) -> Self {
        Self {
            walkers: state.walkers.each_ref(),
            presence: state.presence,
            divergences: state.divergences,
        }
    }

    fn blocks(&self) -> u64 {
        self.walkers[0].blocks() + self.walkers[1].blocks()
    }

    fn is_past(&self, program: &Program, target: &Target) -> bool {
        self.presence.leader().is_none_or(|side| {
            let walker = self.walkers[side];
            let keys = position::keys(walker.stack()).chain([walker.event(program).key]);
            keys.ge(target.0.iter().copied())
        })
    }
}

/// Owns no borrow, so it can be kept beside the shared [`Alignment`] or sent to a thread.
#[derive(Clone)]
pub struct Navigator {
    program: Arc<Program>,
    rank: Arc<RankAlignment>,
    owners: [Option<Arc<Owners>>; 2],
    start: merge::State,
    merge: Merge,
    /// States that recent questions passed. The next question is usually about somewhere near.
    remembered: VecDeque<merge::State>,
}

impl Navigator {
    /// `None` if the rank's blocks were not compared.
    pub fn new(alignment: &Alignment, rank: u32) -> Option<Self> {
        let aligned = alignment.ranks.get(rank as usize)?;
        aligned.blocks?;
        let ranks = alignment.runs.each_ref().map(|run| run.rank(rank));
        let navigator = Self::over(alignment.walkers(&ranks)?, aligned);
        let owners = ranks.map(|rank| rank.owners);
        Some(Self {
            owners,
            ..navigator
        })
    }

    /// Takes fresh walkers of the two streams that `aligned` was made from.
    pub(super) fn over(walkers: [walk::Walker; 2], aligned: &RankAlignment) -> Self {
        let program = walkers[0].program().clone();
        let (merge, _) = Merge::start(walkers);
        Self {
            program,
            rank: Arc::new(aligned.clone()),
            owners: [None, None],
            start: merge.state(),
            merge,
            remembered: VecDeque::new(),
        }
    }

    /// The first event after `target`, or the end.
    pub fn seek(&mut self, target: &Target) -> Step {
        let program = self.program.clone();
        self.first_where(|sight| sight.is_past(&program, target))
    }

    /// The first event after `target` that one run has, or the end.
    pub fn seek_in(&mut self, side: usize, target: &Target) -> Step {
        self.seek(target);
        let walker = self.merge.walker(side);
        let own = match walker.state().ended() {
            None => Target::at(&walker.position()),
            Some(_) => Target::after(&[]),
        };
        self.seek(&own)
    }

    /// The last event before `target`.
    pub fn before(&mut self, target: &Target) -> Option<Step> {
        let program = self.program.clone();
        let found = self.go_to_last_before(|sight| sight.is_past(&program, target));
        found.then(|| self.here())
    }

    /// Both of these, for the price of one.
    pub fn around(&mut self, target: &Target) -> (Option<Step>, Step) {
        let before = self.before(target);
        if before.is_some() {
            self.merge.step();
        }
        (before, self.here())
    }

    /// The event after which the divergence with this number happens. For runs that differ from
    /// their very first event, that event.
    pub fn divergence(&mut self, ordinal: u64) -> Option<Step> {
        (ordinal < self.rank.divergences).then(|| {
            self.go_to_last_before(|sight| sight.divergences > ordinal);
            self.here()
        })
    }

    /// The event at which the two runs together have executed more than this many blocks.
    pub fn at_length(&mut self, blocks: u64) -> Step {
        self.first_where(|sight| sight.blocks() > blocks)
    }

    /// The last event that one run has.
    pub fn last(&mut self, side: usize) -> Option<Step> {
        let found = self.go_to_last_before(|sight| sight.walkers[side].ended().is_some());
        found.then(|| self.here())
    }

    /// The event of the MPI call with this index in a run's log.
    pub fn call(&mut self, side: usize, index: u64) -> Option<Step> {
        let is_the_call = |merge: &Merge| {
            let event = merge.walker(side).event();
            merge.presence().includes(side) && event.kind == LevelKind::Mpi && event.mark == index
        };
        // A run reaches a call as soon as it leaves the event before, while the other may lag.
        if self.go_to_last_before(|sight| sight.walkers[side].calls() > index) {
            self.merge.step();
        }
        while self.merge.presence() == Presence::Only(1 - side) {
            self.merge.advance(MAX_EFFORT);
        }
        // Where threads made calls, the indices do not rise along the merge.
        if !is_the_call(&self.merge) {
            self.merge.restore(&self.start);
        }
        while !is_the_call(&self.merge) {
            self.merge.leader()?;
            self.merge.advance(MAX_EFFORT);
        }
        Some(self.here())
    }

    /// The OpenMP thread that ran an event in each run. `None` outside parallel regions.
    pub fn threads(&self, step: &Step) -> [Option<u16>; 2] {
        [0, 1].map(|side| {
            let around = step.positions[side].iter().nth_back(1)?;
            let iteration = (around.kind == LevelKind::Loop).then_some(around.key.count);
            (self.owners[side].as_ref()?).thread_at(step.offsets[side], iteration.unwrap_or(0))
        })
    }

    fn first_where(&mut self, reached: impl Fn(&Sight) -> bool) -> Step {
        if self.go_to_last_before(reached) {
            self.merge.step();
        }
        self.here()
    }

    /// Goes to the last event at which `reached` is false. If there is none, goes to the start.
    fn go_to_last_before(&mut self, reached: impl Fn(&Sight) -> bool) -> bool {
        let reached = |sight: Sight| sight.presence == Presence::Neither || reached(&sight);
        let checkpoints = &self.rank.checkpoints;
        let usable = checkpoints.partition_point(|state| !reached(Sight::of_checkpoint(state)));
        let nearest = checkpoints[..usable].last().unwrap_or(&self.start);
        let blocks = |state| Sight::of_checkpoint(state).blocks();
        let nearest = self.remembered.iter().fold(nearest, |nearest, state| {
            let better = blocks(state) > blocks(nearest) && !reached(Sight::of_checkpoint(state));
            if better { state } else { nearest }
        });
        let here = Sight::of_merge(&self.merge);
        if here.blocks() < Sight::of_checkpoint(nearest).blocks() || reached(here) {
            self.merge.restore(nearest);
        }
        if reached(Sight::of_merge(&self.merge)) {
            return false;
        }
        let (mut effort, mut overshot) = (1, false);
        let mut saved = self.merge.state();
        loop {
            self.spend(effort);
            if !reached(Sight::of_merge(&self.merge)) {
                saved = self.merge.state();
                if effort >= REMEMBERED_EFFORT {
                    self.remember(&saved);
                }
                effort = if overshot {
                    (effort / 2).max(1)
                } else {
                    (effort * 2).min(MAX_EFFORT)
                };
                continue;
            }
            self.merge.restore(&saved);
            if effort == 1 {
                return true;
            }
            (effort, overshot) = (effort / 2, true);
        }
    }

    fn remember(&mut self, state: &merge::State) {
        let room = MAX_REMEMBERED_LEVELS / (state.walkers[0].depth() + state.walkers[1].depth());
        self.remembered.push_front(state.clone());
        self.remembered.truncate(room.min(MAX_REMEMBERED));
    }

    /// Moves on by about `effort` blocks' worth of work: at 1, by exactly one event.
    fn spend(&mut self, effort: u64) {
        if effort < BLOCKS_PER_MOVE {
            return (0..effort).for_each(|_| _ = self.merge.step());
        }
        let goal = Sight::of_merge(&self.merge).blocks() + effort;
        for _ in 0..effort / BLOCKS_PER_MOVE {
            let left = goal.saturating_sub(Sight::of_merge(&self.merge).blocks());
            if left == 0 || self.merge.leader().is_none() {
                break;
            }
            self.merge.advance(left.div_ceil(2));
        }
    }

    fn here(&self) -> Step {
        let (merge, presence) = (&self.merge, self.merge.presence());
        let walkers = [0, 1].map(|side| merge.walker(side));
        Step {
            presence,
            positions: [0, 1].map(|side| match presence.includes(side) {
                true => walkers[side].position(),
                false => Vec::new(),
            }),
            blocks: walkers.map(|walker| walker.state().blocks_before()),
            calls: walkers.map(|walker| walker.state().calls_before()),
            divergences: merge.divergences(),
            offsets: walkers.map(|walker| walker.offset()),
            parting: self.parting(),
        }
    }

    fn parting(&self) -> Option<Parting> {
        let mut ahead = (self.merge.presence() == Presence::Both).then(|| self.merge.clone())?;
        let divergence = ahead.step()?;
        let is_poll = self.rank.is_poll(self.merge.divergences());
        Some(Parting {
            kind: if is_poll { Kind::Poll } else { divergence.kind },
            site: divergence.site,
            next: [0, 1].map(|side| {
                let walker = ahead.walker(side);
                walker.state().ended().is_none().then(|| walker.event())
            }),
        })
    }
}
