//! Runs the user's command, which inherits our streams and is sent our signals. We outlive it to
//! complete the run, and to end the ranks that an interrupted launcher leaves behind.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, io, iter, thread};

use provscope_trace::manifest::Outcome;
use rustix::process::{self, Pid, Signal, WaitOptions, WaitStatus, kill_process};

use crate::os::signals::{self, SignalSet};

const STOPPING: [Signal; 4] = [Signal::HUP, Signal::INT, Signal::QUIT, Signal::TERM];
/// Batch systems warn of a time limit with these.
const WARNING: [Signal; 2] = [Signal::USR1, Signal::USR2];
/// How long an orphaned launcher has to end its ranks on other hosts.
const GRACE: Duration = Duration::from_secs(3);

/// Leaves the signals blocked, so that a second Ctrl-C does not stop us from completing the run.
pub fn run(mut command: Command) -> io::Result<Outcome> {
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
    let (status, interrupted) = forward_signals(Pid::from_child(&command.spawn()?), &watched);
    if interrupted || status.signaled() {
        end_orphans();
    }
    Ok(match status.terminating_signal() {
        Some(signal) => Outcome::Signal(signal),
        None => Outcome::Exit(status.exit_status().unwrap_or_default()),
    })
}

/// Returns when the child ends, with its status and whether someone asked the job to stop.
fn forward_signals(child: Pid, watched: &SignalSet) -> (WaitStatus, bool) {
    let mut interrupted = false;
    loop {
        let Some((signal, from_kernel)) = watched.wait() else {
            continue;
        };
        interrupted |= STOPPING.contains(&signal);
        if signal == Signal::CHILD {
            if let Some((_, status)) = iter::from_fn(reap).find(|(pid, _)| *pid == child) {
                return (status, interrupted);
            }
        // The terminal signals the child too, and a second Ctrl-C makes mpirun give up.
        } else if !from_kernel || signal == Signal::HUP {
            _ = kill_process(child, signal);
        }
    }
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
    let line = format!("\nPPid:\t{}\n", std::process::id());
    let ours = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let status = fs::read_to_string(entry.path().join("status")).ok()?;
        status.contains(&line).then_some(pid)
    };
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    processes.filter_map(ours).collect()
}
