//! `provscope debug`.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use provscope_trace::orders::{Orders, Stop, Waiting};

use crate::debug::{self, Target};
use crate::findings::position::Position;
use crate::findings::words::check::heading;
use crate::launch::{Action, Job, Jobs, end_job};
use crate::os::interrupt;
use crate::os::output::say;
use crate::os::progress::{Progress, with_bar};
use crate::parse::Run;

#[derive(clap::Args)]
pub struct Args {
    /// The run to replay
    run: PathBuf,
    /// The rank to stop [default: that of the run's own failure]
    #[arg(long, value_name = "R")]
    rank: Option<u32>,
    /// Where, as a report prints it, or FILE:LINE, FILE:LINE@17,3 for some iterations, call:N or end
    #[arg(long, value_name = "POSITION")]
    at: Option<Position>,
    /// Run this gdb command at the stop, and then end the job
    #[arg(long, value_name = "COMMAND")]
    batch: Vec<String>,
    /// The command to run, such as: mpirun -n 4 ./app
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

impl Args {
    pub fn run(&self) -> Result<ExitCode> {
        which::which("gdb").context("cannot find gdb; install it")?;
        let run = Run::open(&self.run, &Progress::default())?;
        let (rank, position) = self.place(&run)?;
        let target = debug::target(&run, rank, &position)?;
        say(&format!(
            "replaying {} until rank {rank} is at {position}",
            self.run.display()
        ));
        target.caveat.into_iter().for_each(say);

        // Other hosts must see it, as they do the run.
        let scratch = tempfile::TempDir::with_prefix_in(".provscope-debug-", ".")
            .context("cannot write to the current directory")?;
        let (replay, is_interrupted) = (scratch.path().join("replay"), interrupt::flag()?);
        let stop = Some(Stop {
            rank,
            at: target.moment,
            parent: std::process::id(),
        });
        let orders = Orders {
            stop,
            ..Orders::default()
        };
        let jobs = Jobs::new(scratch.path(), vec!["--no-sources".to_owned()], 1)?;
        let mut job = jobs.command(
            Action::Ordered(&self.run, &orders),
            &replay,
            &Job::of_words(self.command.clone()),
        )?;
        // The keyboard is gdb's, Ctrl-C too.
        let mut job = job
            .stdin(Stdio::null())
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()?;
        let is_over = relay_errors(&mut job);
        let outcome = await_rank(&replay, &mut job, &is_interrupted).and_then(|waiting| {
            check_build(&run, &replay, &position)?;
            self.attach(&target, &waiting, &mut job, &is_interrupted)
        });
        is_over.store(true, SeqCst);
        end_job(&mut job)?;
        outcome
    }

    fn place(&self, run: &Run) -> Result<(u32, Position)> {
        if let Some(at) = &self.at {
            let rank = self.rank.or((run.rank_count == 1).then_some(0));
            return Ok((rank.context("--at needs --rank")?, at.clone()));
        }
        let checked = with_bar(|progress| crate::check::check(run, None, progress))?;
        let fault = checked
            .faults
            .iter()
            .find(|it| self.rank.is_none_or(|rank| rank == it.at.rank()));
        let fault = fault
            .context("`check` finds no failure there; say where to stop with --rank and --at")?;
        say(&heading(fault));
        Ok((
            fault.at.rank(),
            Position::of(&fault.at).unwrap_or(Position::End),
        ))
    }

    fn attach(
        &self,
        target: &Target,
        waiting: &Waiting,
        job: &mut Child,
        is_interrupted: &AtomicBool,
    ) -> Result<ExitCode> {
        let mut words = vec!["-q".to_owned(), "-p".to_owned(), waiting.pid.to_string()];
        words.extend((!self.batch.is_empty()).then(|| "-batch".to_owned()));
        let commands = target
            .gdb_commands(waiting)
            .into_iter()
            .chain(self.batch.clone());
        words.extend(commands.flat_map(|it| ["-ex".to_owned(), it]));
        if waiting.host == rustix::system::uname().nodename().to_string_lossy() {
            let status = Command::new("gdb")
                .args(words)
                .status()
                .context("cannot run gdb")?;
            return Ok(if status.success() {
                ExitCode::SUCCESS
            } else {
                crate::os::TROUBLE.into()
            });
        }
        say(&format!(
            "the rank waits on {}; run this there, and press Ctrl-C here when you are done:",
            waiting.host
        ));
        say(&format!("gdb {}", shell_words::join(words)));
        while job.try_wait()?.is_none() && !is_interrupted.load(SeqCst) {
            std::thread::sleep(TICK);
        }
        Ok(ExitCode::SUCCESS)
    }
}

const TICK: Duration = Duration::from_millis(50);

/// Until the flag is set. What a launcher says of a job that we end is of no interest.
fn relay_errors(job: &mut Child) -> Arc<AtomicBool> {
    let (errors, is_over) = (job.stderr.take(), Arc::<AtomicBool>::default());
    let flag = is_over.clone();
    std::thread::spawn(move || {
        let lines = errors
            .into_iter()
            .flat_map(|it| BufReader::new(it).split(b'\n'));
        for line in lines
            .map_while(Result::ok)
            .filter(|_| !is_over.load(SeqCst))
        {
            _ = std::io::stderr().write_all(&[&line[..], b"\n"].concat());
        }
    });
    flag
}

fn await_rank(replay: &Path, job: &mut Child, is_interrupted: &AtomicBool) -> Result<Waiting> {
    loop {
        if let Ok(waiting) = Waiting::read(replay) {
            return Ok(waiting);
        }
        ensure!(
            !is_interrupted.load(SeqCst),
            "interrupted before the rank got there"
        );
        if job.try_wait()?.is_some() {
            // Its last words may still be on their way.
            std::thread::sleep(TICK);
            bail!(
                "the job ended before the rank got there; is it the same program, with the same input?"
            );
        }
        std::thread::sleep(TICK);
    }
}

/// Another build writes other tokens, so gdb would stop at a wrong place.
fn check_build(run: &Run, replay: &Path, position: &Position) -> Result<()> {
    let names = |run: &Path| {
        Vec::from_iter(
            std::fs::read_dir(provscope_trace::format::layout::maps(run))
                .into_iter()
                .flatten()
                .flatten()
                .map(|it| it.file_name()),
        )
    };
    let (old, new) = (names(&run.path), names(replay));
    let is_map = |name: &&std::ffi::OsString| Path::new(name).extension() == Some("map".as_ref());
    ensure!(
        !matches!(position, Position::Line { .. })
            || new.iter().filter(is_map).all(|it| old.contains(it)),
        "this is another build than {} recorded; replay the run with it, and debug that replay",
        run.name()
    );
    Ok(())
}
