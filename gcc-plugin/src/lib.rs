//! The GCC plugin: makes a file record its decisions, and embeds the map that explains them.
//!
//! It runs once all functions are lowered and none is optimised, since the ids in tokens depend on
//! the whole map.
//!
//! ```text
//! marks      notes that are put into the code before GCC expands OpenMP
//! code       a function's blocks, cut so that each belongs to one statement
//! cleanups   the switch that GCC puts after the destructors of a scope
//! constructs the code that GCC added to share work among threads
//! select     which functions are traced, and which calls reach them directly
//! flow       each function's graph of blocks and loops, in the user's terms
//! fortran    the lines that gfortran gets wrong
//! values     the floating-point values that a function hands over, with `--values`
//! rings      the loops that can write those as strips
//! describe   the map that the file carries
//! emit       the code that writes tokens, on top of `runtime`
//! ```

mod cleanups;
mod code;
mod constructs;
mod describe;
mod emit;
mod flow;
mod fortran;
mod gimple;
mod marks;
mod rings;
mod runtime;
mod select;
mod values;

use std::ffi::{c_int, c_void};

use provscope_plan::filter::Filter;
use provscope_trace::map::{function_id, module_hash};

use flow::Graph;
use runtime::Runtime;
use select::Selection;

/// GCC loads no plugin without this symbol. Both of provscope's licences are compatible.
#[unsafe(no_mangle)]
static plugin_is_GPL_compatible: c_int = 1;

/// The plugin's entry point. It is here because a Rust library exports only its own symbols.
#[unsafe(no_mangle)]
extern "C" fn plugin_init(plugin: *mut c_void, version: *mut c_void) -> c_int {
    gimple::shim_start(plugin, version)
}

#[unsafe(no_mangle)]
extern "C" fn provscope_instrument(major: c_int, level: c_int, for_size: bool, finite_math: bool) {
    // The front ends fold branches by these three settings, and alike at -O1, -O2 and -O3.
    let settings = [
        (level == 0, " -O0"),
        (for_size, " -Os"),
        (finite_math, " -ffinite-math-only"),
    ];
    let mut compiler = format!("GCC {major}");
    compiler.extend(settings.iter().filter(|it| it.0).map(|it| it.1));
    if let Err(problem) = instrument(compiler, level > 0) {
        gimple::fail(&problem);
    }
}

fn instrument(compiler: String, optimising: bool) -> Result<(), String> {
    let filter = Filter::from_environment();
    let selection = Selection::new(&filter, optimising);
    let graphs = selection.bodies.iter().map(|it| Graph::of(it, &selection));
    let graphs = Vec::from_iter(graphs);
    let callees = (filter.has_values).then(|| values::callees(&selection));
    let planned = |graph| {
        let mut body = Graph::body(graph);
        let name = select::name(selection.bodies[graph.body.index as usize].function);
        let values = callees
            .as_ref()
            .map(|it| values::choose(&mut body.flow, graph, &name, it));
        (body, values.unwrap_or_default())
    };
    let (bodies, values): (_, Vec<_>) = graphs.iter().map(planned).unzip();
    let plans = provscope_plan::plan_all(bodies, optimising);
    let runtime = Runtime::new(filter.has_values);
    if !graphs.is_empty() {
        let map = provscope_plan::encode(&describe::module(&graphs, &plans, compiler))?;
        runtime.register(&map);
        let hash = module_hash(&map);
        for ((graph, plan), values) in graphs.iter().zip(&plans).zip(&values) {
            emit::redirect_calls(graph, &selection);
            emit::function(
                &runtime,
                graph,
                plan,
                values,
                function_id(hash, graph.body.index),
            );
        }
    }
    emit::hooks(&runtime, &selection);
    Ok(())
}
