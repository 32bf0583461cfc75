//! The short sequences that instrumented code is made of: loads, stores and checks of the cursor.

use std::mem::offset_of;

use provscope_trace::hooks::Cell;
use provscope_trace::token;

use crate::gimple::build::{Access, Builder, Memory, Test, constant, variable};
use crate::gimple::{StatementFacts, Value};
use crate::runtime::Runtime;

const CURSOR: (usize, Memory) = (offset_of!(Cell, cursor), Memory::Cursor);
const LIMIT: (usize, Memory) = (offset_of!(Cell, limit), Memory::Bounds);
const BASE: (usize, Memory) = (offset_of!(Cell, base), Memory::Bounds);

/// Whether an access to the cell must stay, though GCC believes that a call cannot see it.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Free,
    Fixed,
}

/// Writes code into one function.
pub struct Emitter<'a> {
    runtime: &'a Runtime,
    pub build: Builder,
    cell: Value,
    /// The cell's copy is stale between calls.
    pub cursor: Value,
    /// Counted loops do not nest, so they share a counter, which is zero outside them.
    pub repeats: Value,
}

impl<'a> Emitter<'a> {
    pub fn new(runtime: &'a Runtime) -> Self {
        Self {
            runtime,
            build: Builder::default(),
            cell: variable(),
            cursor: variable(),
            repeats: variable(),
        }
    }

    /// A function that untraced code may call can be the thread's first, so with `attach` this
    /// also checks that the thread has a cell with room in it.
    pub fn start(&self, attach: bool) {
        self.build.assign(self.repeats, constant(0));
        self.build.assign(self.cell, self.runtime.slot());
        self.reload_cursor(Order::Free);
        if attach {
            self.if_full(|| {
                self.build
                    .assign(self.cell, self.build.call(self.runtime.refill(), &[]))
            });
        }
    }

    pub fn before<T>(&self, statement: &StatementFacts, work: impl FnOnce() -> T) -> T {
        self.build.on(statement.handle.split_before(), work)
    }

    pub fn after(&self, call: &StatementFacts, work: impl FnOnce()) {
        if let Some(edge) = call.handle.split_after() {
            self.build.on(edge, work);
        }
    }

    fn field(&self, (offset, memory): (usize, Memory), order: Order) -> Access {
        Access {
            address: self.cell,
            offset,
            memory,
            is_volatile: order == Order::Fixed,
        }
    }

    pub fn reload_cursor(&self, order: Order) {
        self.build
            .assign(self.cursor, self.build.load(self.field(CURSOR, order)));
    }

    pub fn save_cursor(&self, order: Order) {
        self.build.store(self.field(CURSOR, order), self.cursor, 8);
    }

    pub fn limit(&self) -> Value {
        self.build.load(self.field(LIMIT, Order::Free))
    }

    /// With a limit of 0, this mutes.
    pub fn hand_over(&self, limit: Value) {
        self.save_cursor(Order::Fixed);
        self.build.store(self.field(LIMIT, Order::Fixed), limit, 8);
    }

    /// Where the cursor is in the stream.
    pub fn stream_offset(&self) -> Value {
        self.build
            .add(self.build.load(self.field(BASE, Order::Free)), self.cursor)
    }

    /// Calls a hook that may move the cell's cursor, and reloads that.
    pub fn call_recorder(&self, hook: &'static str, arguments: &[Value]) -> Value {
        let result = self.runtime.call(&self.build, hook, arguments);
        self.reload_cursor(Order::Free);
        result
    }

    fn if_full(&self, refill: impl FnOnce()) {
        let work = || {
            refill();
            self.reload_cursor(Order::Free);
        };
        self.build
            .branch(Test::AtLeast(self.cursor, self.limit()), work, || {});
    }

    /// Refills a full buffer.
    pub fn check(&self) {
        self.if_full(|| {
            self.save_cursor(Order::Free);
            self.build.call(self.runtime.refill(), &[]);
        });
    }

    /// Stores the low `bytes` of a value this far past the cursor.
    pub fn store_ahead(&self, offset: usize, value: Value, bytes: usize) {
        let access = Access {
            address: self.cursor,
            offset,
            memory: Memory::Tokens,
            is_volatile: false,
        };
        self.build.store(access, value, bytes);
    }

    pub fn advance(&self, len: usize) {
        self.build.assign(
            self.cursor,
            self.build.add(self.cursor, constant(len as u64)),
        );
    }

    /// Writes a token of at most 8 bytes that is known at compile time.
    pub fn write_token(&self, word: u64) {
        let len = token::len(word as u8);
        self.store_ahead(0, constant(word), len.next_power_of_two());
        self.advance(len);
    }
}
