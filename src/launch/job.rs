//! Running the user's command as if we were not there: it gets our streams and our signals, and
//! we end the way it did. We outlive it only to finish the run, and to end the ranks that an
//! interrupted launcher leaves behind.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::time::{Duration, Instant};
use std::{fs, io, mem, ptr, thread};

use libc::{SIGCHLD, SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, c_int, pid_t};
use provscope_trace::manifest::Outcome;

const STOPPING: [c_int; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];
/// Batch systems warn of a time limit with these.
const WARNING: [c_int; 2] = [SIGUSR1, SIGUSR2];
/// How long a stray launcher has to end its ranks on other hosts.
const GRACE: Duration = Duration::from_secs(3);

/// Leaves the signals blocked, so that a second Ctrl-C does not cut the run's finishing short.
pub fn run(mut command: Command) -> io::Result<Outcome> {
    let watched = signal_set(&[&STOPPING[..], &WARNING, &[SIGCHLD]].concat());
    let mut inherited = signal_set(&[]);
    // SAFETY: both sets are initialised, and the closure makes only async-signal-safe calls.
    unsafe {
        libc::signal(SIGCHLD, libc::SIG_DFL);
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
        // Handlers would not do: the command would lose the ignored SIGHUP that nohup gave us.
        libc::pthread_sigmask(libc::SIG_BLOCK, &watched, &mut inherited);
        command.pre_exec(move || {
            libc::prctl(libc::PR_SET_PDEATHSIG, SIGTERM);
            libc::pthread_sigmask(libc::SIG_SETMASK, &inherited, ptr::null_mut());
            Ok(())
        });
    }
    let (status, interrupted) = attend(command.spawn()?.id() as pid_t, &watched);
    if interrupted || status.signal().is_some() {
        end_strays();
    }
    Ok(match status.signal() {
        Some(signal) => Outcome::Signal(signal),
        None => Outcome::Exit(status.code().unwrap_or_default()),
    })
}

/// Waits for the child, and also says whether someone asked the job to stop.
fn attend(child: pid_t, watched: &libc::sigset_t) -> (ExitStatus, bool) {
    let mut interrupted = false;
    loop {
        // SAFETY: a zeroed siginfo_t is valid, and the call only fills it.
        let (signal, info) = unsafe {
            let mut info = mem::zeroed();
            (libc::sigwaitinfo(watched, &mut info), info)
        };
        interrupted |= STOPPING.contains(&signal);
        if signal == SIGCHLD {
            if let Some((_, status)) = std::iter::from_fn(reap).find(|(pid, _)| *pid == child) {
                return (status, interrupted);
            }
        // The terminal has already told the child, and a second Ctrl-C makes mpirun give up.
        } else if signal > 0 && (info.si_code != libc::SI_KERNEL || signal == SIGHUP) {
            send(child, signal);
        }
    }
}

fn reap() -> Option<(pid_t, ExitStatus)> {
    let mut status = 0;
    // SAFETY: the call only fills `status`.
    let pid = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) };
    (pid > 0).then(|| (pid, ExitStatus::from_raw(status)))
}

/// The command's orphans have become our children, and theirs will in turn.
fn end_strays() {
    let start = Instant::now();
    let mut asked = Vec::new();
    while start.elapsed() < 2 * GRACE {
        while reap().is_some() {}
        let strays = children();
        if strays.is_empty() {
            return;
        }
        for stray in strays {
            if start.elapsed() > GRACE {
                send(stray, SIGKILL);
            } else if !asked.contains(&stray) {
                send(stray, SIGTERM);
                asked.push(stray);
            }
        }
        thread::sleep(Duration::from_millis(20));
    }
}

fn children() -> Vec<pid_t> {
    let line = format!("\nPPid:\t{}\n", std::process::id());
    let ours = |entry: fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let status = fs::read_to_string(entry.path().join("status")).ok()?;
        status.contains(&line).then_some(pid)
    };
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    processes.filter_map(ours).collect()
}

fn send(child: pid_t, signal: c_int) {
    // SAFETY: no memory is involved, and a child's id cannot be reused before we reap it.
    unsafe { libc::kill(child, signal) };
}

fn signal_set(signals: &[c_int]) -> libc::sigset_t {
    // SAFETY: a zeroed set is valid, and the calls only fill it.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        for signal in signals {
            libc::sigaddset(&mut set, *signal);
        }
        set
    }
}

/// Dies of the same signal as the command, since shells and launchers tell that from an exit.
pub fn end_like(outcome: Outcome) -> ExitCode {
    match outcome {
        Outcome::Exit(code) => ExitCode::from(code as u8),
        Outcome::Signal(signal) => {
            // SAFETY: the set is initialised, and nothing is left to clean up.
            unsafe {
                // Our core file would replace the program's.
                libc::prctl(libc::PR_SET_DUMPABLE, 0);
                libc::signal(signal, libc::SIG_DFL);
                libc::pthread_sigmask(libc::SIG_UNBLOCK, &signal_set(&[signal]), ptr::null_mut());
                libc::raise(signal);
            }
            ExitCode::from(128 + signal as u8)
        }
    }
}
