//! Finds the parallel regions that two runs of a rank scheduled differently.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fmt, io};

use xxhash_rust::xxh3::xxh3_64;

use super::Event;

/// From the weakest evidence to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum What {
    Tasks,
    Chunks,
    Turns,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Difference {
    /// Which of the regions and threads that the main thread began, from 0.
    pub root: u64,
    /// How many MPI calls each run had made by then.
    pub calls: [u64; 2],
    /// The offset of its `SPAWN` token in each run's first stream, if there are block traces.
    pub spawn: [Option<u64>; 2],
    pub what: What,
}

/// In the order of the run.
#[derive(Clone, Debug, Default)]
pub struct Differences(Vec<Difference>);

#[derive(Default)]
struct Digest {
    calls: u64,
    spawn: Option<u64>,
    /// Sums of hashes, by [`What`], so that it does not matter which log held an event.
    sums: [u64; 3],
}

impl Differences {
    /// Compares the logs in two rank directories. A rank that never used threads has none.
    pub fn find(ranks: [&Path; 2]) -> io::Result<Self> {
        let (first, second) = (digests(ranks[0])?, digests(ranks[1])?);
        let differing = first.iter().filter_map(|(&root, a)| {
            let b = second.get(&root)?;
            let differs = |what: &What| a.sums[*what as usize] != b.sums[*what as usize];
            Some(Difference {
                root,
                calls: [a.calls, b.calls],
                spawn: [a.spawn, b.spawn],
                what: [What::Turns, What::Chunks, What::Tasks]
                    .into_iter()
                    .find(differs)?,
            })
        });
        Ok(Self(differing.collect()))
    }

    /// Those in regions that began before the first run's MPI call with this index.
    pub fn before_call(&self, index: u64) -> &[Difference] {
        &self.0[..self.0.partition_point(|found| found.calls[0] <= index)]
    }
}

fn digests(rank: &Path) -> io::Result<BTreeMap<u64, Digest>> {
    let mut digests = BTreeMap::<u64, Digest>::new();
    let mut within = 0;
    super::read(rank, |event| {
        let what = match event {
            Event::Root {
                number,
                spawn,
                calls,
            } => {
                let digest = digests.entry(number).or_default();
                return (digest.calls, digest.spawn) = (calls, spawn);
            }
            Event::Within(root) => return within = root,
            Event::Chunk { .. } => What::Chunks,
            Event::Turn { .. } | Event::Missed { .. } => What::Turns,
            Event::Ran { .. } => What::Tasks,
            Event::Team { .. } | Event::Call { .. } | Event::Slow { .. } | Event::Unsteerable => {
                return;
            }
        };
        let bytes = postcard::to_stdvec(&event).expect("an event has only plain data");
        let sum = &mut digests.entry(within).or_default().sums[what as usize];
        *sum = sum.wrapping_add(xxh3_64(&bytes));
    })?;
    Ok(digests)
}

impl fmt::Display for What {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Tasks => "ran tasks on other threads or in another order",
            Self::Chunks => "gave loop iterations or a single block to other threads",
            Self::Turns => "entered a critical section, lock or reduction in another order",
        })
    }
}
