//! Which blocks of the compared programs have edited lines.

use std::collections::BTreeSet;

use provscope_trace::position::{FunctionIndex, Level, LevelKind};
use provscope_trace::program::Program;

use crate::align::Alignment;
use crate::navigate::lines::blocks_on;

pub struct Edited(BTreeSet<(FunctionIndex, u32)>);

impl Edited {
    pub fn of(alignment: &Alignment) -> Self {
        let (program, mut blocks) = (&alignment.program, BTreeSet::new());
        for (side, stretches) in alignment.changes.stretches().iter().enumerate() {
            let spots = blocks_on(program, stretches)
                .into_keys()
                .filter_map(|it| program.spot(it));
            let own = spots.filter(|it| program.is_in_run(it.function_index, side));
            blocks.extend(own.map(|it| (it.function_index, it.block_index)));
        }
        Self(blocks)
    }

    /// Whether the code from one child of a call or iteration to another has any. A lone call
    /// stands for its callee.
    pub fn is_within(&self, program: &Program, [first, last]: [Level; 2], is_call: bool) -> bool {
        if is_call {
            return self
                .0
                .range((first.function, 0)..=(first.function, u32::MAX))
                .next()
                .is_some();
        }
        let Some((from, to)) = program.spot(first.node).zip(program.spot(last.node)) else {
            return false;
        };
        let mut loops = to
            .function
            .loops
            .iter()
            .filter(|_| last.kind == LevelKind::Loop);
        let end = loops
            .find(|it| it.header == to.block_index)
            .map_or(to.block_index + 1, |it| it.end);
        let function = from.function_index;
        let blocks = (function, from.block_index)..(function, end.max(from.block_index));
        self.0.range(blocks).next().is_some()
    }
}
