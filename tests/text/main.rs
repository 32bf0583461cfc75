//! ProvScopeMPI's text runs. Those under `runs/` were written by that tool, from `runs/programs/`.

#[path = "../harness/mod.rs"]
mod harness;

mod samples;

use std::path::Path;

use provscope::align::Alignment;
use provscope::parse;
use provscope::progress::Progress;

const SIDES: [&str; 2] = ["run_orig", "run_replay"];

/// Aligns the two runs in `folder`.
fn align(folder: &Path) -> anyhow::Result<Alignment> {
    let progress = Progress::default();
    let [first, second] = SIDES.map(|side| folder.join(side));
    Alignment::new(
        parse::open_pair([&first, &second], None, &progress)?,
        &progress,
    )
}
