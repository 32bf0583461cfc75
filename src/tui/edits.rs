//! Which blocks of the compared programs have edited lines, or lead to some by direct calls.

use std::collections::BTreeSet;

use provscope_trace::map::Callee;
use provscope_trace::position::{FunctionIndex, Level, LevelKind, Node};
use provscope_trace::program::Program;
use rustc_hash::FxHashMap;

use crate::align::Alignment;
use crate::findings::Place;
use crate::navigate::lines::{blocks_on, is_on};

type BlockId = (FunctionIndex, u32);

#[derive(Default)]
pub struct Edited {
    /// For each run, the first edited line of each block that has one.
    lines: [FxHashMap<Node, Place>; 2],
    /// Those blocks, and all that may call them.
    reaching: BTreeSet<BlockId>,
}

impl Edited {
    pub fn of(alignment: &Alignment) -> Self {
        let (program, mut edited) = (&alignment.program, Self::default());
        for (side, stretches) in alignment.changes.stretches().iter().enumerate() {
            for (start, own) in blocks_on(program, stretches) {
                let spot = program
                    .spot(start)
                    .filter(|it| program.is_in_run(it.function_index, side));
                let Some(spot) = spot else { continue };
                let first = spot
                    .block()
                    .lines
                    .iter()
                    .find(|it| is_on(&spot, it, &stretches[own[0]]));
                let place = Place::in_file(stretches[own[0]].0, first.map_or(0, |it| it.line));
                let function = Some(spot.function.name.clone());
                edited.lines[side].insert(start, Place { function, ..place });
                edited
                    .reaching
                    .insert((spot.function_index, spot.block_index));
            }
        }
        if !edited.reaching.is_empty() {
            edited.add_callers(program);
        }
        edited
    }

    fn add_callers(&mut self, program: &Program) {
        let mut callers = FxHashMap::<&str, Vec<BlockId>>::default();
        for function in program.functions() {
            for (index, block) in (0..).zip(&program.function(function).blocks) {
                for call in &block.calls {
                    let name = match &call.callee {
                        Callee::Known(at) => {
                            &program.module_of(function).functions[*at as usize].name
                        }
                        Callee::Open(name) => name,
                        Callee::Indirect => continue,
                    };
                    callers.entry(name).or_default().push((function, index));
                }
            }
        }
        let mut pending = Vec::from_iter(self.reaching.iter().copied());
        while let Some((function, _)) = pending.pop() {
            let own = callers
                .remove(&program.function(function).name[..])
                .unwrap_or_default();
            self.reaching.extend(&own);
            pending.extend(own);
        }
    }

    /// The edited line of one run's event, if that is a block with one.
    pub fn line(&self, side: usize, event: Level) -> Option<&Place> {
        self.lines[side]
            .get(&event.node)
            .filter(|_| event.kind == LevelKind::Block)
    }

    /// Whether the code from one child of a call or iteration to another may run an edit. A lone call
    /// stands for its callee.
    pub fn is_within(&self, program: &Program, [first, last]: [Level; 2], is_call: bool) -> bool {
        if is_call {
            return self
                .reaching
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
        self.reaching.range(blocks).next().is_some()
    }
}
