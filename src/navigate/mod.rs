//! Random access to the merged events of one rank.
//!
//! Every question is "where does this stop being true?", for something that changes only once
//! along the merge; a [`Seeker`] answers those. All that lies in a call, a loop or an iteration is one
//! range of events, so its totals are the difference of the [`Step`]s at [`Target::at`] and
//! [`Target::after`].

mod coverage;
pub mod describe;
pub mod last_runs;
pub mod lines;
mod scan;
mod step;

use std::sync::Arc;

use provscope_trace::merge::Kind;
use provscope_trace::position::LevelKind;
use provscope_trace::strands::Owners;
use provscope_trace::walk::Walker;

use crate::align::{Alignment, Numbers, Seeker};
use crate::findings::Event;
use crate::parse::Rank;

pub use crate::align::Target;
pub use coverage::Coverage;
pub use scan::Query;
pub use step::{Parting, Step};

/// Owns no borrow, so it can be kept beside the shared [`Alignment`] or sent to a thread.
pub struct Navigator {
    seeker: Seeker,
    owners: [Option<Arc<Owners>>; 2],
    divergences: u64,
    /// The numbers of the divergences that are polling noise.
    pub polls: Numbers,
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
        Some(Self {
            seeker: alignment.seeker(aligned, opened)?,
            owners: opened.each_ref().map(|rank| rank.owners.clone()),
            divergences: aligned.divergences,
            polls: aligned.polls.clone(),
        })
    }

    /// The first event after `target`, or the end.
    pub fn seek(&mut self, target: &Target) -> Step {
        self.seeker.go_to(target);
        self.here()
    }

    /// The first event after `target` that one run has, or the end.
    pub fn seek_in(&mut self, side: usize, target: &Target) -> Step {
        self.seeker.go_to(target);
        self.seeker.catch_up_with(side);
        self.here()
    }

    /// The last event before `target`.
    pub fn before(&mut self, target: &Target) -> Option<Step> {
        let program = self.seeker.program.clone();
        let is_passed = |at: &_| target.is_passed_by(at, &program);
        let found = self.seeker.go_to_last_before(is_passed);
        found.then(|| self.here())
    }

    /// The events on both sides of `target`, from one search.
    pub fn around(&mut self, target: &Target) -> (Option<Step>, Step) {
        let before = self.before(target);
        if before.is_some() {
            self.seeker.merge.step();
        }
        (before, self.here())
    }

    /// One run's event, if it has it.
    pub fn event(&mut self, side: usize, event: Event) -> Option<Step> {
        let exists = !matches!(event, Event::Divergence(ordinal) if ordinal >= self.divergences);
        (exists && self.seeker.go_to_event(side, event)).then(|| self.here())
    }

    /// The event after which the divergence with this number happens.
    pub fn divergence(&mut self, ordinal: u64) -> Option<Step> {
        self.event(0, Event::Divergence(ordinal))
    }

    /// The event of the MPI call with this index in a run's log.
    pub fn call(&mut self, side: usize, index: u64) -> Option<Step> {
        self.event(side, Event::Call(index))
    }

    /// The event at which the two runs together have executed more than this many blocks.
    pub fn at_length(&mut self, blocks: u64) -> Step {
        self.seeker.go_to_first(|at| at.length() > blocks);
        self.here()
    }

    /// The block with which a run has executed so many, or else its next event.
    pub fn at_block(&mut self, side: usize, blocks: u64) -> Step {
        self.seeker
            .go_to_first(|at| at.walkers[side].blocks() >= blocks);
        self.seeker.catch_up_with(side);
        self.here()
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

    fn here(&mut self) -> Step {
        let positions = self.seeker.positions();
        let walkers = [0, 1].map(|side| self.seeker.merge.walker(side));
        Step {
            presence: self.seeker.merge.presence(),
            positions,
            blocks: walkers.map(|walker| walker.state().blocks_before()),
            calls: walkers.map(|walker| walker.state().calls_before()),
            divergences: self.seeker.merge.divergences(),
            offsets: walkers.map(Walker::offset),
            parting: self.parting(),
        }
    }

    /// Looks one step ahead, and comes back.
    fn parting(&mut self) -> Option<Parting> {
        let here = self.seeker.merge.snapshot();
        let parting = self.seeker.merge.step().map(|divergence| Parting {
            kind: match self.polls.contains(here.divergences) {
                true => Kind::Poll,
                false => divergence.kind,
            },
            site: divergence.site,
            next: [0, 1].map(|side| {
                let walker = self.seeker.merge.walker(side);
                walker.state().ended().is_none().then(|| walker.event())
            }),
        });
        self.seeker.merge.restore(&here);
        parting
    }
}
