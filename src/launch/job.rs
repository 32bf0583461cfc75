//! Runs the user's command, which inherits our streams and is sent our signals. We outlive it to
//! complete the run, and to end the ranks that an interrupted launcher leaves behind.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};
use std::{fs, io, iter, thread};

use provscope_trace::manifest::{CutShort, Outcome};
use rustix::process::{self, Pid, Signal, WaitOptions, WaitStatus, kill_process};

use crate::os::signals::{self, SignalSet};

const STOPPING: [Signal; 4] = [Signal::HUP, Signal::INT, Signal::QUIT, Signal::TERM];
/// Batch systems warn of a time limit with these.
const WARNING: [Signal; 2] = [Signal::USR1, Signal::USR2];
/// How long an orphaned launcher has to end its ranks on other hosts.
const GRACE: Duration = Duration::from_secs(3);
/// How long a stalled rank may take to answer a question.
const NOTICE: Duration = Duration::from_millis(1500);

pub struct Ended {
    pub outcome: Outcome,
    pub cut_short: Option<CutShort>,
    /// When it was cut short, or else when it ended.
    pub time: SystemTime,
}

/// Leaves the signals blocked, so that a second Ctrl-C does not stop us from completing the run.
///
/// A launcher may kill a rank before it has handled any signal, so `warn` is called before the end.
pub fn run(
    mut command: Command,
    timeout: Option<Duration>,
    in_launcher: bool,
    warn: impl FnOnce(),
) -> io::Result<Ended> {
    let watched = STOPPING.into_iter().chain(WARNING).chain([Signal::CHILD]);
    let watched = SignalSet::of(watched.map(Signal::as_raw));
    signals::restore_default(Signal::CHILD.as_raw());
    _ = process::set_child_subreaper(Some(process::getpid()));
    // With handlers in place of a mask, the command would not inherit nohup's ignored SIGHUP.
    let inherited = watched.block();
    // SAFETY: the closure makes only async-signal-safe calls.
    unsafe {
        command.pre_exec(move || {
            _ = process::set_parent_process_death_signal(Some(Signal::TERM));
            inherited.set_as_mask();
            Ok(())
        });
    }
    let child = Pid::from_child(&command.spawn()?);
    // A launcher signals each rank's whole process group, which the command is in too.
    let launcher = parent_of(process::getpgrp()).filter(|_| in_launcher);
    let mut deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let (mut cut, mut timed_out, mut warn) = (None, false, Some(warn));
    let status = loop {
        let left = deadline.map_or(Duration::MAX, |it| it.duration_since(Instant::now()));
        if let Some(warn) = warn.take_if(|_| left <= NOTICE || cut.is_some()) {
            warn();
        }
        if left.is_zero() {
            cut.get_or_insert((CutShort::Timeout, SystemTime::now()));
            _ = kill_process(
                child,
                if timed_out {
                    Signal::KILL
                } else {
                    Signal::TERM
                },
            );
            (timed_out, deadline) = (true, Some(Instant::now() + GRACE));
        }
        let early = NOTICE * u32::from(warn.is_some());
        let Some((signal, sender)) = watched.wait(left - early) else {
            continue;
        };
        if STOPPING.contains(&signal) {
            cut.get_or_insert((CutShort::Interrupt, SystemTime::now()));
        }
        if signal == Signal::CHILD {
            if let Some((_, status)) = iter::from_fn(reap).find(|(pid, _)| *pid == child) {
                break status;
            }
        // The terminal signals the child too, and a second Ctrl-C makes mpirun give up.
        } else if sender.map_or(signal == Signal::HUP, |sender| Some(sender) != launcher) {
            _ = kill_process(child, signal);
        }
    };
    let (cut_short, time) = cut.unzip();
    let time = time.unwrap_or_else(SystemTime::now);
    if cut.is_some() || status.signaled() {
        end_orphans();
    }
    let outcome = match status.terminating_signal() {
        Some(signal) => Outcome::Signal(signal),
        None => Outcome::Exit(status.exit_status().unwrap_or_default()),
    };
    Ok(Ended {
        outcome,
        cut_short,
        time,
    })
}

fn reap() -> Option<(Pid, WaitStatus)> {
    process::wait(WaitOptions::NOHANG).ok()?
}

/// As a subreaper we adopt the command's orphans, and then theirs. A child's id cannot be reused
/// before we reap it, so no other process is signalled.
fn end_orphans() {
    let start = Instant::now();
    let mut asked = Vec::new();
    while start.elapsed() < 2 * GRACE {
        while reap().is_some() {}
        let orphans = children();
        if orphans.is_empty() {
            return;
        }
        for orphan in orphans {
            if start.elapsed() > GRACE {
                _ = kill_process(orphan, Signal::KILL);
            } else if !asked.contains(&orphan) {
                _ = kill_process(orphan, Signal::TERM);
                asked.push(orphan);
            }
        }
        thread::sleep(Duration::from_millis(20));
    }
}

fn children() -> Vec<Pid> {
    let ours = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        (parent_of(pid)? == process::getpid().as_raw_pid()).then_some(pid)
    };
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    processes.filter_map(ours).collect()
}

fn parent_of(process: Pid) -> Option<i32> {
    let status = fs::read_to_string(format!("/proc/{}/status", process.as_raw_pid())).ok()?;
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
    parent.trim().parse().ok()
}
