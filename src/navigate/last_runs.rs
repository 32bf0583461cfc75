//! When some nodes last ran: a block at its start, and a call when it returned or reached MPI.
//!
//! Stopping at every run of a hot node would be slow. So the run is cut into laps, and a first walk
//! stops at a node only once a lap. Each node's last two laps are then walked again in full.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::rc::Rc;

use provscope_trace::position::{LevelKind, Node};
use provscope_trace::walk::{Snapshot, Walker, Watch};
use rustc_hash::FxHashMap;

/// Rises along a run. Between two blocks, a run can only call MPI and return.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time {
    pub blocks: u64,
    pub calls: u64,
    pub depth: Reverse<usize>,
}

/// Of a node's last run, and of the one before.
pub type Times = [Option<Time>; 2];

pub struct Search {
    /// Later runs do not count.
    pub limit: Time,
    /// About how many blocks make a lap.
    pub lap_len: u64,
}

struct Lap {
    start: Snapshot,
    end: Time,
}

impl Time {
    pub fn of(walker: &Walker) -> Self {
        let state = walker.state();
        Self {
            blocks: state.blocks(),
            calls: state.calls(),
            depth: Reverse(state.depth()),
        }
    }

    /// The latest time before the walker's event.
    pub fn before(walker: &Walker) -> Self {
        let state = walker.state();
        let returns = state.ended().is_none() && walker.event().kind == LevelKind::Return;
        Self {
            blocks: state.blocks_before(),
            calls: state.calls_before(),
            depth: Reverse(if returns { state.depth() + 1 } else { 0 }),
        }
    }
}

impl Search {
    /// The times of each node that ran, for a walker before its first event. The search ends with
    /// the first lap that has a node which `is_enough`.
    pub fn last_runs(
        &self,
        walker: &mut Walker,
        nodes: &[Node],
        mut is_enough: impl FnMut(Node) -> bool,
    ) -> FxHashMap<Node, Times> {
        let mut watch = Watch::new(walker.program(), nodes.iter().copied());
        let mut last_laps = FxHashMap::<Node, [Option<Rc<Lap>>; 2]>::default();
        let mut goes_on = !nodes.is_empty();
        while goes_on && Time::of(walker) < self.limit {
            let (start, mut seen) = (walker.snapshot(), Vec::new());
            let goal = self.limit.min(Time {
                blocks: start.blocks() + self.lap_len,
                ..Time::default()
            });
            while let Some(node) = next_run(walker, &watch, goal, self.limit) {
                watch.remove(node);
                seen.push(node);
            }
            // A move may end past its goal, and so may pass nodes that were no longer watched.
            let reached = Time::of(walker);
            goes_on = reached >= goal;
            let end = reached.min(self.limit);
            let lap = Rc::new(Lap { start, end });
            for node in seen {
                watch.insert(node);
                let laps = last_laps.entry(node).or_default();
                *laps = [Some(lap.clone()), laps[0].take()];
                goes_on &= !is_enough(node);
            }
        }
        nodes.iter().for_each(|node| watch.remove(*node));
        walk_again(walker, watch, &last_laps)
    }
}

fn walk_again(
    walker: &mut Walker,
    mut watch: Watch,
    last_laps: &FxHashMap<Node, [Option<Rc<Lap>>; 2]>,
) -> FxHashMap<Node, Times> {
    let mut in_order = BTreeMap::<Time, (&Lap, Vec<Node>)>::new();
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
            *times = [Some(Time::of(walker)), times[0]];
        }
        nodes.iter().for_each(|node| watch.remove(*node));
    }
    times
}

/// Moves on to `goal`, or to a watched node that runs by `limit`.
fn next_run(walker: &mut Walker, watch: &Watch, goal: Time, limit: Time) -> Option<Node> {
    loop {
        let now = Time::of(walker);
        let has_moved = now < goal
            && match goal.blocks - now.blocks {
                left @ 1.. if now.blocks > 0 => walker.run_to(watch, 0, left),
                _ => walker.step(),
            };
        let event = (has_moved && Time::of(walker) <= limit).then(|| walker.event())?;
        let is_run = matches!(
            event.kind,
            LevelKind::Block | LevelKind::Return | LevelKind::Mpi
        );
        if is_run && watch.contains(event.node) {
            return Some(event.node);
        }
    }
}
