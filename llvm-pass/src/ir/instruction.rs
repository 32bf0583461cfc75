use llvm_sys::LLVMAttributeFunctionIndex as WHOLE;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::{Block, Function, Metadata, Value, attribute_kind, non_null};

unsafe extern "C" {
    fn shim_case_value(switch: LLVMValueRef, index: u32) -> LLVMValueRef;
    fn shim_has_effects(instruction: LLVMValueRef) -> bool;
    fn shim_is_must_tail(call: LLVMValueRef) -> bool;
    fn shim_redirect_edge(exit: LLVMValueRef, was: LLVMBasicBlockRef, to: LLVMBasicBlockRef);
    fn shim_split_before(instruction: LLVMValueRef) -> LLVMBasicBlockRef;
    fn shim_split_edge(terminator: LLVMValueRef, target: LLVMBasicBlockRef) -> LLVMBasicBlockRef;
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Instruction(pub(super) LLVMValueRef);

/// A `call` or an `invoke`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Call(LLVMValueRef);

macro_rules! class_tests {
    ($($name:ident: $test:ident,)*) => {
        $(pub fn $name(self) -> bool {
            !llvm!($test(self.0)).is_null()
        })*
    };
}

impl Instruction {
    class_tests! {
        is_alloca: LLVMIsAAllocaInst,
        is_branch: LLVMIsABranchInst,
        is_float_comparison: LLVMIsAFCmpInst,
        is_invoke: LLVMIsAInvokeInst,
        is_landing_pad: LLVMIsALandingPadInst,
        is_load: LLVMIsALoadInst,
        is_phi: LLVMIsAPHINode,
        is_return: LLVMIsAReturnInst,
        is_store: LLVMIsAStoreInst,
        is_switch: LLVMIsASwitchInst,
        is_debug_intrinsic: LLVMIsADbgInfoIntrinsic,
    }

    pub fn value(self) -> Value {
        Value(self.0)
    }

    pub fn as_call(self) -> Option<Call> {
        let is_call = !llvm!(LLVMIsACallInst(self.0)).is_null();
        (is_call || self.is_invoke()).then_some(Call(self.0))
    }

    pub fn block(self) -> Block {
        Block(llvm!(LLVMGetInstructionParent(self.0)))
    }

    pub fn next(self) -> Option<Instruction> {
        non_null(llvm!(LLVMGetNextInstruction(self.0))).map(Instruction)
    }

    pub fn operand(self, index: u32) -> Value {
        assert!((index as i32) < llvm!(LLVMGetNumOperands(self.0)));
        Value(llvm!(LLVMGetOperand(self.0, index)))
    }

    pub fn returned(self) -> Option<Value> {
        (self.is_return() && llvm!(LLVMGetNumOperands(self.0)) > 0).then(|| self.operand(0))
    }

    /// Where a terminator may go, exceptions aside. A `switch` lists its default first.
    pub fn successors(self) -> Vec<Block> {
        let count = llvm!(LLVMGetNumSuccessors(self.0)) - u32::from(self.is_invoke());
        let successor = |index| Block(llvm!(LLVMGetSuccessor(self.0, index)));
        (0..count).map(successor).collect()
    }

    /// Where an `invoke` goes with an exception.
    pub fn landing(self) -> Option<Block> {
        (self.is_invoke()).then(|| Block(llvm!(LLVMGetUnwindDest(self.0))))
    }

    /// What a conditional branch tests.
    pub fn condition(self) -> Option<Value> {
        let conditional = self.is_branch() && llvm!(LLVMIsConditional(self.0)) != 0;
        conditional.then(|| Value(llvm!(LLVMGetCondition(self.0))))
    }

    pub fn set_condition(self, condition: Value) {
        llvm!(LLVMSetCondition(self.0, condition.0));
    }

    /// Whether it may write, throw or never return. A volatile load counts too.
    pub fn has_effects(self) -> bool {
        llvm!(shim_has_effects(self.0))
    }

    /// Moves this instruction and those after it to a new block, which the old one jumps to.
    pub fn split_before(self) -> Block {
        Block(llvm!(shim_split_before(self.0)))
    }

    /// Puts a new block on this terminator's edges to `target`.
    pub fn split_edge(self, target: Block) -> Block {
        Block(llvm!(shim_split_edge(self.0, target.0)))
    }

    /// Moves this terminator's only edge to `was`, so that it goes to `to`, which has no phis.
    pub fn redirect_edge(self, was: Block, to: Block) {
        llvm!(shim_redirect_edge(self.0, was.0, to.0));
    }

    /// A phi's values, each with the block that it comes from.
    pub fn incoming(self) -> Vec<(Value, Block)> {
        let from = |index| Block(llvm!(LLVMGetIncomingBlock(self.0, index)));
        let indices = 0..llvm!(LLVMCountIncoming(self.0));
        indices.map(|at| (self.operand(at), from(at))).collect()
    }

    /// Where a `switch` goes for `value`.
    pub fn case(self, value: u64) -> Block {
        let successors = self.successors();
        let matches = |&index: &usize| {
            let label = Value(llvm!(shim_case_value(self.0, index as u32 - 1)));
            label.constant() == Some(value)
        };
        successors[(1..successors.len()).find(matches).unwrap_or(0)]
    }

    pub fn make_volatile(self) {
        llvm!(LLVMSetVolatile(self.0, 1));
    }

    fn metadata_kind(self, kind: &str) -> u32 {
        let (start, len) = (kind.as_ptr().cast(), kind.len() as u32);
        llvm!(LLVMGetMDKindIDInContext(self.value().context(), start, len))
    }

    pub fn set_metadata(self, kind: &str, node: Metadata) {
        let node = llvm!(LLVMMetadataAsValue(self.value().context(), node.0));
        llvm!(LLVMSetMetadata(self.0, self.metadata_kind(kind), node));
    }

    /// The root of the type tree that this access is tagged in, for type-based alias analysis.
    pub fn alias_root(self) -> Option<Metadata> {
        let mut node = non_null(llvm!(LLVMGetMetadata(self.0, self.metadata_kind("tbaa"))))?;
        // The second operand of a tag is its type, and that of a type is its parent.
        while llvm!(LLVMGetNumOperands(node)) > 1 {
            node = non_null(llvm!(LLVMIsAMDNode(LLVMGetOperand(node, 1))))?;
        }
        Some(Metadata(llvm!(LLVMValueAsMetadata(node))))
    }
}

impl Call {
    pub fn instruction(self) -> Instruction {
        Instruction(self.0)
    }

    pub fn caller(self) -> Function {
        self.instruction().block().function()
    }

    pub fn target(self) -> Value {
        Value(llvm!(LLVMGetCalledValue(self.0)))
    }

    /// The function, alias or ifunc that is called by name.
    pub fn symbol(self) -> Option<Value> {
        let mut target = self.target().0;
        // Before opaque pointers, a call that disagrees with its prototype casts it.
        if !llvm!(LLVMIsAConstantExpr(target)).is_null() {
            target = llvm!(LLVMGetOperand(target, 0));
        }
        let named = llvm!([
            LLVMIsAFunction(target),
            LLVMIsAGlobalAlias(target),
            LLVMIsAGlobalIFunc(target)
        ]);
        named.into_iter().find_map(non_null).map(Value)
    }

    pub fn callee(self) -> Option<Function> {
        self.symbol()?.as_function()
    }

    pub fn arguments(self) -> impl Iterator<Item = Value> {
        let count = llvm!(LLVMGetNumArgOperands(self.0));
        (0..count).map(move |index| self.instruction().operand(index))
    }

    pub fn is_assembly(self) -> bool {
        !llvm!(LLVMIsAInlineAsm(self.target().0)).is_null()
    }

    pub fn is_must_tail(self) -> bool {
        llvm!(shim_is_must_tail(self.0))
    }

    pub fn redirect(self, callee: Function) {
        let last = llvm!(LLVMGetNumOperands(self.0)) as u32 - 1;
        llvm!(LLVMSetOperand(self.0, last, callee.0));
    }

    pub fn remove_attribute(self, name: &str) {
        if let Some(kind) = attribute_kind(name) {
            llvm!(LLVMRemoveCallSiteEnumAttribute(self.0, WHOLE, kind));
        }
    }
}
