//! Run directories in, event streams out. Nothing past this module knows which format a run has.

mod changes;
mod kept;
mod native;
mod stamp;
pub mod text;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};
use provscope_trace::calls::{CallLog, SiteId};
use provscope_trace::layout;
use provscope_trace::manifest::{Manifest, Symbol};
use provscope_trace::program::LoadedModule;
use provscope_trace::rank::RankInfo;
use provscope_trace::stream::{Ending, Pieces, Stream};
use serde::{Deserialize, Serialize};

use crate::os::progress::Progress;

pub use changes::Seen;
use kept::Keep;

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
    store: Store,
    /// By rank. Empty until the run has been compared.
    seen: Vec<Seen>,
    change: Mutex<Option<String>>,
    failed_a_read: AtomicBool,
}

enum Store {
    Native(Box<native::Directory>),
    /// Converted into the native form, in memory.
    Text {
        ranks: Vec<Rank>,
        /// Of all files of the pair that the run was read in.
        stamp: Option<u64>,
    },
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Rank {
    pub blocks: Option<Arc<Stream>>,
    /// Which thread ran each part of `blocks`, if the rank used threads.
    pub owners: Option<Arc<provscope_trace::strands::Owners>>,
    pub calls: Option<CallLog>,
    /// Only text runs are cached whole, and they have none.
    #[serde(skip)]
    pub info: Option<RankInfo>,
    /// Each file that should be there but is missing or damaged, and how.
    pub problems: Vec<String>,
    /// Its files are not those that were compared, so it has only a problem that says so.
    pub is_withheld: bool,
}

impl Rank {
    /// How the record ends, as far as opening it shows. Damage further in is met while reading.
    pub fn ending(&self) -> Ending {
        let blocks = self.blocks.as_ref().and_then(|blocks| blocks.ending());
        let parts = [blocks, self.calls.as_ref().map(CallLog::ending)];
        let problems = self.problems.iter().cloned().map(Ending::Broken);
        let endings = problems.chain(parts.into_iter().flatten().cloned());
        endings.reduce(Ending::or_worse).unwrap_or(Ending::Closed)
    }
}

/// Each missing rank costs time and memory, so a stray name or digit must not stand for a million.
fn check_presence(run: &Path, rank_count: u32, present: usize) -> Result<()> {
    const MAX_MISSING: usize = 1 << 16;
    ensure!(
        rank_count as usize <= present + MAX_MISSING,
        "{} has {present} of {rank_count} ranks, and the limit is {MAX_MISSING} missing; copy all \
         of the run, or remove the stray file that names the last rank",
        run.display()
    );
    Ok(())
}

enum Format {
    Native,
    Text,
}

impl Format {
    fn of(path: &Path) -> Result<Self> {
        let remedy = "name a directory that `provscope record` or ProvScopeMPI wrote";
        let listed = std::fs::read_dir(path);
        listed.map_err(|cause| {
            anyhow::anyhow!("cannot open {}: {cause}; {remedy}", path.display())
        })?;
        let ours = layout::manifest(path).symlink_metadata().is_ok();
        if ours && layout::ranks(path).exists() {
            Ok(Self::Native)
        } else if text::recognises(path) {
            Ok(Self::Text)
        } else if ours || layout::ranks(path).exists() {
            Ok(Self::Native)
        } else {
            let (path, manifest) = (path.display(), layout::MANIFEST);
            bail!("{path} is not a run: it has no {manifest} and no .record0.tr; {remedy}")
        }
    }
}

/// Opens two runs of one format. `loops` names the `loops.dot` of text runs.
pub fn open_pair(paths: [&Path; 2], loops: Option<&Path>, progress: &Progress) -> Result<[Run; 2]> {
    open_keeping(paths, loops, Keep::IfWorthwhile, progress)
}

/// The same, and a pair of text runs goes into the cache however quickly it was read, and however
/// large it is.
pub fn open_to_keep(paths: [&Path; 2], progress: &Progress) -> Result<[Run; 2]> {
    open_keeping(paths, None, Keep::Always, progress)
}

/// Whether opening the run reads all of its ranks.
pub fn is_read_whole(path: &Path) -> bool {
    matches!(Format::of(path), Ok(Format::Text))
}

fn open_keeping(
    paths: [&Path; 2],
    loops: Option<&Path>,
    keep: Keep,
    progress: &Progress,
) -> Result<[Run; 2]> {
    match [Format::of(paths[0])?, Format::of(paths[1])?] {
        [Format::Native, Format::Native] => Ok([native::open(paths[0])?, native::open(paths[1])?]),
        [Format::Text, Format::Text] => kept::text_pair(paths, loops, keep, progress),
        [first, _] => {
            let ours = usize::from(matches!(first, Format::Text));
            bail!(
                "{} was recorded by provscope and {} by ProvScopeMPI, and their blocks do not \
                 correspond; record both with one tool",
                paths[ours].display(),
                paths[1 - ours].display()
            )
        }
    }
}

impl Run {
    pub fn open(path: &Path, progress: &Progress) -> Result<Self> {
        match Format::of(path)? {
            Format::Native => native::open(path),
            Format::Text => text::open([path], None, progress).map(|[run]| run),
        }
    }

    fn from_text(
        path: &Path,
        modules: Vec<LoadedModule>,
        ranks: Vec<Rank>,
        notes: Vec<String>,
    ) -> Self {
        let rank_count = ranks.len() as u32;
        let store = Store::Text { ranks, stamp: None };
        Self::new(path, rank_count, modules, notes, store)
    }

    fn new(
        path: &Path,
        rank_count: u32,
        modules: Vec<LoadedModule>,
        notes: Vec<String>,
        store: Store,
    ) -> Self {
        Self {
            path: path.to_owned(),
            rank_count,
            modules,
            traces_main: false,
            notes,
            store,
            seen: Vec::new(),
            change: Mutex::default(),
            failed_a_read: false.into(),
        }
    }

    /// `None` for a text run.
    pub fn manifest(&self) -> Option<&Manifest> {
        self.directory().map(|directory| &directory.manifest)
    }

    /// The last component of the path, for headings.
    pub fn name(&self) -> String {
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

    fn open_rank(&self, rank: u32, with_blocks: bool) -> Rank {
        match &self.store {
            Store::Native(directory) => {
                self.as_seen(rank, directory.rank(&self.path, rank, with_blocks))
            }
            Store::Text { ranks, .. } => ranks[rank as usize].clone(),
        }
    }

    /// Changes whenever a file of the rank does. `None` if that cannot be told.
    pub fn stamp(&self, rank: u32) -> Option<u64> {
        match self.store {
            Store::Native(_) => stamp::of_directory(&layout::rank(&self.path, rank), |_| true).ok(),
            Store::Text { stamp, .. } => stamp,
        }
    }

    /// The same for the files that all ranks share, as they were when the run was opened.
    pub fn shared_stamp(&self) -> Option<u64> {
        match &self.store {
            Store::Native(directory) => Some(directory.stamp),
            Store::Text { stamp, .. } => *stamp,
        }
    }

    /// What the debug information said about one of a log's call sites.
    pub fn symbol(&self, log: &CallLog, site: SiteId) -> Option<&Symbol> {
        let (module, offset) = log.site(site)?;
        self.directory()?.symbols.get(&module.path, offset)
    }

    /// The text of the source file at `path`, as it was when the run was recorded.
    pub fn source(&self, path: &str) -> Result<String> {
        let copy = layout::source(&self.path, path);
        let bytes = native::real_directory(&layout::sources(&self.path))
            .and_then(|()| layout::read(&copy))
            .inspect_err(|cause| {
                let is_there = cause.kind() != std::io::ErrorKind::NotFound;
                self.failed_a_read.fetch_or(is_there, Relaxed);
            })
            .with_context(|| format!("{} has no copy of {path}", self.name()))?;
        let as_opened = self.directory().zip(stamp::of_file(&copy));
        if !as_opened.is_some_and(|(directory, stamp)| directory.sources.contains(&stamp)) {
            bail!(self.note_change("the source", "has changed"));
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Whether its symbols or a source were there but could not be read. The comparison is coarser
    /// without them, and the cause may pass.
    pub fn failed_a_read(&self) -> bool {
        self.failed_a_read.load(Relaxed)
    }

    fn directory(&self) -> Option<&native::Directory> {
        match &self.store {
            Store::Native(directory) => Some(directory),
            Store::Text { .. } => None,
        }
    }
}
