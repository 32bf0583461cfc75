//! What was not compared, said plainly.

use provscope_trace::layout;
use provscope_trace::stream::Ending;
use rustc_hash::FxHashSet;

use crate::align::{Alignment, Compared, RankAlignment};
use crate::findings::RankSet;
use crate::parse::Run;

/// Short names that tell the two runs apart.
pub fn run_names(alignment: &Alignment) -> [String; 2] {
    let runs = alignment.runs.each_ref();
    match runs[0].name() == runs[1].name() {
        true => runs.map(|run| run.path.display().to_string()),
        false => runs.map(|run| run.name()),
    }
}

/// Whether a process went on unrecorded. If it was of a second MPI job, no rank shows that.
pub(super) fn has_stopped(run: &Run) -> bool {
    layout::stopped(&run.path).symlink_metadata().is_ok()
}

/// What limits one run as a whole.
pub fn of_run(run: &Run) -> impl Iterator<Item = String> {
    let stopped = has_stopped(run).then(|| {
        format!(
            "{} lacks part of its job: a write failed, or a second MPI job was started",
            run.path.display()
        )
    });
    run.notes.iter().cloned().chain(stopped)
}

fn ranks_where(alignment: &Alignment, holds: impl Fn(&RankAlignment) -> bool) -> RankSet {
    let ranks = (0..).zip(&alignment.ranks);
    let ranks = ranks.filter_map(|(rank, aligned)| holds(aligned).then_some(rank));
    ranks.collect()
}

pub(super) fn damage(alignment: &Alignment) -> Vec<String> {
    let mut damage = Vec::new();
    for (side, run) in run_names(alignment).iter().enumerate() {
        let killed = ranks_where(alignment, |rank| rank.endings[side] == Ending::Killed);
        if !killed.is_empty() {
            damage.push(format!(
                "{} of {run} did not finish: compared as far as the record goes",
                killed.named()
            ));
        }
        for (rank, aligned) in alignment.ranks.iter().enumerate() {
            if let Ending::Broken(problem) = &aligned.endings[side] {
                damage.push(format!(
                    "rank {rank} of {run} was not compared in full: {problem}"
                ));
            }
        }
    }
    damage
}

pub(super) fn limits(alignment: &Alignment, unused_patterns: &[&String]) -> Vec<String> {
    let mut notes: Vec<_> = alignment.runs.iter().flat_map(of_run).collect();
    let mut said = FxHashSet::default();
    notes.retain(|note| said.insert(note.clone()));
    let mut note = |holds: &dyn Fn(&RankAlignment) -> bool, what: &str| {
        let ranks = ranks_where(alignment, holds);
        if !ranks.is_empty() {
            notes.push(format!("{}: {what}", ranks.named()));
        }
    };
    note(
        &|rank| rank.blocks.is_some() && rank.calls.is_none(),
        "a run has no call log, so messages were not compared",
    );
    note(
        &|rank| rank.messages.unhashed,
        "the content of some messages was not recorded, so it was not compared",
    );
    let is_traced = alignment.compared == Compared::Blocks;
    note(
        &|rank| is_traced && rank.blocks.is_none() && rank.calls.is_some(),
        "a run has no block trace, so only MPI calls were compared",
    );
    let ranks = (0..).zip(&alignment.ranks);
    let caveats = ranks.flat_map(|(rank, aligned)| std::iter::repeat(rank).zip(&aligned.caveats));
    for (caveat, ranks) in RankSet::by_remark(caveats) {
        notes.push(format!("{}: {caveat}", ranks.named()));
    }
    if !is_traced {
        notes.push(
            "only MPI calls were compared, which is coarser: build with `provscope cc` to see \
             branches"
                .to_owned(),
        );
    }
    let unused = unused_patterns.iter();
    notes.extend(unused.map(|pattern| format!("nothing differs at the ignored site {pattern}")));
    notes
}
