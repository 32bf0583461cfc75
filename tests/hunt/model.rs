//! The outcomes that a hunt forces, against a brute-force model of MPI's matching.

use std::collections::{BTreeSet, VecDeque};

use fastrand::Rng;
use itertools::Itertools;

use crate::{plain, program};

const RANKS: usize = 3;

/// As `script.c` prints it: for each rank, the message of each receive.
type Outcome = Vec<Vec<Option<usize>>>;

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    step: usize,
    /// Each receive so far: its source, and what it has got.
    receives: Vec<(Option<usize>, Option<usize>)>,
    /// By sender, in order.
    on_the_way: [VecDeque<usize>; RANKS],
}

/// Plays each order of steps and arrivals. An arrival takes the first open receive that fits it.
/// One that none fits has the same effect if it comes later. `None` stands for a deadlock.
fn outcomes(scripts: &[String]) -> BTreeSet<Option<Outcome>> {
    let (mut seen, mut ends) = (BTreeSet::new(), BTreeSet::new());
    let mut open = vec![vec![Rank::default(); RANKS]];
    while let Some(state) = open.pop() {
        if !seen.insert(state.clone()) {
            continue;
        }
        let steps = (0..RANKS).filter_map(|rank| step(&state, rank, scripts[rank].as_bytes()));
        let arrivals = (0..RANKS)
            .cartesian_product(0..RANKS)
            .filter_map(|(from, to)| {
                let mut next = state.clone();
                let message = next[to].on_the_way[from].pop_front()?;
                let fits = |it: &&mut (Option<usize>, Option<usize>)| {
                    it.1.is_none() && it.0.is_none_or(|it| it == from)
                };
                next[to].receives.iter_mut().find(fits)?.1 = Some(message);
                Some(next)
            });
        let next = steps.chain(arrivals).collect_vec();
        if next.is_empty() {
            let is_over = state
                .iter()
                .zip(scripts)
                .all(|(it, script)| 2 * it.step == script.len());
            ends.insert(is_over.then(|| {
                state
                    .iter()
                    .map(|it| it.receives.iter().map(|it| it.1).collect())
                    .collect()
            }));
        }
        open.extend(next);
    }
    ends
}

fn step(state: &[Rank], rank: usize, script: &[u8]) -> Option<Vec<Rank>> {
    let (mut next, own) = (state.to_vec(), &state[rank]);
    let &[letter, peer] = script.as_chunks().0.get(own.step)?;
    let peer = (peer as char).to_digit(10).map(|it| it as usize);
    let posts = script[..2 * own.step]
        .iter()
        .filter(|it| b"ri".contains(it))
        .count();
    match letter {
        b's' => next[peer?].on_the_way[rank].push_back(100 * rank + own.step),
        b'r' | b'i' if own.receives.len() == posts => next[rank].receives.push((peer, None)),
        b'r' => _ = own.receives.last()?.1?,
        _ => own.receives.iter().try_for_each(|it| it.1.map(drop))?,
    }
    let stays = letter == b'r' && own.receives.len() == posts;
    next[rank].step += usize::from(!stays);
    Some(next)
}

/// Each message is received after it is sent, so at least one order ends.
fn random_scripts(rng: &mut Rng) -> Vec<String> {
    let mut scripts = vec![String::new(); RANKS];
    for _ in 0..6 {
        let to = if rng.u32(..3) > 0 {
            0
        } else {
            rng.usize(1..RANKS)
        };
        let from = (to + rng.usize(1..RANKS)) % RANKS;
        scripts[from] += &format!("s{to}");
        let source = if rng.u32(..4) > 0 {
            "*".to_owned()
        } else {
            from.to_string()
        };
        scripts[to] += &format!("{}{source}", if rng.bool() { 'r' } else { 'i' });
    }
    scripts.iter().map(|it| format!("{it}w*")).collect()
}

#[test]
fn a_hunt_forces_only_what_can_happen() {
    let lab = plain(&program("script.c"));
    // Rank 2 sends only once rank 0's second receive has ended, so the first cannot wait for it.
    let overtaking = ["i*r*s2r*w*", "s0s0", "r0s0"].map(str::to_owned).into();
    let random = (0..).map(|seed| random_scripts(&mut Rng::with_seed(seed)));
    let racy = random
        .filter(|it| Some(outcomes(it)).is_some_and(|it| it.len() > 1 && !it.contains(&None)));
    let seeds = std::env::var("SEEDS").map_or(5, |it| it.parse().unwrap());
    for scripts in racy.take(seeds).chain([overtaking]) {
        lab.write("seen", "");
        let test = "--test=grep '^got' | sort | tr '\\n' ';' >> seen; echo >> seen";
        let job = Vec::from_iter(
            ["./app"]
                .into_iter()
                .chain(scripts.iter().map(String::as_str)),
        );
        let ran = lab
            .launch(
                &["hunt", "-o", "out", "--ignore=printed-lines", test],
                RANKS as u32,
                &job,
            )
            .succeeds();
        let of_rank = |line: &str| line.split(' ').skip(2).map(|it| it.parse().ok()).collect();
        let seen = std::fs::read_to_string(lab.path("seen")).unwrap();
        let seen = BTreeSet::from_iter(
            seen.lines()
                .map(|it| Some(it.split_terminator(';').map(of_rank).collect())),
        );
        let possible = outcomes(&scripts);
        assert!(
            seen.is_subset(&possible),
            "{scripts:?} gave {seen:?}: {ran}"
        );
        assert_eq!(seen.len() > 1, possible.len() > 1, "{scripts:?}: {ran}");
    }
}
