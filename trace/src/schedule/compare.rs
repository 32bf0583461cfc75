//! Finds the first parallel region that two runs of a rank scheduled differently.

use std::collections::BTreeMap;

use xxhash_rust::xxh3::xxh3_64;

use super::Event;

/// A rank's schedule, reduced to one hash for each region or thread that its main thread began.
#[derive(Default)]
pub struct Summary {
    roots: BTreeMap<u64, Root>,
    within: u64,
    /// Whether any team had more than one thread.
    pub has_team: bool,
}

#[derive(Default)]
struct Root {
    calls: u64,
    /// A sum of hashes, so that it does not matter which log held an event.
    sum: u64,
}

impl Summary {
    pub fn add(&mut self, event: Event) {
        match event {
            Event::Root { number, calls, .. } => {
                self.roots.entry(number).or_default().calls = calls
            }
            Event::Within(root) => self.within = root,
            Event::Chunk { .. } | Event::Turn { .. } | Event::Missed { .. } | Event::Ran { .. } => {
                let bytes = postcard::to_stdvec(&event).expect("an event has only plain data");
                let root = self.roots.entry(self.within).or_default();
                root.sum = root.sum.wrapping_add(xxh3_64(&bytes));
            }
            Event::Team { size, .. } => self.has_team |= size > 1,
            Event::Call { .. } | Event::Slow { .. } | Event::Unsteerable => {}
        }
    }

    /// How many MPI calls this run had made when it began the first region or thread that the
    /// other run scheduled differently.
    pub fn first_difference(&self, other: &Self) -> Option<u64> {
        let mut roots = self.roots.iter();
        roots.find_map(|(id, root)| (other.roots.get(id)?.sum != root.sum).then_some(root.calls))
    }
}
