//! `provscope diff`, `info` and `index`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::{Format, info, words};
use crate::align::{Alignment, Findings, Indexed, Verdict};
use crate::cli::TROUBLE;
use crate::interrupt;
use crate::output::{print_line, to_stdout};
use crate::parse::{self, Run};
use crate::progress::{Progress, with_bar};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Report where two runs part, and why
    ///
    /// Exits 0 if control flow agrees, 1 if it diverges, and 2 on trouble or if a run is
    /// incomplete.
    Diff(Diff),
    /// Say what a run holds, how its ranks ended and what was not captured
    Info {
        /// A run directory
        run: PathBuf,
    },
    /// Compare two runs ahead of time, so that the viewer and diff open them at once
    ///
    /// Under mpirun or srun, each process takes a share of the ranks. All must see one cache
    /// directory.
    Index {
        /// A run directory
        #[arg(value_name = "RUN_A")]
        first: PathBuf,
        /// The run to compare it with
        #[arg(value_name = "RUN_B")]
        second: PathBuf,
    },
}

#[derive(clap::Args)]
pub struct Diff {
    #[command(flatten)]
    pair: Pair,
    /// The form of the report [default: by the ending of FILE, or else text]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write the report here, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Exit 1 also if only messages differ, and 2 if some were not recorded
    #[arg(long)]
    strict: bool,
}

/// The arguments that say what to compare.
#[derive(Clone, clap::Args)]
pub struct Pair {
    /// A run directory
    #[arg(value_name = "RUN_A")]
    pub first: PathBuf,
    /// The run to compare it with
    #[arg(value_name = "RUN_B")]
    pub second: PathBuf,
    /// Pass over a branch or MPI call: FILE:LINE, a function or a block
    #[arg(long, value_name = "SITE")]
    pub ignore: Vec<String>,
    /// The loops.dot of ProvScopeMPI's text runs, if it is not beside them
    #[arg(long, value_name = "FILE")]
    pub loops: Option<PathBuf>,
}

impl Pair {
    pub fn compare(&self, progress: &Progress) -> Result<Findings> {
        let runs = parse::open_pair([&self.first, &self.second], self.loops.as_deref(), progress)?;
        let alignment = Arc::new(Alignment::new(runs, progress)?);
        Ok(Findings::new(&alignment, &self.ignore))
    }
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Diff(diff) => diff.run(),
            Self::Info { run } => describe(&run).map(|()| ExitCode::SUCCESS),
            Self::Index { first, second } => index([&first, &second]).map(|()| ExitCode::SUCCESS),
        }
    }
}

impl Diff {
    fn run(&self) -> Result<ExitCode> {
        let findings = with_bar(|progress| self.pair.compare(progress))?;
        match &self.output {
            Some(path) => interrupt::tidily(&Progress::default(), || {
                super::save(&findings, self.format.unwrap_or(Format::of(path)), path)
            })?,
            None => super::print(&findings, self.format.unwrap_or(Format::Text))?,
        }
        if self.strict && findings.verdict == Verdict::Identical && findings.has_unseen_data() {
            bail!(
                "no difference was found, but some data was not recorded, so --strict cannot \
                 vouch for it; see the report's notes"
            );
        }
        let status = exit_status(findings.verdict, self.strict);
        // The process is about to end, which frees thousands of ranks far sooner.
        std::mem::forget(findings);
        Ok(status)
    }
}

fn describe(path: &Path) -> Result<()> {
    let (run, ranks) = with_bar(|progress| {
        let run = Run::open(path, progress)?;
        let ranks = info::survey(&run, progress)?;
        anyhow::Ok((run, ranks))
    })?;
    to_stdout(|out| Ok(info::write(&run, &ranks, out)?))
}

fn index(paths: [&Path; 2]) -> Result<()> {
    let (share, shares) = provscope_trace::rank::from_launcher().unwrap_or((0, 1));
    // Reading text runs is nearly all of the work, and each process would have to do all of it.
    let workers = match parse::is_read_whole(paths[0]) {
        true => 1,
        false => shares,
    };
    let index = |progress: &Progress| {
        let runs = parse::open_to_keep(paths, progress)?;
        Alignment::index(runs, share, workers, progress)
    };
    let indexed = match share < workers {
        true => with_bar(index)?,
        false => Indexed::default(),
    };
    let ranks = words::counted(indexed.ranks as u64, "rank");
    let mut line = format!("indexed {ranks} (share {} of {shares})", share + 1);
    if indexed.found > 0 {
        line += &format!("; {} in the cache already", indexed.found);
    }
    if indexed.damaged > 0 {
        line += &format!("; {} damaged, and not kept", indexed.damaged);
    }
    print_line(&line)
}

pub fn exit_status(verdict: Verdict, strict: bool) -> ExitCode {
    ExitCode::from(match verdict {
        Verdict::Identical => 0,
        Verdict::MessagesDiffer => u8::from(strict),
        Verdict::Diverged => 1,
        Verdict::Incomplete => TROUBLE,
    })
}
