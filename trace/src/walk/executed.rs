//! Which instructions a walker has executed lately, at the price of one store for each decision.

use crate::position::{FunctionIndex, Node};
use crate::program::{Op, Program};

/// A flag for each node, or none until [`ExecutedNodes::start`]. Of a fused edge only the first block
/// is flagged, and of skipped iterations only the loop's deciding node.
#[derive(Debug, Default)]
pub(crate) struct ExecutedNodes(Box<[bool]>);

/// A copy of a walker marks nothing, so copying a walker stays cheap.
impl Clone for ExecutedNodes {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl ExecutedNodes {
    pub fn start(&mut self, program: &Program) {
        if self.0.is_empty() {
            self.0 = vec![false; program.ops.len()].into();
        }
    }

    #[inline(always)]
    pub fn mark(&mut self, node: u32) {
        if let Some(flag) = self.0.get_mut(node as usize) {
            *flag = true;
        }
    }

    /// At least the block starts and calls that a function has executed since it was last cleared.
    pub fn in_function(&self, program: &Program, function: FunctionIndex) -> Vec<Node> {
        let (mut nodes, mut expanded) = (Vec::new(), None);
        for node in program.extent(function).0.filter(|&node| self.0[node]) {
            match program.ops[node] {
                Op::Stay(edge) => {
                    let skipped = program.edges[edge as usize].innermost;
                    // A loop's exits come in a row, and each would give all of it again.
                    if expanded.replace(skipped) != Some(skipped) {
                        let header = program.loops[skipped as usize].header;
                        nodes.extend(program.iteration(Node(header)));
                    }
                }
                _ => nodes.extend(program.fused_with(Node(node as u32))),
            }
        }
        nodes
    }

    pub fn clear(&mut self, program: &Program, function: FunctionIndex) {
        self.0[program.extent(function).0].fill(false);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::map::{Block, Exit, Function, Loop, Module};
    use crate::program::LoadedModule;

    #[test]
    fn a_loop_is_listed_once_however_many_ways_it_was_left() {
        let loops = [0, 10].map(|header| Loop {
            header,
            end: header + 10,
            counted: true,
        });
        let exits = loops
            .iter()
            .flat_map(|it| (1..=10).map(|next| Exit::Decide(vec![it.header + next % 10, it.end])));
        let blocks = exits.chain([Exit::Return]).map(|exit| Block {
            exit,
            ..Block::default()
        });
        let function = Function {
            blocks: blocks.collect(),
            loops: loops.into(),
            ..Function::default()
        };
        let module = Module {
            functions: vec![function],
            ..Module::default()
        };
        let modules = [LoadedModule::decode(&module.encode()).unwrap()];
        let program = Program::link([&modules; 2]);
        let mut executed = ExecutedNodes::default();
        executed.start(&program);
        for (deciding, _) in program.loops.iter().flat_map(|it| &it.exits) {
            executed.mark(*deciding);
        }
        let nodes = executed.in_function(&program, FunctionIndex(0));
        assert_eq!(nodes, Vec::from_iter((1..=40).map(Node)));
    }
}
