//! Aligns two runs of one thread.
//!
//! Both walkers meet their positions in rising order, so comparing the two and advancing the one
//! behind visits every event of both, and finds the equal positions together. That takes linear
//! time and no look-ahead. A sequence diff, the obvious rival, needs both traces in memory and may
//! slide a loop's iterations against each other to hide the very branch that is being looked for.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::position::{Level, LevelKind, Node};
use crate::program::{Program, ROOT, Spot};
use crate::stream::Ending;
use crate::walk::{self, EqualBytes, Walker};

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

/// A merge at one event: a checkpoint.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct State {
    pub walkers: [walk::State; 2],
    pub presence: Presence,
    /// Blocks in both runs so far, the current event included.
    pub aligned: u64,
    /// Divergences before the current event.
    pub divergences: u64,
}

impl State {
    /// The current event's position. Empty at the end.
    pub fn position(&self, program: &Program) -> Vec<Level> {
        let side = self.presence.leader();
        side.map_or_else(Vec::new, |side| self.walkers[side].position(program))
    }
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

#[derive(Clone)]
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

    pub fn state(&self) -> State {
        State {
            walkers: [0, 1].map(|side| self.walkers[side].state().clone()),
            presence: self.presence,
            aligned: self.aligned,
            divergences: self.divergences,
        }
    }

    pub fn restore(&mut self, state: &State) {
        for (walker, state) in self.walkers.iter_mut().zip(&state.walkers) {
            walker.restore(state);
        }
        (self.aligned, self.divergences) = (state.aligned, state.divergences);
        (self.common, self.still_current) = (0, 0);
        self.compare();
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
                if moved || self.presence != Presence::Both {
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

    /// The kind and site of the divergence that the step from `events` has just met, and the run
    /// whose instruction that is.
    fn explain(&self, events: [Level; 2]) -> (Kind, [Node; 2], usize) {
        let program = self.walkers[0].program();
        let causes = [0, 1].map(|side| self.walkers[side].cause());
        let stopped =
            |side: usize| self.walkers[side].state().ended().is_some() || causes[side].cut;
        // A step stays within one block, so of two instructions the earlier is where they parted.
        let point = |side: usize| program.points[causes[side].node.0 as usize];
        let decider = match (stopped(0), stopped(1)) {
            (true, _) => 0,
            (_, true) => 1,
            _ => usize::from(point(1) < point(0)),
        };
        let place = |side: usize| self.place(side, causes[side].node, events[side]);
        let mut site = [place(0), place(1)];
        if site[0] != site[1]
            && let Some(other) = program.spot(site[1 - decider])
        {
            site[1 - decider] =
                (program.counterpart(site[decider], other.function_index)).unwrap_or(site[decider]);
        }
        let kind = if stopped(decider) {
            Kind::End
        } else if program.is_call(causes[decider].node) {
            Kind::Call
        } else if self.loops_kept(0) != self.loops_kept(1) {
            Kind::Loop
        } else {
            Kind::Branch
        };
        (kind, site, decider)
    }

    /// In a changed function the last aligned event may be many iterations back, since blocks are
    /// no events there. The call that one run alone makes says better where they parted.
    fn move_parting_to_call(&mut self, side: usize) {
        let walker = &self.walkers[side];
        let (program, call) = (walker.program(), walker.cause().node);
        let depth = walker
            .state()
            .stack()
            .len()
            .saturating_sub((walker.event().kind == LevelKind::Block).into());
        let in_changed = |spot: Spot| program.is_changed(spot.function_index);
        if walker.level(depth).node == call && program.spot(call).is_some_and(in_changed) {
            self.still_current = self.still_current.min(self.common).min(depth);
            self.parted_at.truncate(self.still_current);
            self.parted_at
                .extend((self.still_current..=depth).map(|depth| walker.level(depth)));
            // The last level names the call, and is no frame around it.
            self.parted_at[depth].kind = LevelKind::Foreign;
        }
    }

    /// `node`, or if that is the root, the function that has just ended or begun.
    fn place(&self, side: usize, node: Node, event: Level) -> Node {
        if node != ROOT {
            return node;
        }
        let roots = [side, 1 - side].map(|side| self.walkers[side].level(0));
        let is_frame = |level: &Level| matches!(level.kind, LevelKind::Frame | LevelKind::Return);
        let frame = [event].into_iter().chain(roots).find(is_frame);
        frame.map_or(node, |frame| {
            self.walkers[side].program().entry(frame.function)
        })
    }

    /// How deep into the parting position a run still is, whatever the iterations.
    fn loops_kept(&self, side: usize) -> usize {
        let start = self.common.min(self.parted_at.len() - 1).saturating_sub(1);
        let now = self.walkers[side].state().stack().iter().skip(start);
        let same = now.zip(&self.parted_at[start..self.parted_at.len() - 1]);
        start
            + same
                .take_while(|(now, then)| now.key.point == then.key.point)
                .count()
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
