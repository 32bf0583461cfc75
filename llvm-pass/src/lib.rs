//! The LLVM pass: makes a module record its decisions, and embeds the map that explains them.
//!
//! It runs at the start of the pipeline, where the branches are still the source's own.
//!
//! ```text
//! select   which functions are traced, and which calls reach them directly
//! openmp   which branches clang added only to share work among threads
//! flow     each function's graph of blocks and loops, in the user's terms
//! values   the floating-point values that it hands over, with `--values`
//! describe the map that the module carries
//! emit     the code that writes tokens, on top of `runtime`
//! ```
//!
//! Without optimisation there are no counted loops and no private copies. The tests compare
//! the fast encoding with that plain one.

mod conditions;
mod describe;
mod emit;
mod flow;
mod ir;
mod openmp;
mod runtime;
mod select;
mod untraced;
mod values;

use provscope_plan::filter::Filter;
use provscope_trace::map::{function_id, module_hash};

use runtime::Runtime;
use select::Selection;

const PLUGIN_INFO_WORDS: usize = (env!("PLUGIN_INFO_WORDS").as_bytes()[0] - b'0') as usize;

/// LLVM's `PassPluginLibraryInfo`.
#[repr(C)]
pub struct PluginInfo([usize; PLUGIN_INFO_WORDS]);

unsafe extern "C" {
    safe fn shim_plugin_info() -> PluginInfo;
}

/// The plugin's entry point. It is here because a Rust library exports only its own symbols.
#[unsafe(no_mangle)]
pub extern "C" fn llvmGetPassPluginInfo() -> PluginInfo {
    shim_plugin_info()
}

#[unsafe(no_mangle)]
extern "C" fn provscope_run_pass(module: ir::Module, optimising: bool) {
    let includes = module.take_includes();
    let triple = module.triple();
    let for_gpu = ["nvptx", "amdgcn", "spir"].map(|gpu| triple.starts_with(gpu));
    if for_gpu.contains(&true) || runtime::is_instrumented(module) {
        return;
    }
    if let Err(problem) = instrument(module, includes, optimising) {
        module.fail(&problem);
    }
}

fn instrument(module: ir::Module, includes: ir::Includes, optimising: bool) -> Result<(), String> {
    module.functions().for_each(conditions::thread_jumps);
    let filter = Filter::from_environment();
    let selection = Selection::new(module, &filter, optimising);
    let untraceable = untraced::untraceable_functions(module, &filter);
    runtime::announce_untraceable(module, &untraceable);
    if selection.bodies.is_empty() {
        return Ok(());
    }
    let callees = (filter.has_values).then(|| values::callees(module, &selection));
    let planned = |body: &select::Body| {
        let (mut flow, private) = (flow::of(body.function, &selection), body.private);
        let name = selection.bodies[body.index as usize].function.name();
        let values = callees
            .as_ref()
            .map(|it| values::choose(&mut flow, &name, it));
        (
            provscope_plan::Body { flow, private },
            values.unwrap_or_default(),
        )
    };
    let (bodies, values): (_, Vec<_>) = selection.bodies.iter().map(planned).unzip();
    let plans = provscope_plan::plan_all(bodies, optimising);
    let map = provscope_plan::encode(&describe::module(module, includes, &selection, &plans))?;
    let hash = module_hash(&map);
    let runtime = Runtime::add(module, &map, optimising, filter.has_values);
    for ((body, plan), values) in selection.bodies.iter().zip(&plans).zip(&values) {
        emit::function(&runtime, body, plan, values, function_id(hash, body.index));
    }
    openmp::connect(module);
    debug_assert!(module.is_valid());
    Ok(())
}
