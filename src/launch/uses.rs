//! Works out from the ranks' notes whether each file was an input, an output or both.

use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::Result;
use provscope_trace::format::{RunReader, section};
use provscope_trace::notes::{Access, Note, What, modified};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::findings::Groups;

/// A file's size, and its time in nanoseconds.
pub type State = (u64, i64);

pub struct Used {
    pub path: PathBuf,
    /// As the first rank to open it gave it.
    pub name: String,
    pub rank: u32,
    /// Whether the job read what it found there, and then changed or removed that.
    pub is_changed_input: bool,
    pub left: Left,
}

/// What there is to read of a file after the job.
pub enum Left {
    Input(State),
    /// The job wrote the `len` bytes from `start` on.
    Output {
        start: u64,
        len: u64,
    },
    /// It was moved, or only another host sees it.
    LostOutput,
    Nothing,
}

struct Use {
    name: String,
    rank: u32,
    access: Access,
    /// When it was opened.
    state: State,
}

/// Also gives the names that the job made or removed without opening them.
pub fn of(run: &RunReader) -> Result<(Vec<Used>, Vec<PathBuf>)> {
    let ranks = run.ranks()?.into_par_iter();
    let (named, all): (Vec<_>, Vec<_>) = (ranks.flat_map_iter(|rank| of_rank(run, rank)))
        .partition(|it| it.1.access == Access::Named);
    let reads = all.iter().filter(|it| it.1.access == Access::Read);
    let read_states = FxHashSet::from_iter(reads.map(|it| it.1.state));
    let mut by_path = Groups::<PathBuf, Vec<Use>>::default();
    for (path, it) in all {
        by_path.entry(path).or_default().push(it);
    }
    let judged = by_path
        .into_iter()
        .map(|(path, uses)| judge(path, &uses, &read_states));
    Ok((judged.collect(), named.into_iter().map(|it| it.0).collect()))
}

fn judge(path: PathBuf, uses: &[Use], read_states: &FxHashSet<State>) -> Used {
    let now = path.metadata().ok().filter(Metadata::is_file);
    let now = now.map(|it| (it.len(), modified(&it)));
    let was_removed = uses.iter().any(|it| it.access == Access::Removed);
    // A file that is missing though no rank removed it may be on another host.
    let is_old = |it: &Use| (now.is_some() || was_removed) && Some(it.state) != now;
    let has_changed = uses.iter().any(is_old);
    let is_open_ended = |it: &Use| it.access == Access::ReadOrWrite;
    let writers = uses.iter().filter(|it| match it.access {
        Access::Read | Access::Unread | Access::Removed | Access::Named => false,
        Access::ReadOrWrite => has_changed && now.is_some(),
        Access::Write | Access::Append => true,
    });
    let writer = (writers.clone()).min_by_key(|it| (it.state.1, is_open_ended(it)));
    // A file that was ever empty has only what the job wrote since.
    let empty = (uses.iter()).filter(|it| it.access != Access::Read && it.state.0 == 0);
    let emptied = empty.map(|it| it.state.1).min();
    let was_read_first = |it: &Use| {
        let reads = match it.access {
            // A file that is renamed keeps its state, and may be read under its new name.
            Access::Removed => it.state.0 > 0 && read_states.contains(&it.state),
            access => access == Access::Read,
        };
        (reads && is_old(it))
            && emptied.is_none_or(|time| it.state.1 < time)
            && writer.is_none_or(|writer| it.state.1 < writer.state.1 || it.state == writer.state)
    };
    // With no write seen, a read may have been missed too.
    let is_unseen = writer.is_some_and(|it| it.state.0 > 0) && writers.clone().all(is_open_ended);
    let left = match (writer, now) {
        (Some(writer), Some((size, _))) => {
            let start = if writer.access == Access::Append {
                writer.state.0
            } else {
                0
            };
            Left::Output {
                start,
                len: size.saturating_sub(start),
            }
        }
        (Some(_), None) if !was_removed => Left::LostOutput,
        (None, Some(state)) if !has_changed => Left::Input(state),
        _ => Left::Nothing,
    };
    Used {
        path,
        name: uses[0].name.clone(),
        rank: uses[0].rank,
        is_changed_input: is_unseen || uses.iter().any(was_read_first),
        left,
    }
}

fn of_rank(run: &RunReader, rank: u32) -> Vec<(PathBuf, Use)> {
    let mut uses = Vec::<(PathBuf, Use)>::new();
    let files = run.rank(rank).ok();
    let Some(mut notes) = files.and_then(|it| it.records(section::NOTES)) else {
        return uses;
    };
    while let Ok(Some(Note { what, .. })) = notes.next_record() {
        let What::Opened(opened) = what else { continue };
        let path = PathBuf::from(OsStr::from_bytes(opened.path));
        let (access, state) = (opened.access, (opened.size, opened.modified));
        let is_taken_back = |(own, it): &(PathBuf, Use)| {
            *own == path && (it.access, it.state) == (Access::Read, state)
        };
        if access != Access::Unread {
            let name = String::from_utf8_lossy(opened.name).into_owned();
            uses.push((
                path,
                Use {
                    name,
                    rank,
                    access,
                    state,
                },
            ));
        } else if let Some(at) = uses.iter().rposition(is_taken_back) {
            uses.remove(at);
        }
    }
    uses
}
