//! What took long to work out, kept in the user's cache directory.
//!
//! A shelf is a directory named by all that its contents depend on, this very executable included.
//! Each file on it is checksummed. One that is damaged or missing reads as nothing, and whoever
//! asked works it out again.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

use crate::output::write_whole;

/// Work that is quicker than this is done afresh each time.
pub const WORTH_KEEPING: Duration = Duration::from_millis(50);
/// Of each kind. Older ones are dropped.
const SHELVES_KEPT: usize = 32;

/// Read once, since an open viewer may outlive a reinstallation. It shares the cache of the command
/// beside it.
static BUILT: LazyLock<Option<SystemTime>> = LazyLock::new(|| {
    let own = std::env::current_exe().ok()?;
    modified(&own.with_file_name("provscope")).or_else(|| modified(&own))
});

pub struct Shelf {
    directory: PathBuf,
}

impl Shelf {
    /// `subject` must change whenever what is kept of it would.
    pub fn of(kind: &str, subject: &str) -> Result<Self> {
        let name = format!("{} {:?} {subject}", env!("CARGO_PKG_VERSION"), *BUILT);
        let home = dirs::cache_dir().context("there is no cache directory; set XDG_CACHE_HOME")?;
        let directory = format!("provscope/{kind}/{:016x}", xxh3_64(name.as_bytes()));
        Ok(Self {
            directory: home.join(directory),
        })
    }

    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        read(&self.directory.join(name))
    }

    /// Every intact file.
    pub fn read_all<T: DeserializeOwned>(&self) -> impl Iterator<Item = T> {
        list(&self.directory).filter_map(|path| read(&path))
    }

    pub fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let encoded = &postcard::to_stdvec(value)?;
        if !self.directory.is_dir() {
            fs::create_dir_all(&self.directory)
                .with_context(|| format!("cannot make {}", self.directory.display()))?;
            self.drop_old_shelves();
        }
        write_whole(&self.directory.join(name), |out| {
            out.write_all(&xxh3_64(encoded).to_le_bytes())?;
            Ok(out.write_all(encoded)?)
        })
    }

    pub fn remove_all_but(&self, name: &str) -> Result<()> {
        let mut others = list(&self.directory).filter(|path| !path.ends_with(name));
        Ok(others.try_for_each(fs::remove_file)?)
    }

    fn drop_old_shelves(&self) {
        let mut shelves: Vec<_> = self.directory.parent().into_iter().flat_map(list).collect();
        shelves.sort_by_cached_key(|shelf| Reverse(modified(shelf)));
        for old in shelves.iter().skip(SHELVES_KEPT) {
            // Another process may be dropping the same one.
            _ = fs::remove_dir_all(old);
        }
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|found| found.modified()).ok()
}

fn list(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let bytes = fs::read(path).ok()?;
    let (checksum, encoded) = bytes.split_first_chunk()?;
    (u64::from_le_bytes(*checksum) == xxh3_64(encoded))
        .then(|| postcard::from_bytes(encoded).ok())?
}
