use std::ffi::{CStr, c_char, c_void};

use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use llvm_sys::comdat::{LLVMGetOrInsertComdat, LLVMSetComdat};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMLinkage, LLVMVisibility};

use super::{File, Function, Type, Value, c_string, linked_list, non_null, text};

/// Each file that the compiler began to read, with the one that included it.
pub type Includes = Vec<(File, Option<File>)>;

type EachInclude = extern "C" fn(&mut Includes, LLVMMetadataRef, LLVMMetadataRef);

unsafe extern "C" {
    fn shim_take_includes(module: LLVMModuleRef, each: EachInclude, list: *mut c_void);
    fn shim_fail(module: LLVMModuleRef, message: *const c_char, len: usize);
    fn shim_add_constructor(module: LLVMModuleRef, function: LLVMValueRef, priority: i32);
}

#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Module(LLVMModuleRef);

#[derive(Clone, Copy)]
pub struct Metadata(pub(super) LLVMMetadataRef);

impl Module {
    pub(super) fn context(self) -> LLVMContextRef {
        llvm!(LLVMGetModuleContext(self.0))
    }

    /// Makes the compilation fail.
    pub fn fail(self, message: &str) {
        llvm!(shim_fail(self.0, message.as_ptr().cast(), message.len()));
    }

    /// A release build of clang does not check this itself.
    pub fn is_valid(self) -> bool {
        let report = LLVMVerifierFailureAction::LLVMPrintMessageAction;
        llvm!(LLVMVerifyModule(self.0, report, std::ptr::null_mut())) == 0
    }

    pub fn triple(self) -> String {
        let triple = llvm!(CStr::from_ptr(LLVMGetTarget(self.0)));
        triple.to_string_lossy().into_owned()
    }

    pub fn source_name(self) -> String {
        let mut len = 0;
        text(llvm!(LLVMGetSourceFileName(self.0, &mut len)), len)
    }

    pub fn take_includes(self) -> Includes {
        extern "C" fn push(list: &mut Includes, file: LLVMMetadataRef, by: LLVMMetadataRef) {
            list.extend(non_null(file).map(|file| (File(file), non_null(by).map(File))));
        }
        let mut list = Includes::new();
        llvm!(shim_take_includes(self.0, push, (&raw mut list).cast()));
        list
    }

    pub fn functions(self) -> impl Iterator<Item = Function> {
        linked_list(llvm!(LLVMGetFirstFunction(self.0)), LLVMGetNextFunction).map(Function)
    }

    pub fn definitions(self) -> Vec<Function> {
        self.functions().filter(|f| f.has_body()).collect()
    }

    pub fn function(self, name: &str) -> Option<Function> {
        non_null(llvm!(LLVMGetNamedFunction(self.0, c_string(name).as_ptr()))).map(Function)
    }

    pub fn ifunc_resolvers(self) -> impl Iterator<Item = Function> {
        let first = llvm!(LLVMGetFirstGlobalIFunc(self.0));
        linked_list(first, LLVMGetNextGlobalIFunc)
            .filter_map(|ifunc| Value(llvm!(LLVMGetGlobalIFuncResolver(ifunc))).as_function())
    }

    pub fn void(self) -> Type {
        Type(llvm!(LLVMVoidTypeInContext(self.context())))
    }

    pub fn int(self, bits: u32) -> Type {
        Type(llvm!(LLVMIntTypeInContext(self.context(), bits)))
    }

    fn add_function(self, name: &str, ty: Type, linkage: LLVMLinkage) -> Function {
        let function = llvm!(LLVMAddFunction(self.0, c_string(name).as_ptr(), ty.0));
        llvm!(LLVMSetLinkage(function, linkage));
        Function(function).add_attribute("nounwind");
        Function(function)
    }

    /// Declares a function whose address is null if no library defines it.
    pub fn add_weak_declaration(self, name: &str, ty: Type) -> Function {
        self.add_function(name, ty, LLVMLinkage::LLVMExternalWeakLinkage)
    }

    /// Adds a function of which each executable or library keeps one copy to itself.
    pub fn add_shared_function(self, name: &str, ty: Type) -> Function {
        let function = self.add_function(name, ty, LLVMLinkage::LLVMExternalLinkage);
        self.share(function.0, name);
        function
    }

    /// Adds a function that runs before those of the program's constructors.
    pub fn add_constructor(self, name: &str) -> Function {
        let ty = self.void().function(&[]);
        let function = self.add_function(name, ty, LLVMLinkage::LLVMInternalLinkage);
        llvm!(shim_add_constructor(self.0, function.0, 1));
        function
    }

    /// Like [`Self::add_shared_function`], for a thread-local variable.
    pub fn add_shared_thread_local(self, name: &str, initial: Value) -> Value {
        let global = self.add_global(name, initial);
        llvm!(LLVMSetThreadLocal(global, 1));
        self.share(global, name);
        Value(global)
    }

    pub fn add_constant(self, name: &str, content: Value) -> Value {
        let global = self.add_global(name, content);
        llvm!(LLVMSetGlobalConstant(global, 1));
        llvm!(LLVMSetLinkage(global, LLVMLinkage::LLVMPrivateLinkage));
        Value(global)
    }

    /// The linker joins the constants of a section with no padding between them.
    pub fn add_constant_in(self, section: &str, name: &str, content: Value) -> Value {
        let (constant, section) = (self.add_constant(name, content), c_string(section));
        llvm!(LLVMSetSection(constant.0, section.as_ptr()));
        llvm!(LLVMSetAlignment(constant.0, 1));
        constant
    }

    fn add_global(self, name: &str, initial: Value) -> LLVMValueRef {
        let name = c_string(name);
        let global = llvm!(LLVMAddGlobal(self.0, initial.ty().0, name.as_ptr()));
        llvm!(LLVMSetInitializer(global, initial.0));
        global
    }

    fn share(self, global: LLVMValueRef, name: &str) {
        let comdat = llvm!(LLVMGetOrInsertComdat(self.0, c_string(name).as_ptr()));
        llvm!(LLVMSetComdat(global, comdat));
        llvm!(LLVMSetLinkage(global, LLVMLinkage::LLVMLinkOnceODRLinkage));
        let hidden = LLVMVisibility::LLVMHiddenVisibility;
        llvm!(LLVMSetVisibility(global, hidden));
    }

    pub fn bytes(self, bytes: &[u8]) -> Value {
        let (start, len) = (bytes.as_ptr().cast(), bytes.len() as u32);
        #[allow(deprecated, reason = "its replacement came with LLVM 19")]
        let string = llvm!(LLVMConstStringInContext(self.context(), start, len, 1));
        Value(string)
    }

    pub fn metadata_text(self, text: &str) -> Metadata {
        let (start, len) = (text.as_ptr().cast(), text.len());
        Metadata(llvm!(LLVMMDStringInContext2(self.context(), start, len)))
    }

    pub fn metadata_number(self, bits: u32, number: u64) -> Metadata {
        let constant = self.int(bits).constant(number);
        Metadata(llvm!(LLVMValueAsMetadata(constant.0)))
    }

    pub fn metadata_node(self, parts: &[Metadata]) -> Metadata {
        let mut parts: Vec<_> = parts.iter().map(|part| part.0).collect();
        let (start, len) = (parts.as_mut_ptr(), parts.len());
        Metadata(llvm!(LLVMMDNodeInContext2(self.context(), start, len)))
    }
}
