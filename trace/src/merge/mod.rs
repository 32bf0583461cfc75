//! Aligns two runs of one thread.
//!
//! Both walkers meet their positions in rising order, so comparing the two and advancing the one
//! behind visits every event of both, and finds the equal positions together. That takes linear
//! time and no look-ahead. A sequence diff, the obvious rival, needs both traces in memory and may
//! slide a loop's iterations against each other to hide the very branch that is being looked for.

mod checkpoints;
mod classify;
mod repeats;
mod snapshot;

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::position::{Key, Level, LevelKind, Node};
use crate::stream::Ending;
use crate::walk::{Lockstep, Walker};

pub use checkpoints::{CheckpointList, Interval};
pub use repeats::{RESOLUTION, Repeated, Repeats};
pub use snapshot::Snapshot;

/// Which runs have the current event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Presence {
    Both,
    /// The first (0) or the second (1) alone.
    Only(usize),
    /// Both runs are over.
    Neither,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Branch,
    Loop,
    Call,
    End,
    /// Timing noise. The merge never reports it, since only the MPI calls can show it.
    Poll,
}

/// The runs go different ways after the aligned event at [`Merge::parted_at`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Divergence {
    pub kind: Kind,
    /// What decided, in each run's own build.
    pub site: [Node; 2],
    /// Each run's count of MPI calls up to the divergence.
    pub calls: [u64; 2],
    /// Each run's count of blocks up to the divergence.
    pub blocks: [u64; 2],
}

impl Presence {
    /// A run that has the event.
    #[inline]
    pub fn leader(self) -> Option<usize> {
        match self {
            Self::Both => Some(0),
            Self::Only(side) => Some(side),
            Self::Neither => None,
        }
    }

    pub fn includes(self, side: usize) -> bool {
        self == Self::Both || self == Self::Only(side)
    }
}

pub struct Merge {
    walkers: [Walker; 2],
    presence: Presence,
    aligned: u64,
    divergences: u64,
    /// How many outer levels the two positions share.
    common: usize,
    last_aligned: Option<LastAligned>,
    lockstep: Lockstep,
    repeats: Repeats,
}

/// The latest aligned position from which the merge took a single step.
#[derive(Default)]
struct LastAligned {
    at: Vec<Level>,
    /// How many of its outer levels the first run is still in.
    still_current: usize,
}

impl LastAligned {
    #[inline]
    fn follow(&mut self, stack: &[Level], event: Level) {
        self.at.truncate(self.still_current);
        self.at.extend_from_slice(&stack[self.at.len()..]);
        self.at.push(event);
        self.still_current = stack.len();
    }
}

impl Merge {
    /// Starts at the first event. Runs that begin differently diverge before it.
    pub fn start(walkers: [Walker; 2]) -> (Self, Option<Divergence>) {
        let mut merge = Self::new(walkers);
        let divergence = merge.step_both(&[Level::default(); 2]);
        (merge, divergence)
    }

    /// Starts where the walkers stand, as if they were in one iteration of the loop at `depth`.
    /// `None` if their positions differ in more than that.
    pub fn across_iterations([first, mut second]: [Walker; 2], depth: usize) -> Option<Self> {
        second.renumber(depth, first.key(depth).count);
        let mut merge = Self::new([first, second]);
        merge.compare();
        (merge.presence == Presence::Both).then_some(merge)
    }

    fn new(walkers: [Walker; 2]) -> Self {
        Self {
            walkers,
            presence: Presence::Both,
            aligned: 0,
            divergences: 0,
            common: 0,
            last_aligned: Some(LastAligned::default()),
            lockstep: Lockstep::default(),
            repeats: Repeats::default(),
        }
    }

    #[inline]
    pub fn walker(&self, side: usize) -> &Walker {
        &self.walkers[side]
    }

    #[inline]
    pub fn presence(&self) -> Presence {
        self.presence
    }

    /// A walker that stands on the current event.
    #[inline]
    pub fn leader(&self) -> Option<&Walker> {
        self.presence.leader().map(|side| &self.walkers[side])
    }

    pub fn aligned(&self) -> u64 {
        self.aligned
    }

    /// The blocks that the two runs together have executed.
    pub fn length(&self) -> u64 {
        self.walkers.iter().map(|it| it.state().blocks()).sum()
    }

    #[inline]
    pub fn divergences(&self) -> u64 {
        self.divergences
    }

    /// The position of the divergence that the last move gave. Empty in a merge that was ever
    /// restored, since it takes a copy of the whole stack.
    #[inline]
    pub fn parted_at(&self) -> &[Level] {
        self.last_aligned.as_ref().map_or(&[], |last| &last.at)
    }

    /// Goes to the next event of either run.
    pub fn step(&mut self) -> Option<Divergence> {
        self.repeats.divergences.clear();
        match self.presence {
            Presence::Both => {
                let events = [self.walkers[0].event(), self.walkers[1].event()];
                if let Some(last_aligned) = &mut self.last_aligned {
                    last_aligned.follow(self.walkers[0].state().stack(), events[0]);
                }
                return self.step_both(&events);
            }
            Presence::Only(side) => _ = self.walkers[side].step(),
            Presence::Neither => return None,
        }
        self.arrive();
        None
    }

    /// Goes at least one event and at most about `budget` blocks on. It stops on every MPI call,
    /// after every divergence and where the runs rejoin, but for [`Merge::repeats`].
    pub fn advance(&mut self, budget: u64) -> Option<Divergence> {
        self.advance_with(budget, &mut |_| {})
    }

    /// The same. Where it passes iterations, `repeated` gets the first one's divergences in order.
    #[inline(always)]
    pub fn advance_with(
        &mut self,
        budget: u64,
        repeated: &mut dyn FnMut(&Divergence),
    ) -> Option<Divergence> {
        self.repeats.divergences.clear();
        if (self.presence == Presence::Both && self.move_in_lockstep(budget))
            || self.pass_iterations(budget, repeated)
        {
            return None;
        }
        match self.presence {
            Presence::Both => return self.step(),
            Presence::Only(side) if self.walkers[1 - side].state().ended().is_some() => {
                self.walkers[side].run_on(budget);
            }
            Presence::Only(side) => {
                let goal = self.walkers[1 - side].key(self.common);
                catch_up(&mut self.walkers[side], goal, self.common, budget);
            }
            Presence::Neither => return None,
        }
        self.arrive();
        None
    }

    /// How many bytes were passed without being decoded: in lockstep, and by one walker alone.
    pub fn bytes_in_shortcuts(&self) -> [u64; 2] {
        let alone = self.walkers.iter().map(Walker::bytes_in_shortcuts).sum();
        [self.lockstep.shortcuts.passed, alone]
    }

    /// Says whether that reached another event.
    #[inline]
    fn move_in_lockstep(&mut self, budget: u64) -> bool {
        let [first, second] = &mut self.walkers;
        if !first.can_lockstep_with(second) {
            return false;
        }
        let blocks = first.visible_blocks();
        let moved = first.move_in_lockstep(second, &mut self.lockstep, budget);
        self.aligned += first.visible_blocks() - blocks;
        self.compare();
        moved || self.presence != Presence::Both
    }

    fn step_both(&mut self, events: &[Level; 2]) -> Option<Divergence> {
        let [first, second] = &mut self.walkers;
        let calls = [first.state().calls(), second.state().calls()];
        let blocks = [first.state().blocks(), second.state().blocks()];
        first.step();
        second.step();
        let open = [first.still_open(), second.still_open()];
        self.arrive();
        // A damaged record does not show where its run went, so its end is no divergence.
        let lost = |walker: &Walker| matches!(walker.state().ended(), Some(Ending::Broken(_)));
        if !matches!(self.presence, Presence::Only(_)) || self.walkers.iter().any(lost) {
            return None;
        }
        self.divergences += 1;
        let (kind, site, decider) = self.classify(events, open);
        if kind == Kind::Call {
            self.move_parting_to_call(decider);
        }
        Some(Divergence {
            kind,
            site,
            calls,
            blocks,
        })
    }

    #[inline]
    fn arrive(&mut self) {
        self.compare();
        if self.presence == Presence::Both {
            self.aligned += u64::from(self.walkers[0].event().kind == LevelKind::Block);
        }
    }

    fn compare(&mut self) {
        let [first, second] = &mut self.walkers;
        let untouched = [first.take_untouched(), second.take_untouched()];
        if let Some(last_aligned) = &mut self.last_aligned {
            last_aligned.still_current = last_aligned.still_current.min(untouched[0]);
        }
        self.common = self.common.min(untouched[0]).min(untouched[1]);
        first.reach(self.common);
        second.reach(self.common);
        self.presence = match (first.state().ended(), second.state().ended()) {
            (Some(_), Some(_)) => Presence::Neither,
            (None, Some(_)) => Presence::Only(0),
            (Some(_), None) => Presence::Only(1),
            (None, None) => match order(first, second, &mut self.common) {
                Ordering::Less => Presence::Only(0),
                Ordering::Equal => Presence::Both,
                Ordering::Greater => Presence::Only(1),
            },
        };
    }
}

/// Orders two walkers' positions, given that they share `common` levels, and raises that to how
/// many they do share.
#[inline(always)]
pub(crate) fn order(first: &Walker, second: &Walker, common: &mut usize) -> Ordering {
    let depths = [first.state().depth(), second.state().depth()];
    loop {
        let order = first.key(*common).cmp(&second.key(*common));
        if order.is_ne() || *common >= depths[0].min(depths[1]) {
            return order.then(depths[0].cmp(&depths[1]));
        }
        *common += 1;
    }
}

/// Moves `behind` towards a position that it first differs from in `goal`, at `depth`.
#[inline]
pub(crate) fn catch_up(behind: &mut Walker, goal: Key, depth: usize, budget: u64) -> bool {
    let whole_loop = behind.key(depth).point < goal.point;
    behind.leave(depth, whole_loop, budget)
}
