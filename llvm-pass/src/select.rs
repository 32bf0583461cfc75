//! Which bodies get instrumented, and how the map treats each call in them.
//!
//! A function that unknown code may call must announce itself, and its caller must mark the
//! return. That costs nine bytes, and no loop around the call can be counted. So small functions
//! get a private copy for the module's own direct calls, which the map predicts.

use provscope_plan::filter::Filter;
use provscope_plan::{CallKind, library};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Block, Call, Function, Module};
use crate::openmp::{self, Jumps};
use crate::untraced::{
    Untraced, direct_calls, exclude_their_helpers, is_only_called, traced_functions,
};

/// In unoptimised instructions. A larger function does so much that its entry token costs little.
const MAX_COPIED_SIZE: usize = 400;

/// Attributes that would let the optimiser drop, merge or move a call that records.
const EFFECT_ATTRIBUTES: [&str; 9] = [
    "memory",
    "readnone",
    "readonly",
    "writeonly",
    "argmemonly",
    "inaccessiblememonly",
    "inaccessiblemem_or_argmemonly",
    "speculatable",
    "nocallback",
];

pub struct Body {
    pub function: Function,
    /// Its number in the map. A private copy has the number of its original.
    pub index: u32,
    /// Only this module's traced code calls it, and by name.
    pub private: bool,
}

pub struct Selection {
    /// The originals in the map's order, then the copies.
    pub bodies: Vec<Body>,
    /// Whether each original was static before any linkage changed.
    pub were_static: Vec<bool>,
    /// The functions whose bodies were only there to be inlined.
    pub were_external: FxHashSet<Function>,
    pub jumps: Jumps,
    /// The kind of a call to each function of the module.
    kinds: FxHashMap<Function, CallKind>,
}

impl Selection {
    pub fn new(module: Module, filter: &Filter, optimising: bool) -> Self {
        let originals = traced_functions(module, filter);
        let mut were_external = FxHashSet::from_iter(module.definitions());
        were_external.retain(|it| it.is_available_externally());
        exclude_their_helpers(module, filter, &originals);
        let were_static = originals.iter().map(|it| it.is_static()).collect();
        let traced = originals.iter().copied().collect();
        let untraced = Untraced::analyse(module, &traced, optimising);
        let bodies = bodies(&originals, traced, optimising);
        let functions: Vec<_> = bodies.iter().map(|body| body.function).collect();
        let jumps = openmp::prepare(module, &functions);
        let kind = |function| (function, kind_of(function, &untraced));
        let mut kinds: FxHashMap<_, _> = module.functions().map(kind).collect();
        for (at, body) in bodies.iter().enumerate().filter(|(_, body)| body.private) {
            kinds.insert(body.function, CallKind::Known(at));
        }
        let selection = Self {
            bodies,
            were_static,
            were_external,
            jumps,
            kinds,
        };
        selection.strip_effect_attributes(module);
        selection
    }

    pub fn kind(&self, call: Call) -> CallKind {
        match call.symbol().map(|symbol| symbol.as_function()) {
            Some(Some(callee)) => self.kinds[&callee],
            Some(None) => CallKind::Open,
            None if call.is_assembly() => CallKind::Pure,
            None => CallKind::Indirect,
        }
    }

    fn strip_effect_attributes(&self, module: Module) {
        for function in module.functions() {
            if self.kinds[&function] != CallKind::Pure {
                (EFFECT_ATTRIBUTES.iter()).for_each(|name| function.remove_attribute(name));
            }
            for call in function.calls() {
                if self.kind(call) != CallKind::Pure {
                    (EFFECT_ATTRIBUTES.iter()).for_each(|name| call.remove_attribute(name));
                }
            }
        }
    }
}

fn kind_of(function: Function, untraced: &Untraced) -> CallKind {
    match function.name().as_str() {
        "vfork" => CallKind::Vfork,
        name if openmp::is_hidden_call(name) => CallKind::Hidden,
        name if library::is_setjmp(name) => CallKind::SetJump,
        _ => untraced.reach_of(function).into(),
    }
}

fn bodies(originals: &[Function], mut traced: FxHashSet<Function>, optimising: bool) -> Vec<Body> {
    let mut bodies = Vec::new();
    let mut to_copy = Vec::new();
    for (index, &function) in (0..).zip(originals) {
        let only_called = is_only_called(function, |caller| traced.contains(&caller));
        let copyable = optimising && is_worth_copying(function);
        if only_called && (function.is_available_externally() || (copyable && function.is_inline()))
        {
            function.make_static();
        }
        let private = only_called && function.is_static();
        if !private && copyable && calls_from(&traced, function).next().is_some() {
            to_copy.push((index, function));
        }
        bodies.push(Body {
            function,
            index,
            private,
        });
    }
    bodies.extend(to_copy.iter().map(|&(index, original)| Body {
        function: original.static_copy(),
        index,
        private: true,
    }));
    let copies = &bodies[originals.len()..];
    traced.extend(copies.iter().map(|copy| copy.function));
    for ((_, original), copy) in to_copy.into_iter().zip(copies) {
        let calls: Vec<_> = calls_from(&traced, original).collect();
        calls.iter().for_each(|call| call.redirect(copy.function));
    }
    bodies
}

fn calls_from(callers: &FxHashSet<Function>, callee: Function) -> impl Iterator<Item = Call> {
    direct_calls(callee).filter(|call| callers.contains(&call.caller()))
}

/// A copy is allowed wherever inlining is.
fn is_worth_copying(function: Function) -> bool {
    !function.is_interposable()
        && !function.has_attribute("noinline")
        && function.instructions().nth(MAX_COPIED_SIZE).is_none()
        && !function.blocks().any(Block::has_address)
}
