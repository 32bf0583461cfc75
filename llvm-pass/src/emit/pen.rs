//! The moves that instrumented code makes with its cursor.

use std::mem::offset_of;

use provscope_trace::hooks::Cell;
use provscope_trace::token;

use crate::ir::{Builder, Function, Instruction, Metadata, Type, Value};
use crate::runtime::Runtime;

/// Writes code into one function, wherever `build` stands.
pub struct Pen<'a> {
    pub runtime: &'a Runtime,
    pub build: Builder,
    pub word: Type,
    cell: Value,
    /// A local, which LLVM keeps in a register. The cell's copy is stale between calls.
    cursor: Value,
}

impl<'a> Pen<'a> {
    /// Picks up the cursor before `first`. A function that others may call can be the thread's
    /// first, so with `attach` it makes sure of a cell, and of room.
    pub fn start(runtime: &'a Runtime, first: Instruction, attach: bool) -> Self {
        let build = Builder::new(runtime.module);
        build.before(first);
        let mut pen = Self {
            runtime,
            word: runtime.module.int(64),
            cursor: build.local(runtime.pointer),
            cell: find_cell(runtime, &build),
            build,
        };
        pen.take_cursor();
        if attach {
            pen.build.rarely(pen.is_full(), first, || {
                pen.call(runtime.refill, &[], runtime.tags.anything);
            });
            pen.cell = find_cell(runtime, &pen.build);
            pen.take_cursor();
        }
        pen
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

    /// Reads the cursor back from the cell, and gives the load.
    pub fn take_cursor(&self) -> Instruction {
        let field = self.field(offset_of!(Cell, cursor));
        let load = self.build.load(self.runtime.pointer, field);
        self.set_cursor(load.value());
        tagged(load, self.runtime.tags.cursor)
    }

    /// Puts the cursor in the cell for other code to use, and gives the store.
    pub fn hand_over(&self) -> Instruction {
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

    /// Calls a stub that works on the cell, and carries on from where that leaves the cursor.
    pub fn call_recorder(&self, stub: Function, arguments: &[Value]) {
        self.call(stub, arguments, self.runtime.tags.thread);
        self.take_cursor();
    }

    fn call(&self, stub: Function, arguments: &[Value], touches: Metadata) {
        tagged(self.build.call(stub, arguments), touches);
    }

    fn is_full(&self) -> Value {
        self.build.at_least(self.cursor(), self.limit())
    }

    /// Makes room before `next`, and stays there.
    pub fn check_before(&self, next: Instruction) {
        self.build.before(next);
        self.build.rarely(self.is_full(), next, || {
            self.hand_over();
            self.call_recorder(self.runtime.refill, &[]);
        });
    }

    /// Stores `bytes` and moves on by `len`. What lies beyond that in `bytes` must be zero.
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

    /// Writes a token of at most 8 bytes that is known now.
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
