//! Streams that took long to make, kept in the cache: a pair of text runs in the native form, and
//! a rank's threads stitched into one.
//!
//! Each is kept under a stamp of the files that it was made from, taken before they were read.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{fs, io};

use anyhow::Result;
use provscope_trace::layout;
use provscope_trace::program::LoadedModule;
use provscope_trace::strands::{self, Stitched};
use provscope_trace::stream::{Ending, Pieces};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Rank, Run, Store, native, text};
use crate::cache::{Shelf, WORTH_KEEPING};
use crate::progress::Progress;

const KIND: &str = "streams";
const TEXT_PAIR: &str = "pair";
/// A rank is opened on a key, so less than usual is worth saving there.
const WORTH_KEEPING_STITCHED: Duration = Duration::from_millis(4);
/// One process adds at most this many bytes, since a home directory is often small.
const MAX_BYTES: usize = 256 << 20;

static BYTES_KEPT: AtomicUsize = AtomicUsize::new(0);

#[derive(Serialize, Deserialize)]
struct TextPair {
    /// Encoded. Both runs have this one.
    map: Vec<u8>,
    ranks: [Vec<Rank>; 2],
    notes: [Vec<String>; 2],
}

/// See [`text::open`].
pub(super) fn text_pair(
    paths: [&Path; 2],
    loops: Option<&Path>,
    progress: &Progress,
) -> Result<[Run; 2]> {
    let Some(subject) = text_files(paths, loops) else {
        return text::open(paths, loops, progress);
    };
    let shelf = Shelf::of(KIND, &subject).ok();
    let kept =
        (shelf.as_ref()).and_then(|shelf| shelf.read::<TextPair>(TEXT_PAIR)?.into_runs(paths));
    let mut runs = match kept {
        Some(runs) => runs,
        None => {
            let started = Instant::now();
            let runs = text::open(paths, loops, progress)?;
            if let Some(shelf) = shelf.filter(|_| started.elapsed() > WORTH_KEEPING)
                && let Some(pair) = TextPair::of(&runs)
            {
                keep(&shelf, TEXT_PAIR, &pair);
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
    // Messages name the runs as the user did.
    let mut subject = format!("{paths:?} {loops:?}");
    for path in paths {
        let beside = fs::metadata(path.join("..").join(text::LOOPS)).ok();
        let own = (
            path.canonicalize().ok()?,
            native::stamp(&path.join(".")).ok()?,
        );
        subject += &format!(" {own:?} {:?}", beside.as_ref().map(native::file_stamp));
    }
    if let Some(loops) = loops {
        let file = fs::metadata(loops).ok().filter(fs::Metadata::is_file)?;
        subject += &format!(
            " {:?} {:?}",
            loops.canonicalize().ok()?,
            native::file_stamp(&file)
        );
    }
    Some(subject)
}

impl TextPair {
    /// `None` if a rank is damaged.
    fn of(runs: &[Run; 2]) -> Option<Self> {
        let ranks = |run: &Run| Vec::from_iter((0..run.rank_count).map(|rank| run.rank(rank)));
        let pair = Self {
            map: runs[0].modules.first()?.map.encode(),
            ranks: runs.each_ref().map(ranks),
            notes: runs.each_ref().map(|run| run.notes.clone()),
        };
        let is_whole = pair
            .ranks
            .iter()
            .flatten()
            .all(|rank| is_lasting(&rank.ending()));
        is_whole.then_some(pair)
    }

    fn into_runs(mut self, paths: [&Path; 2]) -> Option<[Run; 2]> {
        let module = LoadedModule::decode(&self.map).ok()?;
        Some([0, 1].map(|side| {
            let ranks = std::mem::take(&mut self.ranks[side]);
            let notes = std::mem::take(&mut self.notes[side]);
            Run::from_text(paths[side], vec![module.clone()], ranks, notes)
        }))
    }
}

/// See [`strands::stitch`].
pub(super) fn stitched(run: &Path, rank: u32) -> io::Result<Option<Stitched>> {
    let directory = layout::rank(run, rank);
    let find_shelf = || {
        directory.join(layout::blocks(1)).exists().then_some(())?;
        let shelf = Shelf::of(KIND, &format!("{run:?} {:?}", run.canonicalize().ok()?));
        Some((shelf.ok()?, native::stamp(&directory).ok()?))
    };
    let Some((shelf, stamp)) = find_shelf() else {
        return strands::stitch(&directory);
    };
    let name = format!("rank-{rank}");
    let kept = shelf.read::<(u64, Stitched)>(&name);
    if let Some((_, stitched)) = kept.filter(|(then, _)| *then == stamp) {
        return Ok(Some(stitched));
    }
    let started = Instant::now();
    let stitched = strands::stitch(&directory)?;
    let is_whole = |it: &&Stitched| it.stream.ending().is_some_and(is_lasting);
    if let Some(stitched) = stitched.as_ref().filter(is_whole)
        && started.elapsed() > WORTH_KEEPING_STITCHED
    {
        keep(&shelf, &name, &(stamp, stitched));
    }
    Ok(stitched)
}

/// What looked like damage may pass, as running out of file descriptors does.
fn is_lasting(ending: &Ending) -> bool {
    !matches!(ending, Ending::Broken(_))
}

/// The cache only saves time, so a home that is full or read-only is no error.
fn keep(shelf: &Shelf, name: &str, value: &impl Serialize) {
    let size = postcard::serialize_with_flavor(value, postcard::ser_flavors::Size::default());
    if size.is_ok_and(|size| BYTES_KEPT.fetch_add(size, Relaxed) + size <= MAX_BYTES) {
        _ = shelf.write(name, value);
    }
}
