//! Aligned ranks, kept in the user's cache directory so that a pair opens at once the next time.
//!
//! A pair has one shelf, named by all that its ranks share: the two paths, their maps and sources.
//! On it are shares, each with any set of ranks. A rank counts only while its files are as they
//! were. Whatever is stale, damaged or missing is aligned again.

use anyhow::Result;
use provscope_trace::stream::Ending;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::RankAlignment;
use crate::cache::Shelf;
use crate::parse::Run;

const ALL_RANKS: &str = "all";

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub rank: u32,
    /// [`Run::stamp`], from before the rank was read.
    pub stamps: [Option<u64>; 2],
    #[serde(skip)]
    pub is_new: bool,
    pub alignment: RankAlignment,
}

impl Entry {
    pub fn is_current(&self, stamps: [Option<u64>; 2]) -> bool {
        // What looked like damage may have passed, as running out of file descriptors does.
        let broken = |ending: &Ending| matches!(ending, Ending::Broken(_));
        self.stamps == stamps
            && stamps.iter().all(Option::is_some)
            && !self.alignment.endings.iter().any(broken)
    }
}

pub(super) struct Cache(Shelf);

impl Cache {
    pub fn of(runs: &[Run; 2]) -> Result<Self> {
        let mut subject = Vec::new();
        for run in runs {
            let maps: Vec<_> = run.modules.iter().map(|module| module.hash).collect();
            subject.push((run.path.canonicalize()?, maps, run.shared_stamp()));
        }
        Shelf::of("index", &format!("{subject:?}")).map(Self)
    }

    /// Every intact entry, by rank.
    pub fn load(&self) -> FxHashMap<u32, Vec<Entry>> {
        let mut entries: FxHashMap<u32, Vec<Entry>> = FxHashMap::default();
        for entry in self.0.read_all::<Vec<Entry>>().flatten() {
            entries.entry(entry.rank).or_default().push(entry);
        }
        entries
    }

    /// Replaces all shares by one, unless they already had every rank.
    pub fn store_all(&self, entries: &[Entry]) -> Result<()> {
        if entries.iter().any(|entry| entry.is_new) {
            self.0.write(ALL_RANKS, &entries)?;
            self.0.remove_all_but(ALL_RANKS)?;
        }
        Ok(())
    }

    pub fn store_share(&self, share: u32, entries: &[Entry]) -> Result<()> {
        self.0.write(&format!("share-{share}"), &entries)
    }
}
