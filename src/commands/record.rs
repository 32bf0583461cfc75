//! `provscope record`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use provscope_trace::manifest::Outcome;

use crate::launch::{Recording, Replay};
use crate::os::signals;

#[derive(clap::Args)]
#[group(id = "recording")]
pub struct Args {
    /// The run directory to write
    #[arg(short, long, value_name = "RUN")]
    output: PathBuf,
    /// Replace the run that is in that directory, once the new one is whole
    #[arg(long)]
    force: bool,
    /// Copy no source file, input or output file into the run
    #[arg(long)]
    no_sources: bool,
    /// Keep no hash, number, input or output of the program
    #[arg(long)]
    no_data: bool,
    /// End the job after so long, keep the run, and exit 124
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Counters to read at each MPI call, by perf's names or PAPI's presets
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    counters: Vec<String>,
    /// The command to run, such as: mpirun -n 4 ./app
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl Args {
    /// Ends as the job did, because shells and launchers tell a fatal signal from an exit.
    pub fn run(self, replay: Option<Replay>) -> Result<ExitCode> {
        let recording = Recording {
            command: self.command,
            output: self.output,
            force: self.force,
            copy_sources: !self.no_sources,
            no_data: self.no_data,
            timeout: self.timeout,
            counters: self.counters,
            replay,
        };
        Ok(match recording.run()? {
            Outcome::Exit(code) => ExitCode::from(code as u8),
            Outcome::Signal(signal) => signals::die_of(signal),
        })
    }
}

pub(super) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = (text.parse().ok()).and_then(|number| Duration::try_from_secs_f64(number).ok());
    (time.filter(|time| !time.is_zero())).ok_or("give a number of seconds above 0")
}
