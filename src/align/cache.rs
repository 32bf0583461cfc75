//! Aligned ranks, kept in the user's cache directory so that a pair opens at once the next time.
//!
//! A pair has one directory, named by all that its ranks share: the two paths, their maps and sources, and this
//! very executable. In it are checksummed shares, each with any set of ranks. A rank counts only
//! while its files are as they were. Whatever is stale, damaged or missing is aligned again.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use provscope_trace::stream::Ending;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::RankAlignment;
use crate::output::write_whole;
use crate::parse::Run;

/// A pair that aligns faster than this is not cached.
pub(super) const WORTH_KEEPING: Duration = Duration::from_millis(100);
/// Older pairs are dropped.
const PAIRS_KEPT: usize = 32;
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

pub(super) struct Cache {
    directory: PathBuf,
}

impl Cache {
    pub fn of(runs: &[Run; 2]) -> Option<Self> {
        Self::required(runs).ok()
    }

    pub fn required(runs: &[Run; 2]) -> Result<Self> {
        let executable = std::env::current_exe()?.with_file_name("provscope");
        let built = executable.metadata().and_then(|file| file.modified()).ok();
        let mut name = format!("{} {built:?}", env!("CARGO_PKG_VERSION"));
        for run in runs {
            run.manifest()
                .context("text runs are read afresh each time, so they have no index")?;
            let maps: Vec<_> = run.modules.iter().map(|module| module.hash).collect();
            name += &format!(
                " {:?} {maps:?} {:?}",
                run.path.canonicalize()?,
                run.shared_stamp()
            );
        }
        let home = dirs::cache_dir().context("there is no cache directory; set XDG_CACHE_HOME")?;
        let pair = format!("{:016x}", xxh3_64(name.as_bytes()));
        Ok(Self {
            directory: home.join("provscope/index").join(pair),
        })
    }

    /// Every intact entry, by rank.
    pub fn load(&self) -> FxHashMap<u32, Vec<Entry>> {
        let mut entries: FxHashMap<u32, Vec<Entry>> = FxHashMap::default();
        for entry in list(&self.directory)
            .filter_map(|share| read_share(&share))
            .flatten()
        {
            entries.entry(entry.rank).or_default().push(entry);
        }
        entries
    }

    /// Replaces all shares by one, unless they already had every rank.
    pub fn store_all(&self, entries: &[Entry]) -> Result<()> {
        if entries.iter().any(|entry| entry.is_new) {
            self.store(ALL_RANKS, entries)?;
            let others = list(&self.directory).filter(|share| !share.ends_with(ALL_RANKS));
            others.into_iter().try_for_each(fs::remove_file)?;
        }
        Ok(())
    }

    pub fn store_share(&self, share: u32, entries: &[Entry]) -> Result<()> {
        self.store(&format!("share-{share}"), entries)
    }

    fn store(&self, name: &str, entries: &[Entry]) -> Result<()> {
        fs::create_dir_all(&self.directory)
            .with_context(|| format!("cannot make {}", self.directory.display()))?;
        let encoded = postcard::to_stdvec(entries)?;
        write_whole(&self.directory.join(name), |out| {
            out.write_all(&xxh3_64(&encoded).to_le_bytes())?;
            Ok(out.write_all(&encoded)?)
        })?;
        let mut pairs: Vec<_> = self.directory.parent().into_iter().flat_map(list).collect();
        pairs.sort_by_cached_key(|pair| {
            Reverse(pair.metadata().and_then(|found| found.modified()).ok())
        });
        // Another process may be dropping the same ones.
        pairs
            .iter()
            .skip(PAIRS_KEPT)
            .for_each(|old| _ = fs::remove_dir_all(old));
        Ok(())
    }
}

fn list(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

fn read_share(path: &Path) -> Option<Vec<Entry>> {
    let bytes = fs::read(path).ok()?;
    let (checksum, encoded) = bytes.split_first_chunk()?;
    (u64::from_le_bytes(*checksum) == xxh3_64(encoded))
        .then(|| postcard::from_bytes(encoded).ok())?
}
