//! What a span of the outline holds, found from the two points that bound it.

use std::ops::Range;

use provscope_trace::position::{Key, Level, LevelKind, Node, Position};
use provscope_trace::program::{Program, ROOT};
use rustc_hash::FxHashMap;

use super::span::{Scope, Span};
use crate::align::{Numbers, Presence};
use crate::findings::Place;
use crate::navigate::{Navigator, Parting, Step, Target};
use crate::tui::keys::Direction;

/// The divergences and MPI calls of one rank that the keys jump to.
pub struct Landmarks {
    /// The numbers of the divergences that are neither polling noise nor ignored.
    pub significant: Numbers,
    /// The first run's MPI calls that the second makes with another content or outcome.
    pub differing: Numbers,
}

/// One child of a scope, as one of its events shows it.
#[derive(Clone, Debug)]
pub struct Child {
    pub presence: Presence,
    /// In each run's own build. A run that lacks the event has the other's.
    pub levels: [Level; 2],
    /// Set if the child is an event after which the runs part.
    pub parting: Option<Parting>,
    /// The OpenMP thread that ran the event in each run.
    pub threads: [Option<u16>; 2],
}

impl Child {
    pub fn level(&self) -> Level {
        self.levels[0]
    }

    pub fn key(&self) -> Key {
        self.level().key
    }
}

/// A point between two children.
#[derive(Clone, Debug)]
pub struct Edge {
    pub previous: Option<Child>,
    pub next: Option<Child>,
    blocks: [u64; 2],
    calls: [u64; 2],
    divergences: u64,
    rejoin: Option<[Node; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Event,
    /// One call, perhaps with its return.
    Call,
    Iteration,
    /// Several of one loop.
    Iterations,
    /// Several calls under one instruction.
    Callbacks,
    Stretch,
}

#[derive(Clone, Debug)]
pub struct Summary {
    pub(super) span: Span,
    pub first: Child,
    pub last: Child,
    pub blocks: [u64; 2],
    /// Indices into each run's call log.
    pub calls: [Range<u64>; 2],
    pub ordinals: Range<u64>,
    /// Of the divergences, those that are neither polling noise nor ignored.
    pub significant: u64,
    pub polls: u64,
    /// MPI calls that both runs make, with another content or outcome.
    pub differing: u64,
    /// Where the runs come together again, if they do right after this.
    pub rejoin: Option<[Node; 2]>,
}

impl Summary {
    pub fn shape(&self) -> Shape {
        let (first, last) = (self.first.level(), self.last.level());
        let alone = first.key == last.key;
        match first.kind {
            _ if first.key.point != last.key.point => Shape::Stretch,
            LevelKind::Loop if last.kind != LevelKind::Loop => Shape::Stretch,
            LevelKind::Loop if alone => Shape::Iteration,
            LevelKind::Loop => Shape::Iterations,
            LevelKind::Frame if alone || self.is_call_and_return() => Shape::Call,
            _ if alone => Shape::Event,
            _ => Shape::Callbacks,
        }
    }

    fn is_call_and_return(&self) -> bool {
        let (first, last) = (self.first.level(), self.last.level());
        last.kind == LevelKind::Return
            && (first.key.count, first.function) == (last.key.count, last.function)
            && self.first.presence == self.last.presence
    }

    /// Where it starts in each run's source; for a divergence, what decided.
    pub fn places(&self, program: &Program) -> [Place; 2] {
        let parting = (self.first.parting.as_ref()).filter(|_| self.shape() == Shape::Event);
        let node = |level: Level| match level.kind {
            LevelKind::Frame | LevelKind::Return if level.node == ROOT => {
                program.entry(level.function)
            }
            _ => level.node,
        };
        let nodes = parting.map_or(self.first.levels.map(node), |parting| parting.site);
        nodes.map(|node| Place::of_node(program, node))
    }

    /// The run that has these events, if the other has none of them.
    pub fn only(&self) -> Option<usize> {
        let Presence::Only(side) = self.first.presence else {
            return None;
        };
        let other_is_idle = self.blocks[1 - side] == 0 && self.calls[1 - side].is_empty();
        (other_is_idle && self.last.presence == self.first.presence).then_some(side)
    }

    /// Whether both runs have every event of this.
    pub fn is_same_path(&self) -> bool {
        let ends = [self.first.presence, self.last.presence];
        ends == [Presence::Both; 2] && self.ordinals.is_empty()
    }
}

pub struct Summariser {
    pub navigator: Navigator,
    pub landmarks: Landmarks,
    base: Position,
    edges: FxHashMap<(Scope, Key), Edge>,
}

impl Summariser {
    pub fn new(navigator: Navigator, landmarks: Landmarks) -> Self {
        Self {
            navigator,
            landmarks,
            base: Position::default(),
            edges: FxHashMap::default(),
        }
    }

    pub fn base(&self) -> &Position {
        &self.base
    }

    pub fn set_base(&mut self, position: &Position) {
        self.base = position.clone();
        self.edges.clear();
    }

    pub fn first_step(&mut self, span: &Span) -> Step {
        let target = self.target(&span.scope, span.from);
        self.navigator.seek(&target)
    }

    /// `None` if neither run has anything there.
    pub fn summarise(&mut self, span: &Span) -> Option<Summary> {
        let start = self.edge(&span.scope, span.from);
        let first = start.next.filter(|child| span.contains(child.key()))?;
        let end = self.edge(&span.scope, span.to);
        let ordinals = start.divergences..end.divergences;
        // Threads log their calls in the order of time, so a later event may have an earlier call.
        let calls = [0, 1].map(|side| start.calls[side]..end.calls[side].max(start.calls[side]));
        Some(Summary {
            span: span.clone(),
            first,
            last: end.previous?,
            blocks: [0, 1].map(|side| end.blocks[side] - start.blocks[side]),
            significant: self.landmarks.significant.count(&ordinals),
            polls: self.navigator.polls.count(&ordinals),
            differing: self.landmarks.differing.count(&calls[0]),
            calls,
            ordinals,
            rejoin: end.rejoin,
        })
    }

    /// The child with a span's first significant divergence, or coming from behind, its last.
    pub fn diverging_child(&mut self, summary: &Summary, direction: Direction) -> Option<Level> {
        let ordinal = direction.nearest(&self.landmarks.significant, &summary.ordinals)?;
        let step = self.navigator.divergence(ordinal)?;
        self.child_in(&summary.span, &step)
    }

    /// The same for MPI calls that differ.
    pub fn differing_child(&mut self, summary: &Summary, direction: Direction) -> Option<Level> {
        let call = direction.nearest(&self.landmarks.differing, &summary.calls[0])?;
        let step = self.navigator.call(0, call)?;
        self.child_in(&summary.span, &step)
    }

    /// The first child in a span that one run has.
    pub fn next_child_of(&mut self, side: usize, span: &Span) -> Option<Level> {
        let target = self.target(&span.scope, span.from);
        let step = self.navigator.seek_in(side, &target);
        self.child_in(span, &step)
    }

    pub fn edge(&mut self, scope: &Scope, key: Key) -> Edge {
        if let Some(edge) = self.edges.get(&(scope.clone(), key)) {
            return edge.clone();
        }
        let target = self.target(scope, key);
        let (before, after) = self.navigator.around(&target);
        let was_apart = (before.as_ref()).is_some_and(|step| step.presence != Presence::Both);
        let events = after.positions.each_ref().map(Position::last);
        let edge = Edge {
            previous: before.and_then(|step| self.child(scope, &step)),
            next: self.child(scope, &after),
            blocks: after.blocks,
            calls: after.calls,
            divergences: after.divergences,
            rejoin: match events {
                [Some(first), Some(second)] if was_apart => Some([first.node, second.node]),
                _ => None,
            },
        };
        self.edges.insert((scope.clone(), key), edge.clone());
        edge
    }

    fn target(&self, scope: &Scope, child: Key) -> Target {
        Target::within(&scope.position(&self.base), child)
    }

    fn child_in(&self, span: &Span, step: &Step) -> Option<Level> {
        let level = self.child(&span.scope, step)?.level();
        span.contains(level.key).then_some(level)
    }

    fn child(&self, scope: &Scope, step: &Step) -> Option<Child> {
        let (position, depth) = (step.position(), scope.depth());
        let level = position.get(depth)?;
        let inside = position.starts_with(&scope.position(&self.base));
        inside.then(|| Child {
            presence: step.presence,
            threads: self.navigator.threads(step),
            levels: [0, 1].map(|side| step.positions[side].get(depth).unwrap_or(level)),
            parting: (step.parting.clone()).filter(|_| position.len() == depth + 1),
        })
    }
}
