//! ProvScopeMPI's text runs.

use std::path::Path;

use anyhow::Result;

use super::Run;
use crate::progress::Progress;

/// Whether the directory has any of the format's files.
pub(super) fn recognises(path: &Path) -> bool {
    path.join(".record0.tr").exists()
}

/// Reads runs together, since the order of blocks comes from the edges seen in any of them.
pub(super) fn open<const N: usize>(
    paths: [&Path; N],
    _loops: Option<&Path>,
    _progress: &Progress,
) -> Result<[Run; N]> {
    Ok(paths.map(|path| Run::from_text(path, Vec::new(), Vec::new(), Vec::new())))
}
