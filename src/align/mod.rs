//! Compares two runs: where each rank diverges, which calls correspond, and which messages differ.
//!
//! [`Alignment`] holds all that is costly and does not depend on what the user ignores. It keeps
//! counts and checkpoints, never the events, which a [`Seeker`] walks to on demand.

mod blocks;
mod cache;
mod calls_only;
mod caveats;
mod changes;
pub mod computed;
mod excuses;
mod lines;
mod locate;
pub mod messages;
pub mod notes;
mod numbers;
mod pairing;
mod polls;
mod related;
mod repeats;
pub mod results;
mod schedule;
mod seek;
mod sites;
mod target;
mod tolerance;

use std::sync::Arc;

use anyhow::Result;
use provscope_trace::merge;
use provscope_trace::program::Program;
use provscope_trace::program::compilers::unalignable;
use provscope_trace::stream::{Ending, Stream};
use provscope_trace::walk::{RootOrder, Walker};
use serde::{Deserialize, Serialize};

use crate::findings::{Compared, Event, Reason};
use crate::os::progress::{Cancelled, Progress};
use crate::parse::{Rank, Run};

pub use blocks::seeker_of;
pub use cache::Indexed;
pub use caveats::Caveat;
pub use changes::{Changes, Edit, Written};
pub use excuses::Excuses;
pub use locate::{Located, start_of};
pub use numbers::Numbers;
pub use pairing::{Pairing, Stretch};
pub use provscope_trace::merge::{Kind, Presence};
use results::{Layout, Results};
pub use seek::Seeker;
pub use sites::{Occurrence, SiteTally};
pub use target::Target;
pub use tolerance::{ROUNDING, Tolerance};

/// A rank's share of the progress bar.
const RANK_UNITS: u64 = 1000;

pub struct Alignment {
    pub runs: [Run; 2],
    pub program: Arc<Program>,
    pub compared: Compared,
    /// Why only results are compared, if so.
    pub layout: Option<Layout>,
    pub results: Results,
    /// Every rank that both runs have, in order.
    pub ranks: Vec<RankAlignment>,
    pub changes: Changes,
    pub excuses: Excuses,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RankAlignment {
    /// Blocks that each run executed. `None` if this rank's blocks were not compared.
    pub blocks: Option<[u64; 2]>,
    /// Blocks at positions that both runs have.
    pub aligned: u64,
    /// MPI calls that each run made. `None` if a run has no call log.
    pub calls: Option<[u64; 2]>,
    /// With anything but `Closed`, part of that run was not compared.
    pub endings: [Ending; 2],
    /// How many there are of every kind. They are numbered from 0 in the order of the merge.
    pub divergences: u64,
    /// In the order of their first occurrence.
    pub sites: Vec<SiteTally>,
    /// The numbers of the divergences of kind `poll`.
    pub polls: Numbers,
    pub pairing: Pairing,
    pub messages: messages::Differences,
    pub notes: notes::Differences,
    pub caveats: Vec<Caveat>,
    pub checkpoints: Arc<merge::CheckpointList>,
    /// The positions of a few events, by run.
    pub located: Vec<((usize, Event), Located)>,
    /// How many MPI calls the first run had made when the OpenMP schedules first differed.
    pub rescheduled: Option<u64>,
}

impl RankAlignment {
    pub fn has_other_clocks(&self) -> bool {
        !self.notes.clocks.is_empty() || self.messages.first_clock.is_some()
    }

    fn uncompared(ranks: &[Rank; 2]) -> Self {
        Self {
            blocks: None,
            aligned: 0,
            calls: messages::logs(ranks).map(|logs| logs.map(|log| log.len())),
            endings: ranks.each_ref().map(Rank::ending),
            divergences: 0,
            sites: Vec::new(),
            polls: Numbers::default(),
            pairing: Pairing::default(),
            messages: messages::Differences::default(),
            notes: notes::Differences::default(),
            caveats: caveats::stated(ranks),
            checkpoints: Arc::default(),
            located: Vec::new(),
            rescheduled: None,
        }
    }

    /// Notes how a run's record ends, unless something worse is known.
    fn note_ending(&mut self, side: usize, ending: Ending) {
        self.endings[side] = self.endings[side].clone().or_worse(ending);
    }

    /// How long the two runs are together, in blocks or else calls.
    pub fn length(&self) -> u64 {
        self.blocks.or(self.calls).into_iter().flatten().sum()
    }
}

impl Alignment {
    /// `None` unless the blocks of these opened ranks were compared.
    pub fn seeker(&self, aligned: &RankAlignment, ranks: &[Rank; 2]) -> Option<Seeker> {
        aligned.blocks?;
        let walkers = self.walkers(ranks)?;
        Some(Seeker::new(walkers, aligned.checkpoints.clone()))
    }

    /// `None` unless both ranks have blocks to compare.
    fn walkers(&self, ranks: &[Rank; 2]) -> Option<[Walker; 2]> {
        let streams = [ranks[0].blocks.clone()?, ranks[1].blocks.clone()?];
        let walker =
            |stream: Arc<Stream>| Walker::new(self.program.clone(), stream as _, self.root_order());
        (self.compared == Compared::Blocks).then(|| streams.map(walker))
    }

    /// All that these opened ranks printed.
    pub fn printed(&self, rank: u32, ranks: &[Rank; 2]) -> Vec<notes::LinePair> {
        notes::side_by_side(
            ranks,
            self.excuses.tolerance,
            &self.excuses.of_lines(rank, ranks),
        )
    }

    pub fn root_order(&self) -> RootOrder {
        match self.runs.iter().all(|run| run.traces_main) {
            true => RootOrder::ByName,
            false => RootOrder::AsRun,
        }
    }

    /// Short names that tell the two runs apart.
    pub fn run_names(&self) -> [String; 2] {
        let runs = self.runs.each_ref();
        match runs[0].name() == runs[1].name() {
            true => runs.map(|run| run.path.display().to_string()),
            false => runs.map(Run::name),
        }
    }

    pub fn has_replay(&self) -> bool {
        let mut manifests = self.runs.iter().filter_map(Run::manifest);
        manifests.any(|manifest| manifest.replay_of.is_some())
    }

    fn prepare(runs: [Run; 2], excuses: Excuses) -> Result<Self> {
        let layout = Layout::of(&runs);
        if layout.is_none() {
            related::check_rank_counts(&runs)?;
        }
        let modules = runs.each_ref().map(|run| &run.modules[..]);
        let mut program = Program::link_with(modules, &|side, path| runs[side].source(path).ok());
        program.skips_accesses = Run::either_lacks_accesses(&runs);
        let program = Arc::new(program);
        let compared = if layout.is_some() {
            calls_only::check_programs(&runs)?;
            Compared::Results
        } else if runs.iter().any(|run| run.modules.is_empty()) || unalignable(modules).is_some() {
            calls_only::check_programs(&runs)?;
            Compared::Calls
        } else {
            related::check_programs(&runs, &program)?;
            Compared::Blocks
        };
        Ok(Self {
            runs,
            program,
            compared,
            layout,
            results: Results::default(),
            ranks: Vec::new(),
            changes: Changes::default(),
            excuses,
        })
    }

    /// All that is done for one rank where only results are compared. The last rank of the smaller
    /// run also stands for the other's further ranks.
    fn note_output_and_endings(&self, rank: u32, ranks: &[Rank; 2], result: &mut RankAlignment) {
        match notes::compare(&self.runs, ranks, None, &[], &[]) {
            // Each rank has another share of the work.
            Ok(notes) => {
                result.notes = notes::Differences {
                    computed: Default::default(),
                    ..notes
                }
            }
            Err((side, problem)) => result.note_ending(side, Ending::Broken(problem)),
        }
        (result.notes.printed.iter_mut()).for_each(|it| it.excuse = Some(Reason::Output));
        for (side, run) in self.runs.iter().enumerate() {
            let last = if rank + 1 == self.rank_count() {
                run.rank_count
            } else {
                rank + 1
            };
            (rank..last).for_each(|own| result.note_ending(side, results::ending(run, own)));
        }
    }

    fn rank_count(&self) -> u32 {
        self.runs[0].rank_count.min(self.runs[1].rank_count)
    }

    fn align_rank(
        &self,
        rank: u32,
        ranks: &[Rank; 2],
        progress: &Progress,
    ) -> Result<RankAlignment, Cancelled> {
        let mut result = RankAlignment::uncompared(ranks);
        if self.layout.is_some() {
            self.note_output_and_endings(rank, ranks, &mut result);
            return progress.advance(RANK_UNITS).map(|()| result);
        }
        let logs = messages::logs(ranks);
        if let Some(walkers) = self.walkers(ranks) {
            blocks::align(walkers, logs, &mut result, progress)?;
        } else {
            if let Some(logs) = logs {
                let (endings, caveats) = (&mut result.endings, &mut result.caveats);
                let calls = calls_only::align(&self.runs, logs, endings, caveats);
                (result.sites, result.polls) = (calls.sites, calls.polls);
                (result.divergences, result.pairing) = (calls.divergences, calls.pairing);
            }
            progress.advance(RANK_UNITS)?;
        }
        let tolerance = self.excuses.tolerance;
        let computed = Vec::from_iter(self.excuses.of_rank(rank).map(|it| &it.notes.computed));
        match notes::compare(
            &self.runs,
            ranks,
            tolerance,
            &self.excuses.of_lines(rank, ranks),
            &computed,
        ) {
            Ok(notes) => result.notes = notes,
            Err((side, problem)) => result.note_ending(side, Ending::Broken(problem)),
        }
        let known = messages::Known {
            pairing: &result.pairing,
            endings: &result.endings,
            sites: &result.sites,
            clocks: &result.notes.clocks,
            tolerance,
            baselines: self.excuses.of_messages(rank),
        };
        let (messages, damage) = messages::compare(&self.runs, ranks, known);
        result.messages = messages;
        if let Some((side, problem)) = damage {
            result.note_ending(side, Ending::Broken(problem));
        }
        result.rescheduled = schedule::first_rescheduled(&self.runs, ranks, rank);
        locate::first_differences(self, ranks, &mut result);
        Ok(result)
    }
}
