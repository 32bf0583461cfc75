//! Random access to the merged events of one rank.
//!
//! Every question is "where does this stop being true?", for something that changes only once
//! along the merge; `bisect` answers those. All that lies in a call, a loop or an iteration is one
//! range of events, so its totals are the difference of the [`Step`]s at [`Target::at`] and
//! [`Target::after`].

mod bisect;
mod coverage;
mod scan;
mod step;

use std::collections::VecDeque;
use std::sync::Arc;

use provscope_trace::merge::{Kind, Merge, Snapshot, Trail};
use provscope_trace::position::{LevelKind, Position};
use provscope_trace::program::Program;
use provscope_trace::strands::Owners;
use provscope_trace::walk::Walker;

use super::{Alignment, Numbers, RankAlignment};
use crate::parse::Rank;

pub use coverage::Coverage;
pub use scan::Sought;
pub use step::{Parting, Step, Target};

/// Owns no borrow, so it can be kept beside the shared [`Alignment`] or sent to a thread.
pub struct Navigator {
    program: Arc<Program>,
    owners: [Option<Arc<Owners>>; 2],
    divergences: u64,
    polls: Numbers,
    merge: Merge,
    start: Snapshot,
    /// The last is at the end.
    checkpoints: Arc<Trail>,
    /// Places that recent questions passed. The next question is usually about somewhere near.
    remembered: VecDeque<Snapshot>,
}

impl Navigator {
    /// `None` if the rank's blocks were not compared.
    pub fn new(alignment: &Alignment, rank: u32) -> Option<Self> {
        alignment.ranks.get(rank as usize)?.blocks?;
        let opened = alignment.runs.each_ref().map(|run| run.rank(rank));
        Self::of_opened(alignment, rank, &opened)
    }

    /// The same, for a rank that is open already.
    pub fn of_opened(alignment: &Alignment, rank: u32, opened: &[Rank; 2]) -> Option<Self> {
        let aligned = &alignment.ranks[rank as usize];
        aligned.blocks?;
        Some(Self {
            owners: opened.each_ref().map(|rank| rank.owners.clone()),
            ..Self::over(alignment.walkers(opened)?, aligned)
        })
    }

    /// Takes fresh walkers of the two streams that `aligned` was made from.
    pub(super) fn over(walkers: [Walker; 2], aligned: &RankAlignment) -> Self {
        let program = walkers[0].program().clone();
        let (mut merge, _) = Merge::start(walkers);
        Self {
            program,
            owners: [None, None],
            divergences: aligned.divergences,
            polls: aligned.polls.clone(),
            start: merge.snapshot(),
            merge,
            checkpoints: aligned.checkpoints.clone(),
            remembered: VecDeque::new(),
        }
    }

    /// The numbers of the divergences that are polling noise.
    pub fn polls(&self) -> &Numbers {
        &self.polls
    }

    /// The first event after `target`, or the end.
    pub fn seek(&mut self, target: &Target) -> Step {
        self.go_to(target);
        self.here()
    }

    /// The first event after `target` that one run has, or the end.
    pub fn seek_in(&mut self, side: usize, target: &Target) -> Step {
        self.go_to(target);
        self.catch_up_with(side);
        self.here()
    }

    /// The last event before `target`.
    pub fn before(&mut self, target: &Target) -> Option<Step> {
        let program = self.program.clone();
        let found = self.go_to_last_before(|at| target.is_passed_by(at, &program));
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
        (ordinal < self.divergences).then(|| {
            self.go_to_last_before(|at| at.divergences > ordinal);
            self.here()
        })
    }

    /// The event at which the two runs together have executed more than this many blocks.
    pub fn at_length(&mut self, blocks: u64) -> Step {
        self.go_to_first(|at| at.length() > blocks);
        self.here()
    }

    /// The last event that one run has.
    pub fn last(&mut self, side: usize) -> Option<Step> {
        let found = self.go_to_last_before(|at| at.walkers[side].has_ended());
        found.then(|| self.here())
    }

    /// The event of the MPI call with this index in a run's log.
    pub fn call(&mut self, side: usize, index: u64) -> Option<Step> {
        let is_the_call = |merge: &Merge| {
            let event = merge.walker(side).event();
            merge.presence().includes(side) && event.kind == LevelKind::Mpi && event.mark == index
        };
        // A run reaches a call as soon as it leaves the event before, while the other may lag.
        self.go_to_first(|at| at.walkers[side].calls() > index);
        self.catch_up_with(side);
        // Where threads made calls, the indices do not rise along the merge.
        if !is_the_call(&self.merge) {
            self.merge.restore(&self.start);
        }
        while !is_the_call(&self.merge) {
            self.merge.leader()?;
            self.merge.advance(u64::MAX);
        }
        Some(self.here())
    }

    /// The OpenMP thread that ran an event in each run. `None` outside parallel regions.
    pub fn threads(&self, step: &Step) -> [Option<u16>; 2] {
        [0, 1].map(|side| {
            let owners = self.owners[side].as_ref()?;
            let around = step.positions[side].outwards().nth(1)?;
            let iteration = (around.kind == LevelKind::Loop).then_some(around.key.count);
            owners.thread_at(step.offsets[side], iteration.unwrap_or(0))
        })
    }

    fn go_to(&mut self, target: &Target) {
        let program = self.program.clone();
        self.go_to_first(|at| target.is_passed_by(at, &program));
    }

    /// Goes on to the event at which one run's walker waits.
    fn catch_up_with(&mut self, side: usize) {
        if !self.merge.presence().includes(side) {
            let own = Target::at_walker(&self.merge.snapshot().walkers[side], &self.program);
            self.go_to(&own);
        }
    }

    fn here(&mut self) -> Step {
        let (here, presence) = (self.merge.snapshot(), self.merge.presence());
        let position = |side: usize| match presence.includes(side) {
            true => here.walkers[side]
                .position(&self.program)
                .unwrap_or_default(),
            false => Position::default(),
        };
        let walkers = [0, 1].map(|side| self.merge.walker(side));
        Step {
            presence,
            positions: [0, 1].map(position),
            blocks: walkers.map(|walker| walker.state().blocks_before()),
            calls: walkers.map(|walker| walker.state().calls_before()),
            divergences: here.divergences,
            offsets: walkers.map(Walker::offset),
            parting: self.parting(&here),
        }
    }

    /// Looks one step ahead of `here`, where the merge is.
    fn parting(&mut self, here: &Snapshot) -> Option<Parting> {
        let parting = self.merge.step().map(|divergence| Parting {
            kind: match self.polls.contains(here.divergences) {
                true => Kind::Poll,
                false => divergence.kind,
            },
            site: divergence.site,
            next: [0, 1].map(|side| {
                let walker = self.merge.walker(side);
                walker.state().ended().is_none().then(|| walker.event())
            }),
        });
        self.merge.restore(here);
        parting
    }
}
