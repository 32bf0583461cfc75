//! Pairs of runs of random programs: of one build, of two, and of an edit.

use std::path::Path;
use std::sync::Arc;

use fastrand::Rng;
use provscope::align::Alignment;
use provscope::os::progress::Progress;
use provscope::parse;
use provscope_trace::calls::{Call, Function};
use provscope_trace::map::Module;
use tempfile::TempDir;

use crate::model::{self, Execution};
use crate::synthetic::write_linked_rank;

pub fn align(directory: &Path) -> Arc<Alignment> {
    let progress = Progress::default();
    let runs = parse::open_pair(
        [&directory.join("a"), &directory.join("b")],
        None,
        &progress,
    );
    Arc::new(Alignment::new(runs.unwrap(), &progress).unwrap())
}

pub struct Case<'a> {
    pub seed: u64,
    pub rng: Rng,
    /// Functions have changed their shape, so the model's positions do not say what is aligned.
    pub is_edited: bool,
    pub runs: [Execution<'a>; 2],
    pub alignment: Arc<Alignment>,
}

/// Each run has two modules. The second is a library that is never rebuilt, and that has its own
/// copy of every function, as if they were inline.
fn builds(rng: &mut Rng, is_rebuilt: bool, is_edited: bool) -> [[Module; 2]; 2] {
    let first = model::random_module(rng);
    let (mut second, mut library) = (first.clone(), first.clone());
    library.functions[0].location.line += 100;
    if is_rebuilt {
        model::rebuild(&mut second, rng);
    }
    if is_edited {
        model::add_calls(&mut second, rng);
        // A function counts as changed only if no copy of the old one is left.
        (library.functions.iter_mut()).for_each(|function| function.name.push('_'));
    }
    [[first, library.clone()], [second, library]]
}

pub fn for_each_case(seeds: u64, check: impl FnMut(Case)) {
    for_each_case_with(seeds, false, check);
}

pub fn for_each_case_with(seeds: u64, has_habits: bool, mut check: impl FnMut(Case)) {
    let mut divergences = 0;
    for seed in 0..seeds {
        let mut rng = Rng::with_seed(seed);
        let is_edited = seed % 3 == 2;
        let builds = builds(&mut rng, seed % 3 > 0, is_edited);
        let rarity = rng.u64(2..40) * if has_habits { 10 } else { 1 };
        let runs =
            [0, 1].map(|side| Execution::with(&builds[side], side as u64 + 1, rarity, has_habits));
        let (_directory, alignment) = written(&runs, &mut rng);
        divergences += alignment.ranks[0].divergences;
        check(Case {
            seed,
            rng,
            is_edited,
            runs,
            alignment,
        });
    }
    assert!(divergences > seeds, "the cases hardly diverge");
}

pub fn written(runs: &[Execution; 2], rng: &mut Rng) -> (TempDir, Arc<Alignment>) {
    let directory = TempDir::new().unwrap();
    for (name, run) in ["a", "b"].into_iter().zip(runs) {
        write_linked_rank(
            &directory.path().join(name),
            run.modules,
            [0, 1],
            &run.tokens,
            rng.usize(..200),
            run.mpi_calls().map(|_| Call::new(Function::Barrier)),
        );
    }
    let alignment = align(directory.path());
    (directory, alignment)
}
