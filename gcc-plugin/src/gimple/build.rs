//! Adds code and symbols. Every value is a 64-bit word, and all code goes on edges.

use std::cell::{Cell, RefCell};
use std::ffi::c_char;

use rustc_hash::FxHashMap;

use super::{Block, Edge, Function, Statement, Value, terminated};

/// Kinds of memory, which GCC is told do not overlap each other or the program's data.
#[derive(Clone, Copy)]
#[repr(C)]
pub enum Memory {
    Tokens,
    Cursor,
    Bounds,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Access {
    pub address: Value,
    pub offset: usize,
    pub memory: Memory,
    pub is_volatile: bool,
    /// Later passes know such a store, and the loop that it is in.
    pub is_in_strip: bool,
}

impl Access {
    pub fn new(address: Value, offset: usize, memory: Memory) -> Self {
        Self {
            address,
            offset,
            memory,
            is_volatile: false,
            is_in_strip: false,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Test {
    Equal(Value, Value),
    AtLeast(Value, Value),
}

#[repr(C)]
struct Arms {
    yes: Block,
    no: Block,
    join: Block,
}

unsafe extern "C" {
    safe fn shim_split_before(statement: Statement) -> Edge;
    safe fn shim_split_after(statement: Statement) -> Option<Edge>;
    safe fn shim_split_start(block: Block) -> Edge;
    safe fn shim_split_edge(edge: Edge) -> Block;
    safe fn shim_remove(statement: Statement);
    safe fn shim_constant(value: u64) -> Value;
    safe fn shim_variable() -> Value;
    safe fn shim_stack_slot() -> Value;
    safe fn shim_word(block: Block, value: Value) -> Value;
    safe fn shim_address(block: Block, symbol: Value) -> Value;
    safe fn shim_assign(block: Block, target: Value, value: Value);
    safe fn shim_sum(block: Block, left: Value, right: Value, subtracts: bool) -> Value;
    safe fn shim_shift(block: Block, value: Value, left: u32) -> Value;
    safe fn shim_bits(block: Block, value: Value, part: u32, is_for_strip: bool) -> Value;
    safe fn shim_wrap_loop(back: Edge) -> Edge;
    safe fn shim_resume(from: Block, to: Block);
    safe fn shim_stay_below(stay: Edge, test: Statement, count: Value, most: Value) -> Value;
    safe fn shim_load(block: Block, access: Access) -> Value;
    safe fn shim_store(block: Block, access: Access, value: Value, bytes: usize);
    safe fn shim_call(
        block: Block,
        callee: Function,
        arguments: *const Value,
        count: usize,
    ) -> Value;
    safe fn shim_result(block: Block, call: Statement) -> Value;
    safe fn shim_branch(block: Block, left: Value, right: Value, equals: bool) -> Arms;
    safe fn shim_expect_rarely(block: Block);
    safe fn shim_add_attribute(function: Function, name: *const c_char);
    safe fn shim_declare(name: *const c_char, count: usize) -> Function;
    fn shim_define(
        name: *const c_char,
        count: usize,
        variables: *mut Value,
        is_constructor: bool,
    ) -> Function;
    safe fn shim_add_bytes(
        name: *const c_char,
        bytes: *const u8,
        len: usize,
        section: *const c_char,
    ) -> Value;
    safe fn shim_add_thread_local(
        name: *const c_char,
        words: usize,
        initial: Option<Value>,
    ) -> Value;
}

pub fn constant(value: u64) -> Value {
    shim_constant(value)
}

/// A local, which GCC keeps in a register.
pub fn variable() -> Value {
    shim_variable()
}

/// A local that keeps its value when a call returns twice. It can only be assigned and copied.
pub fn stack_slot() -> Value {
    shim_stack_slot()
}

pub fn add_bytes(name: &str, bytes: &[u8], section: Option<&str>) -> Value {
    let section = section.map(terminated);
    let section = section.as_ref().map_or(std::ptr::null(), |it| it.as_ptr());
    shim_add_bytes(
        terminated(name).as_ptr(),
        bytes.as_ptr(),
        bytes.len(),
        section,
    )
}

/// An executable or library has one copy. With `initial`, it is one word with that symbol's address.
pub fn add_thread_local(name: &str, words: usize, initial: Option<Value>) -> Value {
    shim_add_thread_local(terminated(name).as_ptr(), words, initial)
}

impl Function {
    /// A weak function with this many parameters, up to four.
    pub fn declare(name: &str, count: usize) -> Self {
        shim_declare(terminated(name).as_ptr(), count)
    }

    /// Adds a static function. `body` gets its parameters, and gives its result.
    pub fn define(
        name: &str,
        count: usize,
        is_constructor: bool,
        body: impl FnOnce(&Builder, &[Value]) -> Value,
    ) -> Self {
        let mut variables = vec![constant(0); count + 1];
        // SAFETY: there is room for the result and the parameters.
        let function = unsafe {
            shim_define(
                terminated(name).as_ptr(),
                count,
                variables.as_mut_ptr(),
                is_constructor,
            )
        };
        function.edit(|| {
            let build = Builder::default();
            build.at_entry(|| build.assign(variables[0], body(&build, &variables[1..])));
        });
        function
    }

    pub fn with(self, attributes: &[&str]) -> Self {
        (attributes.iter()).for_each(|name| shim_add_attribute(self, terminated(name).as_ptr()));
        self
    }

    pub fn value(self) -> Value {
        Value(self.0)
    }
}

impl Statement {
    /// Starts a block here, and gives the edge into it.
    pub fn split_before(self) -> Edge {
        shim_split_before(self)
    }

    /// `None` for a call that never returns.
    pub fn split_after(self) -> Option<Edge> {
        shim_split_after(self)
    }

    pub fn remove(self) {
        shim_remove(self);
    }

    /// Lets a loop's test take `stay` only while `count` is below `most`. Gives whether it would have.
    pub fn stay_below(self, stay: Edge, count: Value, most: Value) -> Value {
        shim_stay_below(stay, self, count, most)
    }
}

impl Edge {
    /// For a back edge: leaves its target outside the loop, and gives the edge from there into it.
    pub fn wrap_loop(self) -> Edge {
        shim_wrap_loop(self)
    }
}

impl Block {
    pub fn split_start(self) -> Edge {
        shim_split_start(self)
    }
}

/// Writes code into the function that is being edited.
#[derive(Default)]
pub struct Builder {
    block: Cell<Option<Block>>,
    /// Where the code on each edge ends so far.
    ends: RefCell<FxHashMap<Edge, Block>>,
}

impl Builder {
    /// Puts what `work` writes on an edge, after what is there already.
    pub fn on<T>(&self, edge: Edge, work: impl FnOnce() -> T) -> T {
        let end = self.ends.borrow().get(&edge).copied();
        self.block
            .set(Some(end.unwrap_or_else(|| shim_split_edge(edge))));
        let result = work();
        self.ends.borrow_mut().insert(edge, self.block());
        self.block.set(None);
        result
    }

    pub fn at_entry<T>(&self, work: impl FnOnce() -> T) -> T {
        self.on(super::blocks()[0].outgoing()[0], work)
    }

    fn block(&self) -> Block {
        self.block.get().expect("code is written on an edge")
    }

    /// Converts one of the program's integers or pointers.
    pub fn word(&self, value: Value) -> Value {
        shim_word(self.block(), value)
    }

    pub fn address(&self, symbol: Value) -> Value {
        shim_address(self.block(), symbol)
    }

    pub fn assign(&self, target: Value, value: Value) {
        shim_assign(self.block(), target, value);
    }

    pub fn copy(&self, value: Value) -> Value {
        let copy = variable();
        self.assign(copy, value);
        copy
    }

    pub fn add(&self, left: Value, right: Value) -> Value {
        shim_sum(self.block(), left, right, false)
    }

    pub fn subtract(&self, left: Value, right: Value) -> Value {
        shim_sum(self.block(), left, right, true)
    }

    pub fn shift(&self, value: Value, left: u32) -> Value {
        shim_shift(self.block(), value, left)
    }

    /// Those of one part of a floating-point value. They can only be stored, as 8 bytes.
    pub fn bits(&self, value: Value, part: u32, is_for_strip: bool) -> Value {
        shim_bits(self.block(), value, part, is_for_strip)
    }

    pub fn load(&self, access: Access) -> Value {
        shim_load(self.block(), access)
    }

    /// Stores the low `bytes` of a value.
    pub fn store(&self, access: Access, value: Value, bytes: usize) {
        shim_store(self.block(), access, value, bytes);
    }

    pub fn call(&self, callee: Function, arguments: &[Value]) -> Value {
        shim_call(self.block(), callee, arguments.as_ptr(), arguments.len())
    }

    /// What a call of the program's gave. It must be the first code after that call.
    pub fn result_of(&self, call: Statement) -> Value {
        shim_result(self.block(), call)
    }

    pub fn branch(&self, test: Test, yes: impl FnOnce(), no: impl FnOnce()) {
        let (Test::Equal(left, right) | Test::AtLeast(left, right)) = test;
        let arms = shim_branch(self.block(), left, right, matches!(test, Test::Equal(..)));
        self.block.set(Some(arms.yes));
        yes();
        self.block.set(Some(arms.no));
        no();
        self.block.set(Some(arms.join));
    }

    /// Ends the arm of a branch that starts the next strip.
    pub fn resume(&self, to: Block) {
        shim_resume(self.block(), to);
    }

    pub fn if_nonzero(&self, value: Value, yes: impl FnOnce()) {
        self.branch(Test::Equal(value, constant(0)), || {}, yes);
    }

    /// Tells GCC that the code which follows seldom runs.
    pub fn expect_rarely(&self) {
        shim_expect_rarely(self.block());
    }
}
