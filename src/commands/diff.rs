//! `provscope diff`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use provscope_trace::format::layout;

use crate::align::{Alignment, Excuses, Tolerance};
use crate::explain::Explainer;
use crate::findings::Findings;
use crate::os::interrupt;
use crate::os::progress::{Progress, with_bar};
use crate::parse;
use crate::report::{self, Format, Subject};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pair: Pair,
    /// Write the report here, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    reporting: Reporting,
}

#[derive(clap::Args)]
pub struct Reporting {
    /// The form of the report [default: by the ending of its file, or else text]
    #[arg(long, value_enum)]
    pub format: Option<Format>,
    /// Exit 1 also if only noise differs, such as the number of polls
    #[arg(long)]
    pub strict: bool,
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
    #[command(flatten)]
    pub lenience: Lenience,
    /// The loops.dot of ProvScopeMPI's text runs, if it is not beside them
    #[arg(long, value_name = "FILE")]
    pub loops: Option<PathBuf>,
}

/// The arguments that say what to set aside.
#[derive(Clone, Default, PartialEq, clap::Args)]
pub struct Lenience {
    /// Pass over a site (FILE:LINE, a function or a block), a written file, or a kind of gap
    #[arg(long, value_name = "PATTERN")]
    pub ignore: Vec<String>,
    /// A file with one such pattern a line, and # before comments
    #[arg(long, value_name = "FILE")]
    pub ignore_file: Vec<PathBuf>,
    /// A second good run: what differs between it and the first is noise
    #[arg(long, value_name = "RUN")]
    pub baseline: Vec<PathBuf>,
    /// Pass over numbers that differ by no more than this part of their size
    #[arg(long, value_name = "X", value_parser = tolerance)]
    pub rtol: Option<f64>,
    /// Pass over numbers that differ by no more than this
    #[arg(long, value_name = "X", value_parser = tolerance)]
    pub atol: Option<f64>,
    #[arg(skip)]
    pub timings_are_noise: bool,
    #[arg(skip)]
    pub shows_races: bool,
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    let number = text.replace(['d', 'D'], "e").parse().ok();
    (number.filter(|it| (0.0..f64::INFINITY).contains(it))).ok_or("give a number such as 1e-9")
}

impl Lenience {
    pub fn patterns(&self) -> Result<Vec<String>> {
        let mut patterns = self.ignore.clone();
        for path in &self.ignore_file {
            let text = std::fs::read_to_string(path)
                .with_context(|| format!("cannot read {}", path.display()))?;
            let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']);
            let lines = lines
                .filter_map(|line| line.split('#').next())
                .map(str::trim);
            patterns.extend(lines.filter(|line| !line.is_empty()).map(str::to_owned));
        }
        Ok(patterns)
    }
}

impl Pair {
    pub(super) fn of(first: &Path, second: &Path, lenience: Lenience) -> Self {
        Self {
            first: first.to_owned(),
            second: second.to_owned(),
            loops: None,
            lenience,
        }
    }

    pub fn align(&self, progress: &Progress) -> Result<Arc<Alignment>> {
        self.align_start(None, progress)
    }

    /// With `bytes`, only about so much of each run is compared.
    pub fn align_start(&self, bytes: Option<u64>, progress: &Progress) -> Result<Arc<Alignment>> {
        let open = |runs: [&Path; 2]| -> Result<_> {
            let runs = parse::open_pair(runs, self.loops.as_deref(), progress)?;
            Ok(runs.map(|run| bytes.into_iter().fold(run, parse::Run::start_only)))
        };
        let (first, lenience) = (self.first.as_path(), &self.lenience);
        let align = |own: &[[&Path; 2]], stricter| -> Result<_> {
            let runs = open([first, &self.second])?;
            let baselines = lenience
                .baseline
                .iter()
                .map(|it| [first, it])
                .chain(own.iter().copied());
            let baselines = baselines.map(|runs| Alignment::new(open(runs)?, progress));
            let excuses = Excuses {
                tolerance: (lenience.rtol.or(lenience.atol)).map(|_| Tolerance {
                    relative: lenience.rtol.unwrap_or(0.0),
                    absolute: lenience.atol.unwrap_or(0.0),
                }),
                baselines: baselines.collect::<Result<_>>()?,
                stricter,
                timings: lenience.timings_are_noise,
                shows_races: lenience.shows_races,
            };
            Ok(Arc::new(Alignment::with_excuses(runs, excuses, progress)?))
        };
        let Some(own) = self.own_baseline(first) else {
            return align(&[], None);
        };
        let Some(second) = self.own_baseline(&own) else {
            return align(&[[first, &own]], None);
        };
        let stricter = bytes.is_none().then(|| align(&[[&own, &second]], None));
        align(&[[first, &own], [first, &second]], stricter.transpose()?)
    }

    /// A run that is compared with its own baseline would have all excused.
    fn own_baseline(&self, run: &Path) -> Option<PathBuf> {
        Some(layout::baseline(run)).filter(|own| {
            own.symlink_metadata().is_ok_and(|it| it.is_dir())
                && own.canonicalize().ok() != self.second.canonicalize().ok()
        })
    }

    fn explain(&self, progress: &Progress) -> Result<(Findings, Arc<Alignment>)> {
        let patterns = self.lenience.patterns()?;
        let alignment = self.align(progress)?;
        Ok((Explainer::new(&alignment).findings(&patterns), alignment))
    }

    pub(super) fn findings(&self, progress: &Progress) -> Result<Findings> {
        Ok(self.explain(progress)?.0)
    }

    /// The alignment is never freed, since with thousands of ranks that takes far longer than
    /// exiting.
    pub(super) fn findings_before_exit(&self, progress: &Progress) -> Result<Findings> {
        let (findings, alignment) = self.explain(progress)?;
        std::mem::forget(alignment);
        Ok(findings)
    }
}

impl Args {
    pub fn run(&self) -> Result<ExitCode> {
        let mut findings = with_bar(|progress| self.pair.findings_before_exit(progress))?;
        let Reporting { format, strict } = self.reporting;
        findings.is_strict = strict;
        deliver((&findings).into(), format, self.output.as_deref())?;
        Ok(findings.exit_status().into())
    }
}

/// Writes a report to the file that the user named, or else prints it.
pub(super) fn deliver(subject: Subject, format: Option<Format>, file: Option<&Path>) -> Result<()> {
    match file {
        Some(path) => interrupt::cancel_on_signal(&Progress::default(), || {
            report::save(subject, format.unwrap_or(Format::of(path)), path)
        }),
        None => report::print(subject, format.unwrap_or(Format::Text)),
    }
}
