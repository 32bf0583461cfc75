//! What grows when a recorded run gets longer. Sizes hardly vary, so each is measured once.

use crate::harness::Lab;
use crate::measure::{bytes_under, once, row};
use crate::recording::{MPIRUN, record, replay};

pub fn lengths(lab: &Lab) {
    lab.compile_plain("bench/long_run.c", "plain", &["-O2"]);
    lab.compile("bench/long_run.c", "traced", &["-O2"]);
    for steps in [2_000, 20_000, 200_000] {
        memory(lab, steps);
    }
    for polls in [10_000, 100_000, 1_000_000] {
        empty_polls(lab, polls);
    }
}

fn memory(lab: &Lab, steps: u32) {
    let [plain, traced] = jobs("exchange", steps);
    let bare = once(lab, &plain);
    let [recorded, replayed] = [record("run", &traced), replay(lab, &traced)].map(|command| {
        once(lab, "rm -rf run");
        once(lab, &command).megabytes - bare.megabytes
    });
    row(
        format!("Memory of {steps} exchanges (synthetic)"),
        format!("plain, {bare}"),
        format!("record {recorded:+.0} MB a rank; replay {replayed:+.0} MB"),
    );
}

fn empty_polls(lab: &Lab, polls: u32) {
    let [calls_only, with_blocks] = jobs("poll", polls).map(|job| {
        once(lab, &record("run", &job));
        bytes_under(&lab.path("run/ranks/0.rank"))
    });
    row(
        format!("A rank on disk after {polls} empty polls (synthetic)"),
        "",
        format!("calls only, {calls_only} bytes; with blocks, {with_blocks} bytes"),
    );
}

fn jobs(mode: &str, steps: u32) -> [String; 2] {
    ["plain", "traced"].map(|program| format!("{MPIRUN} ./{program} {mode} {steps}"))
}
