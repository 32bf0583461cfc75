//! What took long to work out, kept in the user's cache directory.
//!
//! A shelf is a directory named by all that its contents depend on, our own sources included.
//! Each file on it is checksummed. One that is damaged or missing reads as nothing, and whoever
//! asked works it out again.
//!
//! A home directory is often small, so the shelves that were used longest ago are dropped. Many
//! processes may write at once, and file locks do not work everywhere, so each looks at the disk.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow};
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

use crate::os::output::{is_draft, write_whole};

/// Work that is quicker than this is done afresh each time.
pub const WORTH_KEEPING: Duration = Duration::from_millis(50);
/// What each kind may have.
const MAX_SHELVES: usize = 32;
const MAX_KIND_BYTES: u64 = 1 << 30;
/// So many stay whatever their size, since an index may have taken a whole cluster to make.
const SHELVES_SPARED: usize = 4;
/// [`Shelf::offer`] fills a shelf no further.
const MAX_SHELF_BYTES: u64 = MAX_KIND_BYTES / SHELVES_SPARED as u64;
/// A process offers this much before it looks again at what others have added.
const BYTES_PER_LOOK: u64 = 4 << 20;

pub struct Shelf {
    directory: PathBuf,
    room: Mutex<Room>,
}

/// In bytes.
#[derive(Default)]
struct Room {
    left: u64,
    until_look: u64,
}

impl Shelf {
    /// `subject` must change whenever what is kept of it would.
    pub fn of(kind: &str, subject: &str) -> Result<Self> {
        let name = format!("{} {subject}", env!("SOURCE_HASH"));
        let home = dirs::cache_dir().context("there is no cache directory; set XDG_CACHE_HOME")?;
        let name = name_of(xxh3_64(name.as_bytes()));
        Ok(Self::at(home.join("provscope").join(kind).join(name)))
    }

    fn at(directory: PathBuf) -> Self {
        // This marks it as used, if it is there.
        _ = fs::File::open(&directory).and_then(|shelf| shelf.set_modified(SystemTime::now()));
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

    /// Makes the directory, unless it is there.
    pub fn make(&self) -> Result<()> {
        if !self.directory.is_dir() {
            fs::create_dir_all(&self.directory).map_err(|cause| {
                let directory = self.directory.display();
                anyhow!("cannot make {directory}: {cause}; set XDG_CACHE_HOME to another place")
            })?;
            self.drop_old_shelves();
        }
        Ok(())
    }

    pub fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let encoded = &postcard::to_stdvec(value)?;
        self.make()?;
        write_whole(&self.directory.join(name), |out| {
            out.write_all(&xxh3_64(encoded).to_le_bytes())?;
            Ok(out.write_all(encoded)?)
        })
    }

    /// Writes if there is room. The cache only saves time, so a full or read-only home is no error.
    pub fn offer(&self, name: &str, value: &impl Serialize) {
        // What it replaces must not take its room.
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

    /// Without those that other processes are writing.
    fn files(&self) -> impl Iterator<Item = PathBuf> + use<> {
        list(&self.directory).filter(|path| !path.file_name().is_some_and(is_draft))
    }

    fn take_room(&self, size: u64) -> bool {
        let mut room = self.room.lock().unwrap_or_else(PoisonError::into_inner);
        if size < room.until_look {
            room.until_look -= size;
        } else {
            self.drop_old_shelves();
            *room = Room {
                left: MAX_SHELF_BYTES.saturating_sub(bytes_on(&self.directory)),
                until_look: BYTES_PER_LOOK,
            };
        }
        let fits = size <= room.left;
        if fits {
            room.left -= size;
        }
        fits
    }

    fn drop_old_shelves(&self) {
        let beside = self.directory.parent().into_iter().flat_map(list);
        let mut shelves: Vec<_> = beside.filter(|path| is_shelf(path)).collect();
        shelves.sort_by_cached_key(|shelf| Reverse((*shelf == self.directory, modified(shelf))));
        let mut bytes = 0;
        for (newer, shelf) in shelves.iter().enumerate() {
            bytes += bytes_on(shelf);
            if newer >= MAX_SHELVES || (newer >= SHELVES_SPARED && bytes > MAX_KIND_BYTES) {
                // Another process may be dropping the same one.
                _ = fs::remove_dir_all(shelf);
            }
        }
    }
}

fn name_of(hash: u64) -> String {
    format!("{hash:016x}")
}

/// A user may have linked the cache to a place that holds other things too.
fn is_shelf(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    u64::from_str_radix(&name, 16).is_ok_and(|hash| name_of(hash) == name)
}

fn bytes_on(shelf: &Path) -> u64 {
    let sizes = list(shelf).filter_map(|file| Some(file.metadata().ok()?.len()));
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

    /// As another process would leave it, but sparse.
    fn fill(shelf: &Path, bytes: u64) {
        fs::create_dir_all(shelf).unwrap();
        let file = fs::File::create(shelf.join("filling")).unwrap();
        file.set_len(bytes).unwrap();
    }

    fn takes(shelf: &Shelf, name: &str, bytes: u64) -> bool {
        shelf.offer(name, &"x".repeat(bytes as usize));
        shelf.read::<String>(name).is_some()
    }

    #[test]
    fn a_shelf_counts_what_others_wrote_and_not_what_it_refused() {
        let kind = tempfile::tempdir().unwrap();
        let shelf = Shelf::at(kind.path().join("shelf"));
        fill(&shelf.directory, MAX_SHELF_BYTES - 1000);
        assert!(!takes(&shelf, "large", 2000));
        assert!(takes(&shelf, "small", 600));
        assert!(!takes(&shelf, "another", 600));
        let reopened = Shelf::at(shelf.directory);
        reopened.offer("small", &"y".repeat(600));
        assert_eq!(reopened.read("small"), Some("y".repeat(600)));

        let shelf = Shelf::at(kind.path().join("filled meanwhile"));
        assert!(takes(&shelf, "first", 1));
        fill(&shelf.directory, MAX_SHELF_BYTES);
        assert!(!takes(&shelf, "second", BYTES_PER_LOOK));
    }

    /// Makes old shelves, the first the newest, uses the last, and adds one. Gives those that stay.
    fn survivors(count: usize, bytes: u64) -> Vec<usize> {
        let kind = tempfile::tempdir().unwrap();
        let path = |number: usize| kind.path().join(name_of(number as u64));
        let foreign = kind.path().join("2026");
        let oldest_first = [foreign.clone()]
            .into_iter()
            .chain((0..count).rev().map(path));
        for (seconds, shelf) in (0..).zip(oldest_first) {
            fill(&shelf, bytes);
            let then = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
            (fs::File::open(shelf).unwrap().set_modified(then)).unwrap();
        }
        Shelf::at(path(count - 1));
        Shelf::at(path(count)).write("new", &()).unwrap();
        assert!(foreign.exists());
        (0..count).filter(|number| path(*number).exists()).collect()
    }

    #[test]
    fn the_shelves_used_longest_ago_go_when_there_are_too_many_or_too_much() {
        assert_eq!(survivors(40, 1), Vec::from_iter((0..30).chain([39])));
        assert_eq!(survivors(9, MAX_KIND_BYTES / 5), [0, 1, 2, 3, 8]);
        assert_eq!(survivors(9, MAX_KIND_BYTES * 2), [0, 1, 8]);
    }

    #[test]
    fn tidying_a_shelf_spares_what_another_process_is_writing() {
        let kind = tempfile::tempdir().unwrap();
        let shelf = Shelf::at(kind.path().join("shelf"));
        shelf.write("old", &1).unwrap();
        let while_written = |_: &mut dyn std::io::Write| {
            shelf.remove_all_but("all");
            Ok(())
        };
        write_whole(&shelf.directory.join("share"), while_written).unwrap();
        assert_eq!(shelf.read::<i32>("old"), None);
    }
}
