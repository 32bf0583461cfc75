//! What every instrumented module carries: its map, and stubs that lead to the recorder.
//!
//! A thread-local slot in each executable or library points to the thread's cell. At first that
//! is a constant which looks full, so the first check calls the refill stub. The stub asks the
//! recorder for the real cell or, with no recorder, sets up a small one that nobody reads.

use std::mem::offset_of;

use provscope_trace::hooks::{self, Cell};

use crate::ir::{Builder, Function, Instruction, Metadata, Module, Type, Value};

const REGISTRATION: &str = "provscope.register";

/// Tags for type-based alias analysis. They tell LLVM that recording touches none of the
/// program's data, so that it can still keep that in registers across a token or a refill.
#[derive(Clone, Copy)]
pub struct Tags {
    pub anything: Metadata,
    pub slot: Metadata,
    /// The cell and the buffer.
    pub thread: Metadata,
    pub cursor: Metadata,
    pub bounds: Metadata,
    pub tokens: Metadata,
}

pub struct Lane {
    pub slot: Value,
    pub refill: Function,
}

pub struct Runtime {
    pub module: Module,
    pub pointer: Type,
    /// As in [`hooks::lanes`].
    pub lanes: Vec<Lane>,
    pub resume: Function,
    pub foreign: Function,
    pub tags: Tags,
}

/// A module that was saved as bitcode comes through the pipeline again.
pub fn is_instrumented(module: Module) -> bool {
    module.function(REGISTRATION).is_some()
}

impl Runtime {
    pub fn add(module: Module, map: &[u8], optimising: bool, has_values: bool) -> Self {
        let tags = Tags::add(module, optimising);
        let (pointer, word) = (module.int(8).pointer(), module.int(64));
        let full = module.add_constant("provscope.full", word.array(3).zero());
        let add_lane = |names: &hooks::Lane| {
            let slot = module.add_shared_thread_local(names.slot, full.cast(pointer));
            let refill = add_refill(module, names, slot);
            Lane { slot, refill }
        };
        let register = add_forwarder(module, hooks::REGISTER, &[pointer, word]);
        let content =
            module.add_constant_in(hooks::MAP_SECTION, "provscope.map", module.bytes(map));
        let build = Builder::new(module);
        build.at_end(module.add_constructor(REGISTRATION).add_block());
        let len = word.constant(map.len() as u64);
        build.call(register, &[content.cast(pointer), len]);
        build.return_void();
        Self {
            module,
            pointer,
            lanes: hooks::lanes(has_values).iter().map(add_lane).collect(),
            resume: add_forwarder(module, hooks::RESUME, &[pointer, word, word, word]),
            foreign: add_forwarder(module, hooks::FOREIGN, &[pointer]),
            tags,
        }
    }
}

/// Starts a stub that calls `hook` if the recorder is loaded, and else runs what `fallback` builds.
/// Returns the result of the call, and leaves the builder after it.
fn start_stub(build: &Builder, stub: Function, hook: Function, fallback: impl FnOnce()) -> Value {
    for attribute in ["noinline", "cold", "willreturn"] {
        stub.add_attribute(attribute);
    }
    let [entry, present, absent] = [(); 3].map(|()| stub.add_block());
    build.at_end(entry);
    let found = build.unequal(hook.value(), hook.value().ty().zero());
    build.branch(found, present, absent);
    build.at_end(absent);
    fallback();
    build.return_void();
    build.at_end(present);
    build.call(hook, &stub.parameters()).value()
}

/// Adds a stub that calls the recorder's function `name`, or does nothing.
pub fn add_forwarder(module: Module, name: &str, parameters: &[Type]) -> Function {
    let signature = module.void().function(parameters);
    let stub = module.add_shared_function(&format!("{name}.stub"), signature);
    let hook = module.add_weak_declaration(name, signature);
    let build = Builder::new(module);
    start_stub(&build, stub, hook, || {});
    build.return_void();
    stub
}

/// Makes each of these functions tell the recorder that it has run.
pub fn announce_untraceable(module: Module, functions: &[Function]) {
    if functions.is_empty() {
        return;
    }
    let (stub, build) = (
        add_forwarder(module, hooks::UNTRACEABLE, &[]),
        Builder::new(module),
    );
    stub.remove_attribute("cold");
    for function in functions {
        let mut entry = function.entry().instructions();
        build.before((entry.find(|it| !it.is_alloca())).expect("a block ends with a terminator"));
        build.call(stub, &[]);
    }
}

fn add_refill(module: Module, lane: &hooks::Lane, slot: Value) -> Function {
    let (pointer, word) = (module.int(8).pointer(), module.int(64));
    let name = format!("{}.stub", lane.refill);
    let stub = module.add_shared_function(&name, module.void().function(&[]));
    let hook = module.add_weak_declaration(lane.refill, pointer.function(&[]));
    let spare = module.add_shared_thread_local(lane.spare, word.array(lane.spare_len / 8).zero());
    let build = Builder::new(module);
    let cell = start_stub(&build, stub, hook, || {
        let at = |bytes: usize| build.offset(spare, word.constant(bytes as u64));
        let start = size_of::<Cell>();
        build.store(at(start), at(offset_of!(Cell, cursor)));
        build.store(at(start + hooks::SCRATCH), at(offset_of!(Cell, limit)));
        build.store(at(0), slot);
    });
    build.store(cell, slot);
    build.return_void();
    stub
}

impl Tags {
    fn add(module: Module, optimising: bool) -> Self {
        let accesses = || {
            let all = module.functions().flat_map(Function::instructions);
            all.filter(|it| optimising && (it.is_load() || it.is_store()))
        };
        let zero = module.metadata_number(64, 0);
        let child =
            |name, parent| module.metadata_node(&[module.metadata_text(name), parent, zero]);
        let tag = |ty| module.metadata_node(&[ty, ty, zero]);
        let root = accesses().find_map(Instruction::alias_root);
        let root = root.unwrap_or_else(|| {
            // With -fno-strict-aliasing nothing is tagged. One type for all data means the same.
            let root = module.metadata_node(&[module.metadata_text("provscope root")]);
            let data = tag(child("program data", root));
            accesses().for_each(|access| access.set_metadata("tbaa", data));
            root
        });
        let anything = child("provscope", root);
        let thread = child("provscope thread", anything);
        Self {
            anything: tag(anything),
            slot: tag(child("provscope slot", anything)),
            thread: tag(thread),
            cursor: tag(child("provscope cursor", thread)),
            bounds: tag(child("provscope bounds", thread)),
            tokens: tag(child("provscope tokens", thread)),
        }
    }
}
