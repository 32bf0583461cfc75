//! Aligned ranks, kept in the user's cache directory so that a pair opens at once the next time.
//!
//! A pair has one cache directory, named by all that its ranks share: the two paths, their maps and sources,
//! and the excuses.
//! On it are shares, each with any set of ranks. A rank counts only while its files are as they
//! were. Whatever is stale, damaged or missing is aligned again.

use std::time::Instant;

use anyhow::Result;
use provscope_trace::stream::Ending;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Alignment, Changes, Excuses, RANK_UNITS, RankAlignment, Results};
use crate::findings::Reason;
use crate::os::cache::{CacheDir, WORTH_CACHING};
use crate::os::progress::{Cancelled, Progress};
use crate::parse::{Run, Seen};

const ALL_RANKS: &str = "all";

/// Each run's [`Run::stamp`], by rank.
type Stamps = FxHashMap<u32, [Option<u64>; 2]>;

#[derive(Serialize, Deserialize)]
struct Entry {
    rank: u32,
    seen: [Seen; 2],
    alignment: RankAlignment,
    /// See [`Run::failed_a_read`].
    #[serde(skip)]
    lacked_a_file: bool,
}

impl Entry {
    /// What looked like damage may pass, as running out of file descriptors does.
    fn is_lasting(&self) -> bool {
        self.seen.iter().all(|seen| seen.stamp.is_some())
            && !self.lacked_a_file
            && !self.alignment.endings.iter().any(Ending::is_broken)
    }
}

/// The entries of some ranks, in order.
struct Gathered {
    entries: Vec<Entry>,
    /// How many of them came from the cache.
    found: usize,
    /// Whether the cache lacks any that it could have, or has others.
    is_news: bool,
}

/// How many ranks [`Alignment::index`] took, and what became of them.
#[derive(Default)]
pub struct Indexed {
    pub ranks: usize,
    /// In the cache already.
    pub found: usize,
    /// Left out of the cache.
    pub damaged: usize,
}

impl Alignment {
    /// Aligns every rank, on all cores. Ranks found in the user's cache are not aligned again.
    pub fn new(runs: [Run; 2], progress: &Progress) -> Result<Self> {
        Self::with_excuses(runs, Excuses::default(), progress)
    }

    pub fn with_excuses(runs: [Run; 2], excuses: Excuses, progress: &Progress) -> Result<Self> {
        let mut alignment = Self::prepare(runs, excuses)?;
        let Self { runs, excuses, .. } = &alignment;
        alignment.changes = Changes::of(runs, excuses.tolerance, &excuses.of_files());
        if alignment.layout.is_some() {
            (alignment.changes.written.iter_mut()).for_each(|it| it.excuse = Some(Reason::Output));
        }
        let is_whole = !alignment.runs[0].is_start_only() && alignment.layout.is_none();
        let cache = is_whole.then(|| directory_of(&alignment).ok()).flatten();
        let started = Instant::now();
        let ranks: Vec<u32> = (0..alignment.rank_count()).collect();
        let load = || cache.as_ref().map(load_all).unwrap_or_default();
        let gathered = alignment.gather(&ranks, load, progress)?;
        if let Some(cache) = cache.filter(|_| started.elapsed() > WORTH_CACHING) {
            // The cache only saves time, so a home that is full or read-only is no error.
            _ = gathered.store(&cache, ALL_RANKS);
        }
        let entries = gathered.entries;
        for (side, run) in alignment.runs.iter_mut().enumerate() {
            run.expect(entries.iter().map(|entry| entry.seen[side]).collect());
        }
        alignment.ranks = entries.into_iter().map(|entry| entry.alignment).collect();
        let Self {
            runs,
            layout,
            excuses,
            ..
        } = &alignment;
        let has_watches = alignment.ranks.iter().any(|it| it.notes.has_watches);
        if (layout.is_some() || has_watches) && !runs[0].is_start_only() {
            alignment.results =
                Results::of(runs, *layout, excuses.tolerance, &excuses.of_results());
        }
        Ok(alignment)
    }

    /// Brings every `shares`-th rank from `share` on into the cache.
    pub fn index(runs: [Run; 2], share: u32, shares: u32, progress: &Progress) -> Result<Indexed> {
        let alignment = Self::prepare(runs, Excuses::default())?;
        let cache = directory_of(&alignment)?;
        // A job's nodes often cannot write to the home directory. Say so before the long work.
        cache.create()?;
        let ranks = (share..alignment.rank_count()).step_by(shares as usize);
        let name = format!("share-{share}");
        // If each of many processes read all shares, the cost would grow as their square.
        let load = || match shares {
            1 => load_all(&cache),
            _ => cache.read(&name).unwrap_or_else(|| {
                let mut all: Vec<Entry> = cache.read(ALL_RANKS).unwrap_or_default();
                all.retain(|entry| entry.rank % shares == share);
                all
            }),
        };
        let gathered = alignment.gather(&Vec::from_iter(ranks), load, progress)?;
        gathered.store(&cache, if shares == 1 { ALL_RANKS } else { &name })?;
        Ok(Indexed {
            ranks: gathered.entries.len(),
            found: gathered.found,
            damaged: gathered.entries.len() - gathered.lasting().count(),
        })
    }

    /// Takes what is current among the entries that `load` gives, and aligns the other `ranks`.
    fn gather(
        &self,
        ranks: &[u32],
        load: impl FnOnce() -> Vec<Entry> + Send,
        progress: &Progress,
    ) -> Result<Gathered, Cancelled> {
        let (mut entries, stamps) = rayon::join(load, || self.stamps(ranks, progress));
        let (loaded, mut missing) = (entries.len(), stamps?);
        entries.retain(|entry| {
            missing.get(&entry.rank) == Some(&entry.seen.map(|seen| seen.stamp))
                && missing.remove(&entry.rank).is_some()
        });
        let found = entries.len();
        progress.begin("aligning", RANK_UNITS * missing.len() as u64);
        let mut missing = Vec::from_iter(missing);
        missing.sort_unstable();
        let align = |(rank, stamps): (u32, [Option<u64>; 2])| {
            let opened = self.runs.each_ref().map(|run| run.rank(rank));
            Ok(Entry {
                rank,
                seen: [0, 1].map(|side| Seen::new(stamps[side], &opened[side])),
                alignment: self.align_rank(rank, &opened, progress)?,
                lacked_a_file: self.runs.iter().any(Run::failed_a_read),
            })
        };
        let aligned = missing.into_par_iter().with_max_len(1).map(align);
        entries.extend(aligned.collect::<Result<Vec<_>, _>>()?);
        let is_news = found < loaded || entries[found..].iter().any(Entry::is_lasting);
        entries.sort_unstable_by_key(|entry| entry.rank);
        Ok(Gathered {
            entries,
            found,
            is_news,
        })
    }

    fn stamps(&self, ranks: &[u32], progress: &Progress) -> Result<Stamps, Cancelled> {
        progress.begin("listing files", ranks.len() as u64);
        let stamps = |&rank: &u32| {
            progress.advance(1)?;
            Ok((rank, self.runs.each_ref().map(|run| run.stamp(rank))))
        };
        // In small pieces, since a thread that has read the cache joins in late.
        ranks.par_iter().with_max_len(64).map(stamps).collect()
    }
}

impl Gathered {
    fn lasting(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.is_lasting())
    }

    /// [`ALL_RANKS`] replaces all shares. Nothing is written if the cache is just right.
    fn store(&self, cache: &CacheDir, name: &str) -> Result<()> {
        if self.is_news {
            cache.write(name, &Vec::from_iter(self.lasting()))?;
            if name == ALL_RANKS {
                cache.remove_all_but(ALL_RANKS);
            }
        }
        Ok(())
    }
}

fn directory_of(Alignment { runs, excuses, .. }: &Alignment) -> Result<CacheDir> {
    let mut subject = Vec::new();
    for run in runs {
        let maps: Vec<_> = run.modules.iter().map(|module| module.hash).collect();
        subject.push((run.path.canonicalize()?, maps, run.shared_stamp()));
    }
    CacheDir::new("index", &format!("{subject:?}{}", excuses.stamp()))
}

fn load_all(cache: &CacheDir) -> Vec<Entry> {
    itertools::concat(cache.read_all::<Vec<Entry>>())
}
