//! What grows when a recorded run gets longer. Sizes hardly vary, so each is measured once.

use crate::harness::Lab;
use crate::measure::{bytes_under, in_rounds, once, rounds, row};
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

/// What recording adds, for so many of each thing and for ten times as many.
pub fn growth(lab: &Lab) {
    lab.compile("bench/grow.c", "grow", &["-O2", "-pthread"]);
    for (what, count) in [
        ("requests", 20_000),
        ("datatypes", 20_000),
        ("waitany", 2_000),
        ("tags", 100_000),
        ("size", 10_240_000),
        ("threads", 10_000),
    ] {
        let [small, large] = [count, 10 * count].map(|count| {
            let job = format!("mpirun.openmpi -n 1 ./grow {what} {count}");
            let [plain, recorded] = [job.clone(), record("run", &job)].map(|it| once(lab, &it));
            let kilobytes = bytes_under(&lab.path("run/ranks")) / 1000;
            [plain.to_string(), format!("{recorded}, {kilobytes} kB")]
        });
        row(
            format!("Record {count} {what}; 10x (synthetic)"),
            format!("plain, {}; {}", small[0], large[0]),
            format!("{}; {}", small[1], large[1]),
        );
    }
}

pub fn short_threads(lab: &Lab) {
    lab.compile_plain("bench/grow.c", "plain", &["-O2", "-pthread"]);
    lab.compile("bench/grow.c", "traced", &["-O2", "-pthread"]);
    let [plain, traced] =
        ["plain", "traced"].map(|it| format!("mpirun.openmpi -n 1 ./{it} threads 10000"));
    let [bare, recorded] = in_rounds(
        lab,
        rounds(),
        "rm -rf run",
        [&plain, &record("run", &traced)],
    );
    row(
        "Record 10,000 short threads (synthetic)",
        format!("plain, {}", bare.median()),
        recorded.over(&bare),
    );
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
