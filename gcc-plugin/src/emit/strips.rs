//! Makes a counted loop write its values as [`Strip`]s.
//!
//! ```text
//! start: make room; filled = 0
//! ring:  { body; filled += 1 } while (the loop's own test && filled < most)
//!        close the strip; if (the loop may have more to do) goto start
//! ```
//!
//! A test at the loop's top runs once more for each full strip, so it must have no effect.

use provscope_plan::values::{self, Chosen};
use provscope_trace::computed::Strip;
use rustc_hash::FxHashSet;

use super::emitter::{Emitter, past};
use crate::flow::Plan;
use crate::gimple::build::{Access, Test, constant, variable};
use crate::gimple::{Block, Edge};
use crate::rings::Ring;
use crate::values::{Found, Made};

pub struct Strips<'a> {
    ring: &'a Ring,
    values: Vec<&'a Chosen<Made<'a>>>,
    start: Block,
    /// From there into the ring.
    entry: Edge,
}

impl<'a> Strips<'a> {
    /// It must come before any code is added, since it moves the rings' back edges.
    pub fn place(plan: &Plan, found: &'a Found<'a>) -> Vec<Self> {
        let counted = plan.flow.loops.iter().filter(|it| it.counted);
        let counted = FxHashSet::from_iter(counted.map(|it| it.header));
        // The copies of a clean-up share their code.
        let mut seen = FxHashSet::default();
        let place = |ring: &'a Ring| {
            let values = values::in_strip(&found.chosen, &ring.of);
            let start = ring.back.facts().to?;
            let is_wanted = counted.contains(&ring.of.header) && !values.is_empty();
            (is_wanted && seen.insert(ring.test)).then(|| Self {
                ring,
                values,
                start,
                entry: ring.back.wrap_loop(),
            })
        };
        found.rings.iter().filter_map(place).collect()
    }

    /// It must come before the code that writes the loop's count.
    pub fn emit(&self, code: &Emitter) {
        let (build, ring, sites) = (&code.build, self.ring, self.values.len());
        let number = |number: usize| constant(number as u64);
        let ([earlier, filled, next], most) =
            ([(); 3].map(|()| variable()), Strip::max_iterations(sites));
        let cursor = build.on(self.entry, || {
            let cursor = code.check_values();
            build.assign(earlier, code.repeats);
            build.assign(filled, number(0));
            build.assign(next, build.add(cursor, number(Strip::offset(sites))));
            cursor
        });
        for (index, it) in self.values.iter().enumerate() {
            build.on(it.value.split().expect("a ring goes on"), || {
                let place = Access {
                    is_in_strip: true,
                    ..past(next, 8 * index)
                };
                build.store(place, it.value.bits(build, true), 8);
                if index + 1 == sites {
                    build.assign(filled, build.add(filled, number(1)));
                    build.assign(next, build.add(next, number(8 * sites)));
                }
            });
        }
        let would_stay = ring.test.stay_below(ring.stay, filled, number(most));
        build.on(ring.exit, || {
            let iterations = build.shift(filled, Strip::ITERATIONS_SHIFT);
            code.store_entry(earlier, build.add(iterations, constant(Strip::word(sites))));
            for (index, it) in self.values.iter().enumerate() {
                build.store(
                    past(cursor, Strip::offset(index)),
                    constant(it.site.word()),
                    8,
                );
            }
            build.assign(cursor, next);
            let goes_on = match ring.tests_last {
                true => Test::Equal(build.word(would_stay), number(1)),
                false => Test::Equal(filled, number(most)),
            };
            let resume = || {
                build.assign(code.repeats, build.add(earlier, filled));
                build.resume(self.start);
            };
            build.branch(goes_on, resume, || {});
        });
    }
}
