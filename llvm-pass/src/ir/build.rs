use std::ffi::c_char;

use llvm_sys::LLVMIntPredicate;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::{Block, Function, Instruction, Metadata, Module, Type, Value};

const NO_NAME: *const c_char = c"".as_ptr();

/// Adds instructions at an insertion point.
pub struct Builder {
    raw: LLVMBuilderRef,
    module: Module,
}

macro_rules! comparisons {
    ($($name:ident: $predicate:ident,)*) => {
        $(pub fn $name(&self, a: Value, b: Value) -> Value {
            Value(llvm!(LLVMBuildICmp(self.raw, LLVMIntPredicate::$predicate, a.0, b.0, NO_NAME)))
        })*
    };
}

macro_rules! arithmetic {
    ($($name:ident: $build:ident,)*) => {
        $(pub fn $name(&self, a: Value, b: Value) -> Value {
            Value(llvm!($build(self.raw, a.0, b.0, NO_NAME)))
        })*
    };
}

macro_rules! conversions {
    ($($name:ident: $build:ident,)*) => {
        $(pub fn $name(&self, value: Value, to: Type) -> Value {
            Value(llvm!($build(self.raw, value.0, to.0, NO_NAME)))
        })*
    };
}

impl Builder {
    pub fn new(module: Module) -> Self {
        let raw = llvm!(LLVMCreateBuilderInContext(module.context()));
        Self { raw, module }
    }

    /// New instructions take the source line of `instruction`.
    pub fn before(&self, instruction: Instruction) {
        llvm!(LLVMPositionBuilderBefore(self.raw, instruction.0));
    }

    pub fn at_end(&self, block: Block) {
        llvm!(LLVMPositionBuilderAtEnd(self.raw, block.0));
    }

    comparisons! {
        equal: LLVMIntEQ,
        unequal: LLVMIntNE,
        at_least: LLVMIntUGE,
        below: LLVMIntULT,
    }

    conversions! {
        cast: LLVMBuildPointerCast,
        address: LLVMBuildPtrToInt,
        widen: LLVMBuildZExtOrBitCast,
        bits: LLVMBuildBitCast,
        truncate: LLVMBuildTrunc,
    }

    arithmetic! {
        add: LLVMBuildAdd,
        multiply: LLVMBuildMul,
        shift: LLVMBuildShl,
        and: LLVMBuildAnd,
        or: LLVMBuildOr,
    }

    pub fn select(&self, test: Value, yes: Value, no: Value) -> Value {
        let select = llvm!(LLVMBuildSelect(self.raw, test.0, yes.0, no.0, NO_NAME));
        Value(select)
    }

    /// `pointer` plus a number of bytes.
    pub fn offset(&self, pointer: Value, mut bytes: Value) -> Value {
        let byte = self.module.int(8);
        let (from, by) = (self.cast(pointer, byte.pointer()).0, &mut bytes.0);
        let sum = llvm!(LLVMBuildInBoundsGEP2(
            self.raw, byte.0, from, by, 1, NO_NAME
        ));
        Value(sum)
    }

    pub fn local(&self, ty: Type) -> Value {
        Value(llvm!(LLVMBuildAlloca(self.raw, ty.0, NO_NAME)))
    }

    pub fn load(&self, ty: Type, from: Value) -> Instruction {
        let from = self.cast(from, ty.pointer());
        Instruction(llvm!(LLVMBuildLoad2(self.raw, ty.0, from.0, NO_NAME)))
    }

    pub fn store(&self, value: Value, to: Value) -> Instruction {
        let to = self.cast(to, value.ty().pointer());
        Instruction(llvm!(LLVMBuildStore(self.raw, value.0, to.0)))
    }

    pub fn store_unaligned(&self, value: Value, to: Value) -> Instruction {
        let store = self.store(value, to);
        llvm!(LLVMSetAlignment(store.0, 1));
        store
    }

    pub fn call(&self, callee: Function, arguments: &[Value]) -> Instruction {
        let mut arguments: Vec<_> = arguments.iter().map(|argument| argument.0).collect();
        let (start, len) = (arguments.as_mut_ptr(), arguments.len() as u32);
        let ty = callee.signature().0;
        let call = llvm!(LLVMBuildCall2(self.raw, ty, callee.0, start, len, NO_NAME));
        Instruction(call)
    }

    pub fn phi(&self, ty: Type, incoming: impl Iterator<Item = (Value, Block)>) -> Value {
        let phi = llvm!(LLVMBuildPhi(self.raw, ty.0, NO_NAME));
        for (mut value, mut from) in incoming {
            llvm!(LLVMAddIncoming(phi, &mut value.0, &mut from.0, 1));
        }
        Value(phi)
    }

    pub fn jump(&self, to: Block) -> Instruction {
        Instruction(llvm!(LLVMBuildBr(self.raw, to.0)))
    }

    pub fn branch(&self, condition: Value, yes: Block, no: Block) -> Instruction {
        Instruction(llvm!(LLVMBuildCondBr(self.raw, condition.0, yes.0, no.0)))
    }

    pub fn return_void(&self) {
        llvm!(LLVMBuildRetVoid(self.raw));
    }

    /// Builds `if (unlikely(condition)) { body }` before `next`.
    pub fn if_unlikely(&self, condition: Value, next: Instruction, body: impl FnOnce()) {
        let head = next.block();
        let rest = next.split_before();
        let side = head.function().add_block();
        llvm!(LLVMInstructionEraseFromParent(head.terminator().0));
        self.at_end(head);
        let branch = self.branch(condition, side, rest);
        branch.set_metadata("prof", self.unlikely_weights());
        self.at_end(side);
        body();
        self.jump(rest);
        self.before(next);
    }

    /// Builds `if (condition) goto to` before `next`. That block has no phis.
    pub fn jump_if(&self, condition: Value, to: Block, next: Instruction) {
        let head = next.block();
        let rest = next.split_before();
        llvm!(LLVMInstructionEraseFromParent(head.terminator().0));
        self.at_end(head);
        self.branch(condition, to, rest);
        self.before(next);
    }

    /// Builds `if (unlikely(condition)) { rare } else { usual }` before `next`.
    pub fn if_unlikely_else(
        &self,
        condition: Value,
        next: Instruction,
        rare: impl FnOnce(),
        usual: impl FnOnce(),
    ) {
        let head = next.block();
        self.if_unlikely(condition, next, rare);
        self.before(head.terminator().split_edge(next.block()).terminator());
        usual();
        self.before(next);
    }

    fn unlikely_weights(&self) -> Metadata {
        let module = self.module;
        module.metadata_node(&[
            module.metadata_text("branch_weights"),
            module.metadata_number(32, 1),
            module.metadata_number(32, 1 << 20),
        ])
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        llvm!(LLVMDisposeBuilder(self.raw));
    }
}
