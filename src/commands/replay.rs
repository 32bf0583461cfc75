//! `provscope replay`, which takes the flags of `record` too.

use std::path::PathBuf;
use std::process::ExitCode;

use super::record;
use crate::launch::Replay;

#[derive(clap::Args)]
pub struct Args {
    /// The run whose message order to force
    original: PathBuf,
    /// Do not force clocks and random seeds
    #[arg(long)]
    live_clock: bool,
    /// More orders, from `compare`, `hunt` or `debug`
    #[arg(long, hide = true)]
    orders: Option<PathBuf>,
    #[command(flatten)]
    recording: record::Args,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        self.recording.run(Some(Replay {
            original: self.original,
            live_clock: self.live_clock,
            orders: self.orders,
        }))
    }
}
