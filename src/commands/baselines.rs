//! The plain replays with which `compare` and `hunt` find out what is noise.

use std::path::Path;

use anyhow::Result;
use provscope_trace::format::layout;

use super::diff::{Lenience, Pair};
use crate::findings::Findings;
use crate::os::progress::with_bar;

/// Has `replay` make a baseline of `run`, for a purpose and at a path. Both give whether they did.
///
/// A baseline may differ because it finds what an earlier job has left, which a job script may do
/// unrecorded. So a second one then shows what differs each time.
pub(super) fn add(
    run: &Path,
    lenience: &Lenience,
    mut replay: impl FnMut(&str, &Path) -> Result<bool>,
) -> Result<bool> {
    let baseline = layout::baseline(run);
    let purpose = "to see what differs between the good run and itself";
    if !replay(purpose, &baseline)? {
        return Ok(false);
    }
    let pair = Pair::of(run, &baseline, lenience.clone());
    let varies = |found: Findings| found.differs() || !found.noise.is_empty();
    if with_bar(|progress| pair.findings(progress)).map(varies)? {
        let purpose = "to tell noise from what a job has left behind";
        replay(purpose, &layout::baseline(&baseline))?;
    }
    Ok(true)
}
