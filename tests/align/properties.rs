//! Each fast path against the plain one, and the plain one against the definition.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use fastrand::Rng;
use provscope::align::{Alignment, Presence};
use provscope::parse;
use provscope::progress::Progress;
use provscope_trace::calls::{Call, Function};
use provscope_trace::follow::Follower;
use provscope_trace::map::Module;
use provscope_trace::merge::Merge;
use provscope_trace::position;
use provscope_trace::token;
use provscope_trace::walk::{RootOrder, Walker};
use tempfile::TempDir;

use crate::model::{Execution, Link, random_module};
use crate::synthetic::write_rank;

pub fn align(directory: &Path) -> Arc<Alignment> {
    let progress = Progress::default();
    let runs = parse::open_pair(
        [&directory.join("a"), &directory.join("b")],
        None,
        &progress,
    );
    Arc::new(Alignment::new(runs.unwrap(), &progress).unwrap())
}

pub fn walkers(alignment: &Alignment) -> [Walker; 2] {
    alignment.runs.each_ref().map(|run| {
        let blocks = run.rank(0).blocks.unwrap();
        Walker::new(alignment.program.clone(), blocks, RootOrder::ByName)
    })
}

pub struct Case<'a> {
    pub seed: u64,
    rng: Rng,
    module: &'a Module,
    runs: [Execution<'a>; 2],
    pub alignment: Arc<Alignment>,
}

pub fn for_each_case(seeds: u64, check: impl Fn(Case)) {
    let mut divergences = 0;
    for seed in 0..seeds {
        let mut rng = Rng::with_seed(seed);
        let module = &random_module(&mut rng);
        let rarity = rng.u64(2..40);
        // In every third case the second run is of another build, in which only a line has moved.
        let mut rebuilt = module.clone();
        rebuilt.functions[0].location.line += u32::from(seed % 3 == 2);
        let builds = [module, &rebuilt];
        let runs = [0, 1].map(|side| Execution::of(builds[side], side as u64 + 1, rarity));
        let directory = TempDir::new().unwrap();
        for ((name, run), module) in ["a", "b"].into_iter().zip(&runs).zip(builds) {
            let calls = run.mpi_calls().map(|_| Call::new(Function::Barrier));
            write_rank(
                &directory.path().join(name),
                module,
                [0, 1],
                &run.tokens,
                rng.usize(..200),
                calls,
            );
        }
        let alignment = align(directory.path());
        divergences += alignment.ranks[0].divergences;
        check(Case {
            seed,
            rng,
            module,
            runs,
            alignment,
        });
    }
    assert!(divergences > seeds, "the cases hardly diverge");
}

impl Case<'_> {
    fn merge(&self) -> Merge {
        Merge::start(walkers(&self.alignment)).0
    }

    /// Every event of the merge, by single steps.
    fn stepped(&self) -> Vec<(Presence, Vec<position::Level>, bool)> {
        let mut merge = self.merge();
        let mut steps = Vec::new();
        while let Some(leader) = merge.leader() {
            steps.push((merge.presence(), leader.position(), merge.step().is_some()));
        }
        steps
    }

    /// The index in the second run of each of the first run's MPI calls.
    fn partners(&self) -> Vec<Option<u64>> {
        let second: HashMap<_, _> = self.runs[1].mpi_calls().zip(0..).collect();
        self.runs[0]
            .mpi_calls()
            .map(|call| second.get(call).copied())
            .collect()
    }
}

fn is_block(event: &&Vec<Link>) -> bool {
    matches!(event.last(), Some(Link::Block(_)))
}

fn iterations(event: &[Link]) -> Vec<u64> {
    let iteration = |link: &Link| match link {
        Link::Loop { iteration, .. } => Some(*iteration),
        _ => None,
    };
    event.iter().filter_map(iteration).collect()
}

#[test]
fn the_merge_finds_what_the_definition_does() {
    for_each_case(150, |case| {
        let [first, second] = case.runs.each_ref().map(|run| &run.events);
        let next_in_second: HashMap<_, _> = second
            .iter()
            .zip(1..)
            .map(|(event, next)| (event, second.get(next)))
            .collect();
        assert_eq!(
            next_in_second.len(),
            second.len(),
            "a position occurs twice"
        );
        let parts = |(event, next): &(&Vec<Link>, usize)| {
            next_in_second
                .get(event)
                .is_some_and(|other| *other != first.get(*next))
        };
        let expected: Vec<_> = first
            .iter()
            .zip(1..)
            .filter(parts)
            .map(|(event, _)| iterations(event))
            .collect();

        let stepped = case.stepped();
        let partings = stepped.iter().filter(|(_, _, parts)| *parts);
        let found: Vec<Vec<u64>> = partings
            .map(|(_, at, _)| position::iterations(at).collect())
            .collect();
        assert_eq!(found, expected, "seed {}", case.seed);

        let rank = &case.alignment.ranks[0];
        let aligned = first
            .iter()
            .filter(is_block)
            .filter(|event| next_in_second.contains_key(event));
        let blocks = [first, second].map(|events| events.iter().filter(is_block).count() as u64);
        let counted: u64 = rank.sites.iter().map(|site| site.count).sum();
        assert_eq!(
            (rank.blocks, rank.aligned, rank.divergences, counted),
            (
                Some(blocks),
                aligned.count() as u64,
                expected.len() as u64,
                expected.len() as u64
            ),
            "seed {}",
            case.seed
        );
        for site in &rank.sites {
            let at: Vec<_> = position::iterations(&site.first.position).collect();
            assert_eq!(
                at, expected[site.first.ordinal as usize],
                "seed {}",
                case.seed
            );
        }
        for (partner, call) in case.partners().into_iter().zip(0..) {
            assert_eq!(rank.pairing.partner(0, call), partner, "seed {}", case.seed);
        }
    });
}

#[test]
fn fast_moves_of_any_length_end_in_a_state_that_stepping_reaches() {
    for_each_case(150, |mut case| {
        let (mut fast, mut plain) = (case.merge(), case.merge());
        let facts = |merge: &Merge| {
            let blocks = [0, 1].map(|side| merge.walker(side).state().blocks());
            (
                merge.presence(),
                blocks,
                merge.aligned(),
                merge.divergences(),
            )
        };
        let position = |merge: &Merge| merge.leader().map(Walker::position);
        while fast.leader().is_some() {
            fast.advance([case.rng.u64(1..30), u64::MAX][usize::from(case.rng.u8(..8) == 0)]);
            while plain.leader().is_some() && position(&plain) != position(&fast) {
                plain.step();
            }
            assert_eq!(facts(&fast), facts(&plain), "seed {}", case.seed);
        }
    });
}

#[test]
fn a_live_run_finds_the_originals_call_at_its_position() {
    for_each_case(100, |mut case| {
        let original = &case.alignment.runs[1];
        let modules = original.modules.clone();
        let mut follower = Follower::new(original.rank(0).blocks.unwrap(), Box::new(|| modules));
        follower.add_module(case.module.encode().leak());
        let tokens = &case.runs[0].tokens;
        let (mut fed, mut at, mut found) = (0, 0, Vec::new());
        while let Some(&tag) = tokens.get(at) {
            at += token::len(tag);
            if tag == token::MPI_CALL || case.rng.u32(..20) == 0 {
                follower.feed(&tokens[std::mem::replace(&mut fed, at)..at]);
            }
            if tag == token::MPI_CALL {
                found.push(follower.original_call(found.len() as u64));
            }
        }
        assert_eq!(found, case.partners(), "seed {}", case.seed);
    });
}

#[test]
fn random_tokens_end_in_damage_or_a_divergence_but_no_panic() {
    let mut outcomes = HashSet::new();
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let module = random_module(&mut rng);
        let mut tokens = Execution::of(&module, 0, 1).tokens;
        let directory = TempDir::new().unwrap();
        write_rank(
            &directory.path().join("a"),
            &module,
            [0, 1],
            &tokens,
            100,
            [],
        );
        let mut noise = Vec::new();
        let tag = std::iter::repeat_with(|| rng.u8(0xD0..))
            .find(|&tag| token::len(tag) > 0)
            .unwrap();
        noise.push(tag);
        noise.extend((1..token::len(tag)).map(|at| if at < 2 { rng.u8(..) } else { 0 }));
        let at = token::whole_prefix(&tokens[..rng.usize(8..=tokens.len())]);
        tokens.splice(at..at, noise);
        write_rank(
            &directory.path().join("b"),
            &module,
            [0, 1],
            &tokens,
            100,
            [],
        );
        let rank = &align(directory.path()).ranks[0];
        let damaged = matches!(rank.endings[1], provscope_trace::stream::Ending::Broken(_));
        assert!(
            damaged
                || rank.divergences > 0
                || [token::CALL_SHIFT, token::CALL_MOVED, token::CUT].contains(&tag),
            "seed {seed}"
        );
        outcomes.insert(damaged);
    }
    assert_eq!(outcomes.len(), 2);
}
