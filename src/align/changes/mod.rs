//! What differs around two runs: their sources and builds, and the files that they read and wrote.

mod edits;
mod files;

use std::collections::BTreeSet;
use std::ops::Range;

use itertools::Itertools;
use provscope_trace::manifest::Outcome;
use provscope_trace::surroundings::{File, Role, Surroundings};

use super::tolerance::Tolerance;
use crate::findings::{Change, ChangeKind};
use crate::parse::Run;
pub use edits::Edit;
pub(super) use files::Baselines;
pub use files::Written;

#[derive(Default)]
pub struct Changes {
    /// Those that change code.
    pub edits: Vec<Edit>,
    /// Of the builds and the input files.
    pub others: Vec<Change>,
    /// The files that differ.
    pub written: Vec<Written>,
    /// The name of a written file that could not be hashed.
    pub unread: Option<String>,
    /// Of the two commands, if they differ.
    pub statuses: Option<[i32; 2]>,
    /// Whether both runs hold their files, and whether there were any that they wrote.
    pub has_files: Option<bool>,
}

impl Changes {
    /// For each run, the path and the lines of every edit.
    pub fn stretches(&self) -> [Vec<(&str, Range<u32>)>; 2] {
        [0, 1].map(|side| {
            let edits = self.edits.iter();
            Vec::from_iter(edits.map(|it| (&it.paths[side][..], it.statements[side].clone())))
        })
    }

    pub(super) fn of(runs: &[Run; 2], tolerance: Option<Tolerance>, baselines: &Baselines) -> Self {
        let (edits, mut others) = edits::find(runs);
        let [old, new] = runs.each_ref().map(|run| run.rank_count);
        others
            .extend((old != new).then(|| Change::new(ChangeKind::Ranks, format!("{old} | {new}"))));
        let status = |run: &Run| match run.manifest()?.outcome? {
            Outcome::Exit(status) => Some(status),
            Outcome::Signal(signal) => Some(128 + signal),
        };
        let statuses = status(&runs[0]).zip(status(&runs[1]));
        let mut changes = Self {
            edits,
            others,
            statuses: statuses.filter(|(a, b)| a != b).map(Into::into),
            ..Self::default()
        };
        let [Some(first), Some(second)] = runs.each_ref().map(Run::surroundings) else {
            return changes;
        };
        let Self { edits, others, .. } = &mut changes;
        let sets = |kind, field: fn(&Surroundings) -> &BTreeSet<String>| {
            sets(field(first), field(second)).map(|what| Change::new(kind, what))
        };
        let compilers = sets(ChangeKind::Compiler, |it| &it.compilers);
        // Two compilers spell their flags differently.
        others.extend(compilers.or_else(|| sets(ChangeKind::Flags, |it| &it.flags)));
        if runs
            .iter()
            .any(|run| run.manifest().is_some_and(|it| it.no_data))
        {
            return changes;
        }
        let inputs = files::pairs([first, second], Role::Input).into_iter();
        // A script is a source too.
        let is_edited = |path: &str| edits.iter().any(|edit| edit.paths[1] == path);
        let inputs = inputs.filter(|pair| !pair[1].is_some_and(|file| is_edited(&file.path)));
        others.extend(inputs.flat_map(|pair| files::input(runs, pair)));
        let outputs = files::pairs([first, second], Role::Output);
        let is_unread = |file: &&File| file.hash.is_none();
        let (unread, outputs): (Vec<_>, Vec<_>) =
            (outputs.into_iter()).partition(|pair| pair.iter().flatten().any(is_unread));
        let unread = unread.into_iter().flatten().flatten().find(is_unread);
        Self {
            unread: unread.map(|file| file.name.clone()),
            has_files: Some(!outputs.is_empty()),
            written: outputs
                .into_iter()
                .filter_map(|pair| files::output(runs, pair, tolerance, baselines))
                .collect(),
            ..changes
        }
    }
}

/// What only each has. `None` if that is nothing, or if either is not known.
fn sets(first: &BTreeSet<String>, second: &BTreeSet<String>) -> Option<String> {
    let own = |own: &BTreeSet<String>, other| match own.difference(other).join(" ") {
        // The start-up files of any program name GCC.
        only if only.is_empty() && own.iter().all(|it| !it.starts_with('-')) => {
            own.iter().join(" ")
        }
        only if only.is_empty() => "nothing".to_owned(),
        only => only,
    };
    (first != second && !first.is_empty() && !second.is_empty())
        .then(|| format!("{} | {}", own(first, second), own(second, first)))
}
