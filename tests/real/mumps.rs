//! MUMPS, built by its own Makefile with `FC="provscope fc"`.

use crate::debian::lab;
use crate::{assert_races, has_no_finding, replays_exactly, results, timed};

const RESULTS: [&str; 1] = ["Result:"];

#[test]
fn it_prints_what_the_plain_build_does_and_replays_exactly() {
    let (lab, real) = (lab(), std::env::var("REAL").expect("`make real` sets REAL"));
    let [plain, traced] = ["plain", "traced"].map(|it| format!("{real}/mumps-{it}/poisson"));
    let expected = timed("plain", || lab.mpirun(3, &[&plain, "200", "2"]));
    let program = [&traced, "200", "2"];
    let recorded = timed("record", || lab.record("first", 3, &program));
    assert_eq!(
        results(&recorded.stdout, &RESULTS),
        results(&expected.stdout, &RESULTS)
    );
    // It shares out work as ranks come free, which moves the memory use that it adds up.
    assert_races(replays_exactly(&lab, 3, &program, &RESULTS));
    assert_eq!(lab.diff("a", "b")["compared"], "blocks");
    has_no_finding(&lab, "a");
}
