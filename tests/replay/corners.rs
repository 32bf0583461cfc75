//! Rare uses of MPI, which must neither break a run nor pass for an exact replay.

use provscope_trace::calls::Function;
use provscope_trace::rank::{End, RankInfo};

use crate::harness::{Lab, Mpi, Ran};
use crate::{RANKS, assert_exact, calls, info, log, on_both_mpis, program, tally};

const NESTED: &str = "MPI calls in callbacks or signal handlers";

fn lab() -> Lab {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile_plain(program("corners.c"), "app", &["-O2"]);
    lab
}

/// Records a scene with one number, and replays it with another.
fn play(lab: &Lab, scene: &str, [old, new]: [&str; 2]) -> [Ran; 2] {
    [
        lab.record("a", RANKS, &["./app", scene, old]),
        lab.replay("a", "b", RANKS, &["./app", scene, new]),
    ]
}

/// The same, for a scene that succeeds. Gives the replay's rank 0.
fn replayed(lab: &Lab, scene: &str, numbers: [&str; 2]) -> RankInfo {
    for ran in play(lab, scene, numbers) {
        ran.succeeds();
    }
    info(lab, "b", 0)
}

#[test]
fn what_only_the_original_left_uncontrolled_denies_exactness() {
    let lab = lab();
    let [_, ran] = play(&lab, "share", ["1", "0"]);
    ran.succeeds()
        .says("not controlled in the original: MPI_Win_allocate_shared");
    let replay = info(&lab, "b", 0);
    assert!(replay.uncontrolled.is_empty() && !replay.replayed_exactly());
    assert_eq!(
        replay.replay.unwrap().original_uncontrolled,
        ["MPI_Win_allocate_shared"]
    );
}

#[test]
fn another_end_denies_exactness() {
    let lab = lab();
    for (scene, numbers, ends) in [
        ("aborts", ["1", "7"], [End::Aborted(1), End::Aborted(7)]),
        ("ends", ["1", "0"], [End::Exited(1), End::Exited(0)]),
        ("ends", ["-9", "0"], [End::Unknown, End::Exited(0)]),
        ("ends", ["3", "3"], [End::Exited(3), End::Exited(3)]),
    ] {
        let [_, ran] = play(&lab, scene, numbers);
        if ends[0] != ends[1] {
            ran.says(&format!("{}, but the original {}", ends[1], ends[0]));
        }
        let replay = info(&lab, "b", 0);
        assert_eq!([tally(&lab, "b", 0).original_end, replay.end], ends);
        assert_eq!(replay.replayed_exactly(), ends[0] == ends[1], "{replay:?}");
    }
}

#[test]
fn an_element_of_two_gibibytes_is_hashed() {
    let replay = replayed(&lab(), "huge", ["1", "2"]);
    assert!(replay.uncontrolled.is_empty(), "{replay:?}");
    assert_eq!(replay.replay.unwrap().payloads_differed, 1);
}

#[test]
fn a_replace_too_large_to_copy_is_left_to_mpi() {
    let replay = replayed(&lab(), "replace", ["0", "0"]);
    assert_eq!(replay.replay.unwrap().departure, None);
}

#[test]
fn a_clock_read_in_a_callback_is_counted_unless_it_is_live() {
    let lab = lab();
    let counted = || (0..RANKS).any(|rank| info(&lab, "b", rank).uncontrolled.contains_key(NESTED));
    for blocks in ["0", "1"] {
        replayed(&lab, "timed", [blocks, blocks]);
        assert!(counted(), "{blocks}");
    }
    let live = ["replay", "a", "--live-clock", "--force", "-o", "b"];
    lab.launch(&live, RANKS, &["./app", "timed", "1"])
        .succeeds();
    assert_exact(&lab, "a", "b");
}

#[test]
fn foreign_requests_may_share_a_handle() {
    let lab = lab();
    replayed(&lab, "shared", ["0", "0"]);
    assert_exact(&lab, "a", "b");
}

#[test]
fn spawned_children_get_no_gate_and_are_not_forced() {
    // Shared memory does not reach another job.
    let lab = (lab().env("OMPI_MCA_btl", "self,tcp")).env("OMPI_MCA_btl_tcp_if_include", "lo");
    let replay = replayed(&lab, "spawn", ["0", "0"]);
    assert_eq!(replay.uncontrolled["MPI_Comm_spawn"], 1);
    assert_eq!(replay.replay.unwrap().departure, None);
}

on_both_mpis! {
    fn receives_are_released_while_communicators_are_freed_and_made(lab) {
        lab.compile_plain(program("corners.c"), "app", &[]);
        for scene in ["freed", "groups"] {
            replayed(lab, scene, ["1", "1"]);
            assert_exact(lab, "a", "b");
            replayed(lab, scene, ["1", "2"]);
            assert_eq!(tally(lab, "b", 0).released, 2, "{scene}");
        }
    }
}

#[test]
fn callbacks_can_wait_for_the_programs_requests() {
    let replay = replayed(&lab(), "callbacks", ["0", "0"]);
    assert_eq!(replay.uncontrolled, [(NESTED.to_owned(), 2)].into());
}

#[test]
fn a_repeated_send_that_kills_its_rank_is_in_the_log() {
    let lab = lab();
    let ran = lab.record("a", RANKS, &["./app", "unbuffered", "0"]);
    assert_ne!(ran.code, Some(0), "{ran}");
    let last = calls(&log(&lab, "a", 0)).pop().unwrap();
    assert_eq!((last.function, last.finished), (Function::Bsend, false));
}
