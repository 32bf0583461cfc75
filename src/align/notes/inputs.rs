//! What two ranks were given: arguments, variables and libraries.

use itertools::Itertools;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::Notes;
use crate::findings::{Change, ChangeKind};
use crate::parse::Rank;

const MPI: &str = "MPI: ";

pub(super) fn of_summaries(ranks: &[Rank; 2]) -> Vec<Change> {
    let [Some(first), Some(second)] = ranks.each_ref().map(|rank| rank.info.as_ref()) else {
        return Vec::new();
    };
    let words = [first, second].map(|info| info.command.get(1..).unwrap_or_default());
    let ops = capture_diff_slices(Algorithm::Myers, words[0], words[1]);
    let arguments = ops
        .iter()
        .filter(|op| op.tag() != DiffTag::Equal)
        .map(|op| {
            let ranges = [op.old_range(), op.new_range()];
            // A value means little without its flag.
            let flag = words[0][..ranges[0].start]
                .last()
                .filter(|it| it.starts_with('-') && op.tag() == DiffTag::Replace);
            let [old, new] = [0, 1].map(|side| match &words[side][ranges[side].clone()] {
                [] => "nothing".to_owned(),
                words => shell_words::join(flag.into_iter().chain(words)),
            });
            format!("{old} | {new}")
        });
    let arguments = Some(arguments.collect_vec().join("; ")).filter(|it| !it.is_empty());
    let mut changes =
        Vec::from_iter(arguments.map(|what| Change::new(ChangeKind::Arguments, what)));
    if let Some((old, new)) = first
        .mpi
        .as_ref()
        .zip(second.mpi.as_ref())
        .filter(|(a, b)| a != b)
    {
        changes.push(Change::new(
            ChangeKind::Library,
            format!("{MPI}{old} | {new}"),
        ));
    }
    changes
}

/// `known` has the changes of [`of_summaries`].
pub(super) fn of_notes([first, second]: [&Notes; 2], known: &[Change]) -> Vec<Change> {
    let mut changes = Vec::new();
    for (name, old) in &first.variables {
        let Some(new) = second.variables.get(name).filter(|new| new.0 != old.0) else {
            continue;
        };
        let value = |(hash, number): &(Option<u64>, Option<String>)| match hash {
            Some(_) => number.clone(),
            None => Some("unset".to_owned()),
        };
        let what = match (value(old), value(new)) {
            (None, None) => format!("{name} has another value"),
            (old, new) => format!(
                "{name}: {} | {}",
                old.unwrap_or("set".into()),
                new.unwrap_or("set".into())
            ),
        };
        let kind = if name == "OMP_NUM_THREADS" {
            ChangeKind::Threads
        } else {
            ChangeKind::Environment
        };
        changes.push(Change::new(kind, what));
    }
    // Another MPI brings dozens of libraries with it, and a killed rank lists none.
    let has_other_mpi = known.iter().any(|it| it.what.starts_with(MPI));
    if !has_other_mpi && !first.libraries.is_empty() && !second.libraries.is_empty() {
        let both = first
            .libraries
            .iter()
            .merge_join_by(&second.libraries, |a, b| a.0.cmp(b.0));
        let what = both.filter_map(|pair| match pair.left_and_right() {
            (Some((name, _)), _) | (_, Some((name, _)))
                if name.starts_with("libprovscope") || name.starts_with("mca_") =>
            {
                None
            }
            (Some((name, old)), Some((_, new))) => {
                (old != new).then(|| format!("{name} is another build"))
            }
            (Some((name, _)), _) => Some(format!("{name} | nothing")),
            (_, new) => new.map(|(name, _)| format!("nothing | {name}")),
        });
        changes.extend(what.map(|what| Change::new(ChangeKind::Library, what)));
    }
    changes
}
