//! What an instrumented file carries: its map, and stubs that lead to the recorder.
//!
//! The thread-local slot and the spare cell are those of the LLVM pass, so that objects from both
//! compilers share them.

use std::cell::{OnceCell, RefCell};
use std::mem::offset_of;

use provscope_trace::hooks::{self, Cell};
use rustc_hash::FxHashMap;

use crate::gimple::build::{self, Access, Builder, Memory, Test, constant};
use crate::gimple::{Function, Value};

/// Each part is added when it is first used.
pub struct Runtime {
    pub lanes: Vec<Lane>,
    stubs: RefCell<FxHashMap<&'static str, Function>>,
}

pub struct Lane {
    names: &'static hooks::Lane,
    slot: OnceCell<Value>,
    refill: OnceCell<Function>,
}

impl Runtime {
    pub fn new(has_values: bool) -> Self {
        let lane = |names| Lane {
            names,
            slot: OnceCell::new(),
            refill: OnceCell::new(),
        };
        Self {
            lanes: hooks::lanes(has_values).iter().map(lane).collect(),
            stubs: RefCell::default(),
        }
    }

    pub fn register(&self, map: &[u8]) {
        let content = build::add_bytes("provscope.map", map, Some(hooks::MAP_SECTION));
        Function::define("provscope.register", 0, true, |build, _| {
            let arguments = [build.address(content), constant(map.len() as u64)];
            forward(build, hooks::REGISTER, &arguments, || constant(0))
        });
    }

    /// Calls the recorder's function, and gives its result, or 0 if no recorder is loaded.
    pub fn call(&self, build: &Builder, hook: &'static str, arguments: &[Value]) -> Value {
        let add = || {
            stub(hook, arguments.len(), |build, it| {
                forward(build, hook, it, || constant(0))
            })
        };
        let stub = *self.stubs.borrow_mut().entry(hook).or_insert_with(add);
        build.call(stub, arguments)
    }
}

impl Lane {
    /// It points to the thread's cell, or at first to a constant that looks full.
    pub fn slot(&self) -> Value {
        *self.slot.get_or_init(|| {
            let name = format!("{}.full", self.names.slot);
            let full = build::add_bytes(&name, &[0; size_of::<Cell>()], None);
            build::add_thread_local(self.names.slot, 1, Some(full))
        })
    }

    /// It points the slot to the recorder's cell, or to a small one that nobody reads.
    pub fn refill(&self) -> Function {
        let slot = self.slot();
        let body = |build: &Builder, _: &[Value]| {
            let cell = forward(build, self.names.refill, &[], || {
                spare_cell(build, self.names)
            });
            build.assign(slot, cell);
            cell
        };
        *self
            .refill
            .get_or_init(|| stub(self.names.refill, 0, body).with(&["cold"]))
    }
}

/// As a leaf, it is no call that a `longjmp` could come from.
fn stub(hook: &str, count: usize, body: impl FnOnce(&Builder, &[Value]) -> Value) -> Function {
    Function::define(&format!("{hook}.stub"), count, false, body).with(&["noinline", "leaf"])
}

fn forward(
    build: &Builder,
    hook: &str,
    arguments: &[Value],
    fallback: impl FnOnce() -> Value,
) -> Value {
    // Without `noplt`, the linker would settle a weak symbol of a program that is not PIE.
    let hook = Function::declare(hook, arguments.len()).with(&["weak", "noplt", "leaf"]);
    let result = build::variable();
    build.branch(
        Test::Equal(build.address(hook.value()), constant(0)),
        || build.assign(result, fallback()),
        || build.assign(result, build.call(hook, arguments)),
    );
    result
}

fn spare_cell(build: &Builder, lane: &hooks::Lane) -> Value {
    let address = build.address(build::add_thread_local(
        lane.spare,
        lane.spare_len / 8,
        None,
    ));
    let fields = [
        (offset_of!(Cell, cursor), Memory::Cursor, 0),
        (offset_of!(Cell, limit), Memory::Bounds, hooks::SCRATCH),
    ];
    for (offset, memory, ahead) in fields {
        let value = build.add(address, constant((size_of::<Cell>() + ahead) as u64));
        build.store(Access::new(address, offset, memory), value, 8);
    }
    address
}
