//! Streams of threads, and of runs that end badly.

use provscope::align::Kind;
use provscope_trace::stream::{Ending, Pieces, Stream};

use crate::harness::{Lab, PROVSCOPE, line_of, runs};
use crate::support::{align, lab, output, record};

const ENDINGS: &str = "tests/pass/samples/endings.c";

fn built() -> Lab {
    let lab = lab();
    lab.compile(ENDINGS, "app", &["-O2", "-pthread"]);
    lab
}

fn stream(lab: &Lab, run: &str, thread: u32) -> Stream {
    runs::rank(&lab.path(run), 0).blocks(thread).unwrap()
}

#[test]
fn a_run_that_dies_keeps_its_last_decision() {
    let lab = built();
    record(&lab, "app", 0).succeeds();
    for input in [1, 2, 4] {
        assert_ne!(record(&lab, "app", input).code, Some(0));
        let alignment = align(&lab, ["app.0", &format!("app.{input}")]);
        let rank = &alignment.ranks[0];
        assert_eq!(rank.endings, [Ending::Closed, Ending::Killed], "{input}");
        let first = (rank.sites[0].kind, rank.sites[0].place[0].line);
        assert_eq!(first, (Kind::Branch, Some(line_of(ENDINGS, "the ending"))));
    }
}

#[test]
fn each_thread_has_a_whole_stream() {
    let lab = built();
    let printed = record(&lab, "app", 3).succeeds().stdout;
    assert_eq!(printed, output(&lab, "app", 3));
    for thread in 1..=4 {
        let stream = stream(&lab, "app.3", thread);
        assert_eq!(stream.ending(), Some(&Ending::Closed));
        // Two decisions a round, and a few tokens around them.
        assert!((400_000..400_100).contains(&stream.end()), "{thread}");
    }
}

#[test]
fn an_unrecorded_program_needs_and_writes_nothing() {
    let lab = built();
    let listing = || lab.run(&["ls", "-A"]).stdout;
    let before = listing();
    output(&lab, "app", 3);
    assert_eq!(listing(), before);
    assert!(
        !lab.run(&["ldd", "app"])
            .succeeds()
            .stdout
            .contains("provscope")
    );
}

#[test]
fn a_full_disk_stops_the_recording_and_not_the_program() {
    let lab = built();
    lab.library();
    // Room for the live buffers of the calls and of one thread, but not for all the chunks of a thread.
    let limited = "exec prlimit --fsize=340000 ./app 0";
    let source = std::fs::read_to_string(crate::harness::repo(ENDINGS)).unwrap();
    let longer = lab.write("longer.c", source.replace("200000", "2000000"));
    lab.compile(longer, "app", &["-O2", "-pthread"]);
    let ran = lab.run(&[PROVSCOPE, "record", "-o", "run", "--", "sh", "-c", limited]);
    let ran = ran.exits(2);
    assert_eq!(ran.stdout, output(&lab, "app", 0));
    assert_eq!(ran.stderr.matches("stopped recording").count(), 1, "{ran}");
    let stream = stream(&lab, "run", 0);
    assert!(matches!(stream.ending(), Some(Ending::Broken(_))));
}

#[test]
fn a_stray_write_into_the_buffer_is_damage_and_no_early_end() {
    for (byte, verdict) in [
        ("-USTRAY", "diverged"),
        ("-DSTRAY=0xFF", "incomplete"),
        ("-DSTRAY=0", "incomplete"),
    ] {
        let lab = lab();
        let flags = ["-O2", "--exclude-function=scribble", byte];
        lab.compile("tests/pass/samples/stray.c", "app", &flags);
        for input in [0, 1] {
            record(&lab, "app", input).succeeds();
        }
        let report = lab.diff("app.0", "app.1");
        assert_eq!(report["verdict"], verdict, "{byte}");
    }
}
