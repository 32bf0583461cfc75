//! Edges fused with the jumps that follow them, so that a fast move costs one table look-up for
//! each decision, however many blocks lie between.

use super::{Op, Program};
use crate::position::Node;
use crate::token;

/// Longer chains are rare, and following each to its end would take quadratic time.
const MAX_BLOCKS: u8 = 32;

/// Only the last edge in the chain may touch the loops, so a move that is to stop on leaving one never
/// goes too far.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FusedEdge {
    pub first_block: u32,
    pub last_edge: u32,
    /// Where a decision follows at once, its first edge and how many one-byte choices it has.
    pub first_choice: u32,
    pub choices: u8,
    /// Blocks before the one that the last edge goes to.
    pub passed: u8,
    pub iterates: bool,
    /// The last edge is visible, and neither enters nor leaves a loop.
    pub stays: bool,
}

impl Program {
    /// `node`, and if it starts a block that only jumps, the blocks fused with it.
    pub(crate) fn fused_with(&self, node: Node) -> impl Iterator<Item = Node> + '_ {
        let onward = |node: &Node| match self.ops[node.0 as usize..] {
            [Op::Start { .. }, Op::Jump(edge), ..] => Some(Node(self.edges[edge as usize].to)),
            _ => None,
        };
        std::iter::successors(Some(node), onward).take(usize::from(MAX_BLOCKS) + 1)
    }

    pub(super) fn fuse_edges(&mut self) {
        self.fused_edges = (0..self.edges.len() as u32)
            .map(|edge| self.fuse(edge))
            .collect();
    }

    fn fuse(&self, mut last_edge: u32) -> FusedEdge {
        let (first_block, mut passed) = (self.edges[last_edge as usize].to, 0);
        loop {
            let edge = &self.edges[last_edge as usize];
            let stays = edge.leaves == 0 && edge.enters == 0 && !edge.hidden;
            let (first_choice, choices) = match self.ops[edge.next as usize] {
                Op::Jump(onward) if stays && !edge.iterates && passed < MAX_BLOCKS => {
                    (last_edge, passed) = (onward, passed + 1);
                    continue;
                }
                Op::Decide { first_edge, edges } => {
                    (first_edge, edges.min(token::MAX_DECISION.into()) as u8)
                }
                _ => (0, 0),
            };
            return FusedEdge {
                first_block,
                last_edge,
                first_choice,
                choices,
                passed,
                iterates: edge.iterates,
                stays,
            };
        }
    }
}
