//! The recorder remembers stacks, so that it need not unwind at every call.

use itertools::Itertools;
use provscope_trace::calls::Function;

use super::*;
use crate::harness::Mpi;

#[test]
fn a_known_stack_is_not_unwound_again_and_is_never_taken_for_another() {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile_plain(program("chains.c"), "chains", &["-O0", "-rdynamic"]);
    let ran = lab.record("run", 1, &["./chains"]).succeeds();
    let calls = calls(&log(&lab, "run", 0));
    let barriers = calls.iter().filter(|it| it.function == Function::Barrier);
    let stacks = barriers.map(|call| call.stack.unwrap());
    let pairs = ran.stdout.lines().zip_eq(stacks).unique().collect_vec();
    assert_eq!(pairs.len(), 31);
    assert!(pairs.iter().map(|(_, stack)| stack).all_unique());

    let mut lines = ran.stderr.lines();
    let unwindings = lines.find_map(|line| line.strip_prefix("unwindings: "));
    let unwindings: u32 = unwindings.unwrap().parse().unwrap();
    assert!((31..200).contains(&unwindings), "{unwindings}");
}
