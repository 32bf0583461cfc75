//! What was not compared, said plainly.

use std::collections::BTreeSet;

use provscope_trace::stream::Ending;

use super::RankSet;
use crate::align::{Alignment, Compared, RankAlignment};

fn ranks_where(alignment: &Alignment, holds: impl Fn(&RankAlignment) -> bool) -> RankSet {
    let ranks = (0..).zip(&alignment.ranks);
    let ranks = ranks.filter_map(|(rank, aligned)| holds(aligned).then_some(rank));
    ranks.collect()
}

pub(super) fn damage(alignment: &Alignment) -> Vec<String> {
    let mut damage = Vec::new();
    for (side, run) in alignment.runs.iter().enumerate() {
        let killed = ranks_where(alignment, |rank| rank.endings[side] == Ending::Killed);
        if !killed.is_empty() {
            damage.push(format!(
                "{} of {} did not finish: compared as far as the record goes",
                killed.named(),
                run.name()
            ));
        }
        for (rank, aligned) in alignment.ranks.iter().enumerate() {
            if let Ending::Broken(problem) = &aligned.endings[side] {
                damage.push(format!(
                    "rank {rank} of {} was not compared in full: {problem}",
                    run.name()
                ));
            }
        }
    }
    damage
}

pub(super) fn limits(alignment: &Alignment, unused_patterns: &[&String]) -> Vec<String> {
    let mut notes = Vec::new();
    for note in alignment.runs.iter().flat_map(|run| &run.notes) {
        if !notes.contains(note) {
            notes.push(note.clone());
        }
    }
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
    let caveats: BTreeSet<_> = alignment
        .ranks
        .iter()
        .flat_map(|rank| &rank.caveats)
        .collect();
    for caveat in caveats {
        note(&|rank| rank.caveats.contains(caveat), &caveat.to_string());
    }
    match alignment.compared {
        Compared::Blocks => note(
            &|rank| rank.blocks.is_none() && rank.calls.is_some(),
            "a run has no block trace, so only MPI calls were compared",
        ),
        Compared::Calls => notes.push(
            "only MPI calls were compared, which is coarser: build with `provscope cc` to see \
             branches"
                .to_owned(),
        ),
    }
    let unused = unused_patterns.iter();
    notes.extend(unused.map(|pattern| format!("nothing differs at the ignored site {pattern}")));
    notes
}
