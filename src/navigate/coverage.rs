//! Which instructions each run executed in one call or iteration, its inner loops included and its
//! callees not.
//!
//! That may take a long walk, so it is done a slice at a time. The walkers stop only for what they
//! have not seen yet. They go from checkpoint to checkpoint through long calls, and wherever the
//! first pass has noted that nothing new is executed.

use std::time::Instant;

use provscope_trace::merge::{CheckpointList, Interval, Snapshot};
use provscope_trace::position::{Level, LevelKind, Node, Position};
use provscope_trace::program::Program;
use provscope_trace::walk::{self, Walker, Watch};
use rustc_hash::FxHashSet;

use super::{Navigator, Target};

pub struct Coverage {
    /// For each run, the block starts and calls that it has been seen to execute.
    pub nodes: [FxHashSet<Node>; 2],
    /// Of the runs that are still inside.
    walks: [Option<Walk>; 2],
}

/// One run's way through the call or iteration.
struct Walk {
    side: usize,
    at: walk::Snapshot,
    depth: usize,
    /// The innermost levels of the call or iteration, which tell it from any other.
    signature: Vec<Level>,
    unseen: Watch,
}

impl Navigator {
    /// Starts on the call or iteration that is the last of `levels`.
    pub fn coverage(&mut self, levels: &Position) -> Coverage {
        self.seeker.go_to(&Target::at(levels));
        let [first, second] = self.seeker.merge.snapshot().walkers;
        Coverage {
            nodes: Default::default(),
            walks: [(0, first), (1, second)]
                .map(|(side, at)| Walk::new(&self.seeker.program, side, at, levels)),
        }
    }

    /// Makes at least one move in each run, and more until the deadline.
    pub fn cover(&mut self, coverage: &mut Coverage, deadline: Instant) {
        let checkpoints = &*self.seeker.checkpoints;
        let go_on = |walk: &mut Option<Walk>, walker: &mut Walker, nodes: &mut FxHashSet<Node>| {
            walk.take_if(|walk| !walk.go_on(walker, checkpoints, nodes, deadline));
        };
        let [first_walk, second_walk] = &mut coverage.walks;
        let [first_nodes, second_nodes] = &mut coverage.nodes;
        self.seeker.merge.lend_walkers(|[first, second]| {
            rayon::join(
                || go_on(first_walk, first, first_nodes),
                || go_on(second_walk, second, second_nodes),
            )
        });
    }
}

impl Coverage {
    pub fn is_complete(&self) -> bool {
        self.walks.iter().all(Option::is_none)
    }
}

impl Walk {
    /// `None` unless the run is at the start of `levels`.
    fn new(program: &Program, side: usize, at: walk::Snapshot, levels: &Position) -> Option<Self> {
        (!at.has_ended() && at.stack().starts_with(levels)).then_some(())?;
        let own = at.stack().prefix(levels.len());
        let loops = own.outwards().position(|it| it.kind == LevelKind::Frame)?;
        let mut signature: Vec<_> = own.outwards().take(loops + 2).collect();
        let function = signature[loops].function;
        let hidden = |start| u32::from(program.is_hidden(start));
        let nodes = (program.blocks(function)).flat_map(|(start, block)| {
            start.0 + hidden(start)..=start.0 + block.calls.len() as u32
        });
        signature.reverse();
        Some(Self {
            side,
            at,
            depth: levels.len(),
            signature,
            unseen: Watch::new(program, nodes.map(Node)),
        })
    }

    /// Says whether there is more to walk.
    fn go_on(
        &mut self,
        walker: &mut Walker,
        checkpoints: &CheckpointList,
        nodes: &mut FxHashSet<Node>,
        deadline: Instant,
    ) -> bool {
        walker.restore(&self.at);
        loop {
            nodes.insert(self.move_on(walker, checkpoints));
            let around = walker.stack_from(self.depth - self.signature.len());
            let is_inside = around.starts_with(&self.signature);
            if !is_inside || walker.state().ended().is_some() {
                return false;
            }
            if Instant::now() > deadline {
                self.at = walker.snapshot();
                return true;
            }
        }
    }

    /// Gives the instruction that the walker was at, or under.
    fn move_on(&mut self, walker: &mut Walker, checkpoints: &CheckpointList) -> Node {
        let inner = walker.stack_from(self.depth);
        let loops = inner.iter().position(|it| it.kind == LevelKind::Frame);
        let callee = loops.map(|loops| inner[loops]);
        let node = callee.unwrap_or(walker.event()).node;
        self.unseen.remove(node);
        if let Some(checkpoint) = self.last_with_nothing_new(walker, checkpoints) {
            walker.restore(checkpoint);
        } else if let Some(loops) = loops {
            self.pass_checkpoints(walker, checkpoints.checkpoints(), self.depth + loops);
            walker.leave(self.depth + loops, false, u64::MAX);
        } else {
            walker.run_to(&self.unseen, self.depth, u64::MAX);
        }
        node
    }

    /// The last checkpoint ahead up to which the run stays inside and executes nothing unseen.
    fn last_with_nothing_new<'a>(
        &self,
        walker: &Walker,
        list: &'a CheckpointList,
    ) -> Option<&'a walk::Snapshot> {
        let (all, now) = (list.checkpoints(), walker.state().blocks());
        let behind = all.partition_point(|it| it.walkers[self.side].blocks() < now);
        let has_nothing_new = |intervals: &[Interval; 2]| {
            let nodes = intervals[self.side].executed_at(self.depth);
            nodes.is_some_and(|nodes| !nodes.iter().any(|node| self.unseen.contains(*node)))
        };
        let ahead = all[behind..].iter().zip(&list.intervals()[behind..]);
        let (last, _) = ahead.take_while(|(_, it)| has_nothing_new(it)).last()?;
        Some(&last.walkers[self.side]).filter(|last| last.blocks() > now)
    }

    /// Goes to the last checkpoint that is still in the walker's frame at `depth`.
    fn pass_checkpoints(&self, walker: &mut Walker, all: &[Snapshot], depth: usize) {
        let now = walker.snapshot();
        let later =
            &all[all.partition_point(|it| it.walkers[self.side].blocks() <= now.blocks())..];
        let is_inside = |it: &Snapshot| it.walkers[self.side].stack().shared(now.stack()) > depth;
        if later.first().is_some_and(is_inside) {
            walker.restore(&later[later.partition_point(is_inside) - 1].walkers[self.side]);
        }
    }
}
