//! When some blocks last ran.
//!
//! Stopping at every run of a hot block would be slow. So the run is cut into laps, and a first walk
//! stops at a block only once a lap. Each block's last two laps are then walked again in full.

use std::collections::BTreeMap;
use std::rc::Rc;

use provscope_trace::position::{LevelKind, Node};
use provscope_trace::walk::{Snapshot, Walker, Watch};
use rustc_hash::FxHashMap;

/// How many blocks had run at a block's last time, and at the one before.
pub type Times = [Option<u64>; 2];

pub struct Search {
    /// Runs after this many blocks do not count.
    pub limit: u64,
    /// About how many blocks make a lap.
    pub lap_len: u64,
}

struct Lap {
    start: Snapshot,
    end: u64,
}

impl Search {
    /// The times of each block that ran, for a walker before its first event. The search ends with
    /// the first lap that has a block which `is_enough`.
    pub fn last_runs(
        &self,
        walker: &mut Walker,
        starts: &[Node],
        mut is_enough: impl FnMut(Node) -> bool,
    ) -> FxHashMap<Node, Times> {
        let mut watch = Watch::new(walker.program(), starts.iter().copied());
        let mut last_laps = FxHashMap::<Node, [Option<Rc<Lap>>; 2]>::default();
        let mut goes_on = !starts.is_empty();
        while goes_on && walker.state().blocks() < self.limit {
            let (start, mut seen) = (walker.snapshot(), Vec::new());
            let end = self.limit.min(start.blocks() + self.lap_len);
            while let Some(node) = next_run(walker, &watch, end, self.limit) {
                watch.remove(node);
                seen.push(node);
            }
            // A move may end past its goal, and so may pass blocks that were no longer watched.
            let reached = walker.state().blocks();
            goes_on = reached >= end;
            let end = reached.min(self.limit);
            let lap = Rc::new(Lap { start, end });
            for node in seen {
                watch.insert(node);
                let laps = last_laps.entry(node).or_default();
                *laps = [Some(lap.clone()), laps[0].take()];
                goes_on &= !is_enough(node);
            }
        }
        starts.iter().for_each(|node| watch.remove(*node));
        walk_again(walker, watch, &last_laps)
    }
}

fn walk_again(
    walker: &mut Walker,
    mut watch: Watch,
    last_laps: &FxHashMap<Node, [Option<Rc<Lap>>; 2]>,
) -> FxHashMap<Node, Times> {
    let mut in_order = BTreeMap::<u64, (&Lap, Vec<Node>)>::new();
    for (node, laps) in last_laps {
        for lap in laps.iter().flatten() {
            let (_, nodes) = in_order.entry(lap.end).or_insert((lap, Vec::new()));
            nodes.push(*node);
        }
    }
    let mut times = FxHashMap::<Node, Times>::default();
    for (lap, nodes) in in_order.into_values() {
        walker.restore(&lap.start);
        nodes.iter().for_each(|node| watch.insert(*node));
        while let Some(node) = next_run(walker, &watch, lap.end, lap.end) {
            let times = times.entry(node).or_default();
            *times = [Some(walker.state().blocks()), times[0]];
        }
        nodes.iter().for_each(|node| watch.remove(*node));
    }
    times
}

/// Moves on until `goal` blocks have run, or to a watched block that is among the first `limit`.
fn next_run(walker: &mut Walker, watch: &Watch, goal: u64, limit: u64) -> Option<Node> {
    loop {
        let has_moved = match walker.state().blocks() {
            now if now >= goal => false,
            0 => walker.step(),
            now => walker.run_to(watch, 0, goal - now),
        };
        let event = (has_moved && walker.state().blocks() <= limit).then(|| walker.event())?;
        if event.kind == LevelKind::Block && watch.contains(event.node) {
            return Some(event.node);
        }
    }
}
