//! The short sequences that instrumented code is made of: loads, stores and checks of the cursor.

use std::mem::offset_of;

use provscope_trace::computed::{Entry, SITE_BITS, Site};
use provscope_trace::hooks::Cell;
use provscope_trace::token;

use crate::ir::{Builder, Function, Instruction, Metadata, Type, Value};
use crate::runtime::Runtime;

/// Writes code into one function, at the position of `build`.
pub struct Emitter<'a> {
    pub runtime: &'a Runtime,
    pub build: Builder,
    pub word: Type,
    /// One for each of the runtime's lanes.
    lanes: Vec<Lane>,
}

#[derive(Clone, Copy)]
struct Lane {
    cell: Value,
    /// A local, which LLVM keeps in a register. The cell's copy is stale between calls.
    cursor: Value,
}

impl<'a> Emitter<'a> {
    /// Loads the cursors before `first`. A function that untraced code may call can be the thread's
    /// first, so with `attach` it also checks that the thread has cells with room in them.
    pub fn start(runtime: &'a Runtime, first: Instruction, attach: bool) -> Self {
        let build = Builder::new(runtime.module);
        build.before(first);
        let cursors = Vec::from_iter(runtime.lanes.iter().map(|_| build.local(runtime.pointer)));
        let mut code = Self {
            runtime,
            word: runtime.module.int(64),
            lanes: Vec::new(),
            build,
        };
        for (shared, cursor) in runtime.lanes.iter().zip(cursors) {
            let find = || {
                let cell = code.build.load(runtime.pointer, shared.slot);
                let cell = tagged(cell, runtime.tags.slot).value();
                code.reload(Lane { cell, cursor });
                Lane { cell, cursor }
            };
            let mut lane = find();
            if attach {
                code.build.if_unlikely(code.is_full(lane), first, || {
                    tagged(code.build.call(shared.refill, &[]), runtime.tags.anything);
                });
                lane = find();
            }
            code.lanes.push(lane);
        }
        code
    }

    pub fn cursor(&self) -> Value {
        self.cursor_of(self.lanes[0])
    }

    fn cursor_of(&self, lane: Lane) -> Value {
        self.build.load(self.runtime.pointer, lane.cursor).value()
    }

    pub fn set_cursor(&self, cursor: Value) {
        self.build.store(cursor, self.lanes[0].cursor);
    }

    fn field(&self, lane: Lane, offset: usize) -> Value {
        (self.build).offset(lane.cell, self.word.constant(offset as u64))
    }

    fn reload(&self, lane: Lane) -> Instruction {
        let field = self.field(lane, offset_of!(Cell, cursor));
        let load = self.build.load(self.runtime.pointer, field);
        self.build.store(load.value(), lane.cursor);
        tagged(load, self.runtime.tags.cursor)
    }

    /// Reads the cursors back from the cells, and returns the load of the tokens'.
    pub fn reload_cursor(&self) -> Instruction {
        self.reload_values();
        self.reload(self.lanes[0])
    }

    /// The recorder may empty that buffer during any call, whatever LLVM believes of the callee.
    pub fn reload_values(&self) {
        (self.lanes[1..].iter()).for_each(|&lane| self.reload(lane).make_volatile());
    }

    /// Puts the cursors in the cells for other code to use, and returns the store of the tokens'.
    pub fn save_cursor(&self) -> Instruction {
        let save = |lane| {
            let field = self.field(lane, offset_of!(Cell, cursor));
            tagged(
                self.build.store(self.cursor_of(lane), field),
                self.runtime.tags.cursor,
            )
        };
        (self.lanes[1..].iter()).for_each(|&lane| save(lane).make_volatile());
        save(self.lanes[0])
    }

    pub fn limit(&self) -> Value {
        self.limit_of(self.lanes[0])
    }

    fn limit_of(&self, lane: Lane) -> Value {
        let field = self.field(lane, offset_of!(Cell, limit));
        let load = self.build.load(self.runtime.pointer, field);
        tagged(load, self.runtime.tags.bounds).value()
    }

    pub fn set_limit(&self, limit: Value) -> Instruction {
        let store = self
            .build
            .store(limit, self.field(self.lanes[0], offset_of!(Cell, limit)));
        tagged(store, self.runtime.tags.bounds)
    }

    /// Where the cursor is in the stream.
    pub fn stream_offset(&self) -> Value {
        (self.build).add(
            self.base(self.lanes[0]),
            self.build.address(self.cursor(), self.word),
        )
    }

    fn base(&self, lane: Lane) -> Value {
        let base = (self.build).load(self.word, self.field(lane, offset_of!(Cell, base)));
        tagged(base, self.runtime.tags.bounds).value()
    }

    /// Calls a stub that may move the cell's cursor, and reloads that.
    pub fn call_recorder(&self, stub: Function, arguments: &[Value]) {
        tagged(self.build.call(stub, arguments), self.runtime.tags.thread);
        self.reload_cursor();
    }

    fn is_full(&self, lane: Lane) -> Value {
        self.build
            .at_least(self.cursor_of(lane), self.limit_of(lane))
    }

    /// Refills the full buffers before `next`, and leaves the builder there.
    pub fn check_before(&self, next: Instruction) {
        (0..self.lanes.len()).for_each(|lane| self.check_lane(lane, next));
    }

    /// The same for the buffer of values alone.
    pub fn check_values_before(&self, next: Instruction) {
        self.check_lane(1, next);
    }

    fn check_lane(&self, lane: usize, next: Instruction) {
        self.build.before(next);
        (self.build).if_unlikely(self.is_full(self.lanes[lane]), next, || {
            self.save_cursor();
            self.call_recorder(self.runtime.lanes[lane].refill, &[]);
        });
    }

    /// Appends an [`Entry`].
    pub fn write_value(&self, value: Value, site: Site) {
        let len = match site.is_only_logged() {
            true => self.base(self.lanes[1]),
            false => self.word.constant(size_of::<Entry>() as u64),
        };
        self.store_entry(self.bits_of(value, site), self.word.constant(site.word()));
        self.advance_values(len);
    }

    pub fn bits_of(&self, value: Value, site: Site) -> Value {
        let narrow = (self.runtime.module).int(if site.is_single() { 32 } else { 64 });
        self.build.widen(self.build.bits(value, narrow), self.word)
    }

    /// Stores an [`Entry`] at the cursor of values.
    pub fn store_entry(&self, bits: Value, site: Value) {
        let (build, word) = (&self.build, self.word);
        let cursor = build.address(self.cursor(), word);
        let place = build.shift(cursor, word.constant(SITE_BITS.into()));
        let at = |offset: usize| word.constant(offset as u64);
        self.store_among_values(at(offset_of!(Entry, bits)), bits);
        self.store_among_values(at(offset_of!(Entry, word)), build.add(place, site));
    }

    /// Stores a word so many bytes past the cursor of values.
    pub fn store_among_values(&self, distance: Value, word: Value) {
        let place = self.build.offset(self.cursor_of(self.lanes[1]), distance);
        tagged(self.build.store(word, place), self.runtime.tags.tokens);
    }

    pub fn advance_values(&self, bytes: Value) {
        let lane = self.lanes[1];
        (self.build).store(self.build.offset(self.cursor_of(lane), bytes), lane.cursor);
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

fn tagged(access: Instruction, tag: Metadata) -> Instruction {
    access.set_metadata("tbaa", tag);
    access
}
