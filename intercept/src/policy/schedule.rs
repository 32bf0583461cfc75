//! The answers for threads: the original's schedule, looked up by the names that work had in it.
//!
//! A plain recording has an empty schedule, which leaves everything to libomp.

use std::time::Duration;

use provscope_trace::schedule::{Chunk, Event};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub struct Schedule {
    /// Root numbers, by the offset of their `SPAWN` token.
    pub spawns: FxHashMap<u64, u64>,
    pub roots: u64,
    /// The roots in which one thread may have to wait for another.
    pub ordered_roots: FxHashSet<u64>,
    pub team_sizes: FxHashMap<u64, u32>,
    /// By construct. Each member's are in the order in which it took them.
    chunks: FxHashMap<u64, Vec<Chunk>>,
    pub turns: FxHashMap<u64, Turn>,
    /// The tasks that began at each scheduling point, in order.
    pub tasks_at: FxHashMap<u64, Vec<u64>>,
    pub tasks: FxHashSet<u64>,
    /// The log index of each MPI call.
    pub calls: FxHashMap<u64, u64>,
    /// The time of the slowest region.
    pub slowest: Duration,
    pub unsteerable: bool,
    /// The root of the events that are being added.
    within: u64,
}

/// What became of an attempt to take a lock.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Turn {
    After(Option<u64>),
    Missed,
}

impl Schedule {
    pub fn add(&mut self, event: Event) {
        if let Event::Turn { after: Some(_), .. } | Event::Ran { .. } = event {
            self.ordered_roots.insert(self.within);
        }
        match event {
            Event::Root { number, spawn, .. } => {
                self.roots = self.roots.max(number.saturating_add(1));
                self.spawns.extend(spawn.map(|offset| (offset, number)));
            }
            Event::Within(root) => self.within = root,
            Event::Team { name, size } => _ = self.team_sizes.insert(name, size),
            Event::Chunk { construct, chunk } => {
                self.chunks.entry(construct).or_default().push(chunk)
            }
            Event::Turn { name, after } => _ = self.turns.insert(name, Turn::After(after)),
            Event::Missed { name } => _ = self.turns.insert(name, Turn::Missed),
            Event::Ran { task, point } => {
                self.tasks.insert(task);
                self.tasks_at.entry(point).or_default().push(task);
            }
            Event::Call { name, index } => _ = self.calls.insert(name, index),
            Event::Slow { milliseconds } => {
                self.slowest = self.slowest.max(Duration::from_millis(milliseconds));
            }
            Event::Unsteerable => self.unsteerable = true,
        }
    }

    /// A member's chunks of a construct whose iterations end with `last`, unless it runs free.
    pub fn chunks(&self, construct: u64, last: u64, member: u32, size: u32) -> Option<Vec<Chunk>> {
        plan(self.chunks.get(&construct)?, last, member, size)
    }
}

/// A member's chunks, last first. What a killed original never handed out goes to member 0.
/// `None` unless every iteration would then run exactly once.
fn plan(recorded: &[Chunk], last: u64, member: u32, size: u32) -> Option<Vec<Chunk>> {
    let mut sorted = recorded.to_vec();
    sorted.sort_unstable_by_key(|chunk| chunk.first);
    let (mut gaps, mut next) = (Vec::new(), 0);
    let mut skip_to = |next: u64, end: u64| {
        gaps.extend((next < end).then(|| Chunk {
            member: 0,
            first: next,
            last: end - 1,
            ends_loop: end > last,
        }));
    };
    for chunk in &sorted {
        if chunk.first < next || !(chunk.first..=last).contains(&chunk.last) || chunk.member >= size
        {
            return None;
        }
        skip_to(next, chunk.first);
        next = chunk.last.checked_add(1)?;
    }
    skip_to(next, last.checked_add(1)?);
    let mut own = [recorded, &gaps].concat();
    own.retain(|chunk| chunk.member == member);
    if member == 0 && !gaps.is_empty() {
        own.sort_unstable_by_key(|chunk| chunk.first);
    }
    own.reverse();
    Some(own)
}
