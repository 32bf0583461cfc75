//! Caches a pair of text runs in the native form.
//!
//! The pair is stored with a stamp of its files, taken before they were read. One with damage is
//! not stored, because damage may pass, as running out of file descriptors does.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use provscope_trace::program::LoadedModule;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::rank::Rank;
use super::run::{Run, Store};
use super::{stamp, text};
use crate::os::cache::{CacheDir, WORTH_CACHING};
use crate::os::progress::Progress;

const KIND: &str = "streams";
const TEXT_PAIR: &str = "pair";

#[derive(Clone, Copy)]
pub(super) enum Caching {
    /// If it took long to make, and there is room.
    IfWorthwhile,
    /// The user asked for it, so a failure is an error.
    Always,
}

#[derive(Serialize, Deserialize)]
struct TextPair {
    /// Encoded. Both runs have this one.
    map: Vec<u8>,
    ranks: [Vec<Rank>; 2],
    notes: [Vec<Note>; 2],
}

/// Notes name a run as the user did, which may be otherwise the next time.
#[derive(Serialize, Deserialize)]
enum Note {
    /// What follows the run's path.
    OnFile(String),
    Other(String),
}

/// See [`text::open`].
pub(super) fn text_pair(
    paths: [&Path; 2],
    loops: Option<&Path>,
    caching: Caching,
    progress: &Progress,
) -> Result<[Run; 2]> {
    let Some(subject) = text_files(paths, loops) else {
        return text::open(paths, loops, progress);
    };
    let cache = CacheDir::new(KIND, &subject).ok();
    let cached =
        (cache.as_ref()).and_then(|cache| cache.read::<TextPair>(TEXT_PAIR)?.into_runs(paths));
    let mut runs = match cached {
        Some(runs) => runs,
        None => {
            let started = Instant::now();
            let runs = text::open(paths, loops, progress)?;
            if let Some((cache, pair)) = cache.zip(TextPair::of(&runs)) {
                match caching {
                    Caching::Always => cache.write(TEXT_PAIR, &pair)?,
                    Caching::IfWorthwhile if started.elapsed() < WORTH_CACHING => {}
                    Caching::IfWorthwhile => cache.write_if_room(TEXT_PAIR, &pair),
                }
            }
            runs
        }
    };
    for run in &mut runs {
        if let Store::Text { stamp, .. } = &mut run.store {
            *stamp = Some(xxh3_64(subject.as_bytes()));
        }
    }
    Ok(runs)
}

/// Changes whenever a file does that the pair is made from. `None` if that cannot be told.
fn text_files(paths: [&Path; 2], loops: Option<&Path>) -> Option<String> {
    let mut subject = Vec::new();
    for path in paths {
        let path = path.canonicalize().ok()?;
        let own = stamp::of_directory(&path, text::is_read).ok()?;
        let beside = stamp::of_file(&path.join("..").join(text::LOOPS));
        subject.push((path, own, beside));
    }
    let named = match loops {
        // A pipe may give anything.
        Some(loops) => Some(stamp::of_file(loops).filter(|_| loops.is_file())?),
        None => None,
    };
    Some(format!("{subject:?} {named:?}"))
}

impl Note {
    fn all_of(run: &Run) -> Vec<Self> {
        let prefix = Self::prefix(&run.path);
        let note = |note: &String| match note.strip_prefix(&prefix) {
            Some(rest) => Self::OnFile(rest.to_owned()),
            None => Self::Other(note.clone()),
        };
        run.notes.iter().map(note).collect()
    }

    fn worded_for(&self, run: &Path) -> String {
        match self {
            Self::OnFile(rest) => Self::prefix(run) + rest,
            Self::Other(note) => note.clone(),
        }
    }

    fn prefix(run: &Path) -> String {
        run.join("").display().to_string()
    }
}

impl TextPair {
    /// `None` if a rank is damaged.
    fn of(runs: &[Run; 2]) -> Option<Self> {
        let ranks = |run: &Run| Vec::from_iter((0..run.rank_count).map(|rank| run.rank(rank)));
        let pair = Self {
            map: runs[0].modules.first()?.map.encode(),
            ranks: runs.each_ref().map(ranks),
            notes: runs.each_ref().map(Note::all_of),
        };
        let mut ranks = pair.ranks.iter().flatten();
        (!ranks.any(|rank| rank.ending().is_broken())).then_some(pair)
    }

    fn into_runs(mut self, paths: [&Path; 2]) -> Option<[Run; 2]> {
        let module = LoadedModule::decode(&self.map).ok()?;
        Some([0, 1].map(|side| {
            let mut run =
                Run::from_text(paths[side], &module, std::mem::take(&mut self.ranks[side]));
            run.notes =
                Vec::from_iter(self.notes[side].iter().map(|it| it.worded_for(paths[side])));
            run
        }))
    }
}
