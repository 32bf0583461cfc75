//! The short sequences that instrumented code is made of: loads, stores and checks of the cursor.

use std::mem::offset_of;

use provscope_trace::hooks::Cell;
use provscope_trace::token;

use crate::ir::{Builder, Function, Instruction, Metadata, Type, Value};
use crate::runtime::Runtime;

/// Writes code into one function, at the position of `build`.
pub struct Emitter<'a> {
    pub runtime: &'a Runtime,
    pub build: Builder,
    pub word: Type,
    cell: Value,
    /// A local, which LLVM keeps in a register. The cell's copy is stale between calls.
    cursor: Value,
}

impl<'a> Emitter<'a> {
    /// Loads the cursor before `first`. A function that untraced code may call can be the thread's
    /// first, so with `attach` it also checks that the thread has a cell with room in it.
    pub fn start(runtime: &'a Runtime, first: Instruction, attach: bool) -> Self {
        let build = Builder::new(runtime.module);
        build.before(first);
        let mut code = Self {
            runtime,
            word: runtime.module.int(64),
            cursor: build.local(runtime.pointer),
            cell: find_cell(runtime, &build),
            build,
        };
        code.reload_cursor();
        if attach {
            code.build.if_unlikely(code.is_full(), first, || {
                tagged(code.build.call(runtime.refill, &[]), runtime.tags.anything);
            });
            code.cell = find_cell(runtime, &code.build);
            code.reload_cursor();
        }
        code
    }

    pub fn cursor(&self) -> Value {
        self.build.load(self.runtime.pointer, self.cursor).value()
    }

    pub fn set_cursor(&self, cursor: Value) {
        self.build.store(cursor, self.cursor);
    }

    fn field(&self, offset: usize) -> Value {
        (self.build).offset(self.cell, self.word.constant(offset as u64))
    }

    /// Reads the cursor back from the cell, and returns the load.
    pub fn reload_cursor(&self) -> Instruction {
        let field = self.field(offset_of!(Cell, cursor));
        let load = self.build.load(self.runtime.pointer, field);
        self.set_cursor(load.value());
        tagged(load, self.runtime.tags.cursor)
    }

    /// Puts the cursor in the cell for other code to use, and returns the store.
    pub fn save_cursor(&self) -> Instruction {
        let field = self.field(offset_of!(Cell, cursor));
        let store = self.build.store(self.cursor(), field);
        tagged(store, self.runtime.tags.cursor)
    }

    pub fn limit(&self) -> Value {
        let field = self.field(offset_of!(Cell, limit));
        let load = self.build.load(self.runtime.pointer, field);
        tagged(load, self.runtime.tags.bounds).value()
    }

    pub fn set_limit(&self, limit: Value) -> Instruction {
        let store = self.build.store(limit, self.field(offset_of!(Cell, limit)));
        tagged(store, self.runtime.tags.bounds)
    }

    /// Where the cursor is in the stream.
    pub fn stream_offset(&self) -> Value {
        let base = (self.build).load(self.word, self.field(offset_of!(Cell, base)));
        let base = tagged(base, self.runtime.tags.bounds).value();
        (self.build).add(base, self.build.address(self.cursor(), self.word))
    }

    /// Calls a stub that may move the cell's cursor, and reloads that.
    pub fn call_recorder(&self, stub: Function, arguments: &[Value]) {
        tagged(self.build.call(stub, arguments), self.runtime.tags.thread);
        self.reload_cursor();
    }

    fn is_full(&self) -> Value {
        self.build.at_least(self.cursor(), self.limit())
    }

    /// Refills a full buffer before `next`, and leaves the builder there.
    pub fn check_before(&self, next: Instruction) {
        self.build.before(next);
        self.build.if_unlikely(self.is_full(), next, || {
            self.save_cursor();
            self.call_recorder(self.runtime.refill, &[]);
        });
    }

    /// Stores `bytes` and advances the cursor by `len`. Any bytes past `len` must be zero.
    pub fn write(&self, bytes: Value, len: Value) {
        let cursor = self.cursor();
        let store = self.build.store_unaligned(bytes, cursor);
        tagged(store, self.runtime.tags.tokens);
        self.set_cursor(self.build.offset(cursor, len));
    }

    /// Stores `bytes` this far past the cursor, as part of the token that is written next.
    pub fn store_ahead(&self, distance: u64, bytes: Value) {
        let place = (self.build).offset(self.cursor(), self.word.constant(distance));
        let store = self.build.store_unaligned(bytes, place);
        tagged(store, self.runtime.tags.tokens);
    }

    /// Writes a token of at most 8 bytes that is known at compile time.
    pub fn write_token(&self, word: u64) {
        let len = token::len(word as u8) as u32;
        let bytes = self.runtime.module.int(8 * len).constant(word);
        self.write(bytes, self.word.constant(len.into()));
    }
}

fn find_cell(runtime: &Runtime, build: &Builder) -> Value {
    tagged(build.load(runtime.pointer, runtime.slot), runtime.tags.slot).value()
}

fn tagged(access: Instruction, tag: Metadata) -> Instruction {
    access.set_metadata("tbaa", tag);
    access
}
