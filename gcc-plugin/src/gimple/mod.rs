//! GCC's functions, blocks and statements, through the shim.
//!
//! A handle comes only from GCC, and is good until the plugin returns, since GCC collects garbage
//! only between passes. That is why the shim's functions are declared safe.

pub mod build;
pub mod early;

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::NonNull;

macro_rules! handles {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(NonNull<c_void>);
    )*};
}

handles!(Function, Block, Edge, Statement, Value);

/// A string of GCC's.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub fn get(self) -> std::borrow::Cow<'static, str> {
        // SAFETY: the shim gives terminated strings, which outlive the plugin's work.
        unsafe { CStr::from_ptr(self.0) }.to_string_lossy()
    }

    pub fn as_path(self) -> String {
        let path = std::path::absolute(&*self.get()).unwrap_or_default();
        path.display().to_string()
    }
}

/// Line 0 means unknown, and then there is no file.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Place {
    pub file: Text,
    pub line: u32,
    pub column: u32,
}

impl Place {
    pub fn known(self) -> Option<Self> {
        (self.line > 0).then_some(self)
    }

    pub fn path(self) -> String {
        self.file.as_path()
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct FunctionFacts {
    pub symbol: Text,
    pub name: Text,
    pub place: Place,
    /// The function that contains it.
    pub host: Option<Function>,
    pub is_public: bool,
    /// Another file has the definition. A body here is only for inlining.
    pub is_external: bool,
    pub is_inline: bool,
    pub is_interposable: bool,
    pub is_always_inlined: bool,
    /// More than this file's direct calls may reach it, even if it is static.
    pub escapes: bool,
    pub is_pure_builtin: bool,
    pub is_offloaded: bool,
    pub is_naked: bool,
    pub is_resolver: bool,
    pub is_coroutine: bool,
    pub never_returns: bool,
    pub has_body: bool,
}

#[repr(C)]
pub struct EdgeFacts {
    /// `None` for the function's exit.
    pub to: Option<Block>,
    pub is_exception: bool,
    pub is_abnormal: bool,
    pub is_true: bool,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct StatementFacts {
    pub handle: Statement,
    /// Such as `gimple_cond`.
    pub kind: Text,
    /// Of a condition or an assignment, such as `lt_expr`.
    pub operation: Text,
    pub target_name: Text,
    /// Of the first operand.
    pub operand_name: Text,
    pub place: Place,
    pub block: Option<Block>,
    pub target: Option<Value>,
    /// A call has one of these two, unless it is an operation of GCC's own.
    pub callee: Option<Function>,
    pub pointer: Option<Value>,
    pub operands: [Option<Value>; 2],
    /// It only marks the end of a variable's life.
    pub is_clobber: bool,
    pub is_volatile: bool,
    pub sets_ssa_name: bool,
    pub sets_temporary: bool,
    pub is_must_tail: bool,
}

/// A `float`, a `double` or a complex number of them.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Number {
    pub value: Option<Value>,
    /// 0 if it is none of those.
    pub parts: u32,
    pub is_single: bool,
    pub is_compared: bool,
    /// It goes into a local variable.
    pub is_local: bool,
    /// It is no mere copy.
    pub is_new: bool,
    /// It exists only after its statement.
    pub is_result: bool,
}

impl StatementFacts {
    pub fn is(&self, kind: &str) -> bool {
        self.kind.get().strip_prefix("gimple_") == Some(kind)
    }

    pub fn is_code(&self) -> bool {
        !self.is_clobber
            && !["label", "debug", "predict", "nop"]
                .iter()
                .any(|it| self.is(it))
    }
}

type Each = extern "C" fn(&mut Vec<NonNull<c_void>>, NonNull<c_void>);

/// Each file that the compiler began to read, with the one that included it.
type Includes = Vec<(Text, Option<Text>)>;

unsafe extern "C" {
    pub safe fn shim_start(plugin: *mut c_void, version: *mut c_void) -> c_int;
    safe fn shim_fail(message: *const c_char);
    safe fn shim_is_fortran() -> bool;
    safe fn shim_functions(each: Each, list: *mut c_void);
    safe fn shim_includes(each: extern "C" fn(&mut Includes, Text, Text), list: *mut c_void);
    safe fn shim_blocks(each: Each, list: *mut c_void);
    safe fn shim_statements(block: Block, each: Each, list: *mut c_void);
    safe fn shim_edges(block: Block, incoming: bool, each: Each, list: *mut c_void);
    safe fn shim_function_facts(function: Function) -> FunctionFacts;
    safe fn shim_edge_facts(edge: Edge) -> EdgeFacts;
    safe fn shim_statement_facts(statement: Statement) -> StatementFacts;
    safe fn shim_number(statement: Statement, index: u32) -> Number;
    safe fn shim_edge_for(test: Statement, value: Value) -> Option<Edge>;
    safe fn shim_constant_value(constant: Value) -> u64;
    safe fn shim_enter(function: Function);
    safe fn shim_leave();
    safe fn shim_forget_purity(function: Function);
    safe fn shim_copy(function: Function) -> Option<Function>;
    safe fn shim_redirect(call: Statement, callee: Function);
    safe fn shim_make_static(function: Function) -> bool;
}

fn list<T>(wrap: fn(NonNull<c_void>) -> T, fill: impl FnOnce(Each, *mut c_void)) -> Vec<T> {
    extern "C" fn push(list: &mut Vec<NonNull<c_void>>, item: NonNull<c_void>) {
        list.push(item);
    }
    let mut items = Vec::new();
    fill(push, (&raw mut items).cast());
    items.into_iter().map(wrap).collect()
}

fn terminated(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}

pub fn fail(message: &str) {
    shim_fail(terminated(message).as_ptr());
}

pub fn is_fortran() -> bool {
    shim_is_fortran()
}

pub fn includes() -> Includes {
    extern "C" fn push(list: &mut Includes, file: Text, by: Text) {
        list.push((file, Some(by).filter(|it| !it.get().is_empty())));
    }
    let mut list = Includes::new();
    shim_includes(push, (&raw mut list).cast());
    list
}

/// Those that have a body.
pub fn functions() -> Vec<Function> {
    list(Function, |each, list| shim_functions(each, list))
}

/// Of the function that is being edited. The first is its entry, which has no statements.
pub fn blocks() -> Vec<Block> {
    list(Block, |each, list| shim_blocks(each, list))
}

impl Function {
    pub fn facts(self) -> FunctionFacts {
        shim_function_facts(self)
    }

    pub fn symbol(self) -> String {
        self.facts().symbol.get().into_owned()
    }

    pub fn edit<T>(self, work: impl FnOnce() -> T) -> T {
        shim_enter(self);
        let result = work();
        shim_leave();
        result
    }

    pub fn calls(self) -> Vec<StatementFacts> {
        let all = self.edit(blocks).into_iter().flat_map(Block::statements);
        all.filter(|it| it.is("call")).collect()
    }

    pub fn forget_purity(self) {
        shim_forget_purity(self);
    }

    /// `None` if it may not be inlined or cloned.
    pub fn static_copy(self) -> Option<Self> {
        shim_copy(self)
    }

    pub fn make_static(self) -> bool {
        shim_make_static(self)
    }
}

impl Block {
    /// Only those that are code.
    pub fn statements(self) -> Vec<StatementFacts> {
        let all = list(Statement, |each, list| shim_statements(self, each, list));
        let all = all.into_iter().map(|it| shim_statement_facts(it));
        all.filter(StatementFacts::is_code).collect()
    }

    pub fn incoming(self) -> Vec<Edge> {
        list(Edge, |each, list| shim_edges(self, true, each, list))
    }

    pub fn outgoing(self) -> Vec<Edge> {
        list(Edge, |each, list| shim_edges(self, false, each, list))
    }
}

impl Edge {
    pub fn facts(self) -> EdgeFacts {
        shim_edge_facts(self)
    }
}

impl Statement {
    /// Those that it sets, returns or compares.
    pub fn numbers(self) -> impl Iterator<Item = Number> {
        (0..2)
            .map(move |it| shim_number(self, it))
            .filter(|it| it.parts > 0)
    }

    pub fn redirect(self, callee: Function) {
        shim_redirect(self, callee);
    }

    /// The edge that a switch or a condition takes if what it tests is this constant.
    pub fn edge_for(self, value: Value) -> Option<Edge> {
        shim_edge_for(self, value)
    }
}

impl Value {
    /// It must be an integer constant.
    pub fn number(self) -> u64 {
        shim_constant_value(self)
    }
}
