//! Run directories in, event streams out. Nothing past this module knows which format a run has.

mod changes;
mod includes;
mod native;
mod rank;
mod run;
mod stamp;
mod stitched;
pub mod text;
mod text_cache;

use std::path::Path;

use anyhow::{Result, bail};
use provscope_trace::format::layout;

use crate::os::progress::Progress;

pub use changes::Seen;
pub use includes::{IncludeKind, includes};
pub use rank::Rank;
pub use run::Run;
use text_cache::Caching;

enum Format {
    Native,
    Text,
}

impl Format {
    fn of(path: &Path) -> Result<Self> {
        let remedy = "name a directory that `provscope record` or ProvScopeMPI wrote";
        if let Err(cause) = std::fs::read_dir(path) {
            bail!("cannot open {}: {cause}; {remedy}", path.display());
        }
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
    open_caching(paths, loops, Caching::IfWorthwhile, progress)
}

/// The same, and a pair of text runs goes into the cache however quickly it was read, and however
/// large it is.
pub fn open_and_cache(paths: [&Path; 2], progress: &Progress) -> Result<[Run; 2]> {
    open_caching(paths, None, Caching::Always, progress)
}

/// Whether opening the run reads all of its ranks.
pub fn is_read_whole(path: &Path) -> bool {
    matches!(Format::of(path), Ok(Format::Text))
}

fn open_caching(
    paths: [&Path; 2],
    loops: Option<&Path>,
    caching: Caching,
    progress: &Progress,
) -> Result<[Run; 2]> {
    match [Format::of(paths[0])?, Format::of(paths[1])?] {
        [Format::Native, Format::Native] => Ok([native::open(paths[0])?, native::open(paths[1])?]),
        [Format::Text, Format::Text] => text_cache::text_pair(paths, loops, caching, progress),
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
}
