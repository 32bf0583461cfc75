//! Writes a random program twice: as text, and as graphs for the oracle to run.
//!
//! A program stirs one number, `s`, and decides by its bits. Its input is stirred in here and
//! there, and `s` is sometimes reset, so two runs keep parting and meeting. Whatever could repeat
//! for ever burns `fuel`.

use std::fmt::Write;

use fastrand::Rng;

use crate::oracle::{Action, Condition, Graph, Node};

pub const FUNCTIONS: usize = 6;
pub const COUNTERS: usize = 64;
pub const MAX_DEPTH: u32 = 4;

#[derive(Default)]
pub struct Writer {
    pub rng: Rng,
    pub text: String,
    pub lines: u32,
    pub function: usize,
    pub graph: Graph,
    /// The node that the next statement follows.
    pub here: usize,
    pub counters: usize,
    pub labels: Vec<usize>,
    pub unplaced: Vec<usize>,
    pub breaks: Vec<usize>,
    pub continues: Vec<usize>,
    /// There, tests with no effect make one decision together.
    pub is_for_gcc: bool,
}

impl Writer {
    /// Gives the number of the line.
    pub fn line(&mut self, text: &str) -> u32 {
        writeln!(self.text, "{text}").unwrap();
        self.lines += text.lines().count() as u32;
        self.lines
    }

    pub fn node(&mut self) -> usize {
        self.graph.push(Node::default());
        self.graph.len() - 1
    }

    /// Ends the current node. Nothing leads to what follows until `here` is set again.
    pub fn end(&mut self, action: Action, line: u32, next: &[usize]) {
        let next = next.to_vec();
        self.graph[self.here] = Node { action, line, next };
        self.here = self.node();
    }

    /// Gives the function's graph. Under GCC, a node that does nothing is no place.
    pub fn finish(&mut self) -> Graph {
        let mut graph = std::mem::take(&mut self.graph);
        for node in (0..graph.len()).filter(|_| self.is_for_gcc) {
            let onward = |&at: &usize| {
                graph[at]
                    .next
                    .first()
                    .copied()
                    .filter(|_| matches!(graph[at].action, Action::Nothing))
            };
            let past_empty = |&to: &usize| std::iter::successors(Some(to), onward).last();
            graph[node].next = graph[node].next.iter().filter_map(past_empty).collect();
        }
        graph
    }

    pub fn jump(&mut self, to: usize) {
        self.end(Action::Nothing, 0, &[to]);
    }

    pub fn fall_into(&mut self, node: usize) {
        self.jump(node);
        self.here = node;
    }

    pub fn act(&mut self, action: Action, text: &str) {
        let (line, next) = (self.line(text), self.node());
        self.end(action, line, &[next]);
        self.here = next;
    }

    pub fn bits(&mut self, one_in: u32) -> Condition {
        let shift = self.rng.u32(8..28);
        Condition::Bits { shift, one_in }
    }

    /// One or more tests, joined by `&&` and `||`.
    pub fn condition(&mut self, one_in: u32) -> Condition {
        let first = self.bits(one_in);
        match self.rng.u32(..6) {
            0 => Condition::Both(first.into(), self.condition(2).into()),
            1 => Condition::Either(first.into(), self.condition(one_in).into()),
            _ => first,
        }
    }
}
