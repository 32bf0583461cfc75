//! The short sequences that instrumented code is made of: loads, stores and checks of the cursor.

use std::mem::offset_of;

use provscope_trace::computed::{Entry, SITE_BITS, Site};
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
    /// One for each of the runtime's lanes.
    lanes: Vec<Lane>,
    /// That of the tokens.
    pub cursor: Value,
    /// Counted loops do not nest, so they share a counter, which is zero outside them.
    pub repeats: Value,
}

#[derive(Clone, Copy)]
struct Lane {
    cell: Value,
    /// The cell's copy is stale between calls.
    cursor: Value,
}

impl<'a> Emitter<'a> {
    pub fn new(runtime: &'a Runtime) -> Self {
        let lane = |_| Lane {
            cell: variable(),
            cursor: variable(),
        };
        let lanes = Vec::from_iter(runtime.lanes.iter().map(lane));
        Self {
            runtime,
            build: Builder::default(),
            cursor: lanes[0].cursor,
            lanes,
            repeats: variable(),
        }
    }

    /// A function that untraced code may call can be the thread's first, so with `attach` this
    /// also checks that the thread has a cell with room in it.
    pub fn start(&self, attach: bool) {
        self.build.assign(self.repeats, constant(0));
        for (&lane, shared) in self.lanes.iter().zip(&self.runtime.lanes) {
            self.build.assign(lane.cell, shared.slot());
            self.reload(lane, Order::Free);
            if attach {
                self.if_full(lane, || {
                    self.build
                        .assign(lane.cell, self.build.call(shared.refill(), &[]));
                    self.reload(lane, Order::Free);
                });
            }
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

    fn reload(&self, lane: Lane, order: Order) {
        self.build
            .assign(lane.cursor, self.build.load(lane.field(CURSOR, order)));
    }

    pub fn reload_cursor(&self, order: Order) {
        self.reload(self.lanes[0], order);
        self.reload_values();
    }

    /// The recorder may empty that buffer during any call, whatever GCC believes of the callee.
    pub fn reload_values(&self) {
        (self.lanes[1..].iter()).for_each(|&lane| self.reload(lane, Order::Fixed));
    }

    pub fn save_cursor(&self, order: Order) {
        for (lane, order) in self.lanes.iter().zip([order, Order::Fixed]) {
            self.build.store(lane.field(CURSOR, order), lane.cursor, 8);
        }
    }

    pub fn limit(&self) -> Value {
        self.build.load(self.lanes[0].field(LIMIT, Order::Free))
    }

    /// With a limit of 0, this mutes.
    pub fn hand_over(&self, limit: Value) {
        self.save_cursor(Order::Fixed);
        self.build
            .store(self.lanes[0].field(LIMIT, Order::Fixed), limit, 8);
    }

    /// Where the cursor is in the stream.
    pub fn stream_offset(&self) -> Value {
        self.build.add(
            self.build.load(self.lanes[0].field(BASE, Order::Free)),
            self.cursor,
        )
    }

    /// Calls a hook that may move the cell's cursor, and reloads that.
    pub fn call_recorder(&self, hook: &'static str, arguments: &[Value]) -> Value {
        let result = self.runtime.call(&self.build, hook, arguments);
        self.reload_cursor(Order::Free);
        result
    }

    fn if_full(&self, lane: Lane, refill: impl FnOnce()) {
        let limit = self.build.load(lane.field(LIMIT, Order::Free));
        self.build
            .branch(Test::AtLeast(lane.cursor, limit), refill, || {});
    }

    /// Refills the full buffers.
    pub fn check(&self) {
        (0..self.lanes.len()).for_each(|lane| self.check_lane(lane));
    }

    /// The same for the buffer of values alone. Gives its cursor.
    pub fn check_values(&self) -> Value {
        self.check_lane(1);
        self.lanes[1].cursor
    }

    fn check_lane(&self, lane: usize) {
        self.if_full(self.lanes[lane], || {
            self.save_cursor(Order::Free);
            self.build.call(self.runtime.lanes[lane].refill(), &[]);
            self.reload_cursor(Order::Free);
        });
    }

    /// Stores an [`Entry`] at the cursor of values.
    pub fn store_entry(&self, bits: Value, site: Value) {
        let (build, cursor) = (&self.build, self.lanes[1].cursor);
        let word = build.add(build.shift(self.cursor, SITE_BITS), site);
        build.store(past(cursor, offset_of!(Entry, bits)), bits, 8);
        build.store(past(cursor, offset_of!(Entry, word)), word, 8);
    }

    /// Appends an [`Entry`].
    pub fn write_value(&self, bits: Value, site: Site) {
        let (build, cursor) = (&self.build, self.lanes[1].cursor);
        self.store_entry(bits, constant(site.word()));
        let len = match site.is_only_logged() {
            true => build.load(self.lanes[1].field(BASE, Order::Free)),
            false => constant(size_of::<Entry>() as u64),
        };
        build.assign(cursor, build.add(cursor, len));
    }

    /// Stores the low `bytes` of a value this far past the cursor.
    pub fn store_ahead(&self, offset: usize, value: Value, bytes: usize) {
        self.build.store(past(self.cursor, offset), value, bytes);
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

impl Lane {
    fn field(self, (offset, memory): (usize, Memory), order: Order) -> Access {
        Access {
            is_volatile: order == Order::Fixed,
            ..Access::new(self.cell, offset, memory)
        }
    }
}

/// A place in a buffer.
pub fn past(cursor: Value, offset: usize) -> Access {
    Access::new(cursor, offset, Memory::Tokens)
}
