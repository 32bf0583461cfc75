//! Hashes the files that a job read and wrote, and copies those that are short texts.
//!
//! The ranks only note what they open. So each file is read once, and not in the user's process.

use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use provscope_trace::format::{self, RunReader, layout, section};
use provscope_trace::notes::{Access, Note, Opened, What};
use provscope_trace::surroundings::{File, Role};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use crate::findings::Groups;
use crate::os::output::{say, write_bytes};

const MAX_COPY: u64 = 1 << 20;
const MAX_COPIES: u64 = 64 << 20;
/// A larger input is known by its size and time, since the job may have read only a little of it.
const MAX_HASHED_INPUT: u64 = 1 << 30;

/// One opening of a file.
struct Use {
    name: String,
    rank: u32,
    access: Access,
    /// Its size and time then.
    state: (u64, i64),
}

/// An interpreter's input is its source, so nothing is copied without `copy_sources`.
pub fn of(run: &RunReader, copy_sources: bool) -> Result<Vec<File>> {
    let mut uses = Groups::<PathBuf, Vec<Use>>::default();
    let by_rank: Vec<_> = run
        .ranks()?
        .into_par_iter()
        .map(|rank| opened_by(run, rank))
        .collect();
    let reads = by_rank
        .iter()
        .flatten()
        .filter(|it| it.1.access == Access::Read);
    let read_states = FxHashSet::from_iter(reads.map(|it| it.1.state));
    // A file that is renamed keeps its size and time, and may be read under its new name.
    let reads = |it: &Use| match it.access {
        Access::Removed => it.state.0 > 0 && read_states.contains(&it.state),
        access => access == Access::Read,
    };
    for (path, it) in by_rank.into_iter().flatten() {
        uses.entry(path).or_default().push(it);
    }
    let (mut files, mut copied, own) = (Vec::new(), 0, run.path.canonicalize()?);
    for (path, uses) in uses {
        let file = |role, hash| File {
            name: uses[0].name.clone(),
            path: path.to_string_lossy().into_owned(),
            role,
            rank: uses[0].rank,
            hash,
        };
        let has = |access| uses.iter().any(|it| it.access == access);
        let now = path.metadata().ok().filter(Metadata::is_file);
        let state = now.as_ref().map(|now| {
            let seconds = now.mtime().wrapping_mul(1_000_000_000);
            (now.len(), seconds.wrapping_add(now.mtime_nsec()))
        });
        // A file that is missing though no rank removed it may be on another host.
        let is_seen = now.is_some() || has(Access::Removed);
        let is_old = |it: &Use| is_seen && Some(it.state) != state;
        let has_changed = uses.iter().any(is_old);
        let writes = |it: &&Use| match it.access {
            Access::Read | Access::Unread | Access::Removed => false,
            Access::ReadOrWrite => has_changed && now.is_some(),
            Access::Write | Access::Append => true,
        };
        let is_open_ended = |it: &Use| it.access == Access::ReadOrWrite;
        let writer = (uses.iter().filter(writes)).min_by_key(|it| (it.state.1, is_open_ended(it)));
        // A file that was ever empty has only what the job wrote since.
        let empty = uses
            .iter()
            .filter(|it| it.access != Access::Read && it.state.0 == 0);
        let emptied = empty.map(|it| it.state.1).min();
        let was_read_first = |it: &Use| {
            reads(it)
                && is_old(it)
                && emptied.is_none_or(|time| it.state.1 < time)
                && writer
                    .is_none_or(|writer| it.state.1 < writer.state.1 || it.state == writer.state)
        };
        // Neither the reads nor the writes through a mapping are seen.
        let is_updated = writer.is_some_and(|it| it.state.0 > 0)
            && uses.iter().filter(writes).all(is_open_ended);
        if is_updated || uses.iter().any(was_read_first) {
            say(&format!(
                "the job changed its own input, {}",
                path.display()
            ));
            files.push(file(Role::Input, None));
        }
        let (Some(now), Some(state)) = (now, state) else {
            // Unless it was scratch, it was moved, or only another host sees it.
            if writer.is_some() && !has(Access::Removed) {
                files.push(file(Role::Output, None));
            }
            continue;
        };
        let (role, start) = match writer {
            Some(it) if it.access == Access::Append => (Role::Output, it.state.0),
            Some(_) => (Role::Output, 0),
            None if has_changed => continue,
            None if now.len() > MAX_HASHED_INPUT => {
                files.push(file(
                    Role::Input,
                    Some(xxh3_64(format!("{state:?}").as_bytes())),
                ));
                continue;
            }
            None => (Role::Input, 0),
        };
        let may_copy = copy_sources
            && !is_hidden(&path, &own)
            && now.len().saturating_sub(start) <= MAX_COPY
            && copied < MAX_COPIES;
        let Ok((hash, text)) = read(&path, start, may_copy) else {
            files.extend((role == Role::Output).then(|| file(role, None)));
            continue;
        };
        let file = file(role, Some(hash));
        if may_copy && !text.contains(&0) {
            copied += text.len() as u64;
            fs::create_dir_all(layout::sources(&run.path))?;
            write_bytes(
                &layout::source(&run.path, &file.path),
                &format::encode_file(&text),
            )?;
        }
        files.push(file);
    }
    Ok(files)
}

/// Keys and passwords are kept in hidden files and folders. Those that hold the `run` do not count.
fn is_hidden(path: &Path, run: &Path) -> bool {
    let apart = path.ancestors().take_while(|it| !run.starts_with(it));
    (apart.filter_map(Path::file_name)).any(|name| name.as_bytes().starts_with(b"."))
}

fn opened_by(run: &RunReader, rank: u32) -> Vec<(PathBuf, Use)> {
    let mut uses = Vec::new();
    let Some(mut notes) = run
        .rank(rank)
        .ok()
        .and_then(|it| it.records(section::NOTES))
    else {
        return uses;
    };
    while let Ok(Some(Note { what, .. })) = notes.next_record() {
        if let What::Opened(Opened {
            name,
            path,
            access,
            size,
            modified,
        }) = what
        {
            let (name, state) = (String::from_utf8_lossy(name).into_owned(), (size, modified));
            let path = PathBuf::from(OsStr::from_bytes(path));
            if access == Access::Unread {
                let is_taken_back = |(own, it): &(PathBuf, Use)| {
                    *own == path && (it.access, it.state) == (Access::Read, state)
                };
                if let Some(at) = uses.iter().rposition(is_taken_back) {
                    uses.remove(at);
                }
                continue;
            }
            uses.push((
                path,
                Use {
                    name,
                    rank,
                    access,
                    state,
                },
            ));
        }
    }
    uses
}

/// The hash of a file from `start` on, and those bytes if they are to be kept.
fn read(path: &Path, start: u64, keeps: bool) -> io::Result<(u64, Vec<u8>)> {
    let mut file = BufReader::with_capacity(1 << 20, fs::File::open(path)?);
    file.seek(SeekFrom::Start(start))?;
    let (mut hasher, mut kept) = (Xxh3Default::new(), Vec::new());
    while let piece @ [_, ..] = file.fill_buf()? {
        hasher.update(piece);
        kept.extend_from_slice(if keeps { piece } else { &[] });
        let len = piece.len();
        file.consume(len);
    }
    Ok((hasher.digest(), kept))
}
