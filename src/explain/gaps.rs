//! What was not compared.

use itertools::Itertools;
use provscope_trace::stream::Ending;

use crate::align::{Alignment, Caveat, RankAlignment};
use crate::findings::{Compared, Gap, GapKind, RankSet, RunSummary};
use crate::parse::Run;

/// What limits one run as a whole.
pub fn of_run(run: &Run) -> Option<Gap> {
    run.has_stopped().then(|| Gap {
        kind: GapKind::UnrecordedProcess,
        what: format!(
            "{} lacks part of its job: a write failed, or a second MPI job was started",
            run.path.display()
        ),
    })
}

/// The gaps, and the notes that are no gaps.
pub(super) fn find(alignment: &Alignment, runs: &[RunSummary]) -> (Vec<Gap>, Vec<String>) {
    let ranks = || (0..).zip(&alignment.ranks);
    let ranks_where = |holds: &dyn Fn(&RankAlignment) -> bool| {
        let found = RankSet::from_iter(ranks().filter(|(_, it)| holds(it)).map(|(rank, _)| rank));
        (!found.is_empty()).then(|| found.named())
    };
    let mut gaps = Vec::from_iter(alignment.runs.iter().filter_map(of_run).dedup());
    let mut add = |kind, what| gaps.push(Gap { kind, what });
    for (side, run) in runs.iter().map(|run| &run.name).enumerate() {
        if let Some(ranks) = ranks_where(&|rank| rank.endings[side] == Ending::Killed) {
            let what =
                format!("{ranks} of {run} did not finish: compared as far as the record goes");
            add(GapKind::Unfinished, what);
        }
        for (rank, aligned) in ranks() {
            if let Ending::Broken(problem) = &aligned.endings[side] {
                let what = format!("rank {rank} of {run} was not compared in full: {problem}");
                add(GapKind::Damaged, what);
            }
        }
    }
    let is_traced = alignment.compared == Compared::Blocks;
    if let Some(ranks) = ranks_where(&|rank| rank.blocks.is_some() && rank.calls.is_none()) {
        let what = format!("{ranks}: a run has no call log, so messages were not compared");
        add(GapKind::NoCallLog, what);
    }
    if let Some(ranks) = ranks_where(&|rank| rank.messages.unhashed) {
        let kind =
            (alignment.runs[0].manifest()).map_or(GapKind::NoHashes, |_| GapKind::UnhashedData);
        let what = "the content of some messages was not recorded, so it was not compared";
        add(kind, format!("{ranks}: {what}"));
    }
    if let Some(ranks) = ranks_where(&|it| is_traced && it.blocks.is_none() && it.calls.is_some()) {
        let what = format!("{ranks}: a run has no block trace, so only MPI calls were compared");
        add(GapKind::NoBlockTrace, what);
    }
    let notes = alignment.runs.iter().flat_map(|run| &run.notes);
    let mut notes = notes.unique().cloned().collect_vec();
    let caveats = ranks().flat_map(|(rank, aligned)| std::iter::repeat(rank).zip(&aligned.caveats));
    for (caveat, ranks) in RankSet::group(caveats) {
        let ranks = ranks.named();
        match caveat {
            Caveat::Bounded => {
                let what = "the calls were aligned a window at a time, so a long difference may \
                            look longer than it is";
                add(GapKind::WindowedCalls, format!("{ranks}: {what}"));
            }
            Caveat::VagueSites => {
                let what = "the builds differ and their lines cannot be matched, so some call \
                            sites are not told apart";
                add(GapKind::AmbiguousSites, format!("{ranks}: {what}"));
            }
            Caveat::Unrecorded(what) => {
                let what = format!("{ranks}: not recorded, so not compared: {what}");
                add(GapKind::UnrecordedCalls, what);
            }
            Caveat::ExitStatuses([first, second]) => notes.push(format!(
                "{ranks}: the exit status is {first} in one run and {second} in the other"
            )),
        }
    }
    if !is_traced {
        let what = "only MPI calls were compared, which is coarser: build with `provscope cc` to \
                    see branches";
        add(GapKind::NoBlockTrace, what.into());
    }
    (gaps, notes)
}
