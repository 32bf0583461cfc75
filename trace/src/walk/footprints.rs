//! Which instructions a walker has executed lately, at the price of one store for each decision.

use crate::position::{FunctionIndex, Node};
use crate::program::{Op, Program};

/// A flag for each node, or none until [`Footprints::start`]. Only the first block of a leap is
/// flagged, and for skipped iterations only their loop's deciding node.
#[derive(Debug, Default)]
pub(crate) struct Footprints(Box<[bool]>);

/// A copy of a walker notes nothing, and costs nothing for it.
impl Clone for Footprints {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Footprints {
    pub fn start(&mut self, program: &Program) {
        if self.0.is_empty() {
            self.0 = vec![false; program.ops.len()].into();
        }
    }

    #[inline(always)]
    pub fn leave_at(&mut self, node: u32) {
        if let Some(flag) = self.0.get_mut(node as usize) {
            *flag = true;
        }
    }

    /// At least the block starts and calls that a function has executed since it was last wiped.
    pub fn in_function(&self, program: &Program, function: FunctionIndex) -> Vec<Node> {
        let mut nodes = Vec::new();
        for node in program.extent(function).0.filter(|&node| self.0[node]) {
            match program.ops[node] {
                Op::Stay(edge) => {
                    let skipped = &program.loops[program.edges[edge as usize].innermost as usize];
                    nodes.extend(program.iteration(Node(skipped.header)));
                }
                _ => nodes.extend(program.leapt_from(Node(node as u32))),
            }
        }
        nodes
    }

    pub fn wipe(&mut self, program: &Program, function: FunctionIndex) {
        self.0[program.extent(function).0].fill(false);
    }
}
