//! Finds the first parallel region that two runs of a rank scheduled differently.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

use super::Event;

/// Of one root.
#[derive(Default)]
struct Digest {
    calls: u64,
    /// A sum of hashes, so that it does not matter which log held an event.
    sum: u64,
}

/// How many MPI calls the first run had made when it began the first region or thread whose
/// schedule differs. `ranks` are the two rank directories.
pub fn first_difference(ranks: [&Path; 2]) -> io::Result<Option<u64>> {
    let (first, second) = (digests(ranks[0])?, digests(ranks[1])?);
    Ok(first
        .iter()
        .find_map(|(root, digest)| (second.get(root)?.sum != digest.sum).then_some(digest.calls)))
}

fn digests(rank: &Path) -> io::Result<BTreeMap<u64, Digest>> {
    let mut digests = BTreeMap::<u64, Digest>::new();
    let mut within = 0;
    super::read(rank, |event| match event {
        Event::Root { number, calls, .. } => digests.entry(number).or_default().calls = calls,
        Event::Within(root) => within = root,
        Event::Chunk { .. } | Event::Turn { .. } | Event::Missed { .. } | Event::Ran { .. } => {
            let bytes = postcard::to_stdvec(&event).expect("an event has only plain data");
            let digest = digests.entry(within).or_default();
            digest.sum = digest.sum.wrapping_add(xxh3_64(&bytes));
        }
        Event::Team { .. } | Event::Call { .. } | Event::Slow { .. } | Event::Unsteerable => {}
    })?;
    Ok(digests)
}
