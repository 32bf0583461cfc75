//! `provscope replay`, which takes the flags of `record` too.

use std::path::PathBuf;
use std::process::ExitCode;

use provscope_trace::computed::Window;

use super::record;
use crate::launch::Replay;

#[derive(clap::Args)]
pub struct Args {
    /// The run whose message order to force
    original: PathBuf,
    /// Let MPI_Wtime give the real time, not the recorded one
    #[arg(long)]
    live_clock: bool,
    /// Log the computed values there, for `compare`
    #[arg(long = "log-values", hide = true)]
    windows: Vec<Window>,
    #[command(flatten)]
    recording: record::Args,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        self.recording.run(Some(Replay {
            original: self.original,
            live_clock: self.live_clock,
            windows: self.windows,
        }))
    }
}
