//! Seeded properties: any sequence of lines is a trace, and no damage is a panic.

use std::fs;
use std::sync::Arc;

use fastrand::Rng;
use provscope::align::RankAlignment;
use provscope::explain::Explainer;
use provscope_trace::stream::Ending;

use crate::samples::SAMPLES;
use crate::{Pair, SIDES, align};

/// With jumps between any blocks, exceptions, and frames that were never opened.
fn trace(random: &mut Rng) -> Vec<String> {
    let mut function = "main";
    let line = |_| {
        if random.u8(..4) == 0 {
            function = random.choice(["main", "f", "g"]).unwrap();
        }
        match random.u8(..8) {
            0 => format!("{function}:entry:0"),
            7 => format!("{function}:exit:7"),
            id => format!("{function}:neither:{id}"),
        }
    };
    (0..60).map(line).collect()
}

fn log(random: &mut Rng) -> String {
    let forms = [
        "MPI_Recv|0|1|@|\n",
        "MPI_Test|0|0xa|FAIL|@\n",
        "MPI_Request_free|0|0xa\n",
    ];
    let mut ats: Vec<_> = (0..random.u8(..40)).map(|_| random.i32(-1..60)).collect();
    ats.sort_unstable();
    ats.iter()
        .map(|at| random.choice(forms).unwrap().replace('@', &at.to_string()))
        .collect()
}

fn counts(rank: &RankAlignment) -> (Option<[u64; 2]>, u64, u64) {
    (rank.blocks, rank.aligned, rank.divergences)
}

#[test]
fn every_line_is_walked_and_logs_never_add_a_divergence() {
    for seed in 0..150 {
        let random = &mut Rng::with_seed(seed);
        let first = trace(random);
        let (mut second, changed) = (first.clone(), random.usize(1..=60));
        second.splice(changed.., trace(random).split_off(changed));
        let pair = Pair::of_traces([&first.join(" "), &second.join(" ")]);
        let unlogged = pair.align();
        let rank = &unlogged.ranks[0];
        assert_eq!(
            (rank.blocks, &rank.endings),
            (Some([60; 2]), &[const { Ending::Closed }; 2]),
            "seed {seed}"
        );
        assert!(rank.aligned >= changed as u64, "seed {seed}");
        assert_eq!(rank.divergences == 0, first == second, "seed {seed}");

        SIDES
            .into_iter()
            .for_each(|side| _ = pair.0.write(&format!("{side}/.record0.txt"), log(random)));
        assert_eq!(counts(&pair.align().ranks[0]), counts(rank), "seed {seed}");
    }
}

#[test]
fn damage_is_never_a_panic_and_a_damaged_trace_is_never_clean() {
    for seed in 0..250 {
        let random = &mut Rng::with_seed(seed);
        let pair = Pair::copy_of(random.choice(SAMPLES).unwrap());
        let clean = pair.align();
        let file = random.choice(pair.files()).unwrap();
        let mut bytes = fs::read(&file).unwrap();
        let at = random.usize(..=bytes.len());
        let is_garbled = random.bool();
        match is_garbled {
            true => bytes.insert(at, random.choice([0, 0xff]).unwrap()),
            false => {
                _ = bytes.splice(
                    at..(at + random.usize(..3)).min(bytes.len()),
                    random.choice(*b"019|:-\n\\"),
                )
            }
        }
        fs::write(&file, bytes).unwrap();
        let Ok(damaged) = align(&pair.0.path("")).map(Arc::new) else {
            continue;
        };
        assert_eq!(
            Explainer::new(&damaged).findings(&[]).ranks.len(),
            clean.ranks.len()
        );
        if is_garbled && file.extension().unwrap() == "tr" {
            let mut endings = damaged.ranks.iter().flat_map(|rank| &rank.endings);
            assert!(
                endings.any(|ending| *ending != Ending::Closed),
                "seed {seed}"
            );
        }
    }
}
