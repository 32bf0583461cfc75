//! Debian's own binaries, not rebuilt.

use crate::harness::{Lab, Mpi, repo};
use crate::{against_itself, assert_healthy, assert_races, has_no_finding, replays_exactly, timed};

/// Threads inside BLAS would only fight over the cores.
pub fn lab() -> Lab {
    Lab::new(Mpi::OpenMpi).env("OMP_NUM_THREADS", "1")
}

pub fn installed(lab: &Lab, package: &str, name: &str) -> String {
    let files = lab.run(&["dpkg", "-L", package]).succeeds().stdout;
    let found = files
        .lines()
        .find(|path| path.rsplit('/').next() == Some(name));
    found
        .unwrap_or_else(|| panic!("{package} has no {name}"))
        .to_owned()
}

#[test]
fn superlu_replays_exactly() {
    let lab = lab();
    let [pddrive, matrix] =
        ["pddrive", "big.rua"].map(|name| installed(&lab, "libsuperlu-dist-dev", name));
    let solver = [&pddrive, "-r", "2", "-c", "3", &matrix];
    assert_races(replays_exactly(&lab, 6, &solver, &["||X-Xtrue||"]));
    assert_healthy(against_itself(&lab, 6, &solver, &["--atol=1e-9"]));
    // Its solver frees the buffers of some sends before it waits for them.
    let checked = lab.provscope(&["check", "a", "--format", "json"]).stdout;
    let checked: serde_json::Value = serde_json::from_str(&checked).unwrap();
    for finding in checked["findings"].as_array().unwrap() {
        assert_eq!(finding["kind"], "send-buffer");
        assert!(finding["stack"].to_string().contains("pdgstrs"));
    }
}

#[test]
fn mumps_replays_exactly() {
    let lab = lab();
    let [test, input] =
        ["dsimpletest", "input_simpletest_real"].map(|name| installed(&lab, "mumps-test", name));
    assert_healthy(replays_exactly(
        &lab,
        3,
        &["sh", "-c", r#"exec "$0" <"$1""#, &test, &input],
        &["Solution"],
    ));
    has_no_finding(&lab, "a");
}

#[test]
fn an_mpi4py_script_replays_exactly() {
    let script = repo("tests/real/farm.py");
    let lab = lab();
    let farm = ["/usr/bin/python3", script.to_str().unwrap(), "order"];
    assert_races(replays_exactly(&lab, 4, &farm, &["workers"]));
    assert_healthy(against_itself(&lab, 4, &farm[..2], &[]));
    has_no_finding(&lab, "a");
}

/// hpcc sends uninitialised bytes and seeds with `time`, so no replay of it can be exact. It also
/// divides by intervals of `MPI_Wtime`, and crashes if the clock stands still.
#[test]
fn hpcc_replays_to_its_end_and_the_report_says_where_it_parts() {
    let lab = lab();
    let input = std::fs::read_to_string(installed(&lab, "hpcc", "_hpccinf.txt")).unwrap();
    lab.write("hpccinf.txt", input.replace("\n1000 ", "\n200 "));
    timed("record", || lab.record("a", 4, &["hpcc"]));
    has_no_finding(&lab, "a");
    let replayed = timed("replay", || lab.replay("a", "b", 4, &["hpcc"]));
    print!(
        "{}",
        replayed.says("MPI_Alltoall contributed other data").stderr
    );
    let output = std::fs::read_to_string(lab.path("hpccoutf.txt")).unwrap();
    assert_eq!(output.matches("\nSuccess=1\n").count(), 2);
    let report = lab.diff("a", "b");
    let origins = report["origins"].as_array().unwrap();
    assert!(
        origins.iter().any(|origin| origin["cause"] == "input"),
        "{report:#}"
    );
}
