//! Recording and replay of real MPI programs.

#[path = "../harness/mod.rs"]
mod harness;

mod agreement;
mod changed;
mod corners;
mod endings;
mod fast_path;
mod payloads;
mod races;
mod stacks;
mod threads;

use provscope_trace::calls::{Call, CallLog, Entry};
use provscope_trace::rank::{RankInfo, ReplayTally};

use harness::Lab;

const RANKS: u32 = 3;

fn program(name: &str) -> String {
    format!("tests/replay/programs/{name}")
}

fn info(lab: &Lab, run: &str, rank: u32) -> RankInfo {
    harness::runs::rank(&lab.path(run), rank).info().unwrap()
}

fn tally(lab: &Lab, run: &str, rank: u32) -> ReplayTally {
    info(lab, run, rank).replay.unwrap()
}

fn log(lab: &Lab, run: &str, rank: u32) -> CallLog {
    harness::runs::rank(&lab.path(run), rank).calls().unwrap()
}

/// All but the repeats of empty polls.
fn calls(log: &CallLog) -> Vec<Call> {
    let single = |entry| match entry {
        Entry::Call(_, call) => Some(call),
        Entry::Repeat(_) => None,
    };
    log.entries()
        .map(Result::unwrap)
        .filter_map(single)
        .collect()
}

#[track_caller]
fn assert_exact(lab: &Lab, original: &str, replay: &str) {
    for rank in 0..RANKS {
        let info = info(lab, replay, rank);
        assert!(info.replayed_exactly(), "{info:#?}");
        assert_eq!(tally(lab, replay, rank).free, 0, "{info:#?}");
    }
    assert_eq!(lab.diff(original, replay)["verdict"], "identical");
}

/// Defines a module with one test for each MPI.
macro_rules! on_both_mpis {
    ($(fn $name:ident($lab:ident) $body:block)*) => {$(
        mod $name {
            use super::*;

            fn check($lab: &Lab) $body

            #[test]
            fn open_mpi() {
                check(&Lab::new(crate::harness::Mpi::OpenMpi));
            }

            #[test]
            fn mpich() {
                check(&Lab::new(crate::harness::Mpi::Mpich));
            }
        }
    )*};
}
use on_both_mpis;
