//! A merge's checkpoints, in the order of the run, each with what happened since the one before.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Merge, Snapshot};
use crate::position::{Delta, Level, LevelKind, Node, Position};

/// Checkpoints share the outer parts of their stacks, on disk as in memory.
#[derive(Debug, Default)]
pub struct CheckpointList {
    checkpoints: Vec<Snapshot>,
    /// One for each checkpoint.
    intervals: Vec<[Interval; 2]>,
    bytes: usize,
}

/// What one run does between two checkpoints. Of the frames that stay open throughout, only the
/// innermost executes anything, so its nodes are all that has to be stored.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Interval {
    /// How many outer levels of the position stay open throughout.
    lasting: usize,
    /// How many of these end with that frame.
    frame: usize,
    /// At least all of the block starts and calls that it executes.
    nodes: Vec<Node>,
}

impl Interval {
    /// At least all that the call or iteration of the `depth` outermost levels executes itself.
    /// `None` unless it stays open throughout.
    pub fn executed_at(&self, depth: usize) -> Option<&[Node]> {
        (depth <= self.lasting).then_some(if self.frame > depth { &[] } else { &self.nodes })
    }

    fn join(self, next: Self) -> Self {
        let (lasting, frame) = (self.lasting.min(next.lasting), self.frame.min(next.frame));
        let outermost = [self, next].into_iter().filter(|it| it.frame == frame);
        Self::new(lasting, frame, outermost.flat_map(|it| it.nodes).collect())
    }

    fn new(lasting: usize, frame: usize, mut nodes: Vec<Node>) -> Self {
        nodes.sort_unstable();
        nodes.dedup();
        nodes.shrink_to_fit();
        Self {
            lasting,
            frame,
            nodes,
        }
    }
}

impl CheckpointList {
    pub fn checkpoints(&self) -> &[Snapshot] {
        &self.checkpoints
    }

    /// The interval before each checkpoint.
    pub fn intervals(&self) -> &[[Interval; 2]] {
        &self.intervals
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Adds a checkpoint where the merge is. It must have gone only forwards since the last.
    pub fn extend_to(&mut self, merge: &mut Merge) {
        let (checkpoint, before) = (merge.snapshot(), stacks(self.checkpoints.last()));
        let lasting = [0, 1].map(|side| checkpoint.walkers[side].stack.shared(&before[side]));
        self.push(checkpoint, merge.take_intervals(lasting));
    }

    /// Drops every second checkpoint, but not the last.
    pub fn thin(&mut self) {
        let all = std::mem::take(self);
        let mut all = all.checkpoints.into_iter().zip(all.intervals);
        while let Some((checkpoint, [a, b])) = all.next() {
            match all.next() {
                Some((next, [c, d])) => self.push(next, [a.join(c), b.join(d)]),
                None => self.push(checkpoint, [a, b]),
            }
        }
    }

    fn push(&mut self, checkpoint: Snapshot, intervals: [Interval; 2]) {
        let before = stacks(self.checkpoints.last());
        let own = |side: usize| {
            checkpoint.walkers[side].stack.bytes_beside(&before[side])
                + size_of_val(&*intervals[side].nodes)
        };
        self.bytes += size_of_val(&checkpoint) + size_of_val(&intervals) + own(0) + own(1);
        self.checkpoints.push(checkpoint);
        self.intervals.push(intervals);
    }
}

impl Merge {
    /// Executed nodes are marked only from the first checkpoint on, so a short rank pays nothing.
    fn take_intervals(&mut self, lasting: [usize; 2]) -> [Interval; 2] {
        let program = self.walkers[0].program().clone();
        let frames = [0, 1].map(|side| {
            let open = &self.walkers[side].state().stack()[..lasting[side]];
            let is_frame = |level: &Level| level.kind == LevelKind::Frame;
            let depth = open.iter().rposition(is_frame)?;
            Some((depth + 1, open[depth].function))
        });
        let [first, second] = &mut self.walkers;
        let shared = &mut self.lockstep.executed;
        let all = [first.executed(), second.executed(), shared];
        // What both executed is marked in the first run's code.
        let twins = [None, program.twins()];
        let original =
            |side: usize, function| twins[side].map_or(function, |it| it.original(function));
        let intervals = [0, 1].map(|side| {
            frames[side].map_or_else(Interval::default, |(frame, function)| {
                let shared = all[2].in_function(&program, original(side, function));
                let shared = shared
                    .into_iter()
                    .map(|it| twins[side].map_or(it, |twins| Node(twins.node(it.0))));
                let mut nodes = all[side].in_function(&program, function);
                let own = program.extent(function).0;
                nodes.extend(shared.filter(|it| own.contains(&(it.0 as usize))));
                Interval::new(lasting[side], frame, nodes)
            })
        });
        for executed in all {
            executed.start(&program);
            for (_, function) in frames.into_iter().flatten() {
                executed.clear(&program, function);
                executed.clear(&program, original(1, function));
            }
        }
        intervals
    }
}

fn stacks(checkpoint: Option<&Snapshot>) -> [Position; 2] {
    [0, 1]
        .map(|side| checkpoint.map_or_else(Position::default, |it| it.walkers[side].stack.clone()))
}

impl Serialize for CheckpointList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.checkpoints.iter().enumerate().map(|(index, it)| {
            let before = stacks(self.checkpoints[..index].last());
            let delta = [0, 1].map(|side| it.walkers[side].stack.delta_from(&before[side]));
            (it, delta, &self.intervals[index])
        }))
    }
}

impl<'de> Deserialize<'de> for CheckpointList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = Vec::<(Snapshot, [Delta; 2], [Interval; 2])>::deserialize(deserializer)?;
        let (mut list, mut before) = (Self::default(), stacks(None));
        for (mut checkpoint, deltas, intervals) in written {
            for (side, delta) in deltas.into_iter().enumerate() {
                before[side] = (before[side].with_delta(delta))
                    .ok_or_else(|| serde::de::Error::custom("a position is damaged"))?;
                checkpoint.walkers[side].stack = before[side].clone();
            }
            list.push(checkpoint, intervals);
        }
        Ok(list)
    }
}
