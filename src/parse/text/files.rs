//! Which files of a directory are a text run's. Anything else beside them is left alone.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use provscope_trace::rank::MAX_RANKS;

use crate::parse::rank::check_presence;

pub const LOOPS: &str = "loops.dot";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Trace,
    Log,
    Locations,
}

impl Part {
    const ALL: [Self; 3] = [Self::Trace, Self::Log, Self::Locations];

    /// The name that ProvScopeMPI gives this file of a rank.
    pub fn file_name(self, rank: u32) -> String {
        match self {
            Self::Trace => format!(".record{rank}.tr"),
            Self::Log => format!(".record{rank}.txt"),
            Self::Locations => format!("callLocations-{rank}.json"),
        }
    }

    /// People drop the leading dot to make the files visible.
    fn of(name: &str) -> Option<(u32, Self)> {
        let rank = name.trim_matches(|c: char| !c.is_ascii_digit());
        let rank = rank.parse().ok()?;
        let fits = |part: &Self| {
            let usual = part.file_name(rank);
            name == usual || Some(name) == usual.strip_prefix('.')
        };
        Some((rank, Self::ALL.into_iter().find(fits)?))
    }
}

/// Whether a file of this name in a run is part of it.
pub(in crate::parse) fn is_read(name: &OsStr) -> bool {
    name == LOOPS || name.to_str().and_then(Part::of).is_some()
}

pub(super) struct Folder {
    pub path: PathBuf,
    files: BTreeMap<(u32, Part), PathBuf>,
}

impl Folder {
    pub fn list(path: &Path) -> Result<Self> {
        let unreadable = || format!("cannot read {}", path.display());
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(path).with_context(unreadable)? {
            let entry = entry.with_context(unreadable)?;
            let name = entry.file_name();
            let Some(key) = name.to_str().and_then(Part::of) else {
                continue;
            };
            if name.as_encoded_bytes().starts_with(b".") || !files.contains_key(&key) {
                files.insert(key, entry.path());
            }
        }
        let path = path.to_owned();
        Ok(Self { path, files })
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub fn file(&self, rank: u32, part: Part) -> Option<&Path> {
        self.files.get(&(rank, part)).map(PathBuf::as_path)
    }

    fn traces(&self) -> impl Iterator<Item = &PathBuf> {
        (self.files.iter()).filter_map(|(key, path)| (key.1 == Part::Trace).then_some(path))
    }

    pub fn missing(&self, rank: u32, part: Part) -> String {
        let path = self.path.join(part.file_name(rank));
        format!("{} is missing", path.display())
    }

    /// Fails unless this is a run that can be read.
    pub fn rank_count(&self) -> Result<u32> {
        ensure!(
            self.traces().next().is_some(),
            "{} has files of a ProvScopeMPI run, but no .record<N>.tr; those are hidden, so \
             `cp *` loses them: copy the directory itself, with `cp -r`",
            self.path.display()
        );
        let last = self.files.last_key_value();
        let (&(rank, _), file) = last.expect("there is a trace");
        ensure!(
            rank < MAX_RANKS,
            "{} is past the limit of {MAX_RANKS} ranks",
            file.display()
        );
        check_presence(&self.path, rank + 1, self.traces().count())?;
        Ok(rank + 1)
    }

    /// The size of all traces.
    pub fn trace_bytes(&self) -> u64 {
        let files = self.traces().flat_map(|path| path.metadata());
        files.map(|file| file.len()).sum()
    }
}
