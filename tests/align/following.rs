//! A live run finds the original's calls as the aligner does.

use fastrand::Rng;
use provscope::align::Alignment;
use provscope_trace::follow::{Follower, Mode};
use provscope_trace::token;

use crate::cases::{for_each_case, written};
use crate::model::{self, Execution};

/// The original's index of each of the second run's calls, and how each was found.
fn follow(alignment: &Alignment, live: &Execution, rng: &mut Rng) -> Vec<(Option<u64>, Mode)> {
    // Ties between the calls of an edited function go by which run is first.
    let [original, past] = alignment
        .runs
        .each_ref()
        .map(|it| it.rank(0).blocks.unwrap());
    let modules = alignment.runs[0].modules.clone();
    let mut follower = Follower::new(
        original,
        Box::new(|| modules),
        Box::new(move || Some(past.clone())),
    );
    for module in live.modules {
        follower.add_module(&module.encode());
    }
    let (mut fed, mut at, mut found) = (0, 0, Vec::new());
    while let Some(&tag) = live.tokens.get(at) {
        at += token::len(tag);
        if tag == token::MPI_CALL || rng.u32(..20) == 0 {
            follower.feed(&live.tokens[std::mem::replace(&mut fed, at)..at]);
        }
        if tag == token::MPI_CALL {
            found.push((follower.original_call(found.len() as u64), follower.mode()));
        }
    }
    found
}

#[test]
fn a_live_run_finds_the_originals_call_at_its_position() {
    for_each_case(100, |mut case| {
        let found = follow(&case.alignment, &case.runs[1], &mut case.rng);
        assert!(
            found.iter().map(|it| it.0).eq(case.partners()),
            "seed {}",
            case.seed
        );
    });
}

#[test]
fn only_the_calls_of_edited_functions_are_walked() {
    let (mut in_step_again, mut parted_later) = (0, 0);
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let first = [model::random_module(&mut rng)];
        let mut second = first.clone();
        second[0].functions[0].location.line += 1;
        let is_edited = seed % 10 > 0;
        if is_edited {
            model::add_calls(&mut second[0], &mut rng);
            // Most functions stay as they were, `main` among them.
            let kept = second[0]
                .functions
                .iter_mut()
                .zip(&first[0].functions)
                .enumerate();
            for (_, (new, old)) in kept.filter(|it| it.0 == 0 || rng.u8(..3) > 0) {
                new.blocks = old.blocks.clone();
            }
        }
        let other_way = 1 + u64::from(is_edited && rng.bool());
        let runs =
            [(&first, 1), (&second, other_way)].map(|(build, way)| Execution::of(build, way, 60));
        let (_directory, alignment) = written(&runs, &mut rng);
        let found = follow(&alignment, &runs[1], &mut rng);
        for (call, (partner, mode)) in (0..).zip(&found) {
            assert_eq!(
                *partner,
                alignment.ranks[0].pairing.partner(1, call),
                "seed {seed}"
            );
            assert!(is_edited || *mode == Mode::InStep, "seed {seed}");
        }
        let later = found
            .iter()
            .skip_while(|it| !matches!(it.1, Mode::InCall(_)));
        in_step_again += later.clone().filter(|it| it.1 == Mode::InStep).count();
        parted_later += later.filter(|it| it.1 == Mode::Parted).count();
    }
    assert!(
        in_step_again > 0 && parted_later > 0,
        "{in_step_again} {parted_later}"
    );
}
