//! Tries one move at each call site, then many at once, and halves those that turn the run.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Move;

/// Runs the job under some moves.
pub trait Trial {
    fn runs_left(&self) -> u32;
    /// Whether they turn a good run bad, or a bad one good.
    fn turns(&mut self, moves: &[&Move], purpose: &str) -> Result<bool>;
}

pub struct Search<'a> {
    all: &'a [Move],
    /// In the order in which they are to be tried.
    untried: Vec<&'a Move>,
}

/// How much a search has covered.
pub struct Tally {
    /// Each as those tried, and all.
    pub moves: [usize; 2],
    pub sites: [usize; 2],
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
        }
    }

    /// The fewest moves that were found to turn the run.
    pub fn run(&mut self, trial: &mut impl Trial) -> Result<Option<Vec<&'a Move>>> {
        let of_sites = self.untried.iter().copied().unique_by(|it| it.site);
        let mut of_sites = of_sites
            .take(trial.runs_left().div_ceil(3) as usize)
            .collect_vec()
            .into_iter();
        while !self.untried.is_empty() && trial.runs_left() > 0 {
            let moves = match of_sites.next() {
                Some(one) => vec![one],
                None if self.untried.len() <= trial.runs_left() as usize / 2 => {
                    vec![self.untried[0]]
                }
                None => self.compatible(),
            };
            let taken = FxHashSet::from_iter(moves.iter().map(|it| std::ptr::from_ref(*it)));
            self.untried
                .retain(|it| !taken.contains(&std::ptr::from_ref(*it)));
            let purpose = format!(
                "to try {} of {} other outcomes",
                moves.len(),
                self.all.len()
            );
            if trial.turns(&moves, &purpose)? {
                return shrink(moves, trial).map(Some);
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
        let untried = FxHashSet::from_iter(self.untried.iter().map(|it| std::ptr::from_ref(*it)));
        let tried = self
            .all
            .iter()
            .filter(|it| !untried.contains(&std::ptr::from_ref(*it)));
        Tally {
            moves: [self.all.len() - untried.len(), self.all.len()],
            sites: [
                tried.unique_by(|it| it.site).count(),
                self.all.iter().unique_by(|it| it.site).count(),
            ],
        }
    }
}

/// Leaves out one part after another, and makes the parts smaller when each is needed.
fn shrink<'a>(mut moves: Vec<&'a Move>, trial: &mut impl Trial) -> Result<Vec<&'a Move>> {
    let (mut parts, mut next) = (2, 0);
    while moves.len() > 1 && trial.runs_left() > 0 {
        let part = |index: usize| index * parts / moves.len();
        let kept = moves.iter().enumerate().filter(|it| part(it.0) != next);
        let kept = kept.map(|it| *it.1).collect_vec();
        if trial.turns(
            &kept,
            &format!("to shrink {} choices to {}", moves.len(), kept.len()),
        )? {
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

    /// A run turns if these calls all have another outcome.
    struct Needs(Vec<u64>, u32);

    impl Trial for Needs {
        fn runs_left(&self) -> u32 {
            self.1
        }

        fn turns(&mut self, moves: &[&Move], _: &str) -> Result<bool> {
            self.1 -= 1;
            Ok((self.0.iter()).all(|call| moves.iter().any(|it| it.choice.op.call == *call)))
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
        for (seed, (needed, runs)) in
            (0..20).cartesian_product([(vec![617], 22), (vec![3, 888], 100)])
        {
            let found = Search::new(&all, seed).run(&mut Needs(needed.clone(), runs));
            let calls = found
                .unwrap()
                .unwrap()
                .into_iter()
                .map(|it| it.choice.op.call);
            assert_eq!(calls.sorted().collect_vec(), needed);
        }
    }
}
