//! Debian's LAMMPS, not rebuilt, on its melt example.

use crate::debian::{installed, lab};
use crate::harness::{Lab, Ran};

fn compare(lab: &Lab, ranks: u32, decks: [&str; 2]) -> Ran {
    let mpirun = lab.mpi.tool("mpirun");
    let [first, second] = decks.map(|deck| format!("{mpirun} -n {ranks} lmp -in {deck}"));
    lab.provscope(&["compare", &first, &second, "-o", "out"])
}

fn lab_with_deck() -> (Lab, String) {
    let lab = lab();
    let deck = std::fs::read_to_string(installed(&lab, "lammps-examples", "in.melt")).unwrap();
    lab.write("in.melt", &deck);
    lab.library();
    (lab, deck)
}

#[test]
fn it_passes_against_itself_ten_times() {
    let (lab, _) = lab_with_deck();
    for _ in 0..10 {
        compare(&lab, 2, ["in.melt"; 2]).succeeds();
    }
}

#[test]
fn a_coefficient_that_is_moved_by_one_per_cent_is_quoted() {
    let (lab, deck) = lab_with_deck();
    lab.write("in.moved", deck.replace("1 1 1.0 1.0", "1 1 1.01 1.0"));
    let report = compare(&lab, 2, ["in.melt", "in.moved"]).exits(1).stdout;
    print!("{report}");
    let quoted = report.lines().nth(5).unwrap();
    assert!(quoted.contains("pair_coeff") && quoted.contains("1.01"));
}

#[test]
fn balancing_on_tiles_is_a_race_of_a_stated_size() {
    let (lab, deck) = lab_with_deck();
    let tiled =
        "comm_style tiled\nfix 2 all balance 10 0.9 rcb\nthermo_modify format float %.15g\nrun";
    lab.write("in.tiled", deck.replace("\nrun", &format!("\n{tiled}")));
    let report = compare(&lab, 4, ["in.tiled"; 2]).exits(1).stdout;
    print!("{report}");
    assert!(report.contains("message order: ") && report.contains("\n  difference "));
}
