//! Each fast path against the plain one, and the plain one against the definition.

use std::collections::{HashMap, HashSet};
use std::mem::replace;
use std::sync::Arc;

use fastrand::Rng;
use provscope::align::{Alignment, Kind, SiteTally};
use provscope::findings::{Groups, Spread};
use provscope::navigate::Navigator;
use provscope::navigate::lines::own_walker;
use provscope::os::progress::Progress;
use provscope_trace::merge::{Divergence, Merge};
use provscope_trace::position::{self, Level};
use provscope_trace::stream::{Ending, Piece, Pieces};
use provscope_trace::token;
use provscope_trace::walk::{RootOrder, Walker, Watch};
use tempfile::TempDir;

use crate::cases::{Case, align, for_each_case, written};
use crate::model::{Execution, LONGEST_SHORT, Link, random_module};
use crate::moves::{check_moves, count_moves, walkers};
use crate::synthetic::write_rank;

/// The stream of a process that was killed.
struct Killed(Piece);

impl Pieces for Killed {
    fn piece(&self, offset: u64) -> Result<Option<Piece>, String> {
        Ok((offset < self.end()).then(|| self.0.clone()))
    }

    fn end(&self) -> u64 {
        self.0.bytes.len() as u64
    }

    fn ending(&self) -> Option<&Ending> {
        Some(&Ending::Killed)
    }

    fn name(&self) -> &str {
        "a killed run"
    }
}

pub fn killed_walker(alignment: &Alignment, tokens: &[u8]) -> Walker {
    let bytes = Arc::new(tokens.to_vec());
    let stream = Arc::new(Killed(Piece { offset: 0, bytes }));
    Walker::new(alignment.program.clone(), stream, RootOrder::ByName)
}

impl Case<'_> {
    /// Every divergence with its position, and the aligned blocks, by single steps.
    fn stepped(&self) -> (Vec<(Divergence, Vec<Level>)>, u64) {
        let (mut merge, _) = Merge::start(walkers(&self.alignment));
        let mut divergences = Vec::new();
        while merge.leader().is_some() {
            divergences.extend(merge.step().map(|it| (it, merge.parted_at().to_vec())));
        }
        (divergences, merge.aligned())
    }

    /// The most sites whose divergences one move multiplies.
    fn sites_multiplied(&self) -> usize {
        let (mut merge, mut most) = (Merge::start(walkers(&self.alignment)).0, 0);
        while merge.leader().is_some() {
            merge.advance(u64::MAX);
            most = most.max(merge.repeats().divergences.len());
        }
        most
    }

    /// The index in the first run of each of the second run's MPI calls.
    pub fn partners(&self) -> Vec<Option<u64>> {
        if self.is_edited {
            let calls = 0..self.runs[1].mpi_calls().count() as u64;
            return Vec::from_iter(calls.map(|it| self.alignment.ranks[0].pairing.partner(1, it)));
        }
        let first: HashMap<_, _> = self.runs[0].mpi_calls().zip(0..).collect();
        self.runs[1]
            .mpi_calls()
            .map(|call| first.get(call).copied())
            .collect()
    }
}

pub fn spread_of<'a>(divergences: impl Iterator<Item = &'a Divergence>) -> Spread {
    let mut spread = Spread::default();
    divergences.for_each(|it| spread.add(it.blocks[0] + it.blocks[1]));
    spread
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

/// How many of the calls and loops around an event are still open at the next.
fn still_open(event: &[Link], next: &[Link]) -> usize {
    let is_same = |pair: &(&Link, &Link)| match pair {
        (Link::Loop { header: own, .. }, Link::Loop { header: other, .. }) => own == other,
        (own, other) => own == other,
    };
    let around = &event[..event.len() - 1];
    around.iter().zip(next).take_while(is_same).count()
}

#[test]
fn single_steps_find_what_the_definition_does() {
    let mut counts = HashSet::<u64>::new();
    for_each_case(150, |case| {
        counts.extend(case.runs.iter().flat_map(|run| &run.counts));
        let [first, second] = case.runs.each_ref().map(|run| &run.events);
        let blocks = [first, second].map(|events| events.iter().filter(is_block).count() as u64);
        let stepped_blocks = walkers(&case.alignment).map(|mut walker| {
            while walker.step() {}
            walker.state().blocks()
        });
        assert_eq!(stepped_blocks, blocks, "seed {}", case.seed);
        if case.is_edited {
            return;
        }
        let next_in_second: HashMap<_, _> = second.iter().zip(&second[1..]).collect();
        assert_eq!(
            next_in_second.len() + 1,
            second.len(),
            "a position occurs twice"
        );
        let steps = first.iter().zip(&first[1..]);
        let expected: Vec<_> = steps
            .filter_map(|(event, next)| Some((event, [next, *next_in_second.get(event)?])))
            .filter(|(_, next)| next[0] != next[1])
            .collect();
        let aligned = (first.iter().filter(is_block)).filter(|it| next_in_second.contains_key(it));

        let (found, found_aligned) = case.stepped();
        assert_eq!(
            (found.len(), found_aligned),
            (expected.len(), aligned.count() as u64),
            "seed {}",
            case.seed
        );
        for ((divergence, at), (event, next)) in found.iter().zip(expected) {
            assert!(
                position::iterations(at).eq(iterations(event)),
                "seed {}",
                case.seed
            );
            let one_leaves = still_open(event, next[0]) != still_open(event, next[1]);
            let decision = if one_leaves { Kind::Loop } else { Kind::Branch };
            assert!(
                [Kind::Call, decision].contains(&divergence.kind),
                "seed {}",
                case.seed
            );
        }
        for (partner, call) in case.partners().into_iter().zip(0..) {
            let pairing = &case.alignment.ranks[0].pairing;
            assert_eq!(pairing.partner(1, call), partner, "seed {}", case.seed);
        }
    });
    assert!(counts.contains(&LONGEST_SHORT) && counts.contains(&(LONGEST_SHORT + 1)));
}

#[test]
fn the_alignment_counts_what_single_steps_find() {
    let mut multiplied = HashSet::new();
    for_each_case(200, |mut case| {
        multiplied.insert(case.sites_multiplied());
        let ((divergences, aligned), rank) = (case.stepped(), &case.alignment.ranks[0]);
        assert_eq!(
            (rank.aligned, rank.divergences),
            (aligned, divergences.len() as u64),
            "seed {}",
            case.seed
        );
        let mut sites: Groups<_, Vec<u64>> = Groups::default();
        for ((divergence, _), ordinal) in divergences.iter().zip(0..) {
            sites
                .entry((divergence.kind, Some(divergence.site)))
                .or_default()
                .push(ordinal);
        }
        assert_eq!(rank.sites.len(), sites.len(), "seed {}", case.seed);
        for (site, (key, ordinals)) in rank.sites.iter().zip(sites) {
            let (_, first) = &divergences[ordinals[0] as usize];
            assert_eq!(
                ((site.kind, site.nodes), site.count, &site.first.position),
                (key, ordinals.len() as u64, first),
                "seed {}",
                case.seed
            );
            let own = ordinals.iter().map(|&it| &divergences[it as usize].0);
            assert_eq!(site.spread, spread_of(own), "seed {}", case.seed);
        }
        let mut navigator = Navigator::new(&case.alignment, 0).unwrap();
        for rarity in [1, 2, 2, 8] {
            let ignored = Vec::from_iter(rank.sites.iter().filter(|_| case.rng.u8(..rarity) == 0));
            let expected = (0..).zip(&divergences).filter_map(|(ordinal, (it, _))| {
                let is_own =
                    |site: &&SiteTally| (site.kind, site.nodes) == (it.kind, Some(it.site));
                (!ignored.iter().any(is_own)).then_some(ordinal)
            });
            let found = navigator
                .significant(&ignored, &Progress::default())
                .unwrap();
            assert!(found.ranges().flatten().eq(expected), "seed {}", case.seed);
        }
    });
    assert!(
        multiplied.contains(&1) && multiplied.contains(&2),
        "{multiplied:?}"
    );
}

#[test]
fn fast_moves_of_any_length_end_in_a_state_that_stepping_reaches() {
    for_each_case(200, |mut case| {
        let killed = case.runs.each_ref().map(|run| {
            let reached = &run.tokens[..case.rng.usize(8..=run.tokens.len())];
            killed_walker(&case.alignment, &reached[..token::whole_prefix(reached)])
        });
        for walkers in [walkers(&case.alignment), killed] {
            check_moves(walkers, &mut case.rng, case.seed);
        }
    });
}

#[test]
fn a_move_passes_a_chain_of_jumps_at_once_unless_its_blocks_are_watched() {
    let mut longest = [0; 2];
    for_each_case(20, |case| {
        let rank = case.alignment.runs[0].rank(0);
        let start = own_walker(&case.alignment, 0, &rank).unwrap();
        let program = start.program();
        let blocks = program.functions().flat_map(|it| program.blocks(it));
        let watches = [
            Watch::new(program, []),
            Watch::new(program, blocks.map(|(node, _)| node)),
        ];
        for (watch, longest) in watches.iter().zip(&mut longest) {
            let (mut walker, mut before) = (start.clone(), 1);
            walker.step();
            while walker.run_to(watch, 0, 1) {
                let now = walker.state().blocks();
                *longest = (now - replace(&mut before, now)).max(*longest);
            }
        }
    });
    assert!(longest[0] > 1 && longest[1] == 1, "{longest:?}");
}

#[test]
fn code_that_was_only_compiled_again_takes_as_few_moves_as_one_build() {
    for seed in 0..30 {
        let first = [random_module(&mut Rng::with_seed(seed))];
        let mut second = first.clone();
        second[0].functions[0].location.line += 1;
        let [same, rebuilt] = [&first, &second].map(|other| {
            let runs = [&first, other].map(|it| Execution::of(it, 1, 20));
            let (_directory, alignment) = written(&runs, &mut Rng::with_seed(seed));
            count_moves(&alignment)
        });
        assert_eq!(same, rebuilt, "seed {seed}");
    }
}

#[test]
fn random_tokens_end_in_damage_or_a_divergence_but_no_panic() {
    let mut outcomes = HashSet::new();
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let module = random_module(&mut rng);
        let mut tokens = Execution::of(std::slice::from_ref(&module), 0, 1).tokens;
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
        let damaged = matches!(rank.endings[1], Ending::Broken(_));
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
