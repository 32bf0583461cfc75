//! A baseline sets aside what it explains. What it explains only in part is a gap.

use crate::{Case, assert_has, each};

#[test]
fn padding_that_a_baseline_misses_on_one_rank_is_a_gap_and_no_origin() {
    let case = Case::traced("padding.c", 2, &[]);
    let against = |other, flags: &[&str]| case.compare(["./app 0", other], flags);
    assert_eq!(against("./app 0", &[]).0, Some(0));

    let (status, report) = against("./app 1", &[]);
    assert_eq!(status, Some(2), "{report}");
    assert_eq!(each(&report["gaps"], "kind"), ["unsure-noise"]);
    let place = format!("padding.c:{}", case.line("MPI_Allgather"));
    assert_has(each(&report["gaps"], "what")[0], &place);
    assert!(each(&report["origins"], "cause").is_empty());
    for pattern in [&place, "unsure-noise"] {
        assert_eq!(against("./app 1", &["--ignore", pattern]).0, Some(0));
    }
    assert_eq!(against("./app 0 7", &[]).0, Some(1));
}

#[test]
fn a_second_baseline_excuses_what_the_first_has_missed() {
    let case = Case::traced("padding.c", 2, &[]);
    let replay = |run, garbage| case.lab.replay("a", run, 2, &["./app", garbage]).succeeds();
    let nest = |run, path| std::fs::rename(case.lab.path(run), case.lab.path(path)).unwrap();
    case.record("a", "./app 0");
    replay("b", "1");
    replay("first", "0");
    replay("second", "2");
    nest("first", "a/baseline-run");
    case.lab.provscope(&["diff", "a", "b"]).exits(2);
    nest("second", "a/baseline-run/baseline-run");
    case.lab.provscope(&["diff", "a", "b"]).succeeds();
}

#[test]
fn a_noisy_count_that_changes_far_more_does_not_pass() {
    let case = Case::traced("tally.c", 1, &[]);
    let against = |other| case.compare(["./app 1000000", other], &[]);
    let (status, report) = against("./app 1000000");
    assert_eq!(status, Some(0), "{report}");
    let (status, report) = against("./app 2000000");
    assert_eq!(status, Some(2), "{report}");
    assert_eq!(each(&report["noise"], "reason"), ["unsure"; 2]);
    assert_has(each(&report["gaps"], "what")[0], " hits` | `process ");
}
