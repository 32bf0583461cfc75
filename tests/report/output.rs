//! Full disks, closed pipes and signals leave nothing half written.

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use provscope_trace::calls::Function;

use crate::formats::plain;
use crate::harness::{Lab, PROVSCOPE};
use crate::script::{call, write_run};

fn entries(lab: &Lab, directory: &str) -> usize {
    fs::read_dir(lab.path(directory)).unwrap().count()
}

fn provscope(lab: &Lab, words: &str) -> Command {
    let mut command = lab.command(PROVSCOPE);
    command.args(words.split(' '));
    command
}

fn closed_pipe() -> std::io::PipeWriter {
    std::io::pipe().unwrap().1
}

#[test]
fn a_failed_write_is_trouble_and_keeps_the_old_report() {
    let lab = plain();
    lab.write("out/r.html", "old");
    let limited = "trap '' XFSZ; ulimit -f 1; exec \"$0\" diff a b -o out/r.html";
    lab.run(&["sh", "-c", limited, PROVSCOPE])
        .exits(2)
        .says("cannot write out/r.html");
    assert_eq!(fs::read_to_string(lab.path("out/r.html")).unwrap(), "old");
    assert_eq!(entries(&lab, "out"), 1);

    let full = || File::options().write(true).open("/dev/full").unwrap();
    let mut diff = provscope(&lab, "diff a b");
    let status = diff.stdout(full()).stderr(full()).status().unwrap();
    assert_eq!(status.code(), Some(2));
}

#[test]
fn a_closed_pipe_keeps_the_status_and_needs_no_words() {
    let lab = plain();
    for (words, status) in [
        ("diff a b", 1),
        ("diff a b -o /dev/stdout", 1),
        ("info a", 0),
    ] {
        let ran = provscope(&lab, words).stdout(closed_pipe()).output();
        let ran = ran.unwrap();
        assert_eq!((ran.status.code(), ran.stderr), (Some(status), Vec::new()));
    }
    for (words, status) in [("export a --format paje -o a.paje", 0), ("diff a none", 2)] {
        let ran = provscope(&lab, words).stderr(closed_pipe()).status();
        assert_eq!(ran.unwrap().code(), Some(status), "{words}");
    }
}

/// Starts a long export into `out/`, and returns when it has begun to write.
fn exporting(lab: &Lab, prelude: &str, format: &str) -> Child {
    let script = format!("{prelude} exec \"$0\" export long --format {format} -o out/export");
    // Tests that run in the background of a script inherit an ignored SIGINT.
    let mut command = lab.command("env");
    command
        .args(["--default-signal=INT", "sh", "-c", &script, PROVSCOPE])
        .stderr(Stdio::null());
    let mut export = command.spawn().unwrap();
    while entries(lab, "out") == 0 {
        assert_eq!(export.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(1));
    }
    export
}

#[test]
fn a_signal_ends_an_export_and_leaves_nothing() {
    let lab = crate::lab();
    write_run(&lab, "long", &[vec![call(Function::Test, 0); 200_000]]);
    fs::create_dir(lab.path("out")).unwrap();
    for (prelude, format, signal, is_fatal) in [
        ("", "paje", libc::SIGTERM, true),
        ("", "ovni", libc::SIGTERM, true),
        ("", "paje", libc::SIGINT, true),
        ("", "ovni", libc::SIGINT, true),
        ("trap '' HUP;", "ovni", libc::SIGHUP, false),
    ] {
        let mut export = exporting(&lab, prelude, format);
        // SAFETY: no memory is involved, and the child has not been reaped.
        unsafe { libc::kill(export.id() as i32, signal) };
        let status = export.wait().unwrap();
        assert_eq!(status.signal(), is_fatal.then_some(signal), "{format}");
        assert_eq!(entries(&lab, "out"), usize::from(!is_fatal), "{format}");
    }
}

#[test]
fn a_report_to_redirected_stdout_keeps_what_the_file_held() {
    let lab = plain();
    let log = lab.write("log", "earlier\n");
    let appended = File::options().append(true).open(&log).unwrap();
    let status = provscope(&lab, "diff a b -o /dev/stdout")
        .stdout(appended)
        .status();
    assert_eq!(status.unwrap().code(), Some(1));
    let report = lab.provscope(&["diff", "a", "b"]).stdout;
    assert_eq!(
        fs::read_to_string(log).unwrap(),
        format!("earlier\n{report}")
    );
}

#[test]
fn the_draft_of_a_killed_export_does_not_block_the_next() {
    let lab = plain();
    lab.write("out/.provscope-draft-1/half", "");
    lab.provscope(&["export", "a", "--format", "ovni", "-o", "out"])
        .succeeds();
    assert!(!lab.path("out/.provscope-draft").exists());
}
