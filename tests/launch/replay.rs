//! What `replay` refuses before the job, and says after it.

use std::fs;

use crate::harness::{Lab, Mpi, line_of};
use crate::{PROBE, lab_with_probe};

#[test]
fn the_summary_tells_an_exact_replay_from_a_departure() {
    let lab = lab_with_probe(Mpi::OpenMpi);
    lab.record("a", 3, &["./probe"]).succeeds();
    lab.replay("a", "b", 3, &["./probe"])
        .succeeds()
        .says("2 forced, 0 free, 0 released")
        .says("ranks 0-2: payloads matched")
        .says("exact replay");
    let send = line_of(PROBE, "MPI_Send");
    let changed = (lab.replay("a", "b", 3, &["./probe", "other"]).succeeds())
        .says("ranks 0-2: payloads differed")
        .says(&format!("ranks 1-2: first departure at probe.c:{send}"));
    assert!(!changed.stderr.contains("exact"), "{changed}");
}

#[test]
fn a_hopeless_replay_is_refused_before_it_starts() {
    let lab = lab_with_probe(Mpi::OpenMpi);
    let refused = |original, ranks, words| {
        lab.replay(original, "b", ranks, &["./probe"])
            .exits(2)
            .says(words);
        assert!(!lab.path("b").exists());
    };
    lab.record("a", 2, &["./probe"]).succeeds();
    refused("missing", 2, "missing/manifest.json");
    lab.write("text/.record0.tr", "main:entry:0\n");
    refused("text", 2, "ProvScopeMPI text run");
    refused("a", 3, "recorded on 2 ranks, and this job has 3");
    lab.replay("a", "./a/", 2, &["./probe"])
        .exits(2)
        .says("overwrite its original");

    let calls = lab.path("a/ranks/1.rank");
    let whole = fs::read(&calls).unwrap();
    for at in (0..whole.len()).step_by(47) {
        let mut flipped = whole.clone();
        flipped[at] ^= 1;
        for damaged in [&flipped, &whole[..at]] {
            fs::write(&calls, damaged).unwrap();
            refused("a", 2, "a/ranks/1.rank");
        }
    }
    fs::remove_file(calls).unwrap();
    refused("a", 2, "a/ranks/1.rank");
}

#[test]
fn a_wrong_rank_count_inside_a_script_is_refused_before_the_program_computes() {
    let lab = lab_with_probe(Mpi::OpenMpi);
    lab.record("a", 2, &["./probe"]).succeeds();
    let job = "mpirun.openmpi -n 3 ./probe";
    let ran = lab.provscope(&["replay", "a", "-o", "b", "--", "sh", "-c", job]);
    assert_eq!(ran.exits(2).says("2 ranks").stdout, "");
}

#[test]
fn a_crashed_run_is_not_taken_for_a_damaged_one() {
    let lab = lab_with_probe(Mpi::OpenMpi);
    lab.record("a", 2, &["./probe", "crash"]).exits(139);
    let replay = lab.replay("a", "b", 2, &["./probe", "crash"]);
    let replay = replay.exits(139).says("crashed or was killed");
    assert!(!replay.stderr.contains("exact"), "{replay}");
}

#[test]
fn the_clock_runs_on_while_it_is_ahead_of_the_record() {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile_plain("tests/launch/interval.c", "app", &[]);
    lab.record("a", 1, &["./app"]).succeeds();
    let replay = lab.replay("a", "b", 1, &["./app", "late"]).succeeds();
    assert_eq!(replay.stdout, "time passed\n");
}
