//! Edits a function that is still a tree of statements, with its OpenMP directives among them.

use std::ffi::{c_char, c_void};

use super::build::constant;
use super::{Statement, StatementFacts, Value, shim_statement_facts, terminated};

/// Where a mark goes: beside a statement, before a loop's bounds are used, or in a body.
#[derive(Clone, Copy)]
#[repr(C)]
pub enum Side {
    Before,
    After,
    Setup,
    First,
    Last,
}

#[repr(C)]
pub struct LoopFacts {
    /// Among the threads of a team, unlike `simd`, `distribute` and `taskloop`.
    pub is_shared: bool,
    /// Its chunks run one after the other through one copy of its body.
    pub is_plain: bool,
    /// The construct that has the body. It is another one in `for simd`.
    pub innermost: Statement,
    /// The first value of the variable that is cut into chunks.
    pub first: Value,
}

/// A statement that is being visited.
pub struct Visit {
    iterator: *mut c_void,
    pub statement: StatementFacts,
}

type Visitor<'a> = &'a mut dyn FnMut(Visit);

unsafe extern "C" {
    safe fn shim_walk(visit: extern "C" fn(*mut c_void, *mut c_void, Statement), data: *mut c_void);
    safe fn shim_copy_location(to: Statement, from: Statement);
    safe fn shim_loop_facts(statement: Statement) -> LoopFacts;
    safe fn shim_is_combined(parallel: Statement) -> bool;
    safe fn shim_keep_apart(parallel: Statement);
    safe fn shim_keep_chunk_test(statement: Statement);
    safe fn shim_mark(
        at: *mut c_void,
        statement: Statement,
        side: Side,
        name: *const c_char,
        kind: Value,
        value: Value,
    );
}

/// Visits each statement of the function that GCC is lowering, and then those inside it.
pub fn walk(mut visitor: Visitor) {
    extern "C" fn visit(data: *mut c_void, iterator: *mut c_void, statement: Statement) {
        let statement = shim_statement_facts(statement);
        // SAFETY: `data` is the visitor below.
        unsafe {
            (*data.cast::<Visitor>())(Visit {
                iterator,
                statement,
            })
        }
    }
    shim_walk(visit, (&raw mut visitor).cast());
}

impl Visit {
    /// Adds a call to `name`. `of` is the visited statement, or one inside it for a side in a body.
    pub fn add_call(&self, of: Statement, side: Side, name: &str, kind: u64, value: Value) {
        shim_mark(
            self.iterator,
            of,
            side,
            terminated(name).as_ptr(),
            constant(kind),
            value,
        );
    }
}

impl Statement {
    pub fn move_to(self, other: Self) {
        shim_copy_location(self, other);
    }

    pub fn loop_facts(self) -> LoopFacts {
        shim_loop_facts(self)
    }

    /// Whether a region and its one construct came from one directive.
    pub fn is_combined(self) -> bool {
        shim_is_combined(self)
    }

    pub fn keep_apart_from_loop(self) {
        shim_keep_apart(self);
    }

    pub fn keep_chunk_test(self) {
        shim_keep_chunk_test(self);
    }
}
