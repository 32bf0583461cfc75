//! `provscope diff`.

use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;

use crate::align::Alignment;
use crate::explain::Explainer;
use crate::findings::{Findings, Verdict};
use crate::os::TROUBLE;
use crate::os::interrupt;
use crate::os::progress::{Progress, with_bar};
use crate::parse;
use crate::report::{self, Format};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pair: Pair,
    /// The form of the report [default: by the ending of FILE, or else text]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write the report here, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Exit 1 also if only noise differs, such as the number of polls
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
    /// Pass over a branch or MPI call (FILE:LINE, a function or a block), or a kind of gap
    #[arg(long, value_name = "SITE")]
    pub ignore: Vec<String>,
    /// The loops.dot of ProvScopeMPI's text runs, if it is not beside them
    #[arg(long, value_name = "FILE")]
    pub loops: Option<PathBuf>,
}

impl Pair {
    pub fn align(&self, progress: &Progress) -> Result<Arc<Alignment>> {
        let runs = parse::open_pair([&self.first, &self.second], self.loops.as_deref(), progress)?;
        Ok(Arc::new(Alignment::new(runs, progress)?))
    }

    /// For a process that is about to end: the alignment is never freed, since with thousands of
    /// ranks that takes far longer than exiting.
    pub(super) fn findings(&self, progress: &Progress) -> Result<Findings> {
        let alignment = ManuallyDrop::new(self.align(progress)?);
        Ok(Explainer::new(&alignment).findings(&self.ignore))
    }
}

impl Args {
    pub fn run(&self) -> Result<ExitCode> {
        let findings = with_bar(|progress| self.pair.findings(progress))?;
        match &self.output {
            Some(path) => interrupt::cancel_on_signal(&Progress::default(), || {
                report::save(&findings, self.format.unwrap_or(Format::of(path)), path)
            })?,
            None => report::print(&findings, self.format.unwrap_or(Format::Text))?,
        }
        Ok(exit_status(&findings, self.strict))
    }
}

pub fn exit_status(findings: &Findings, strict: bool) -> ExitCode {
    let has_gaps = findings.gaps.iter().any(|gap| gap.kind.can_hide());
    let is_unsure = match has_gaps {
        true => findings.open_gaps().next().is_some(),
        false => findings.verdict == Verdict::Incomplete,
    };
    let has_noise = findings.count(Verdict::Equivalent) > 0;
    ExitCode::from(match findings.differs() || (strict && has_noise) {
        true => 1,
        false if is_unsure => TROUBLE,
        false => 0,
    })
}
