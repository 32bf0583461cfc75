//! Adds to a function the code that its plan calls for.
//!
//! Code on one edge runs in the order in which it was added, so the steps below keep that order.

mod calls;
mod decisions;
mod emitter;
mod sharing;
mod strips;
mod values;

use provscope_plan::library::MUTEX_CALLS;
use provscope_plan::{CallKind, Cost, Point};
use provscope_trace::strands::hook;
use provscope_trace::{hooks, token};

use crate::flow::{Graph, Plan};
use crate::gimple::Function;
use crate::gimple::build::{Builder, constant};
use crate::marks::Mark;
use crate::runtime::Runtime;
use crate::select::Selection;
use crate::values::Found;
use calls::Calls;
use decisions::Decisions;
use emitter::Emitter;
use strips::Strips;
use values::Values;

/// Points each call that the map predicts at its private body.
pub fn redirect_calls(graph: &Graph, selection: &Selection) {
    graph.body.function.edit(|| {
        for (call, kind) in (0..graph.groups.len()).flat_map(|group| graph.calls(group)) {
            if let CallKind::Known(body) = kind {
                call.handle.redirect(selection.bodies[body].function);
            }
        }
    });
}

pub fn function(runtime: &Runtime, graph: &Graph, plan: &Plan, values: &Found, id: u64) {
    if plan.cost != Cost::Nothing {
        (graph.body.function).edit(|| instrument(&Emitter::new(runtime), graph, plan, values, id));
    }
}

fn instrument(code: &Emitter, graph: &Graph, plan: &Plan, values: &Found, id: u64) {
    let (decisions, calls) = (Decisions::new(graph, plan), Calls::new(graph, plan, id));
    let strips = Strips::place(plan, values);
    let values = Values::place(plan, &values.chosen);
    code.build.at_entry(|| {
        code.start(!graph.body.private);
        if !graph.body.private {
            code.write_token(token::word(token::ENTRY, id));
        } else if plan.cost == Cost::Unbounded {
            code.check();
        }
        calls.save_frame(code);
    });
    for &point in &plan.checks {
        if let Point::Call(node, at) = point {
            code.before(calls.at(node, at).0, || code.check());
        }
    }
    calls.emit(code);
    values.emit(code, graph, plan);
    strips.iter().for_each(|it| it.emit(code));
    for &point in &plan.checks {
        if let Point::Exit(node) = point {
            decisions.on_leaving(code, node, || code.check());
        }
    }
    let constructs = &graph.body.constructs.shared;
    (constructs.iter()).for_each(|it| sharing::begin(code, graph, &decisions, it));
    decisions.emit(code);
    (constructs.iter()).for_each(|it| sharing::end(code, graph, it));
    for &point in &plan.checks {
        if let Point::Start(node) = point {
            decisions.on_entering(code, node, || code.check());
        }
    }
    calls.mute_vforks(code);
}

/// Takes out the marks, and adds the hooks that untraced functions need too.
pub fn hooks(runtime: &Runtime, selection: &Selection) {
    for (function, calls) in &selection.calls {
        function.edit(|| {
            let build = Builder::default();
            if selection.untraceable.contains(function) {
                build.at_entry(|| runtime.call(&build, hooks::UNTRACEABLE, &[]));
            }
            if function.symbol().contains("._omp_fn.") && !function.facts().is_offloaded {
                build.at_entry(|| {
                    let arguments = [
                        constant(hook::BODY),
                        build.address(function.value()),
                        constant(0),
                    ];
                    runtime.call(&build, hook::NAME, &arguments)
                });
            }
            for call in calls {
                let (mark, symbol) = (Mark::of(call), call.callee.map(Function::symbol));
                let event = match mark {
                    Some(Mark::Turn) => Some(hook::TURN),
                    Some(Mark::TurnDone) => Some(hook::END_TURN),
                    _ => (MUTEX_CALLS
                        .iter()
                        .find(|it| Some(it.0) == symbol.as_deref()))
                    .map(|it| it.1),
                };
                if let Some(event) = event.filter(|_| !function.facts().is_offloaded) {
                    let arguments = [event, 0, 0].map(constant);
                    build.on(call.handle.split_before(), || {
                        runtime.call(&build, hook::NAME, &arguments)
                    });
                }
                if mark.is_some() {
                    call.handle.remove();
                }
            }
        });
    }
}
