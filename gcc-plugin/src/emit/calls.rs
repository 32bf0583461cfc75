//! The code around calls, and where exceptions and `longjmp`s land.

use provscope_plan::CallKind;
use provscope_plan::graph::distinct;
use provscope_trace::{hooks, token};
use rustc_hash::FxHashSet;

use super::emitter::{Emitter, Order};
use crate::flow::{Graph, Plan};
use crate::gimple::build::{Test, constant, stack_slot, variable};
use crate::gimple::{StatementFacts, Value};

pub struct Calls<'a> {
    graph: &'a Graph<'a>,
    plan: &'a Plan,
    by_node: Vec<Vec<(&'a StatementFacts, CallKind)>>,
    function_id: u64,
    has_setjmp: bool,
    /// The limit and the stream's offset at the entry. They tell which frame a jump landed in.
    frame: [Value; 2],
    /// The cursor and the limit before a `vfork`.
    at_vfork: [Value; 2],
}

impl<'a> Calls<'a> {
    pub fn new(graph: &'a Graph<'a>, plan: &'a Plan, function_id: u64) -> Self {
        let by_node: Vec<Vec<_>> = Vec::from_iter(
            plan.flow
                .nodes
                .iter()
                .map(|it| graph.calls(it.block).collect()),
        );
        let has = |kind| by_node.iter().flatten().any(|it| it.1 == kind);
        // A signal handler may jump from a call that GCC believes cannot.
        let locals = |is_kept| [(); 2].map(|()| if is_kept { stack_slot() } else { variable() });
        Self {
            graph,
            plan,
            function_id,
            has_setjmp: has(CallKind::SetJump),
            frame: locals(has(CallKind::SetJump)),
            at_vfork: locals(has(CallKind::Vfork)),
            by_node,
        }
    }

    pub fn at(&self, node: u32, at: usize) -> (&'a StatementFacts, CallKind) {
        self.by_node[node as usize][at]
    }

    pub fn save_frame(&self, code: &Emitter) {
        if self.has_setjmp || self.pads().next().is_some() {
            code.build.assign(self.frame[0], code.limit());
            code.build.assign(self.frame[1], code.stream_offset());
        }
    }

    fn pads(&self) -> impl Iterator<Item = u32> {
        let nodes = self
            .plan
            .live
            .iter()
            .map(|&it| &self.plan.flow.nodes[it as usize]);
        let throwing = nodes.filter(|it| self.graph.groups[it.block].landing.is_some());
        distinct(throwing.map(|it| it.landings[0]))
            .filter(|it| self.plan.live.binary_search(it).is_ok())
    }

    fn resume(&self, code: &Emitter, node: u32) {
        let [limit, start] = self.frame.map(|it| code.build.copy(it));
        code.call_recorder(
            hooks::RESUME,
            &[
                limit,
                start,
                constant(self.function_id),
                constant(node.into()),
            ],
        );
    }

    pub fn emit(&self, code: &Emitter) {
        // Go backwards, because splitting a block takes time for each statement after the split.
        let mut done = FxHashSet::default();
        for &(node, at) in self.plan.calls.iter().rev() {
            let (call, kind) = self.at(node, at);
            match kind {
                // The copies of a clean-up share their calls.
                _ if !done.insert(call.handle) => {}
                CallKind::Pure => {}
                CallKind::Known(_) => around(code, call, Order::Free, || {}),
                CallKind::Hidden => around(code, call, Order::Free, || code.check()),
                // GCC assumes what `operator new` and the like touch, but a program may replace them.
                CallKind::Open => around(code, call, Order::Fixed, || {
                    code.write_token(token::RETURNED.into())
                }),
                CallKind::Indirect => indirect(code, call),
                CallKind::Muted => muted(code, call),
                CallKind::SetJump => returning_twice(code, call, || {
                    self.resume(code, self.plan.flow.nodes[node as usize].successors[0]);
                }),
                CallKind::Vfork => returning_twice(code, call, || {
                    code.build.assign(code.cursor, self.at_vfork[0]);
                    code.hand_over(code.build.copy(self.at_vfork[1]));
                }),
            }
        }
        for pad in self.pads() {
            let first = self.graph.groups[self.plan.flow.nodes[pad as usize].block].pieces[0];
            code.build.on(
                self.graph.body.pieces[first as usize].block.split_start(),
                || {
                    self.resume(code, pad);
                    code.check();
                },
            );
        }
    }

    /// The child stays muted. No code may come between a `vfork` and the start of its block.
    pub fn mute_vforks(&self, code: &Emitter) {
        let calls = self.plan.calls.iter().map(|&(node, at)| self.at(node, at));
        let blocks = calls
            .filter(|it| it.1 == CallKind::Vfork)
            .filter_map(|it| it.0.block);
        for edge in blocks
            .flat_map(|it| it.incoming())
            .filter(|it| !it.facts().is_abnormal)
        {
            code.build.on(edge, || {
                code.build.assign(self.at_vfork[0], code.cursor);
                code.build.assign(self.at_vfork[1], code.limit());
                code.hand_over(constant(0));
            });
        }
    }
}

fn around(code: &Emitter, call: &StatementFacts, order: Order, then: impl FnOnce()) {
    code.after(call, || {
        code.reload_cursor(order);
        then();
    });
    code.before(call, || code.save_cursor(order));
}

/// At the second return, no register holds what it did.
fn returning_twice(code: &Emitter, call: &StatementFacts, recover: impl FnOnce()) {
    code.after(call, || {
        code.build
            .if_nonzero(code.build.result_of(call.handle), || {
                code.start(false);
                recover();
            });
        code.check();
    });
}

fn indirect(code: &Emitter, call: &StatementFacts) {
    let pointer = call.pointer.expect("an indirect call has a pointer");
    let [before, target] = code.before(call, || [code.stream_offset(), code.build.word(pointer)]);
    around(code, call, Order::Free, || {
        let untraced = || {
            code.build.expect_rarely();
            code.call_recorder(hooks::FOREIGN, &[target]);
        };
        code.build
            .branch(Test::Equal(before, code.stream_offset()), untraced, || {});
        code.write_token(token::RETURNED.into());
    });
}

fn muted(code: &Emitter, call: &StatementFacts) {
    let limit = variable();
    code.after(call, || {
        code.reload_values();
        code.hand_over(limit);
    });
    code.before(call, || {
        code.build.assign(limit, code.limit());
        code.hand_over(constant(0));
    });
}
