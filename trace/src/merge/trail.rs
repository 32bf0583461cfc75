//! A merge's checkpoints, in the order of the run, each with what happened since the one before.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Merge, Snapshot};
use crate::position::{Growth, Level, LevelKind, Node, Position};

/// Their stacks are shared on disk as they are in memory.
#[derive(Debug, Default)]
pub struct Trail {
    checkpoints: Vec<Snapshot>,
    /// One for each checkpoint.
    passages: Vec<[Passage; 2]>,
    bytes: usize,
}

/// One run's way from a checkpoint to the next. Of the frames that last all the way, only the
/// innermost executes anything, so little has to be kept to say what all of them did.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Passage {
    /// How many outer levels of the position last all the way.
    kept: usize,
    /// How many of these end with that frame.
    frame: usize,
    /// At least all of the block starts and calls that it executes.
    nodes: Vec<Node>,
}

impl Passage {
    /// At least all that the call or iteration of the `depth` outermost levels executes itself.
    /// `None` unless it lasts all the way.
    pub fn executed_at(&self, depth: usize) -> Option<&[Node]> {
        (depth <= self.kept).then_some(if self.frame > depth { &[] } else { &self.nodes })
    }

    fn join(self, next: Self) -> Self {
        let (kept, frame) = (self.kept.min(next.kept), self.frame.min(next.frame));
        let outermost = [self, next].into_iter().filter(|it| it.frame == frame);
        Self::new(kept, frame, outermost.flat_map(|it| it.nodes).collect())
    }

    fn new(kept: usize, frame: usize, mut nodes: Vec<Node>) -> Self {
        nodes.sort_unstable();
        nodes.dedup();
        nodes.shrink_to_fit();
        Self { kept, frame, nodes }
    }
}

impl Trail {
    pub fn checkpoints(&self) -> &[Snapshot] {
        &self.checkpoints
    }

    /// The ways to each of the checkpoints.
    pub fn passages(&self) -> &[[Passage; 2]] {
        &self.passages
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Adds a checkpoint where the merge is. It must have gone only forwards since the last.
    pub fn extend_to(&mut self, merge: &mut Merge) {
        let (checkpoint, before) = (merge.snapshot(), stacks(self.checkpoints.last()));
        let kept = [0, 1].map(|side| checkpoint.walkers[side].stack.shared(&before[side]));
        self.push(checkpoint, merge.take_passages(kept));
    }

    /// Drops every second checkpoint, but not the last.
    pub fn thin(&mut self) {
        let all = std::mem::take(self);
        let mut all = all.checkpoints.into_iter().zip(all.passages);
        while let Some((checkpoint, [a, b])) = all.next() {
            match all.next() {
                Some((next, [c, d])) => self.push(next, [a.join(c), b.join(d)]),
                None => self.push(checkpoint, [a, b]),
            }
        }
    }

    fn push(&mut self, checkpoint: Snapshot, passages: [Passage; 2]) {
        let before = stacks(self.checkpoints.last());
        let own = |side: usize| {
            checkpoint.walkers[side].stack.bytes_beside(&before[side])
                + size_of_val(&*passages[side].nodes)
        };
        self.bytes += size_of_val(&checkpoint) + size_of_val(&passages) + own(0) + own(1);
        self.checkpoints.push(checkpoint);
        self.passages.push(passages);
    }
}

impl Merge {
    /// Footprints are left from the first call on, so a short rank pays nothing for them.
    fn take_passages(&mut self, kept: [usize; 2]) -> [Passage; 2] {
        let program = self.walkers[0].program().clone();
        let frames = [0, 1].map(|side| {
            let lasting = &self.walkers[side].state().stack()[..kept[side]];
            let is_frame = |level: &Level| level.kind == LevelKind::Frame;
            let depth = lasting.iter().rposition(is_frame)?;
            Some((depth + 1, lasting[depth].function))
        });
        let [first, second] = &mut self.walkers;
        let shared = &mut self.stride.footprints;
        let all = [first.footprints(), second.footprints(), shared];
        let passages = [0, 1].map(|side| {
            frames[side].map_or_else(Passage::default, |(frame, function)| {
                let nodes = [side, 2].map(|whose| all[whose].in_function(&program, function));
                Passage::new(kept[side], frame, nodes.concat())
            })
        });
        for footprints in all {
            footprints.start(&program);
            for (_, function) in frames.into_iter().flatten() {
                footprints.wipe(&program, function);
            }
        }
        passages
    }
}

fn stacks(checkpoint: Option<&Snapshot>) -> [Position; 2] {
    [0, 1]
        .map(|side| checkpoint.map_or_else(Position::default, |it| it.walkers[side].stack.clone()))
}

impl Serialize for Trail {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.checkpoints.iter().enumerate().map(|(index, it)| {
            let before = stacks(self.checkpoints[..index].last());
            let growth = [0, 1].map(|side| it.walkers[side].stack.growth_from(&before[side]));
            (it, growth, &self.passages[index])
        }))
    }
}

impl<'de> Deserialize<'de> for Trail {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = Vec::<(Snapshot, [Growth; 2], [Passage; 2])>::deserialize(deserializer)?;
        let (mut trail, mut before) = (Self::default(), stacks(None));
        for (mut checkpoint, growths, passages) in written {
            for (side, growth) in growths.into_iter().enumerate() {
                before[side] = before[side].grown(growth);
                checkpoint.walkers[side].stack = before[side].clone();
            }
            trail.push(checkpoint, passages);
        }
        Ok(trail)
    }
}
