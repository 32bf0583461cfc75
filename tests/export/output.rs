//! What an export may replace, and what it leaves when it fails.

use std::fs;

use crate::harness::runs;
use crate::harness::{Lab, Mpi, PROVSCOPE, repo};
use crate::{export, read, recorded};
use provscope_trace::format::section;

fn entries(lab: &Lab, directory: &str) -> Vec<String> {
    let names = fs::read_dir(lab.path(directory))
        .unwrap()
        .map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
    names.sort_unstable();
    names
}

fn text_run(sample: &str) -> String {
    repo(format!("tests/text/runs/{sample}/run_orig"))
        .display()
        .to_string()
}

#[test]
fn a_text_run_has_no_times() {
    let lab = Lab::new(Mpi::OpenMpi);
    for format in ["ovni", "simgrid", "paje", "perfetto"] {
        export(&lab, &text_run("shapes"), format, "out")
            .exits(2)
            .says("has no times");
    }
    assert_eq!(entries(&lab, "."), [""; 0]);
}

#[test]
fn only_what_an_earlier_export_wrote_is_replaced() {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.write("mine/loops.dot", "precious");
    export(&lab, &text_run("shapes"), "provscope-text", "mine")
        .exits(2)
        .says("not an earlier export");
    assert_eq!(entries(&lab, "mine"), ["loops.dot"]);
    assert_eq!(read(&lab, "mine/loops.dot"), "precious");

    export(&lab, &text_run("input-change"), "provscope-text", "out").succeeds();
    assert!(lab.path("out/.record2.tr").exists());
    lab.write("out/notes.txt", "precious");
    export(&lab, &text_run("shapes"), "provscope-text", "out/").succeeds();
    assert!(!lab.path("out/.record2.tr").exists());
    assert!(read(&lab, "out/.record1.tr").contains("tangle"));
    assert_eq!(read(&lab, "out/notes.txt"), "precious");
}

#[test]
fn a_failed_export_leaves_nothing_and_damage_is_named() {
    let lab = recorded("overtake.c", 2);
    let before = entries(&lab, ".");
    for format in ["provscope-text", "ovni", "simgrid", "paje", "perfetto"] {
        let limited = "trap '' XFSZ; ulimit -f 1; exec \"$0\" export run --format $1 -o out";
        lab.run(&["sh", "-c", limited, PROVSCOPE, format])
            .exits(2)
            .says("cannot write out");
        assert_eq!(entries(&lab, "."), before, "{format}");
    }

    runs::damage_stream(&lab.path("run"), 1, section::CALLS);
    export(&lab, "run", "simgrid", "out")
        .succeeds()
        .says("rank 1 stops at damage")
        .says("ranks/1.rank (calls)");
    crate::simgrid::replay(&lab, "out", 2);
}
