//! Tries one move at each call site, then many at once, and halves those that turn the run.

use std::collections::VecDeque;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Move;

/// Runs the job under some moves.
pub trait Trial {
    fn runs_left(&self) -> u32;
    fn try_moves(&mut self, moves: &[&Move], purpose: &str) -> Result<Tried>;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tried {
    /// They turn a good run bad, or a bad one good.
    Turned,
    Same,
    /// One of them could not happen, so the run says little of the others.
    Spoilt,
    Interrupted,
}

pub struct Search<'a> {
    all: &'a [Move],
    /// In the order in which they are to be tried.
    untried: Vec<&'a Move>,
    /// The halves of sets that were spoilt.
    again: VecDeque<Vec<&'a Move>>,
    tried: Vec<&'a Move>,
    impossible: usize,
}

/// How much a search has covered.
pub struct Tally {
    /// Each as those tried, and all.
    pub moves: [usize; 2],
    pub sites: [usize; 2],
    /// Of those tried, how many could not happen.
    pub impossible: usize,
}

impl<'a> Search<'a> {
    pub fn new(all: &'a [Move], seed: u64) -> Self {
        let draw = |index: usize| xxh3_64_with_seed(&index.to_le_bytes(), seed);
        // Most programs are written to take either answer from a poll.
        let shuffled = all
            .iter()
            .enumerate()
            .sorted_by_key(|(index, it)| (it.function.is_poll(), draw(*index)));
        Self {
            all,
            untried: shuffled.map(|it| it.1).collect(),
            again: VecDeque::new(),
            tried: Vec::new(),
            impossible: 0,
        }
    }

    /// The fewest moves that were found to turn the run.
    pub fn run(&mut self, trial: &mut impl Trial) -> Result<Option<Vec<&'a Move>>> {
        let of_sites = self.untried.iter().copied().unique_by(|it| it.site);
        let mut of_sites = of_sites
            .take(trial.runs_left().div_ceil(3) as usize)
            .collect_vec()
            .into_iter();
        while trial.runs_left() > 0 {
            let moves = match of_sites.next() {
                Some(one) => vec![one],
                None if self.untried.is_empty() => self.again.pop_front().unwrap_or_default(),
                None if self.untried.len() <= trial.runs_left() as usize / 2 => {
                    vec![self.untried[0]]
                }
                None => self.compatible(),
            };
            if moves.is_empty() {
                break;
            }
            let taken = FxHashSet::from_iter(moves.iter().map(|it| std::ptr::from_ref(*it)));
            self.untried
                .retain(|it| !taken.contains(&std::ptr::from_ref(*it)));
            let purpose = format!(
                "to try {} of {} other outcomes",
                moves.len(),
                self.all.len()
            );
            match trial.try_moves(&moves, &purpose)? {
                Tried::Turned => return shrink(moves, trial).map(Some),
                Tried::Interrupted => {}
                Tried::Spoilt if moves.len() > 1 => self.again.extend(parts(moves)),
                tried => {
                    self.impossible += usize::from(tried == Tried::Spoilt);
                    self.tried.extend(moves);
                }
            }
        }
        Ok(None)
    }

    /// Untried moves, of which no two give one call an outcome.
    fn compatible(&self) -> Vec<&'a Move> {
        let mut given = FxHashSet::default();
        let is_free = |it: &&Move| {
            let is_free = it.choices().all(|it| !given.contains(&(it.rank, it.op)));
            given.extend(it.choices().filter(|_| is_free).map(|it| (it.rank, it.op)));
            is_free
        };
        self.untried.iter().copied().filter(is_free).collect()
    }

    pub fn tally(&self) -> Tally {
        Tally {
            moves: [self.tried.len(), self.all.len()],
            sites: [
                self.tried.iter().unique_by(|it| it.site).count(),
                self.all.iter().unique_by(|it| it.site).count(),
            ],
            impossible: self.impossible,
        }
    }
}

/// What cannot happen is mostly at one site, so sites are parted first.
fn parts(mut moves: Vec<&Move>) -> [Vec<&Move>; 2] {
    moves.sort_by_key(|it| it.site);
    let borders = (1..moves.len())
        .filter(|&at| moves[at - 1].site != moves[at].site)
        .collect_vec();
    let second = moves.split_off(
        borders
            .get(borders.len() / 2)
            .map_or(moves.len() / 2, |it| *it),
    );
    [moves, second]
}

/// Leaves out one part after another, and makes the parts smaller when each is needed.
fn shrink<'a>(mut moves: Vec<&'a Move>, trial: &mut impl Trial) -> Result<Vec<&'a Move>> {
    let (mut parts, mut next) = (2, 0);
    while moves.len() > 1 && trial.runs_left() > 0 {
        let part = |index: usize| index * parts / moves.len();
        let kept = moves.iter().enumerate().filter(|it| part(it.0) != next);
        let kept = kept.map(|it| *it.1).collect_vec();
        if trial.try_moves(
            &kept,
            &format!("to shrink {} choices to {}", moves.len(), kept.len()),
        )? == Tried::Turned
        {
            (moves, parts, next) = (kept, (parts - 1).max(2), 0);
        } else if next + 1 < parts {
            next += 1;
        } else if parts < moves.len() {
            (parts, next) = ((2 * parts).min(moves.len()), 0);
        } else {
            break;
        }
    }
    Ok(moves)
}

#[cfg(test)]
mod tests {
    use provscope_trace::calls::{Function, OpId};
    use provscope_trace::orders::{Choice, Wanted};

    use super::*;

    /// A run turns if these calls all have another outcome, unless the last one has.
    struct Needs(Vec<u64>, u32, Option<u64>);

    impl Trial for Needs {
        fn runs_left(&self) -> u32 {
            self.1
        }

        fn try_moves(&mut self, moves: &[&Move], _: &str) -> Result<Tried> {
            self.1 -= 1;
            let has = |call: &u64| moves.iter().any(|it| it.choice.op.call == *call);
            Ok(match self.0.iter().all(has) {
                _ if self.2.iter().any(has) => Tried::Spoilt,
                true => Tried::Turned,
                false => Tried::Same,
            })
        }
    }

    #[test]
    fn the_choices_that_matter_are_isolated_among_a_thousand() {
        let at = |call| Move {
            choice: Choice {
                rank: 0,
                op: OpId { call, slot: 0 },
                wanted: Wanted::Source(1),
            },
            exchange: None,
            function: Function::Recv,
            site: None,
        };
        let all = (0..1000).map(at).collect_vec();
        for (seed, (needed, runs, spoils)) in (0..20).cartesian_product([
            (vec![617], 22, None),
            (vec![3, 888], 100, None),
            (vec![617], 50, Some(5)),
        ]) {
            let found = Search::new(&all, seed).run(&mut Needs(needed.clone(), runs, spoils));
            let calls = found
                .unwrap()
                .unwrap()
                .into_iter()
                .map(|it| it.choice.op.call);
            assert_eq!(calls.sorted().collect_vec(), needed);
        }
    }
}
