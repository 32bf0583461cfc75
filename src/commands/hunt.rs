//! `provscope hunt`.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use anyhow::{Context, Result, bail, ensure};
use provscope_trace::orders::{Orders, Wanted};

use super::baselines;
use super::diff::{Lenience, Pair};
use super::record::seconds;
use crate::check::live::Lookout;
use crate::check::locate::Locator;
use crate::findings::words::counted;
use crate::findings::{Findings, Gap, GapKind};
use crate::hunt::{History, Move, Search, Tally, Trial, Tried};
use crate::launch::{Action, Job, Jobs, discard_run};
use crate::os::output::{print_line, say};
use crate::os::progress::{Progress, with_bar};
use crate::os::{TROUBLE, interrupt};
use crate::parse::Run;
use crate::report::{self, Format};

#[derive(clap::Args)]
pub struct Args {
    /// The directory for the runs and the jobs' output
    #[arg(short, long, value_name = "DIRECTORY")]
    output: PathBuf,
    /// Start at most so many jobs
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Try the outcomes in another order
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// A shell command that gets each job's output, and fails if the run is bad
    #[arg(long, value_name = "COMMAND")]
    test: Option<String>,
    /// End each job after so long, and count it as bad
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<std::time::Duration>,
    #[command(flatten)]
    lenience: Lenience,
    /// The form of the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The command to run, such as: mpirun -n 4 ./app
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

struct Hunt<'a> {
    args: &'a Args,
    jobs: Jobs,
    job: Job,
    is_interrupted: Arc<AtomicBool>,
    /// What is wrong with the bad run, once there is one.
    fault: Option<String>,
    began_bad: bool,
    has_baseline: bool,
    /// Why a baseline may have hidden a bad run.
    doubt: Option<Gap>,
}

impl Args {
    pub fn run(&self) -> Result<ExitCode> {
        self.lenience.patterns()?;
        let timeout = self
            .timeout
            .map(|it| format!("--timeout={}", it.as_secs_f64()));
        let mut hunt = Hunt {
            args: self,
            jobs: Jobs::new(&self.output, Vec::from_iter(timeout), self.runs)?,
            job: Job::of_words(self.command.clone()),
            is_interrupted: interrupt::flag()?,
            fault: None,
            began_bad: false,
            has_baseline: false,
            doubt: None,
        };
        hunt.fault = hunt.start("to record a first run", Action::Record, &hunt.latest())?;
        ensure!(
            hunt.runs_left() > 0 || !hunt.is_interrupted.load(SeqCst),
            "interrupted in the first run"
        );
        hunt.began_bad = hunt.fault.is_some();
        if let Some(fault) = &hunt.fault {
            say(&format!(
                "the first run is bad, since {fault}; hunting for a good one"
            ));
        }
        discard_run(&hunt.path(!hunt.began_bad))?;
        hunt.keep(hunt.began_bad)?;
        let first = Run::open(&hunt.path(hunt.began_bad), &Progress::default())?;
        let moves = History::of(&first)?.moves();
        let mut search = Search::new(&moves, self.seed);
        let Some(found) = search.run(&mut hunt)? else {
            return hunt.report_nothing(&first, search.tally());
        };
        let mut findings = hunt.findings(&hunt.path(true), true)?;
        let (locator, runs) = (Locator::new(&first), self.runs - hunt.jobs.left());
        let summary = format!(
            "the bad run is bad since {}; after {}, it differs from the good one in {}",
            hunt.fault.unwrap_or_default(),
            counted(runs.into(), "run"),
            counted(found.len() as u64, "forced choice"),
        );
        let choices = found.iter().take(3).map(|it| describe(it, &locator));
        findings
            .notes
            .splice(..0, [summary].into_iter().chain(choices));
        let job = format!("-- {}", shell_words::join(&self.command));
        findings.story.debug = (findings.story.debug).map(|it| it.replace("-- COMMAND", &job));
        report::print(&findings, self.format)?;
        Ok(ExitCode::FAILURE)
    }
}

fn describe(chosen: &Move, locator: &Locator) -> String {
    let (rank, index) = (chosen.choice.rank, chosen.choice.op.call);
    let outcome = match chosen.choice.wanted {
        Wanted::Source(source) => format!("match rank {source}"),
        Wanted::Request(op) => format!("complete {}", locator.name(rank, op.call)),
        Wanted::Nothing => "find nothing".to_owned(),
    };
    let visit = locator.visits(rank, index).unwrap_or(1);
    format!(
        "on rank {rank}, call {visit} of {} was made to {outcome}",
        locator.name(rank, index)
    )
}

impl Hunt<'_> {
    fn path(&self, is_bad: bool) -> PathBuf {
        self.args.output.join(if is_bad { "bad" } else { "good" })
    }

    fn latest(&self) -> PathBuf {
        self.args.output.join("latest")
    }

    /// Makes the latest run, with its output, the good or the bad one.
    fn keep(&self, is_bad: bool) -> Result<()> {
        self.jobs.rename(&self.latest(), &self.path(is_bad))
    }

    /// Says what is wrong with the run by itself.
    fn start(&mut self, purpose: &str, action: Action, run: &Path) -> Result<Option<String>> {
        let mut lookout = Lookout::default();
        let mut is_deadlocked = false;
        let ends = || {
            is_deadlocked = lookout.sees_deadlock(run);
            is_deadlocked || self.is_interrupted.load(SeqCst)
        };
        let number = self.args.runs - self.jobs.left() + 1;
        say(&format!(
            "run {number} of at most {}, {purpose}",
            self.args.runs
        ));
        let status = self.jobs.watch(action, run, &self.job, ends);
        if self.is_interrupted.load(SeqCst) {
            return Ok(None);
        }
        Ok(match (status?, &self.args.test) {
            _ if is_deadlocked => Some("it deadlocks".to_owned()),
            (status, _) if !status.success() => Some(format!("the job fails ({status})")),
            (_, Some(test)) => {
                let mut command = Command::new("sh");
                command
                    .args(["-c", test])
                    .stdin(File::open(self.jobs.log(run))?)
                    .stdout(std::io::stderr());
                let status = command.status().context("cannot run the test")?;
                ensure!(
                    !matches!(status.code(), Some(126 | 127)),
                    "cannot run the test `{test}`"
                );
                (!status.success()).then(|| "the test fails".to_owned())
            }
            _ => None,
        })
    }

    fn findings(&self, other: &Path, shows_races: bool) -> Result<Findings> {
        let lenience = Lenience {
            shows_races,
            ..self.args.lenience.clone()
        };
        let pair = Pair::of(&self.path(false), other, lenience);
        with_bar(|progress| pair.findings(progress))
    }

    /// What differs or fails even in a plain replay of the good run is not the choices' doing.
    fn add_baselines(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.has_baseline, true) {
            return Ok(());
        }
        let good = self.path(false);
        baselines::add(&good, &self.args.lenience, |purpose, baseline| {
            if self.runs_left() == 0 {
                return Ok(false);
            }
            match self.start(purpose, Action::Replay(&good), baseline)? {
                _ if self.is_interrupted.load(SeqCst) => Ok(discard_run(baseline).map(|()| false)?),
                Some(fault) => bail!(
                    "{fault} also in a plain replay of the good run; each run must find the same files and input. Its output is in {}",
                    self.jobs.log(baseline).display()
                ),
                None => Ok(true),
            }
        })?;
        Ok(())
    }

    fn has_other_results(&mut self) -> Result<bool> {
        let mut found = self.findings(&self.latest(), false)?;
        if !self.has_baseline && found.story.results_differ {
            self.add_baselines()?;
            found = self.findings(&self.latest(), false)?;
        }
        let is_doubt = |gap: &&Gap| match gap.kind {
            GapKind::UnsureNoise => found.has_unsure_output(),
            kind => kind == GapKind::ChangedInput,
        };
        let doubt = found.open_gaps().find(is_doubt).cloned();
        self.doubt = self.doubt.take().or(doubt);
        Ok(found.story.results_differ)
    }

    fn report_nothing(
        &self,
        first: &Run,
        Tally {
            moves,
            sites,
            impossible,
        }: Tally,
    ) -> Result<ExitCode> {
        let (sought, runs) = (
            if self.began_bad { "good" } else { "bad" },
            self.args.runs - self.jobs.left(),
        );
        let mut lines = vec![format!(
            "No {sought} run was found in {}.",
            counted(runs.into(), "run")
        )];
        lines.extend(self.fault.iter().map(|fault| {
            format!("The first run is bad, since {fault}. `provscope check` says more.")
        }));
        lines.push(match moves {
            [_, 0] => {
                "No wildcard, probe, wait or test of the first run could have had another outcome."
                    .to_owned()
            }
            _ => format!(
                "Tried: {} of {} other outcomes, at {} of {}.",
                moves[0],
                moves[1],
                sites[0],
                counted(sites[1] as u64, "call site")
            ),
        });
        lines.extend((impossible > 0).then(|| {
            format!("With {impossible} of them, the run could not go on as it was told to.")
        }));
        lines.extend(match self.is_interrupted.load(SeqCst) {
            true => Some("The hunt was interrupted.".to_owned()),
            false => (moves[0] < moves[1]).then(|| "To try the rest, raise --runs.".to_owned()),
        });
        lines.push("Not tried: most combinations, more requests completing at once, calls that only another outcome leads to, the schedule of threads, and one-sided races.".to_owned());
        let checked = crate::check::check(first, None, &Progress::default())?;
        let ignored = self.args.lenience.patterns()?;
        let gaps = checked
            .gaps
            .iter()
            .chain(&self.doubt)
            .filter(|it| it.kind.can_hide() && !ignored.contains(&it.kind.name()));
        let gaps = Vec::from_iter(gaps.map(|it| format!("Gap: {}", it.what)));
        (lines.iter().chain(&gaps))
            .try_for_each(|it| print_line(&crate::os::printable::printable(it)))?;
        Ok(match self.began_bad {
            true => ExitCode::FAILURE,
            false if !gaps.is_empty() || self.is_interrupted.load(SeqCst) => TROUBLE.into(),
            false => ExitCode::SUCCESS,
        })
    }
}

impl Trial for Hunt<'_> {
    fn runs_left(&self) -> u32 {
        if self.is_interrupted.load(SeqCst) {
            0
        } else {
            self.jobs.left()
        }
    }

    fn try_moves(&mut self, moves: &[&Move], purpose: &str) -> Result<Tried> {
        let orders = Orders {
            choices: moves.iter().flat_map(|it| it.choices()).collect(),
            ..Orders::default()
        };
        let (first, latest) = (self.path(self.began_bad), self.latest());
        let mut fault = self.start(purpose, Action::Ordered(&first, &orders), &latest)?;
        if self.is_interrupted.load(SeqCst) {
            return Ok(Tried::Interrupted);
        }
        let history = History::of(&Run::open(&latest, &Progress::default())?)?;
        if !history.is_legal() {
            return Ok(Tried::Spoilt);
        }
        match (self.began_bad, &fault) {
            (false, Some(_)) => self.add_baselines()?,
            (false, None) if self.has_other_results()? => {
                fault = Some("its results differ".to_owned())
            }
            _ => {}
        }
        if fault.is_some() == self.began_bad {
            return Ok(if history.has_release() {
                Tried::Spoilt
            } else {
                Tried::Same
            });
        }
        self.keep(!self.began_bad)?;
        self.fault = fault.or(self.fault.take());
        Ok(Tried::Turned)
    }
}
