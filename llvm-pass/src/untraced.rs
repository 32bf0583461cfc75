//! The functions of a module that are not traced, and how far a call to each can lead.

use provscope_plan::filter::Filter;
use provscope_plan::graph::reachable;
use provscope_plan::library::{self, Reach, is_system_header};
use provscope_trace::map::without_number;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Block, Call, Function, Module};

/// Decides which definitions are traced, in the module's order.
pub fn traced_functions(module: Module, filter: &Filter) -> Vec<Function> {
    let mut wanted = wanted_functions(module, filter);
    wanted.retain(|function| !has_no_normal_return(*function));
    wanted
}

/// Makes the system headers' functions that an excluded one calls a part of it, as untraced copies.
/// Traced, each would announce itself, which costs more than the filter saves.
pub fn exclude_their_helpers(module: Module, filter: &Filter, traced: &[Function]) {
    let traced = FxHashSet::from_iter(traced);
    let path = |function: Function| Some(function.place()?.file.path());
    let mut work = module.definitions();
    work.retain(|&it| {
        path(it).is_some_and(|path| !is_system_header(&path) && !filter.allows(&it.name(), &path))
    });
    let mut copies = FxHashMap::default();
    while let Some(caller) = work.pop() {
        for call in Vec::from_iter(caller.calls()) {
            let is_helper = |it: &Function| {
                traced.contains(it)
                    && !it.is_interposable()
                    && !it.blocks().any(Block::has_address)
                    && path(*it).is_some_and(|path| is_system_header(&path))
            };
            if let Some(helper) = call.callee().filter(is_helper) {
                call.redirect(*copies.entry(helper).or_insert_with(|| {
                    work.push(helper.static_copy());
                    work[work.len() - 1]
                }));
            }
        }
    }
}

/// Those that ought to be traced and cannot be. They must say so when they run.
pub fn untraceable_functions(module: Module, filter: &Filter) -> Vec<Function> {
    let decides = |block: Block| block.terminator().successors().len() > 1;
    let mut wanted = wanted_functions(module, filter);
    wanted.retain(|function| has_no_normal_return(*function) && function.blocks().any(decides));
    wanted
}

fn wanted_functions(module: Module, filter: &Filter) -> Vec<Function> {
    let definitions = module.definitions();
    let has_lines = definitions.iter().any(|f| f.place().is_some());
    let untraceable = reachable(untraceable_roots(module), |it| {
        it.calls().filter_map(Call::callee)
    });
    let source = module.source_name();
    let is_traced = |&function: &Function| {
        let place = function.place();
        let path = place.map_or(source.clone(), |at| at.file.path());
        let made_by_compiler = has_lines && place.is_none()
            || is_debug_wrapper(function)
            || only_starts_iostream(function);
        let from_system = !has_lines || is_system_header(&path);
        // The C library's headers define their inline functions only at some optimisation levels.
        let system_c = has_lines && from_system && is_c_name(&function.name());
        let left_to_system = system_c || (from_system && function.is_available_externally());
        !(made_by_compiler || left_to_system || untraceable.contains(&function))
            && can_be_instrumented(function)
            && filter.allows(&function.name(), &path)
    };
    definitions.iter().copied().filter(is_traced).collect()
}

/// Whether it is a static initialiser that `<iostream>` brings, as one MPI's header includes and
/// another's does not.
fn only_starts_iostream(function: Function) -> bool {
    let (name, mut callees) = (function.name(), function.calls().map(Call::callee));
    match name.starts_with("_GLOBAL__sub_I_") {
        true => callees.all(|callee| callee.is_some_and(only_starts_iostream)),
        false => {
            name.starts_with("__cxx_global_var_init")
                && callees.any(|it| it.is_some_and(|it| it.name() == "_ZNSt8ios_base4InitC1Ev"))
        }
    }
}

/// With `-g`, clang moves the body of a parallel region into a second function.
fn is_debug_wrapper(function: Function) -> bool {
    let is_body = |name: String| {
        name.contains(".omp_outlined") && without_number(&name).ends_with("_debug__")
    };
    (function.calls().filter_map(Call::callee)).any(|callee| is_body(callee.name()))
}

/// In C++, a static function is mangled even inside `extern "C"`.
fn is_c_name(name: &str) -> bool {
    !name.starts_with("_Z") || name.starts_with("_ZL")
}

fn has_no_normal_return(function: Function) -> bool {
    let is_coroutine = |call: Call| call.callee().is_some_and(|f| f.name() == "llvm.coro.begin");
    (function.calls()).any(|call| call.is_must_tail() || is_coroutine(call))
}

fn can_be_instrumented(function: Function) -> bool {
    // Other objects call a pure library function without handing over the cursor.
    let replaces_pure = !function.is_static() && library::reach(&function.name()) == Reach::Pure;
    !(function.has_attribute("naked") || replaces_pure)
}

/// Resolvers run before there is thread-local storage, and the recorder uses the allocator.
fn untraceable_roots(module: Module) -> impl Iterator<Item = Function> {
    let allocator = library::ALLOCATOR.split(' ');
    (module.ifunc_resolvers()).chain(allocator.filter_map(move |name| module.function(name)))
}

pub struct Untraced {
    /// For the functions that the module defines. Others are looked up by name.
    reaches: FxHashMap<Function, Reach>,
}

impl Untraced {
    pub fn analyse(module: Module, traced: &FxHashSet<Function>, optimising: bool) -> Self {
        drop_external_bodies_that_record(module, traced);
        let mut untraced = Self {
            reaches: traced.iter().map(|&f| (f, Reach::Open)).collect(),
        };
        let mut work = module.definitions();
        work.retain(|function| !traced.contains(function) && !function.is_available_externally());
        for &function in &work {
            if optimising && function.is_inline() && is_only_called(function, |_| true) {
                function.make_static();
            }
            untraced.reaches.insert(function, least_reach(function));
        }
        while let Some(function) = work.pop() {
            let reach = function.calls().map(|call| untraced.reach(call)).max();
            if reach > untraced.reaches.get(&function).copied() {
                (untraced.reaches).extend(reach.map(|reach| (function, reach)));
                work.extend(callers(function).filter(|caller| !caller.is_available_externally()));
            }
        }
        untraced
    }

    fn reach(&self, call: Call) -> Reach {
        match call.callee() {
            _ if call.is_assembly() => Reach::Pure,
            Some(callee) if library::only_aborts(&callee.name()) => Reach::Pure,
            Some(callee) => self.reach_of(callee),
            None => Reach::Open,
        }
    }

    pub fn reach_of(&self, function: Function) -> Reach {
        let defined = self.reaches.get(&function).copied();
        defined.unwrap_or_else(|| library::reach(&function.name()))
    }
}

/// The linker may pick another object's copy of an inline function, and that one may be traced.
fn least_reach(function: Function) -> Reach {
    match function.is_exact() {
        true => Reach::Pure,
        false if function.is_interposable() => Reach::Open,
        false => Reach::Muted,
    }
}

/// Inlined, such a body would reach traced templates that the library's own copy does not.
fn drop_external_bodies_that_record(module: Module, traced: &FxHashSet<Function>) {
    let leads_to_traced = reachable(traced.iter().copied(), callers);
    for function in module.definitions() {
        let droppable =
            function.is_available_externally() && !function.has_attribute("alwaysinline");
        if droppable && leads_to_traced.contains(&function) && !traced.contains(&function) {
            function.delete_body();
        }
    }
}

/// The calls that name `function` as their callee.
pub fn direct_calls(function: Function) -> impl Iterator<Item = Call> {
    let users = function.value().users();
    let calls = users.filter_map(|user| user.as_instruction()?.as_call());
    calls.filter(move |call| call.target() == function.value())
}

fn callers(function: Function) -> impl Iterator<Item = Function> {
    direct_calls(function).map(Call::caller)
}

/// Whether every use of `function` is a call from a function for which `accept` holds.
pub fn is_only_called(function: Function, accept: impl Fn(Function) -> bool) -> bool {
    function.value().users().all(|user| {
        let call = user.as_instruction().and_then(|user| user.as_call());
        call.is_some_and(|call| {
            call.target() == function.value()
                && call.arguments().all(|value| value != function.value())
                && accept(call.caller())
        })
    })
}
