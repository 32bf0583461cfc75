//! A replay says "exact" just when `diff --strict` finds no difference in the calls.

use crate::harness::{Lab, Mpi};
use crate::program;

/// Records with some arguments and replays with others, and checks both commands' answers.
#[track_caller]
fn assert_both_say(is_same: bool, old: &[&str], new: &[&str]) {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile_plain(program("agreement.c"), "app", &["-pthread"]);
    let [old, new] = [old, new].map(|arguments| [&["./app"], arguments].concat());
    lab.record("a", 2, &old).succeeds();
    let replay = lab.replay("a", "b", 2, &new).succeeds();
    assert_eq!(replay.stderr.contains("exact replay"), is_same, "{replay}");
    let verdict = if is_same { "identical" } else { "diverged" };
    assert_eq!(lab.diff("a", "b")["verdict"], verdict);
    let strict = lab.provscope(&["diff", "--strict", "a", "b"]);
    strict.exits(if is_same { 0 } else { 1 });
}

#[test]
fn receives_that_are_truncated_in_both_runs_are_equal() {
    assert_both_say(true, &["truncated"], &["truncated"]);
}

#[test]
fn a_call_from_another_thread_is_no_difference() {
    assert_both_say(true, &["threaded", "0"], &["threaded", "0"]);
}

#[test]
fn a_call_from_another_thread_does_not_hide_swapped_sends() {
    assert_both_say(false, &["threaded", "0"], &["threaded", "1"]);
}
