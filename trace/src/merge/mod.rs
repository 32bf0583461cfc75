//! Aligns two runs of one thread.
//!
//! Both walkers meet their positions in rising order, so comparing the two and advancing the one
//! behind visits every event of both, and finds the equal positions together. That takes linear
//! time and no look-ahead. A sequence diff, the obvious rival, needs both traces in memory and may
//! slide a loop's iterations against each other to hide the very branch that is being looked for.

mod explain;
mod snapshot;

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::position::{Level, LevelKind, Node};
use crate::stream::Ending;
use crate::walk::{EqualBytes, Walker};

pub use snapshot::{Snapshot, Trail};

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
    /// Timing noise. The merge never says this; it takes the MPI calls to tell.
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
    /// The latest aligned position that was stepped from, and how much of it is still current.
    parted_at: Vec<Level>,
    still_current: usize,
    equal: EqualBytes,
    /// The unaligned blocks of each run and the divergences, and since how many aligned blocks
    /// they are known to have been so.
    steady: ([u64; 3], u64),
}

impl Merge {
    /// Starts at the first event. Runs that begin differently diverge before it.
    pub fn start(walkers: [Walker; 2]) -> (Self, Option<Divergence>) {
        let mut merge = Self {
            walkers,
            presence: Presence::Both,
            aligned: 0,
            divergences: 0,
            common: 0,
            parted_at: Vec::new(),
            still_current: 0,
            equal: EqualBytes::default(),
            steady: Default::default(),
        };
        let divergence = merge.step_both([Level::default(); 2]);
        (merge, divergence)
    }

    pub fn walker(&self, side: usize) -> &Walker {
        &self.walkers[side]
    }

    pub fn presence(&self) -> Presence {
        self.presence
    }

    /// A walker that stands on the current event.
    pub fn leader(&self) -> Option<&Walker> {
        self.presence.leader().map(|side| &self.walkers[side])
    }

    pub fn aligned(&self) -> u64 {
        self.aligned
    }

    pub fn divergences(&self) -> u64 {
        self.divergences
    }

    /// The position of the divergence that the last move gave.
    pub fn parted_at(&self) -> &[Level] {
        &self.parted_at
    }

    /// Goes to the next event of either run.
    pub fn step(&mut self) -> Option<Divergence> {
        match self.presence {
            Presence::Both => {
                let events = [0, 1].map(|side| self.walkers[side].event());
                let stack = self.walkers[0].state().stack();
                self.parted_at.truncate(self.still_current);
                self.parted_at
                    .extend_from_slice(&stack[self.parted_at.len()..]);
                self.parted_at.push(events[0]);
                self.still_current = stack.len();
                return self.step_both(events);
            }
            Presence::Only(side) => _ = self.walkers[side].step(),
            Presence::Neither => return None,
        }
        self.arrive();
        None
    }

    /// Goes at least one event and at most about `budget` blocks on. It stops on every MPI call,
    /// after every divergence and where the runs rejoin.
    pub fn advance(&mut self, budget: u64) -> Option<Divergence> {
        match self.presence {
            Presence::Both => {
                let [first, second] = &mut self.walkers;
                let blocks = first.state().blocks();
                let moved = first.stride(second, &mut self.equal, budget);
                self.aligned += first.state().blocks() - blocks;
                self.compare();
                if moved || self.presence != Presence::Both || self.skip_in_two_builds(budget) {
                    return None;
                }
                return self.step();
            }
            Presence::Only(side) if self.walkers[1 - side].state().ended().is_some() => {
                self.walkers[side].run_on(budget);
            }
            Presence::Only(side) => {
                let [first, second] = &mut self.walkers;
                let (behind, ahead) = if side == 0 {
                    (first, second)
                } else {
                    (second, first)
                };
                catch_up(behind, ahead.level(self.common), self.common, budget);
            }
            Presence::Neither => return None,
        }
        self.arrive();
        None
    }

    /// Two builds of a function share no instructions, so no stride is made in it. But all
    /// iterations of a counted loop are alike: once a whole one was aligned, so are the rest.
    fn skip_in_two_builds(&mut self, budget: u64) -> bool {
        let [first, second] = &mut self.walkers;
        let Some(weight) =
            (first.repeated_blocks()).filter(|it| second.repeated_blocks() == Some(*it))
        else {
            return false;
        };
        let blocks = [first.state().blocks(), second.state().blocks()];
        let misfits = [
            blocks[0] - self.aligned,
            blocks[1] - self.aligned,
            self.divergences,
        ];
        if self.steady.0 != misfits || self.steady.1 > self.aligned {
            self.steady = (misfits, self.aligned);
        }
        if self.aligned - self.steady.1 <= weight || !first.skip_with(second, budget) {
            return false;
        }
        self.aligned += first.state().blocks() - blocks[0];
        self.compare();
        true
    }

    fn step_both(&mut self, events: [Level; 2]) -> Option<Divergence> {
        let calls = [0, 1].map(|side| self.walkers[side].state().calls());
        let blocks = [0, 1].map(|side| self.walkers[side].state().blocks());
        self.walkers.iter_mut().for_each(|walker| _ = walker.step());
        self.arrive();
        // Where a record is lost, nothing is known about where its run went.
        let lost = |walker: &Walker| matches!(walker.state().ended(), Some(Ending::Broken(_)));
        if !matches!(self.presence, Presence::Only(_)) || self.walkers.iter().any(lost) {
            return None;
        }
        self.divergences += 1;
        let (kind, site, decider) = self.explain(events);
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

    fn arrive(&mut self) {
        self.compare();
        let block = self.walkers[0].event().kind == LevelKind::Block;
        self.aligned += u64::from(block && self.presence == Presence::Both);
    }

    fn compare(&mut self) {
        let [first, second] = &mut self.walkers;
        let untouched = [first.take_untouched(), second.take_untouched()];
        self.still_current = self.still_current.min(untouched[0]);
        self.common = self.common.min(untouched[0]).min(untouched[1]);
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
pub(crate) fn order(first: &Walker, second: &Walker, common: &mut usize) -> Ordering {
    let depths = [first, second].map(|walker| walker.state().stack().len());
    loop {
        let order = first.level(*common).key.cmp(&second.level(*common).key);
        if order.is_ne() || *common >= depths[0].min(depths[1]) {
            return order.then(depths[0].cmp(&depths[1]));
        }
        *common += 1;
    }
}

/// Moves `behind` towards a position that it first differs from in `goal`, at `depth`.
pub(crate) fn catch_up(behind: &mut Walker, goal: Level, depth: usize, budget: u64) -> bool {
    let whole_loop = behind.level(depth).key.point < goal.key.point;
    behind.leave(depth, whole_loop, budget)
}
