//! A program that recurses again and again, and branches in every frame on its way up. The
//! benchmarks use this too.

use provscope_trace::map::{Callee, Exit, Module};
use provscope_trace::token;

use crate::synthetic::{block, function, module};

pub fn program() -> Module {
    let main = vec![
        block(1, &[], Exit::Jump(1)),
        block(2, &[Callee::Known(1)], Exit::Decide(vec![1, 2])),
        block(3, &[], Exit::Return),
    ];
    let descend = vec![
        block(10, &[], Exit::Decide(vec![1, 3])),
        block(11, &[Callee::Known(1)], Exit::Decide(vec![2, 3])),
        block(12, &[], Exit::Jump(3)),
        block(13, &[], Exit::Return),
    ];
    module(vec![
        function("main", main, &[(1, 2, false)]),
        function("descend", descend, &[]),
    ])
}

/// The decisions of a run that goes to `depth` so many times. `way_up` picks those branches.
pub fn dive(tokens: &mut Vec<u8>, depth: usize, dives: usize, way_up: bool) {
    let mut decide = |second_way: bool| token::push_decision(tokens, second_way.into());
    for done in 1..=dives {
        (0..=depth).for_each(|level| decide(level == depth));
        (0..depth).for_each(|_| decide(way_up));
        decide(done == dives);
    }
}
