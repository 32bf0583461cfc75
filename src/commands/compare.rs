//! `provscope compare`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use provscope_trace::format::{RunReader, layout};
use provscope_trace::manifest::Outcome;
use provscope_trace::orders::Orders;

use super::baselines;
use super::diff::{Lenience, Pair, Reporting};
use super::record::seconds;
use crate::findings::{Cause, Compared, Findings, Reason};
use crate::launch::{Action, Job, Jobs, copy_run, discard_run};
use crate::os::output::say;
use crate::os::progress::{Progress, with_bar};
use crate::parse::Run;
use crate::report::{self, Format};

#[derive(clap::Args)]
pub struct Args {
    /// The good command, in quotes, or a golden run
    #[arg(value_name = "A")]
    first: String,
    /// The command to compare with it, in quotes
    #[arg(value_name = "B")]
    second: String,
    /// The directory for the runs and the jobs' output
    #[arg(short, long, value_name = "DIRECTORY")]
    output: PathBuf,
    /// Start at most so many jobs
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    runs: Option<u32>,
    /// Afterwards, make the new run the golden one
    #[arg(long)]
    accept: bool,
    /// End each job after so long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<std::time::Duration>,
    /// Keep no hash, number, input or output of the program in the new runs
    #[arg(long)]
    no_data: bool,
    #[command(flatten)]
    lenience: Lenience,
    #[command(flatten)]
    reporting: Reporting,
}

impl Args {
    pub fn run(&self) -> Result<ExitCode> {
        let (first, second) = (Path::new(&self.first), Job::parse(&self.second)?);
        ensure!(
            !Path::new(&self.second).is_dir(),
            "B must be a command; to compare two runs, use `provscope diff`"
        );
        self.lenience.patterns()?;
        let is_new_gate = self.accept && !first.exists() && !self.first.contains(' ');
        if self.accept && !is_new_gate || first.is_dir() {
            ensure!(
                first.exists(),
                "with --accept, A must be a golden run and not a command"
            );
            RunReader::open(first)?;
        }
        if let (Ok(golden), Ok(output)) = (first.canonicalize(), self.output.canonicalize()) {
            ensure!(
                !golden.starts_with(&output),
                "the comparison would write over {}; name another directory with -o",
                self.first
            );
        }
        let flags = [
            self.no_data.then(|| "--no-data".to_owned()),
            self.timeout
                .map(|it| format!("--timeout={}", it.as_secs_f64())),
        ];
        let flags = flags.into_iter().flatten().collect();
        let jobs = &mut Jobs::new(&self.output, flags, self.runs.unwrap_or(u32::MAX))?;
        let [a, b] = ["a", "b"].map(|name| self.output.join(name));
        if is_new_gate {
            let succeeded = jobs.start(
                "to record the first golden run",
                Action::Record,
                &b,
                &second,
            )?;
            return self
                .accept(jobs, &second, succeeded)
                .map(|()| ExitCode::SUCCESS);
        }
        let job_a = match first.is_dir() {
            true => copy_run(first, &a).map(|()| None)?,
            false => Some(Job::parse(&self.first)?),
        };
        if let Some(job) = &job_a {
            ensure!(
                self.runs != Some(1),
                "two commands take two jobs; raise --runs"
            );
            jobs.start("to record A", Action::Record, &a, job)?;
        }
        let ranks = Run::open(&a, &Progress::default())?.rank_count;
        let succeeded = match second.ranks().is_some_and(|own| own != ranks) {
            true => jobs.start(
                "to record B, which has other ranks",
                Action::Record,
                &b,
                &second,
            )?,
            false => jobs.start("to replay B under A", Action::Replay(&a), &b, &second)?,
        };
        let mut findings = self.findings("b", None)?;
        if let Some(job) = &job_a {
            findings = self.look_further(jobs, [job, &second], findings)?;
            findings = self.log_values(jobs, [job, &second], findings)?;
        }
        findings.is_strict = self.reporting.strict;
        report::print(&findings, self.reporting.format.unwrap_or(Format::Text))?;
        if self.accept {
            self.accept(jobs, &second, succeeded)?;
        }
        Ok(findings.exit_status().into())
    }

    /// Sets aside what varies anyway. If that leaves nothing, looks at what the replay has hidden.
    fn look_further(
        &self,
        jobs: &mut Jobs,
        [job_a, job_b]: [&Job; 2],
        mut found: Findings,
    ) -> Result<Findings> {
        let [a, b, free, clocks] = ["a", "b", "free", "clocks"].map(|name| self.output.join(name));
        // B has then read other clocks than A, so the baseline must show which results are timings.
        let by_results = found.compared == Compared::Results;
        let action = match by_results {
            true => Action::LiveClock(&a),
            false => Action::Replay(&a),
        };
        if found.differs() && self.add_baselines(jobs, action, &a, job_a)? {
            found = self.findings("b", None)?;
        }
        let purpose = "to see whether B depends on a race or a clock";
        if by_results || found.differs() || !jobs.may_start(purpose) {
            return Ok(found);
        }
        jobs.start(purpose, Action::Record, &free, job_b)?;
        let (mut baselines, purpose) = (Vec::new(), "to tell timings from what the race changes");
        let mut unforced = self.findings("free", Some(&baselines))?;
        let has_noise = |why| unforced.has_noise(why);
        // Polls are a race too, and one that leads elsewhere hides which numbers are timings.
        let has_race = (unforced.origins.iter()).any(|it| it.cause == Cause::MessageOrder)
            || (has_noise(Reason::Race) && has_noise(Reason::Timing))
            || (has_noise(Reason::Poll) && unforced.origins.iter().any(|it| it.is_timing));
        if has_race && jobs.may_start(purpose) {
            jobs.start(purpose, Action::LiveClock(&a), &clocks, job_a)?;
            baselines.push(clocks);
            unforced = self.findings("free", Some(&baselines))?;
        }
        if !unforced.differs() && (found.has_unsure_output() || !unforced.has_unsure_output()) {
            return Ok(found);
        }
        jobs.rename(&b, &self.output.join("replayed"))?;
        jobs.rename(&free, &b)?;
        let mut unforced = self.findings("b", Some(&baselines))?;
        (unforced.notes).insert(
            0,
            "b ran free; under the order and clocks of a, it agrees with a".to_owned(),
        );
        Ok(unforced)
    }

    fn add_baselines(
        &self,
        jobs: &mut Jobs,
        action: Action,
        run: &Path,
        job: &Job,
    ) -> Result<bool> {
        let b = self.output.join("b");
        let outcome = |it: &Path| {
            Run::open(it, &Progress::default())
                .ok()?
                .manifest()?
                .outcome
        };
        let (own, of_b) = (outcome(run), outcome(&b));
        baselines::add(run, &self.lenience, |purpose, baseline| {
            if !jobs.may_start(purpose) {
                return Ok(false);
            }
            if jobs.start(purpose, action, baseline, job)? || own != Some(Outcome::Exit(0)) {
                return Ok(true);
            }
            let (again, log) = (outcome(baseline), jobs.log(baseline));
            discard_run(baseline)?;
            ensure!(
                again != of_b,
                "B failed, but so did A in a replay. Each job finds the files of the last, and a replay has A's date; \
                 remove what the job makes in each command. The replay's output is in {}",
                log.display()
            );
            say("that baseline failed, so it sets nothing aside");
            Ok(false)
        })
    }

    /// Replays both runs once more, to go on from digests to the values themselves.
    fn log_values(&self, jobs: &mut Jobs, both: [&Job; 2], found: Findings) -> Result<Findings> {
        if found.story.windows.is_empty() && found.story.lines.iter().all(Vec::is_empty) {
            return Ok(found);
        }
        for (side, name) in ["a", "b"].into_iter().enumerate() {
            let (run, purpose) = (
                self.output.join(name),
                format!("to log the values of {}", name.to_uppercase()),
            );
            if !jobs.may_start(&purpose) {
                return Ok(found);
            }
            let orders = Orders {
                windows: found.story.windows.iter().map(|it| it[side]).collect(),
                lines: found.story.lines[side].clone(),
                ..Orders::default()
            };
            jobs.start(
                &purpose,
                Action::Ordered(&run, &orders),
                &layout::logged(&run),
                both[side],
            )?;
        }
        self.findings("b", None)
    }

    /// `free` has more baselines for a run that was not forced, whose timings are known to be noise.
    fn findings(&self, second: &str, free: Option<&[PathBuf]>) -> Result<Findings> {
        let mut lenience = self.lenience.clone();
        lenience
            .baseline
            .extend_from_slice(free.unwrap_or_default());
        lenience.timings_are_noise = free.is_some();
        let pair = Pair::of(&self.output.join("a"), &self.output.join(second), lenience);
        with_bar(|progress| pair.findings(progress))
    }

    fn accept(&self, jobs: &mut Jobs, job: &Job, succeeded: bool) -> Result<()> {
        ensure!(
            succeeded,
            "the job failed, so {} stays as it is",
            self.first
        );
        let b = self.output.join("b");
        self.add_baselines(jobs, Action::Replay(&b), &b, job)?;
        copy_run(&b, self.first.as_ref())?;
        say(&format!("{} is now the golden run", self.first));
        Ok(())
    }
}
