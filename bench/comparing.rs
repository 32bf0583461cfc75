//! What `diff`, `check` and the viewer cost.

use std::fs;

use crate::harness::{Lab, PROVSCOPE};
use crate::made_up;
use crate::measure::{self, Cost, interleaved, once, row};
use crate::recording::{hypre_job, record};
use crate::viewing;

pub const FORGET: &str = "rm -rf index;";

/// With a cache of its own.
pub fn diff_of(first: &str, second: &str) -> String {
    format!(
        "XDG_CACHE_HOME=$PWD/index '{PROVSCOPE}' diff {first} {second} --format json -o report.json || [ $? = 1 ]"
    )
}

fn diff() -> String {
    diff_of("a", "b")
}

fn report(lab: &Lab) -> serde_json::Value {
    let report: serde_json::Value =
        serde_json::from_slice(&fs::read(lab.path("report.json")).unwrap()).unwrap();
    assert_eq!(report["verdict"], "diverged");
    report
}

/// Reading the files, the first `diff`, and a later one.
fn cold_and_cached(lab: &Lab) -> [Cost; 3] {
    let read = "find a b -type f -exec cat {} + | wc -c";
    interleaved(
        lab,
        [
            read,
            &format!("ulimit -n 1024; {FORGET} {}", diff()),
            &diff(),
        ],
    )
}

fn record_pcg_pair(lab: &Lab, size: u32) {
    let job = hypre_job(
        "traced",
        &format!("struct -n {size} {size} {size} -P 2 1 1 -solver 18"),
    );
    once(lab, &record("a", &job));
    once(lab, &record("b", &format!("{job} -c 1 1 0.1")));
}

fn sizes(lab: &Lab) -> String {
    let [first, second] = measure::blocks(&report(lab)).map(|blocks| blocks as f64);
    format!("{first:.1e} and {second:.1e} blocks")
}

pub fn real_pair(lab: &Lab) {
    record_pcg_pair(lab, 60);
    let [read, cold, cached] = cold_and_cached(lab);
    row(
        format!("`diff` of hypre PCG, {}", sizes(lab)),
        format!("reading the files, {read}"),
        cold,
    );
    row("The same pair again", "", cached);
    viewing::keys(lab, "on that pair");
    record_pcg_pair(lab, 120);
    viewing::fill(lab, "on hypre PCG of 10^10 blocks");
}

pub fn text_runs(lab: &Lab) {
    record_pcg_pair(lab, 14);
    for run in ["a", "b"] {
        once(
            lab,
            &format!(
                "mv {run} native; '{PROVSCOPE}' export native --format provscope-text -o {run}; rm -r native"
            ),
        );
    }
    let gnu = "for rank in 0 1; do diff a/.record$rank.tr b/.record$rank.tr >/dev/null || [ $? = 1 ]; done";
    let [theirs, ours, cached] = interleaved(lab, [gnu, &format!("{FORGET} {}", diff()), &diff()]);
    let measured = format!(
        "{ours}: {:.1}x as fast; again {:.2} s",
        theirs.over(ours),
        cached.seconds
    );
    row(
        format!("`diff` of hypre PCG as text runs, {}", sizes(lab)),
        format!("GNU diff, {theirs}"),
        measured,
    );
    viewing::keys(lab, "on that pair");
}

pub fn scaling(lab: &Lab) {
    let measure = |what: &str, is_largest: bool| {
        let [read, cold, cached] = cold_and_cached(lab);
        let measured = format!("{cold}; again {:.2} s", cached.seconds);
        row(
            format!("`diff`, {what} (synthetic), {}", sizes(lab)),
            format!("reading, {:.2} s", read.seconds),
            measured,
        );
        if is_largest {
            viewing::keys(lab, "on that pair");
        }
        once(lab, "rm -r a b");
    };
    for steps in [10_000, 100_000, 1_000_000] {
        made_up::write_ring(lab, 1, steps, made_up::CELLS);
        measure(
            "one rank, a decision in every second block",
            steps == 1_000_000,
        );
    }
    for iterations in [300_000, 3_000_000, 30_000_000] {
        made_up::write_always_diverging(lab, iterations);
        measure("a divergence in every iteration", iterations == 30_000_000);
    }
    for dives in [1, 10, 100] {
        made_up::write_recursion(lab, 100_000, dives);
        measure("recursion 100,000 deep", dives == 100);
    }
}

pub fn many_ranks(lab: &Lab) {
    made_up::write_ring(lab, 4096, 1000, made_up::CELLS);
    let [read, cold, cached] = cold_and_cached(lab);
    let origins = &report(lab)["origins"];
    assert_eq!(origins[0]["rank"], made_up::FAULTY_RANK, "{origins}");
    let what = "Verdict and origin of 4,096 ranks, 10^6 blocks and 1,000 messages each (synthetic)";
    row(
        what,
        format!("reading the files, {read}"),
        format!("{cold}; again {:.2} s", cached.seconds),
    );
    let on_one_core = format!("taskset -pc 0 $$; {FORGET} {}", diff());
    let [one, all] = interleaved(lab, [&on_one_core, &format!("{FORGET} {}", diff())]);
    row(
        "The same on all cores",
        format!("one core, {one}"),
        format!("{all}: {:.1}x as fast", one.over(all)),
    );
    let index = |processes| {
        format!(
            "{FORGET} XDG_CACHE_HOME=$PWD/index mpirun.openmpi -n {processes} --bind-to core '{PROVSCOPE}' index a b"
        )
    };
    let [one, two] = interleaved(lab, [&index(1), &index(2)]);
    row(
        "The same under `mpirun provscope index`, in 2 processes",
        format!("one process, {one}"),
        format!("{two}: {:.1}x as fast", one.over(two)),
    );
    viewing::keys(lab, "on that pair");
}

/// It takes minutes, and so has one round.
pub fn most_ranks(lab: &Lab) {
    made_up::write_ring(lab, 100_000, 1000, 1);
    let read = once(lab, "find a b -type f -exec cat {} + | wc -c");
    let cold = once(lab, &format!("ulimit -n 1024; {}", diff()));
    let origins = &report(lab)["origins"];
    assert_eq!(origins[0]["rank"], made_up::FAULTY_RANK, "{origins}");
    row(
        "Verdict and origin of 100,000 ranks, 1,000 messages each (synthetic)",
        format!("reading the files, {read}"),
        cold,
    );
}

pub fn hung_ranks(lab: &Lab) {
    made_up::write_hung_ring(lab, 4096, 1000);
    let check = format!("ulimit -n 1024; '{PROVSCOPE}' check hung || [ $? = 1 ]");
    let [read, checked] = interleaved(lab, ["find hung -type f -exec cat {} + | wc -c", &check]);
    let said = measure::printed(lab);
    assert!(said.contains("round 4096 ranks"), "{said}");
    row(
        "`check` of 4,096 hung ranks, 1,000 messages each (synthetic)",
        format!("reading the files, {read}"),
        checked,
    );
}
