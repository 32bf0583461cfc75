//! `provscope export`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::align::Alignment;
use crate::export::directory::write_directory;
use crate::export::source::Source;
use crate::export::summary::Summary;
use crate::export::{ovni, paje, perfetto, simgrid, text};
use crate::os::interrupt;
use crate::os::output::{say, write_named};
use crate::os::progress::{Progress, with_bar};
use crate::parse::{self, Run};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// ProvScopeMPI's text files (a directory)
    ProvscopeText,
    /// A trace for ovniemu and Paraver (a directory)
    Ovni,
    /// A time-independent trace for smpirun -replay (a directory)
    Simgrid,
    /// A trace for pj_dump and ViTE (a file)
    Paje,
    /// Chrome trace JSON (a file)
    Perfetto,
}

#[derive(clap::Args)]
pub struct Args {
    /// A run directory
    run: PathBuf,
    /// The tool or format to write for
    #[arg(long, value_enum)]
    format: Format,
    /// The file or directory to write
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    /// Replace an earlier export even if its files have been edited
    #[arg(long)]
    force: bool,
    /// With perfetto: add a second run, and mark where the two diverge
    #[arg(long, value_name = "RUN2")]
    against: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let summary = Summary::default();
        with_bar(|progress| {
            interrupt::cancel_on_signal(progress, || self.export(progress, &summary))
        })?;
        summary.lines().for_each(|line| say(&line));
        Ok(ExitCode::SUCCESS)
    }

    fn export(&self, progress: &Progress, summary: &Summary) -> Result<()> {
        let path = &self.output;
        if let Some(other) = &self.against {
            ensure!(
                self.format == Format::Perfetto,
                "--against works only with --format perfetto"
            );
            let runs = parse::open_pair([&self.run, other], None, progress)?;
            require_times(&runs[0])?;
            let alignment = std::sync::Arc::new(Alignment::new(runs, progress)?);
            return write_named(path, |out| {
                perfetto::write_pair(&alignment, progress, out, summary)
            });
        }
        let run = Run::open(&self.run, progress)?;
        if self.format != Format::ProvscopeText {
            require_times(&run)?;
        }
        let source = &Source::new(&run, progress, summary)?;
        match self.format {
            Format::ProvscopeText => {
                write_directory(path, self.force, |into| text::write(source, into))
            }
            Format::Ovni => write_directory(path, self.force, |into| ovni::write(source, into)),
            Format::Simgrid => {
                write_directory(path, self.force, |into| simgrid::write(source, into))
            }
            Format::Paje => write_named(path, |out| paje::write(source, path, out)),
            Format::Perfetto => write_named(path, |out| perfetto::write(source, out)),
        }
    }
}

fn require_times(run: &Run) -> Result<()> {
    ensure!(
        run.manifest().is_some(),
        "{} is a text run of ProvScopeMPI, which has no times, and this format needs them; \
         record the program with `provscope record`",
        run.path.display()
    );
    Ok(())
}
