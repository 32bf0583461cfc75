use llvm_sys::comdat::LLVMSetComdat;
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMAttributeFunctionIndex as WHOLE_FUNCTION, LLVMLinkage};

use super::{Call, Instruction, Type, Value, attribute_kind, linked_list};

unsafe extern "C" {
    fn shim_clone_function(function: LLVMValueRef) -> LLVMValueRef;
    fn shim_delete_body(function: LLVMValueRef);
    fn shim_is_interposable(function: LLVMValueRef) -> bool;
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Function(pub(super) LLVMValueRef);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Block(pub(super) LLVMBasicBlockRef);

impl Function {
    pub fn value(self) -> Value {
        Value(self.0)
    }

    /// The symbol's name, without LLVM's marker for one that `asm` gave.
    pub fn name(self) -> String {
        self.value().name().trim_start_matches('\u{1}').to_owned()
    }

    pub fn signature(self) -> Type {
        Type(llvm!(LLVMGlobalGetValueType(self.0)))
    }

    pub fn parameters(self) -> Vec<Value> {
        let parameters = linked_list(llvm!(LLVMGetFirstParam(self.0)), LLVMGetNextParam);
        parameters.map(Value).collect()
    }

    pub fn has_body(self) -> bool {
        llvm!(LLVMIsDeclaration(self.0)) == 0
    }

    pub fn blocks(self) -> impl Iterator<Item = Block> {
        linked_list(llvm!(LLVMGetFirstBasicBlock(self.0)), LLVMGetNextBasicBlock).map(Block)
    }

    pub fn entry(self) -> Block {
        Block(llvm!(LLVMGetEntryBasicBlock(self.0)))
    }

    pub fn instructions(self) -> impl Iterator<Item = Instruction> {
        self.blocks().flat_map(Block::instructions)
    }

    pub fn calls(self) -> impl Iterator<Item = Call> {
        self.blocks().flat_map(Block::calls)
    }

    pub fn add_block(self) -> Block {
        let (context, name) = (self.value().context(), c"".as_ptr());
        Block(llvm!(LLVMAppendBasicBlockInContext(context, self.0, name)))
    }

    fn linkage(self) -> LLVMLinkage {
        llvm!(LLVMGetLinkage(self.0))
    }

    pub fn is_static(self) -> bool {
        use LLVMLinkage::{LLVMInternalLinkage, LLVMPrivateLinkage};
        matches!(self.linkage(), LLVMInternalLinkage | LLVMPrivateLinkage)
    }

    /// An inline function or template, which every object that needs it has a copy of.
    pub fn is_inline(self) -> bool {
        self.linkage() == LLVMLinkage::LLVMLinkOnceODRLinkage
    }

    /// Its body is only there to be inlined; the symbol is defined elsewhere.
    pub fn is_available_externally(self) -> bool {
        self.linkage() == LLVMLinkage::LLVMAvailableExternallyLinkage
    }

    /// The linker may pick a body that does something else.
    pub fn is_interposable(self) -> bool {
        llvm!(shim_is_interposable(self.0))
    }

    /// A call runs this very body, not another object's copy of it.
    pub fn is_exact(self) -> bool {
        let strong = self.linkage() == LLVMLinkage::LLVMExternalLinkage;
        self.is_static() || (strong && !self.is_interposable())
    }

    pub fn make_static(self) {
        llvm!(LLVMSetLinkage(self.0, LLVMLinkage::LLVMInternalLinkage));
        llvm!(LLVMSetComdat(self.0, std::ptr::null_mut()));
    }

    pub fn static_copy(self) -> Function {
        let copy = Function(llvm!(shim_clone_function(self.0)));
        let name = format!("{}.direct", self.name());
        llvm!(LLVMSetValueName2(copy.0, name.as_ptr().cast(), name.len()));
        copy.make_static();
        copy
    }

    pub fn delete_body(self) {
        llvm!(shim_delete_body(self.0));
    }

    pub fn has_attribute(self, name: &str) -> bool {
        attribute_kind(name).is_some_and(|kind| {
            !llvm!(LLVMGetEnumAttributeAtIndex(self.0, WHOLE_FUNCTION, kind)).is_null()
        })
    }

    pub fn add_attribute(self, name: &str) {
        let kind = attribute_kind(name).expect("every LLVM has the attributes that we add");
        let attribute = llvm!(LLVMCreateEnumAttribute(self.value().context(), kind, 0));
        llvm!(LLVMAddAttributeAtIndex(self.0, WHOLE_FUNCTION, attribute));
    }

    pub fn remove_attribute(self, name: &str) {
        if let Some(kind) = attribute_kind(name) {
            llvm!(LLVMRemoveEnumAttributeAtIndex(self.0, WHOLE_FUNCTION, kind));
        }
    }
}

impl Block {
    pub fn value(self) -> Value {
        Value(llvm!(LLVMBasicBlockAsValue(self.0)))
    }

    pub fn function(self) -> Function {
        Function(llvm!(LLVMGetBasicBlockParent(self.0)))
    }

    pub fn instructions(self) -> impl Iterator<Item = Instruction> {
        let first = llvm!(LLVMGetFirstInstruction(self.0));
        linked_list(first, LLVMGetNextInstruction).map(Instruction)
    }

    pub fn calls(self) -> impl Iterator<Item = Call> {
        self.instructions().filter_map(Instruction::as_call)
    }

    pub fn terminator(self) -> Instruction {
        Instruction(llvm!(LLVMGetBasicBlockTerminator(self.0)))
    }

    /// The first instruction that code may be put before.
    pub fn start(self) -> Instruction {
        let mut instructions = self.instructions();
        let start = instructions.find(|first| !first.is_phi() && !first.is_landing_pad());
        start.expect("a block ends with a terminator")
    }

    /// A block with several edges to this one appears once for each.
    pub fn predecessors(self) -> impl Iterator<Item = Block> {
        let users = self.value().users().filter_map(Value::as_instruction);
        users.map(Instruction::block)
    }

    /// Whether `&&label` names it.
    pub fn has_address(self) -> bool {
        let mut users = self.value().users();
        users.any(|user| user.as_instruction().is_none())
    }
}
