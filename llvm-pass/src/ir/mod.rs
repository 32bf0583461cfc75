//! Thin safe wrappers for LLVM's C API and the shim.
//!
//! Only functions that LLVM 14 to 22 all have are used, and no enum that has grown between them.

/// Calls into LLVM.
macro_rules! llvm {
    ($call:expr) => {
        // SAFETY: handles come from the module that LLVM lent the pass, and live as long as it
        // does. Each wrapper type guarantees the class of object that its methods cast to.
        unsafe { $call }
    };
}

mod build;
mod debug;
mod function;
mod instruction;
mod module;

use std::ffi::{CString, c_char};

use llvm_sys::core::*;
use llvm_sys::prelude::*;

pub use build::Builder;
pub use debug::{File, Place};
pub use function::{Block, Function};
pub use instruction::{Call, Instruction};
pub use module::{Includes, Metadata, Module};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(LLVMValueRef);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type(LLVMTypeRef);

impl Value {
    pub fn name(self) -> String {
        let mut len = 0;
        text(llvm!(LLVMGetValueName2(self.0, &mut len)), len)
    }

    pub fn ty(self) -> Type {
        Type(llvm!(LLVMTypeOf(self.0)))
    }

    fn context(self) -> LLVMContextRef {
        llvm!(LLVMGetTypeContext(self.ty().0))
    }

    pub fn constant(self) -> Option<u64> {
        let constant = non_null(llvm!(LLVMIsAConstantInt(self.0)))?;
        Some(llvm!(LLVMConstIntGetZExtValue(constant)))
    }

    pub fn as_instruction(self) -> Option<Instruction> {
        non_null(llvm!(LLVMIsAInstruction(self.0))).map(Instruction)
    }

    /// Whether it is the address of a local variable.
    pub fn is_local(self) -> bool {
        self.as_instruction().is_some_and(Instruction::is_alloca)
    }

    pub fn as_function(self) -> Option<Function> {
        non_null(llvm!(LLVMIsAFunction(self.0))).map(Function)
    }

    /// The user of each use.
    pub fn users(self) -> impl Iterator<Item = Value> {
        let first = llvm!(LLVMGetFirstUse(self.0));
        linked_list(first, LLVMGetNextUse).map(|used| Value(llvm!(LLVMGetUser(used))))
    }

    /// A constant's address as another type, which matters only before opaque pointers.
    pub fn cast(self, to: Type) -> Value {
        Value(llvm!(LLVMConstPointerCast(self.0, to.0)))
    }
}

impl Type {
    pub fn pointer(self) -> Type {
        Type(llvm!(LLVMPointerType(self.0, 0)))
    }

    pub fn array(self, len: usize) -> Type {
        #[allow(deprecated, reason = "its replacement came with LLVM 17")]
        Type(llvm!(LLVMArrayType(self.0, len as u32)))
    }

    /// 32 for `float`, and 64 for `double`.
    pub fn float_bits(self) -> Option<u32> {
        let context = llvm!(LLVMGetTypeContext(self.0));
        let floats = llvm!([
            (LLVMFloatTypeInContext(context), 32),
            (LLVMDoubleTypeInContext(context), 64)
        ]);
        floats.iter().find(|it| it.0 == self.0).map(|it| it.1)
    }

    pub fn zero(self) -> Value {
        Value(llvm!(LLVMConstNull(self.0)))
    }

    pub fn constant(self, value: u64) -> Value {
        Value(llvm!(LLVMConstInt(self.0, value, 0)))
    }

    /// The type of a function that returns this.
    pub fn function(self, parameters: &[Type]) -> Type {
        let mut parameters: Vec<_> = parameters.iter().map(|ty| ty.0).collect();
        let (start, len) = (parameters.as_mut_ptr(), parameters.len() as u32);
        Type(llvm!(LLVMFunctionType(self.0, start, len, 0)))
    }
}

fn non_null<T>(handle: *mut T) -> Option<*mut T> {
    (!handle.is_null()).then_some(handle)
}

/// Walks one of LLVM's linked lists.
fn linked_list<T>(
    first: *mut T,
    next: unsafe extern "C" fn(*mut T) -> *mut T,
) -> impl Iterator<Item = *mut T> {
    std::iter::successors(non_null(first), move |&item| non_null(llvm!(next(item))))
}

fn text(start: *const c_char, len: usize) -> String {
    if len == 0 {
        return String::new();
    }
    String::from_utf8_lossy(llvm!(std::slice::from_raw_parts(start.cast(), len))).into_owned()
}

fn c_string(name: &str) -> CString {
    CString::new(name).expect("our own names hold no NUL")
}

fn attribute_kind(name: &str) -> Option<u32> {
    let (start, len) = (name.as_ptr().cast(), name.len());
    let kind = llvm!(LLVMGetEnumAttributeKindForName(start, len));
    (kind != 0).then_some(kind)
}
