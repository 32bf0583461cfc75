//! Results that took long to compute, saved under the user's cache directory.
//!
//! A [`CacheDir`] is named by a hash of all that its contents depend on, our own sources included.
//! Each file has a checksum. A damaged file reads as missing, and the caller computes it again.
//!
//! A home directory is often small, so the least recently used directories are evicted. Many
//! processes may write at once, and file locks do not work everywhere, so each one measures the
//! directory itself.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow};
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

use super::output::{is_draft, write_whole};

/// A result that took less time than this is computed again when it is needed.
pub const WORTH_CACHING: Duration = Duration::from_millis(50);
/// The limits for each kind of result.
const MAX_DIRS: usize = 32;
const MAX_KIND_BYTES: u64 = 1 << 30;
/// This many directories stay whatever their size, since a whole cluster may have made an index.
const MIN_DIRS: usize = 4;
/// The limit of [`CacheDir::write_if_room`].
const MAX_DIR_BYTES: u64 = MAX_KIND_BYTES / MIN_DIRS as u64;
/// A process writes this much before it measures again what others have added.
const BYTES_PER_SCAN: u64 = 4 << 20;

/// The directory that holds all of provscope's cached files.
pub fn root() -> Result<PathBuf> {
    let user = dirs::cache_dir().context("there is no cache directory; set XDG_CACHE_HOME")?;
    Ok(user.join("provscope"))
}

/// Where `provscope cc` keeps the sources that it compiles. Only the user can enter it.
pub fn compiled_sources() -> Option<PathBuf> {
    let directory = root().ok()?.join("sources");
    provscope_trace::format::create_directory(&directory).ok()?;
    Some(directory)
}

pub struct CacheDir {
    directory: PathBuf,
    room: Mutex<Room>,
}

/// How many more bytes may be written.
#[derive(Default)]
struct Room {
    left: u64,
    until_scan: u64,
}

impl CacheDir {
    /// `key` must change whenever the cached results would.
    pub fn new(kind: &str, key: &str) -> Result<Self> {
        let hash = xxh3_64(format!("{} {key}", env!("SOURCE_HASH")).as_bytes());
        Ok(Self::at(root()?.join(kind).join(name_of(hash))))
    }

    fn at(directory: PathBuf) -> Self {
        // Eviction goes by this time, so an existing directory now counts as recently used.
        _ = fs::File::open(&directory).and_then(|dir| dir.set_modified(SystemTime::now()));
        Self {
            directory,
            room: Mutex::default(),
        }
    }

    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        read(&self.directory.join(name))
    }

    /// Every intact file.
    pub fn read_all<T: DeserializeOwned>(&self) -> impl Iterator<Item = T> {
        self.files().filter_map(|path| read(&path))
    }

    pub fn create(&self) -> Result<()> {
        if !self.directory.is_dir() {
            fs::create_dir_all(&self.directory).map_err(|cause| {
                let directory = self.directory.display();
                anyhow!("cannot make {directory}: {cause}; set XDG_CACHE_HOME to another place")
            })?;
            self.evict();
        }
        Ok(())
    }

    pub fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let encoded = &postcard::to_stdvec(value)?;
        self.create()?;
        write_whole(&self.directory.join(name), |out| {
            out.write_all(&xxh3_64(encoded).to_le_bytes())?;
            Ok(out.write_all(encoded)?)
        })
    }

    /// The cache only saves time, so a full or read-only home is no error.
    pub fn write_if_room(&self, name: &str, value: &impl Serialize) {
        // The old file must not count against the limit.
        _ = fs::remove_file(self.directory.join(name));
        let size = postcard::serialize_with_flavor(value, postcard::ser_flavors::Size::default());
        if size.is_ok_and(|size| self.take_room(size as u64)) {
            _ = self.write(name, value);
        }
    }

    pub fn remove_all_but(&self, name: &str) {
        for other in self.files().filter(|path| !path.ends_with(name)) {
            // Another process may be removing it too.
            _ = fs::remove_file(other);
        }
    }

    /// Leaves out the files that other processes are still writing.
    fn files(&self) -> impl Iterator<Item = PathBuf> + use<> {
        list(&self.directory).filter(|path| !path.file_name().is_some_and(is_draft))
    }

    fn take_room(&self, size: u64) -> bool {
        let mut room = self.room.lock().unwrap_or_else(PoisonError::into_inner);
        if size < room.until_scan {
            room.until_scan -= size;
        } else {
            self.evict();
            *room = Room {
                left: MAX_DIR_BYTES.saturating_sub(bytes_in(&self.directory)),
                until_scan: BYTES_PER_SCAN,
            };
        }
        let fits = size <= room.left;
        if fits {
            room.left -= size;
        }
        fits
    }

    fn evict(&self) {
        let beside = self.directory.parent().into_iter().flat_map(list);
        let mut dirs: Vec<_> = beside.filter(|path| is_cache_dir(path)).collect();
        dirs.sort_by_cached_key(|dir| Reverse((*dir == self.directory, modified(dir))));
        let mut bytes = 0;
        for (newer, dir) in dirs.iter().enumerate() {
            bytes += bytes_in(dir);
            if newer >= MAX_DIRS || (newer >= MIN_DIRS && bytes > MAX_KIND_BYTES) {
                // Another process may be evicting the same one.
                _ = fs::remove_dir_all(dir);
            }
        }
    }
}

fn name_of(hash: u64) -> String {
    format!("{hash:016x}")
}

/// A user may have linked the cache to a place that holds other things too.
fn is_cache_dir(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    u64::from_str_radix(&name, 16).is_ok_and(|hash| name_of(hash) == name)
}

fn bytes_in(dir: &Path) -> u64 {
    let sizes = list(dir).filter_map(|file| Some(file.metadata().ok()?.len()));
    sizes.sum()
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Adds a sparse file, as if another process had written it.
    fn fill(dir: &Path, bytes: u64) {
        fs::create_dir_all(dir).unwrap();
        let file = fs::File::create(dir.join("filling")).unwrap();
        file.set_len(bytes).unwrap();
    }

    fn takes(dir: &CacheDir, name: &str, bytes: u64) -> bool {
        dir.write_if_room(name, &"x".repeat(bytes as usize));
        dir.read::<String>(name).is_some()
    }

    #[test]
    fn a_directory_counts_what_others_wrote_and_not_what_it_refused() {
        let kind = tempfile::tempdir().unwrap();
        let dir = CacheDir::at(kind.path().join("dir"));
        fill(&dir.directory, MAX_DIR_BYTES - 1000);
        assert!(!takes(&dir, "large", 2000));
        assert!(takes(&dir, "small", 600));
        assert!(!takes(&dir, "another", 600));
        let reopened = CacheDir::at(dir.directory);
        reopened.write_if_room("small", &"y".repeat(600));
        assert_eq!(reopened.read("small"), Some("y".repeat(600)));

        let dir = CacheDir::at(kind.path().join("filled meanwhile"));
        assert!(takes(&dir, "first", 1));
        fill(&dir.directory, MAX_DIR_BYTES);
        assert!(!takes(&dir, "second", BYTES_PER_SCAN));
    }

    /// Makes old directories, the first the newest, uses the last, and adds one. Gives those that stay.
    fn survivors(count: usize, bytes: u64) -> Vec<usize> {
        let kind = tempfile::tempdir().unwrap();
        let path = |number: usize| kind.path().join(name_of(number as u64));
        let foreign = kind.path().join("2026");
        let oldest_first = [foreign.clone()]
            .into_iter()
            .chain((0..count).rev().map(path));
        for (seconds, dir) in (0..).zip(oldest_first) {
            fill(&dir, bytes);
            let then = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
            (fs::File::open(dir).unwrap().set_modified(then)).unwrap();
        }
        CacheDir::at(path(count - 1));
        CacheDir::at(path(count)).write("new", &()).unwrap();
        assert!(foreign.exists());
        (0..count).filter(|number| path(*number).exists()).collect()
    }

    #[test]
    fn the_directories_used_longest_ago_go_when_there_are_too_many_or_too_much() {
        assert_eq!(survivors(40, 1), Vec::from_iter((0..30).chain([39])));
        assert_eq!(survivors(9, MAX_KIND_BYTES / 5), [0, 1, 2, 3, 8]);
        assert_eq!(survivors(9, MAX_KIND_BYTES * 2), [0, 1, 8]);
    }

    #[test]
    fn tidying_a_directory_spares_what_another_process_is_writing() {
        let kind = tempfile::tempdir().unwrap();
        let dir = CacheDir::at(kind.path().join("dir"));
        dir.write("old", &1).unwrap();
        let while_written = |_: &mut dyn std::io::Write| {
            dir.remove_all_but("all");
            Ok(())
        };
        write_whole(&dir.directory.join("share"), while_written).unwrap();
        assert_eq!(dir.read::<i32>("old"), None);
    }
}
