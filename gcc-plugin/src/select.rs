//! Which functions get instrumented, and how the map treats each call in them.
//!
//! A function that unknown code may call must announce itself, and no loop around a call to it can
//! be counted. So small functions get a private copy for the file's own direct calls.

use provscope_plan::CallKind;
use provscope_plan::filter::Filter;
use provscope_plan::graph::reachable;
use provscope_plan::library::{self, Reach};
use provscope_trace::source::{FORTRAN_MAIN, fortran_name};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::cleanups;
use crate::code::{self, Piece};
use crate::constructs::Constructs;
use crate::fortran;
use crate::gimple::{self, Function, FunctionFacts, StatementFacts};
use crate::marks::Mark;

/// In statements. A larger function does so much that its entry token costs little.
const MAX_COPIED_SIZE: usize = 200;

pub struct Body {
    pub function: Function,
    /// Its number in the map. A private copy has the number of its original.
    pub index: u32,
    /// As they were before any linkage changed.
    pub facts: FunctionFacts,
    pub pieces: Vec<Piece>,
    pub constructs: Constructs,
    /// Only this file's traced code calls it, and by name.
    pub private: bool,
}

impl Body {
    fn size(&self) -> usize {
        self.pieces.iter().map(|it| it.statements.len()).sum()
    }
}

#[derive(Default)]
pub struct Selection {
    /// The originals in the map's order, which is that of the source, and then the copies.
    pub bodies: Vec<Body>,
    /// They ought to be traced and cannot be, and must say so when they run.
    pub untraceable: Vec<Function>,
    /// Of each function that has a body.
    pub calls: Vec<(Function, Vec<StatementFacts>)>,
    kinds: FxHashMap<Function, CallKind>,
}

impl Selection {
    pub fn new(filter: &Filter, optimising: bool) -> Self {
        let mut functions = gimple::functions();
        functions
            .sort_by_cached_key(|it| (it.facts().place.line, it.facts().place.column, it.symbol()));
        let mut selection = Self {
            calls: functions.iter().map(|&it| (it, it.calls())).collect(),
            ..Self::default()
        };
        let graph = CallGraph::new(&selection.calls);
        let off_limits = reachable(functions.iter().copied().filter(runs_too_early), |it| {
            graph.callees(it)
        });
        functions.retain(|it| !off_limits.contains(it) && is_wanted(*it, &graph, filter));
        for function in functions {
            match read(function, selection.bodies.len() as u32) {
                Some(body) => selection.bodies.push(body),
                None => selection.untraceable.push(function),
            }
        }
        let traced = FxHashSet::from_iter(selection.bodies.iter().map(|it| it.function));
        selection.kinds = selection.kinds(&graph, &traced, optimising);
        for index in 0..selection.bodies.len() {
            selection.make_private(index, &graph, &traced, optimising);
        }
        let recording = selection.kinds.iter().filter(|it| *it.1 != CallKind::Pure);
        recording.for_each(|(function, _)| function.forget_purity());
        selection
    }

    /// Makes the direct calls to a function go to a private body, if there can be one.
    fn make_private(
        &mut self,
        index: usize,
        graph: &CallGraph,
        traced: &FxHashSet<Function>,
        optimising: bool,
    ) {
        let body = &mut self.bodies[index];
        let (function, size) = (body.function, body.size());
        let is_small = optimising && size < MAX_COPIED_SIZE && !body.facts.is_interposable;
        let is_traced = |caller| traced.contains(&caller);
        if graph.callers(function).all(is_traced) && is_own(function, is_small) {
            body.private = true;
            self.kinds.insert(function, CallKind::Known(index));
        } else if is_small
            && graph.callers(function).any(is_traced)
            && let Some(copy) = function.static_copy()
        {
            let calls = copy.calls();
            // GCC folds some calls as it copies them.
            let is_known = calls
                .iter()
                .flat_map(|it| it.callee)
                .all(|it| self.kinds.contains_key(&it));
            if let Some(body) = read(copy, index as u32).filter(|it| is_known && it.size() == size)
            {
                self.kinds
                    .extend([function, copy].map(|it| (it, CallKind::Known(self.bodies.len()))));
                self.bodies.push(Body {
                    private: true,
                    ..body
                });
            }
            self.calls.push((copy, calls));
        }
    }

    pub fn kind(&self, call: &StatementFacts) -> CallKind {
        match (call.callee, call.pointer) {
            (Some(callee), _) => self.kinds[&callee],
            (None, Some(_)) => CallKind::Indirect,
            (None, None) => CallKind::Pure,
        }
    }

    /// A function that is not traced reaches as far as the furthest of its calls.
    fn kinds(
        &self,
        graph: &CallGraph,
        traced: &FxHashSet<Function>,
        optimising: bool,
    ) -> FxHashMap<Function, CallKind> {
        let mut reaches =
            FxHashMap::from_iter(graph.callers.keys().map(|&it| (it, reach_by_name(it))));
        let mut inspected = FxHashSet::default();
        for (function, calls) in &self.calls {
            let facts = function.facts();
            let reach = match () {
                _ if traced.contains(function) => Reach::Open,
                _ if facts.is_external && !facts.is_always_inlined => continue,
                _ if calls.iter().any(|it| it.pointer.is_some()) => Reach::Open,
                _ if facts.is_external || is_own(*function, optimising) => Reach::Pure,
                // The linker may pick another object's copy, and that one may be traced.
                _ if facts.is_inline => Reach::Muted,
                _ if facts.is_interposable => Reach::Open,
                _ => Reach::Pure,
            };
            reaches.insert(*function, reach);
            inspected.insert(*function);
        }
        for level in [Reach::Muted, Reach::Open] {
            let seeds = reaches.iter().filter(|it| *it.1 == level).map(|it| *it.0);
            let seeds = seeds.filter(|it| !library::only_aborts(&it.symbol()));
            for function in reachable(seeds, |it| {
                graph.callers(it).filter(|it| inspected.contains(it))
            }) {
                reaches
                    .entry(function)
                    .and_modify(|reach| *reach = level.max(*reach));
            }
        }
        let kind = |(function, reach): (Function, Reach)| match &*function.symbol() {
            "vfork" => (function, CallKind::Vfork),
            name if library::is_setjmp(name) => (function, CallKind::SetJump),
            _ => (function, reach.into()),
        };
        reaches.into_iter().map(kind).collect()
    }
}

#[derive(Default)]
struct CallGraph {
    callees: FxHashMap<Function, Vec<Function>>,
    callers: FxHashMap<Function, Vec<Function>>,
}

impl CallGraph {
    fn new(calls: &[(Function, Vec<StatementFacts>)]) -> Self {
        let mut graph = Self::default();
        for (caller, calls) in calls {
            for callee in calls.iter().filter_map(|it| it.callee) {
                graph.callees.entry(*caller).or_default().push(callee);
                graph.callers.entry(callee).or_default().push(*caller);
            }
        }
        graph
    }

    fn callees(&self, caller: Function) -> impl Iterator<Item = Function> {
        self.callees.get(&caller).into_iter().flatten().copied()
    }

    fn callers(&self, callee: Function) -> impl Iterator<Item = Function> {
        self.callers.get(&callee).into_iter().flatten().copied()
    }
}

fn read(function: Function, index: u32) -> Option<Body> {
    let facts = Some(function.facts()).filter(|it| !it.is_coroutine)?;
    let mut pieces = function.edit(|| code::read().map(cleanups::unfold))?;
    if gimple::is_fortran() {
        fortran::move_tests(&mut pieces);
    }
    Some(Body {
        function,
        index,
        facts,
        constructs: Constructs::of(&pieces)?,
        pieces,
        private: false,
    })
}

/// Whether only this file's direct calls reach it. With `may_copy`, an inline function is made so.
fn is_own(function: Function, may_copy: bool) -> bool {
    let facts = function.facts();
    let copy = || may_copy && facts.is_inline && function.make_static();
    !facts.escapes && !facts.is_external && (!facts.is_public || copy())
}

/// Resolvers run before there is thread-local storage, and the recorder uses the allocator.
fn runs_too_early(function: &Function) -> bool {
    function.facts().is_resolver
        || library::ALLOCATOR
            .split(' ')
            .any(|it| it == function.symbol())
}

fn is_wanted(function: Function, graph: &CallGraph, filter: &Filter) -> bool {
    let (facts, symbol) = (function.facts(), function.symbol());
    let Some(path) = facts.place.known().map(|it| it.path()) else {
        return false;
    };
    // `<iostream>` brings this, and one MPI's header includes it where another's does not.
    let only_starts_iostream = || {
        let names = ["_ZNSt8ios_base4InitC1Ev", "__cxa_atexit"];
        graph
            .callees(function)
            .all(|it| names.contains(&&*it.symbol()))
    };
    let made_by_compiler = symbol.contains("._omp_cpyfn.")
        || match gimple::is_fortran() {
            true => symbol == "main",
            false => {
                symbol.starts_with("_GLOBAL__sub_")
                    || symbol.contains("__static_initialization_") && only_starts_iostream()
            }
        };
    // Other objects call a pure library function without handing over the cursor.
    let replaces_pure = facts.is_public && library::reach(&symbol) == Reach::Pure;
    let is_users = !made_by_compiler && !library::is_system_header(&path);
    let can_record = !(replaces_pure || facts.is_naked || facts.is_offloaded);
    is_users && can_record && filter.allows(&name(function), &path)
}

pub fn reach_by_name(function: Function) -> Reach {
    let symbol = function.symbol();
    let is_inlined = ["__builtin_", "__atomic_", "__sync_", Mark::NAME]
        .iter()
        .any(|it| symbol.starts_with(it));
    // The user's calls to these are builtins only when GCC optimises.
    let asks_team = ["omp_get_thread_num", "omp_get_num_threads"].contains(&&*symbol);
    match is_inlined || asks_team || function.facts().is_pure_builtin {
        true => Reach::Pure,
        false => library::reach(&symbol),
    }
}

/// The symbol, but with the source's own name where GCC gives a number or a fixed word.
pub fn name(function: Function) -> String {
    let (facts, symbol) = (function.facts(), function.symbol());
    if let Some((host, number)) = symbol.split_once("._omp_fn.") {
        let found = gimple::functions()
            .into_iter()
            .find(|it| it.symbol() == host);
        return format!("{}.omp_outlined.{number}", found.map_or(host.into(), name));
    }
    match facts
        .host
        .filter(|_| gimple::is_fortran() && symbol.contains('.'))
    {
        Some(host) => format!("__{}_MOD_{}", fortran_name(&name(host)), facts.name.get()),
        None if symbol == "MAIN__" && facts.name.get() == symbol => format!("{FORTRAN_MAIN}main"),
        None if symbol == "MAIN__" => format!("{FORTRAN_MAIN}{}", facts.name.get()),
        None => symbol,
    }
}
