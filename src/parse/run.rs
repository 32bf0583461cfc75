//! An open run of either kind.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, Result, bail};
use provscope_trace::calls::{CallLog, SiteId};
use provscope_trace::format::layout;
use provscope_trace::manifest::Manifest;
use provscope_trace::program::LoadedModule;
use provscope_trace::schedule;
use provscope_trace::surroundings::Surroundings;
use provscope_trace::symbols::{Symbol, Symbols};

use super::changes::Seen;
use super::rank::Rank;
use super::{native, stamp};

const RANKS_OF_START: u32 = 64;

/// A run whose ranks are opened one at a time, since there may be more of them than open files.
pub struct Run {
    /// As the user named it.
    pub path: PathBuf,
    pub rank_count: u32,
    /// Empty for a run without block traces.
    pub modules: Vec<LoadedModule>,
    /// Whether the block streams cover a whole process, with `main` as one of their roots.
    pub traces_main: bool,
    /// What the user should know about how the run was read. Nothing is missing because of it.
    pub notes: Vec<String>,
    pub(super) store: Store,
    /// The one rank that it shows as its rank 0, so that two ranks compare like two runs.
    pub only: Option<u32>,
    /// If only so many bytes are read of each rank's calls and blocks.
    start: Option<u64>,
    /// Whether its sources are still on this machine, and no copies yet.
    reads_sources_in_place: bool,
    /// By rank. Empty until the run has been compared.
    pub(super) seen: Vec<Seen>,
    pub(super) change: Mutex<Option<String>>,
    pub(super) failed_a_read: AtomicBool,
}

pub(super) enum Store {
    Native(Box<native::Directory>),
    /// Converted into the native form, in memory.
    Text {
        ranks: Vec<Rank>,
        /// Of all files of the pair that the run was read in.
        stamp: Option<u64>,
    },
}

impl Run {
    pub(super) fn from_text(path: &Path, module: &LoadedModule, ranks: Vec<Rank>) -> Self {
        let rank_count = ranks.len() as u32;
        let store = Store::Text { ranks, stamp: None };
        Self::new(path, rank_count, vec![module.clone()], store)
    }

    pub(super) fn new(
        path: &Path,
        rank_count: u32,
        modules: Vec<LoadedModule>,
        store: Store,
    ) -> Self {
        Self {
            path: path.to_owned(),
            rank_count,
            modules,
            traces_main: false,
            notes: Vec::new(),
            store,
            only: None,
            start: None,
            reads_sources_in_place: false,
            seen: Vec::new(),
            change: Mutex::default(),
            failed_a_read: false.into(),
        }
    }

    /// Shows one rank as if it were the whole run.
    pub fn narrowed(self, rank: u32) -> Self {
        Self {
            rank_count: 1,
            only: Some(rank),
            ..self
        }
    }

    /// Shows about so many bytes from the start of its first ranks, as if the rest were lost.
    pub fn start_only(self, bytes: u64) -> Self {
        let start = Some(bytes / u64::from(self.rank_count.min(RANKS_OF_START)));
        Self { start, ..self }
    }

    /// Whether it shows only one rank, or only its start.
    pub fn is_partial(&self) -> bool {
        self.only.is_some() || self.start.is_some()
    }

    pub fn is_start_only(&self) -> bool {
        self.start.is_some()
    }

    /// For a job that is still running, whose `record` has not yet looked its call sites up.
    pub fn lend_symbols(&mut self, symbols: Symbols) {
        if let Store::Native(directory) = &mut self.store {
            (directory.symbols, self.reads_sources_in_place) = (symbols, true);
        }
    }

    /// `None` for a text run.
    pub fn manifest(&self) -> Option<&Manifest> {
        self.directory().map(|directory| &directory.reader.manifest)
    }

    /// The number of the run's format. `None` for a text run.
    pub fn format(&self) -> Option<u32> {
        self.directory().map(|directory| directory.reader.format())
    }

    /// Why a process went on unrecorded, if one did. If it was of a second MPI job, no rank shows that.
    pub fn stop_cause(&self) -> Option<String> {
        self.directory()?.reader.stop_cause()
    }

    /// Whether the format of either run cannot hold the calls on files and windows.
    pub fn either_lacks_accesses(runs: &[Self; 2]) -> bool {
        let has_them = |run: &Self| run.directory().is_some_and(|it| it.reader.has_accesses());
        !runs.iter().all(has_them)
    }

    /// Whether its job is still running.
    pub fn is_live(&self) -> bool {
        self.directory().is_some() && provscope_trace::format::is_live(&self.path)
    }

    /// `None` for a text run, or if the rank's schedule is damaged.
    pub fn schedule(&self, rank: u32) -> Option<schedule::Summary> {
        let files = self
            .directory()?
            .reader
            .rank(self.only.unwrap_or(rank))
            .ok()?;
        let mut summary = schedule::Summary::default();
        let read = files.schedule(&files.info().ok()?, |event| summary.add(event));
        read.ok().map(|()| summary)
    }

    /// The bytes on disk of a rank that has files of its own.
    pub fn rank_size(&self, rank: u32) -> u64 {
        let files = (self.directory()).and_then(|directory| directory.reader.rank_files(rank).ok());
        size(files.into_iter().flatten().map(|(_, file)| file))
    }

    /// The bytes on disk of the run's other files.
    pub fn shared_size(&self) -> u64 {
        match self.directory() {
            Some(native) => size(native.reader.shared_files().into_iter().map(|it| it.1)),
            None => {
                let entries = std::fs::read_dir(&self.path).into_iter().flatten();
                size(entries.flat_map(|entry| entry?.metadata()))
            }
        }
    }

    /// The last component of the path, for headings.
    pub fn name(&self) -> String {
        if let Some(rank) = self.only {
            return format!("rank {rank}");
        }
        let last = self.path.file_name().unwrap_or(self.path.as_os_str());
        last.to_string_lossy().into_owned()
    }

    /// Opens a rank. What is missing or damaged is in [`Rank::problems`].
    pub fn rank(&self, rank: u32) -> Rank {
        self.open_rank(rank, true)
    }

    /// Like [`Self::rank`], without the work of opening its block streams.
    pub fn rank_without_blocks(&self, rank: u32) -> Rank {
        self.open_rank(rank, false)
    }

    pub(super) fn open_rank(&self, rank: u32, with_blocks: bool) -> Rank {
        let stored = self.only.unwrap_or(rank);
        match &self.store {
            Store::Native(_) if self.start.is_some() && rank >= RANKS_OF_START => Rank {
                problems: vec!["this rank has not been read yet".to_owned()],
                ..Rank::default()
            },
            Store::Native(directory) => {
                self.as_seen(rank, directory.rank(stored, with_blocks, self.start))
            }
            Store::Text { ranks, .. } => ranks[stored as usize].clone(),
        }
    }

    /// Changes whenever a file of the rank does. `None` if that cannot be told.
    pub fn stamp(&self, rank: u32) -> Option<u64> {
        match &self.store {
            Store::Native(directory) => directory.stamp(self.only.unwrap_or(rank)),
            Store::Text { stamp, .. } => *stamp,
        }
    }

    /// The same for all ranks, as they were compared if they have been.
    pub fn stamps(&self) -> Option<Vec<u64>> {
        match self.seen.is_empty() {
            true => (0..self.rank_count).map(|rank| self.stamp(rank)).collect(),
            false => self.seen.iter().map(|seen| seen.stamp).collect(),
        }
    }

    /// The same for the files that all ranks share, as they were when the run was opened.
    pub fn shared_stamp(&self) -> Option<u64> {
        match &self.store {
            Store::Native(directory) => Some(directory.shared_stamp()),
            Store::Text { stamp, .. } => *stamp,
        }
    }

    /// What the debug information said about one of a log's call sites.
    pub fn symbol(&self, log: &CallLog, site: SiteId) -> Option<&Symbol> {
        let (module, offset) = log.site(site)?;
        self.symbol_at(&module.path, offset)
    }

    pub fn symbol_at(&self, module: &str, offset: u64) -> Option<&Symbol> {
        self.directory()?.symbols.get(module, offset)
    }

    /// The source files that its symbols name.
    pub fn files_of_symbols(&self) -> impl Iterator<Item = &str> {
        let symbols = self
            .directory()
            .into_iter()
            .flat_map(|it| it.symbols.files());
        symbols.map(|(_, file)| file)
    }

    /// The paths of the programs and libraries on the stacks of its MPI calls.
    pub fn binaries(&self) -> impl Iterator<Item = &str> {
        self.directory()
            .into_iter()
            .flat_map(|it| it.symbols.modules())
    }

    pub fn surroundings(&self) -> Option<&Surroundings> {
        self.directory()?.surroundings.as_ref().ok()?.as_ref()
    }

    pub fn has_changed_files(&self) -> bool {
        self.surroundings().is_some_and(|it| it.has_changed_files)
    }

    pub fn damage_to_surroundings(&self) -> Option<&String> {
        self.directory()?.surroundings.as_ref().err()
    }

    /// The text of the source file at `path`, as it was when the run was recorded.
    pub fn source(&self, path: &str) -> Result<String> {
        let missing = || format!("{} has no copy of {path}", self.name());
        let directory = self.directory().with_context(missing)?;
        if self.reads_sources_in_place && !layout::source(&self.path, path).exists() {
            let bytes = provscope_trace::format::read_plain(path.as_ref()).with_context(missing)?;
            return Ok(String::from_utf8_lossy(&bytes).into_owned());
        }
        let bytes = (directory.reader.source(path))
            .inspect_err(|cause| {
                let is_there = cause.kind() != std::io::ErrorKind::NotFound;
                self.failed_a_read.fetch_or(is_there, Relaxed);
            })
            .with_context(missing)?;
        let now = stamp::of_file(&layout::source(&self.path, path));
        if !now.is_some_and(|stamp| directory.shared.contains(&stamp)) {
            bail!(self.note_change("the source", "has changed"));
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Whether its symbols or a source were there but could not be read. The comparison is coarser
    /// without them, and the cause may pass.
    pub fn failed_a_read(&self) -> bool {
        self.failed_a_read.load(Relaxed)
    }

    pub(super) fn directory(&self) -> Option<&native::Directory> {
        match &self.store {
            Store::Native(directory) => Some(directory),
            Store::Text { .. } => None,
        }
    }
}

fn size(files: impl Iterator<Item = Metadata>) -> u64 {
    files.filter(Metadata::is_file).map(|file| file.len()).sum()
}
