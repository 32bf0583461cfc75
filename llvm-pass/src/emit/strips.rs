//! Makes a counted loop write its values as [`Strip`]s.
//!
//! ```text
//! start:  make room; filled = 0
//! header: if (the loop's own test && filled < most) { body; filled += 1; goto header }
//!         close the strip; if (filled == most) goto start
//! ```
//!
//! The inner loop has one exit and no check, so it vectorises where the plain one does.

use provscope_plan::values::{self, Chosen};
use provscope_trace::computed::Strip;
use provscope_trace::map::Loop;

use super::emitter::Emitter;
use crate::flow::Flow;
use crate::ir::{Instruction, Value};
use crate::values::Number;

pub struct Strips<'a> {
    /// Those of one iteration, in order.
    values: Vec<&'a Chosen<Number>>,
    /// The header's first instruction and its last.
    header: [Instruction; 2],
    stays_if_true: bool,
    latch: Instruction,
}

impl<'a> Strips<'a> {
    /// `None` if the loop has no values that matter.
    pub fn of(flow: &Flow, counted: &Loop, chosen: &'a [Chosen<Number>]) -> Option<Self> {
        let members = flow.members(counted);
        let (header, values) = (members[0].block, values::in_strip(chosen, counted));
        (!values.is_empty()).then(|| Self {
            values,
            header: [header.start(), header.terminator()],
            stays_if_true: counted.contains(members[0].successors[0]),
            latch: members[members.len() - 1].block.terminator(),
        })
    }

    /// `exit` ends a block on the loop's way out. There, `counter` holds how often the header ran.
    pub fn emit(&self, code: &Emitter, [counter, filled]: [Value; 2], exit: Instruction) {
        let (build, [first, test], sites) = (&code.build, self.header, self.values.len());
        let number = |number: usize| code.word.constant(number as u64);
        let load = |local| build.load(code.word, local).value();
        let most = number(Strip::max_iterations(sites));
        let value_at = |index: usize| {
            let earlier = build.multiply(load(filled), number(8 * sites));
            build.add(earlier, number(Strip::offset(sites + index)))
        };

        let outer = self.latch.successors()[0];
        code.check_values_before(first);
        build.store(number(0), filled);
        self.latch.redirect_edge(outer, first.split_before());

        build.before(test);
        let own = test.condition().expect("the header decides");
        test.set_condition(match self.stays_if_true {
            true => build.and(own, build.below(load(filled), most)),
            false => build.or(own, build.at_least(load(filled), most)),
        });
        for (index, it) in self.values.iter().enumerate() {
            build.before(it.value.at);
            code.store_among_values(value_at(index), code.bits_of(it.value.value, it.site));
        }
        build.before(self.latch);
        build.store(build.add(load(filled), number(1)), filled);

        build.before(exit);
        let iterations = build.shift(load(filled), number(Strip::ITERATIONS_SHIFT as usize));
        let word = build.add(iterations, code.word.constant(Strip::word(sites)));
        code.store_entry(load(counter), word);
        for (index, it) in self.values.iter().enumerate() {
            code.store_among_values(
                number(Strip::offset(index)),
                code.word.constant(it.site.word()),
            );
        }
        code.advance_values(value_at(0));
        build.store(build.add(load(counter), load(filled)), counter);
        build.jump_if(build.equal(load(filled), most), outer, exit);
        build.store(build.add(load(counter), number(1)), counter);
    }
}
