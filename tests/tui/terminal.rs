//! The real binary in a real pseudo-terminal.

use std::fs::{File, Permissions};
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::ptr;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use crate::harness::{Lab, Mpi, PROVSCOPE_TUI};
use crate::viewer::{COLOUR, heat};

/// Only a hang takes this long.
const LIMIT: Duration = Duration::from_secs(120);
const TAKE_SCREEN: &str = "\x1b[?1049h";
const GIVE_SCREEN: &str = "\x1b[?1049l";
/// Set when a test runs itself in a terminal.
const IN_TERMINAL: &str = "PROVSCOPE_TEST_IN_TERMINAL";

struct Session {
    child: Child,
    keyboard: File,
    output: Receiver<Vec<u8>>,
    /// What was written after the last words that were waited for.
    unread: Vec<u8>,
}

impl Session {
    fn start(mut command: Command) -> Self {
        let (mut master, mut slave) = (0, 0);
        let size = libc::winsize {
            ws_row: 24,
            ws_col: 80,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
        // SAFETY: the pointers are to live values or null, and the new descriptors are ours alone.
        let (keyboard, slave) = unsafe {
            assert_eq!(
                libc::openpty(&mut master, &mut slave, ptr::null_mut(), ptr::null(), &size),
                0
            );
            (File::from_raw_fd(master), File::from_raw_fd(slave))
        };
        let copy = || slave.try_clone().unwrap();
        command.stdin(copy()).stdout(copy()).stderr(copy());
        // SAFETY: both calls may be made between `fork` and `exec`.
        unsafe {
            command.pre_exec(|| {
                libc::setsid();
                libc::ioctl(0, libc::TIOCSCTTY, 0);
                Ok(())
            })
        };
        let (sender, output) = mpsc::channel();
        let mut screen = keyboard.try_clone().unwrap();
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(len @ 1..) = screen.read(&mut bytes) {
                _ = sender.send(bytes[..len].to_vec());
            }
        });
        Self {
            child: command.spawn().unwrap(),
            keyboard,
            output,
            unread: Vec::new(),
        }
    }

    fn viewer(mut command: Command) -> Self {
        command.args(heat("warm", "hot"));
        let mut session = Self::start(command);
        session.sees(TAKE_SCREEN).sees("shows:");
        assert!(session.is_raw());
        session
    }

    /// Runs one of these tests again, in a terminal.
    fn of_test(name: &str) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command
            .args(["--exact", "--nocapture", name])
            .env(IN_TERMINAL, "1");
        Self::start(command)
    }

    fn types(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    #[track_caller]
    fn sees(&mut self, words: &str) -> &mut Self {
        loop {
            if let Some(at) = memchr::memmem::find(&self.unread, words.as_bytes()) {
                self.unread.drain(..at + words.len());
                return self;
            }
            match self.output.recv_timeout(LIMIT) {
                Ok(bytes) => self.unread.extend(bytes),
                Err(_) => panic!(
                    "no {words:?} in {:?}",
                    String::from_utf8_lossy(&self.unread)
                ),
            }
        }
    }

    fn is_raw(&self) -> bool {
        // SAFETY: `termios` is plain data, which the call fills in.
        unsafe {
            let mut modes: libc::termios = std::mem::zeroed();
            assert_eq!(libc::tcgetattr(self.keyboard.as_raw_fd(), &mut modes), 0);
            modes.c_lflag & libc::ICANON == 0
        }
    }

    fn signal(&mut self, signal: i32) -> &mut Self {
        // SAFETY: `kill` takes no pointer.
        assert_eq!(unsafe { libc::kill(self.child.id() as i32, signal) }, 0);
        self
    }

    fn waits_until_stopped(&mut self) -> &mut Self {
        let mut status = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { libc::waitpid(self.child.id() as i32, &mut status, libc::WUNTRACED) };
        assert!(libc::WIFSTOPPED(status) && !self.is_raw());
        self
    }

    fn ends(&mut self) -> ExitStatus {
        let status = self.child.wait().unwrap();
        assert!(!self.is_raw());
        status
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        _ = self.child.kill();
    }
}

#[test]
fn a_session_leaves_the_terminal_as_it_was() {
    let lab = Lab::new(Mpi::OpenMpi);
    let mut session = Session::viewer(lab.command(PROVSCOPE_TUI));
    session.types("\r").sees("rejoined");
    session.types("y").sees("\x1b]52;c;aGVhdC5jOjQ1");
    session.types("M").sees("\x1b[?1000h");
    session.types("\x1a").sees("\x1b[?1000l").sees(GIVE_SCREEN);
    session.waits_until_stopped().signal(libc::SIGCONT);
    session
        .sees(TAKE_SCREEN)
        .sees("\x1b[?1000h")
        .sees("rejoined");
    session.signal(libc::SIGTSTP).sees(GIVE_SCREEN);
    session.waits_until_stopped().signal(libc::SIGCONT);
    session.sees("rejoined").types("q").sees(GIVE_SCREEN);
    assert!(session.ends().success());
}

#[test]
fn a_signal_restores_the_terminal() {
    let lab = Lab::new(Mpi::OpenMpi);
    for signal in [libc::SIGTERM, libc::SIGINT, libc::SIGHUP] {
        let mut session = Session::viewer(lab.command(PROVSCOPE_TUI));
        session.signal(signal).sees(GIVE_SCREEN);
        assert_eq!(session.ends().signal(), Some(signal));
    }
}

#[test]
fn a_panic_restores_the_terminal_before_it_is_reported() {
    if std::env::var_os(IN_TERMINAL).is_some() {
        return provscope::tui::run::<provscope::tui::App>(COLOUR, |_| panic!("planted")).unwrap();
    }
    let mut session =
        Session::of_test("terminal::a_panic_restores_the_terminal_before_it_is_reported");
    session.sees(TAKE_SCREEN).sees(GIVE_SCREEN).sees("planted");
    assert!(!session.ends().success());
}

#[test]
fn long_work_shows_progress_until_esc() {
    if std::env::var_os(IN_TERMINAL).is_some() {
        let endless = provscope::tui::run::<provscope::tui::App>(COLOUR, |progress| {
            progress.begin("counting", 4);
            progress.advance(1)?;
            loop {
                progress.advance(0)?;
                std::thread::sleep(Duration::from_millis(5));
            }
        });
        return endless.unwrap();
    }
    let mut session = Session::of_test("terminal::long_work_shows_progress_until_esc");
    session
        .sees("counting")
        .sees("25%")
        .types("\x1b")
        .sees(GIVE_SCREEN);
    assert!(session.ends().success());
}

#[test]
fn the_editor_gets_the_terminal_and_a_path_that_no_shell_has_read() {
    let lab = Lab::new(Mpi::OpenMpi);
    let program = "#include <mpi.h>\nint main(int argc, char **argv) {\n  MPI_Init(&argc, &argv);\n  \
                   if (argc > 1)\n    argc = 0;\n  return MPI_Finalize();\n}\n";
    let source = lab.write("odd $HOME; name.c", program);
    lab.compile(&source, "app", &[]);
    lab.record("a", 1, &["./app"]).succeeds();
    lab.record("b", 1, &["./app", "more"]).succeeds();
    let editor = lab.write("my editor", "#!/bin/sh\nprintf '[%s]' \"$@\"\nread -r _\n");
    std::fs::set_permissions(editor, Permissions::from_mode(0o755)).unwrap();

    let mut command = lab.command(PROVSCOPE_TUI);
    command.args(["a", "b"]).env("EDITOR", "'./my editor' -w");
    let mut session = Session::start(command);
    session.sees("shows:").types("o").sees(GIVE_SCREEN);
    session.sees(&format!("[-w][+4][{}]", source.display()));
    assert!(!session.is_raw());
    session
        .types("\n")
        .sees(TAKE_SCREEN)
        .sees("shows:")
        .types("q");
    assert!(session.ends().success());
}

#[test]
fn without_a_terminal_it_prints_the_report() {
    let lab = Lab::new(Mpi::OpenMpi);
    let runs = heat("warm", "hot");
    let [first, second] = runs.each_ref().map(|run| run.to_str().unwrap());
    let printed = lab
        .run(&[PROVSCOPE_TUI, first, second, "--ignore", "heat.c:45"])
        .exits(1);
    let report = lab.provscope(&["diff", first, second, "--ignore", "heat.c:45"]);
    assert!(printed.stdout.contains("ignored"), "{printed}");
    assert_eq!(printed.stdout, report.stdout);
}

#[test]
fn a_missing_run_is_reported_on_the_ordinary_screen() {
    let lab = Lab::new(Mpi::OpenMpi);
    let mut command = lab.command(PROVSCOPE_TUI);
    command.args(["nowhere", "else"]);
    let mut session = Session::start(command);
    session.sees(GIVE_SCREEN).sees("cannot open nowhere");
    assert_eq!(session.ends().code(), Some(2));
}
