//! How many blocks one iteration of each counted loop has, so that iterations can be multiplied.

use super::{Op, Program};
use crate::position::Node;

/// More blocks than this with no token between them are refused, be they an endless loop or not.
/// A counted loop's iterations count one at a time, since its first and last have to be walked.
pub(crate) const MAX_IDLE_BLOCKS: u64 = 1 << 26;

/// How many blocks a function executes: `Some(None)` if that varies, and `None` until it is met.
type Weight = Option<Option<u64>>;

impl Program {
    pub(super) fn weigh_counted_loops(&mut self) {
        let mut weights = vec![None; self.functions.len()];
        for index in 0..self.loops.len() {
            let header = Node(self.loops[index].header);
            if self.loops[index].counted
                && let Some(weight) = self.weigh(header, &mut weights)
            {
                let is_eventless = self.iteration(header).all(|node| self.is_eventless(node));
                let info = &mut self.loops[index];
                (info.weight, info.is_eventless) = (weight, is_eventless);
            }
        }
    }

    /// The instructions of one iteration of a loop that has a weight, its callees' aside.
    pub(crate) fn iteration(&self, header: Node) -> impl Iterator<Item = Node> + '_ {
        std::iter::successors(Some(header), |node| match self.ops[node.0 as usize] {
            Op::Jump(edge) | Op::Stay(edge) => {
                let edge = &self.edges[edge as usize];
                (!edge.iterates).then_some(Node(edge.to))
            }
            _ => Some(Node(node.0 + 1)),
        })
    }

    fn is_eventless(&self, node: Node) -> bool {
        match self.ops[node.0 as usize] {
            Op::Jump(edge) | Op::Stay(edge) => self.edges[edge as usize].hidden,
            op => matches!(op, Op::Start { .. }),
        }
    }

    /// The blocks from `header` to the next iteration, callees' included.
    fn weigh(&self, header: Node, weights: &mut [Weight]) -> Option<u64> {
        let mut open_calls = Vec::new();
        let (mut node, mut blocks) = (header.0 + 1, 1);
        while blocks <= MAX_IDLE_BLOCKS {
            (node, blocks) = match self.ops[node as usize] {
                Op::Known(callee) => match &mut weights[callee.0 as usize] {
                    Some(weight) => (node + 1, blocks + (*weight)?),
                    unset => {
                        *unset = Some(None);
                        open_calls.push((callee, (node, blocks)));
                        (self.entry(callee).0 + 1, 1)
                    }
                },
                Op::Jump(edge) | Op::Stay(edge) => {
                    let edge = &self.edges[edge as usize];
                    if edge.iterates || edge.enters > 0 {
                        return (edge.iterates && open_calls.is_empty()).then_some(blocks);
                    }
                    (edge.to + 1, blocks + 1)
                }
                Op::Return { .. } => {
                    let (callee, at_the_call) = open_calls.pop()?;
                    weights[callee.0 as usize] = Some(Some(blocks));
                    at_the_call
                }
                _ => return None,
            };
        }
        None
    }
}
