// What LLVM's C API lacks: registering a plugin, and a few utilities. The pass itself is Rust.

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"
#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

using namespace llvm;

extern "C" void provscope_run_pass(LLVMModuleRef, bool optimising);

namespace {
struct Provscope : PassInfoMixin<Provscope> {
  bool optimising;
  explicit Provscope(bool optimising) : optimising(optimising) {}
  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    provscope_run_pass(wrap(&module), optimising);
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }
};

void registerPass(PassBuilder &builder) {
  builder.registerPipelineStartEPCallback([](ModulePassManager &passes, OptimizationLevel level) {
    passes.addPass(Provscope(level != OptimizationLevel::O0));
  });
}

typedef void EachInclude(void *, LLVMMetadataRef file, LLVMMetadataRef includer);

void visitIncludes(DIMacroNodeArray nodes, DIFile *includer, EachInclude *each, void *data) {
  for (DIMacroNode *node : nodes)
    if (auto *include = dyn_cast<DIMacroFile>(node)) {
      each(data, wrap(include->getFile()), wrap(includer));
      visitIncludes(include->getElements(), include->getFile(), each, data);
    }
}
} // namespace

extern "C" {

static_assert(sizeof(PassPluginLibraryInfo) == PLUGIN_INFO_WORDS * sizeof(void *),
              "build.rs must know this version's size");

PassPluginLibraryInfo shim_plugin_info() {
  return {LLVM_PLUGIN_API_VERSION, "provscope", "1", registerPass};
}

void shim_fail(LLVMModuleRef module, const char *message, size_t len) {
  unwrap(module)->getContext().emitError(StringRef(message, len));
}

void shim_add_constructor(LLVMModuleRef module, LLVMValueRef function, int priority) {
  appendToGlobalCtors(*unwrap(module), unwrap<Function>(function), priority);
}

LLVMValueRef shim_clone_function(LLVMValueRef function) {
  ValueToValueMapTy values;
  return wrap(CloneFunction(unwrap<Function>(function), values));
}

void shim_delete_body(LLVMValueRef function) { unwrap<Function>(function)->deleteBody(); }

bool shim_is_interposable(LLVMValueRef function) {
  return unwrap<Function>(function)->isInterposable();
}

bool shim_has_effects(LLVMValueRef instruction) {
  return unwrap<Instruction>(instruction)->mayHaveSideEffects();
}

bool shim_is_must_tail(LLVMValueRef call) { return unwrap<CallBase>(call)->isMustTailCall(); }

LLVMValueRef shim_case_value(LLVMValueRef instruction, unsigned index) {
  return wrap((unwrap<SwitchInst>(instruction)->case_begin() + index)->getCaseValue());
}

LLVMBasicBlockRef shim_split_before(LLVMValueRef instruction) {
  Instruction *first = unwrap<Instruction>(instruction);
  return wrap(first->getParent()->splitBasicBlock(first));
}

// Leads the edges from `terminator` to `target` through a new block, and returns that.
LLVMBasicBlockRef shim_split_edge(LLVMValueRef terminator, LLVMBasicBlockRef target) {
  Instruction *exit = unwrap<Instruction>(terminator);
  BasicBlock *from = exit->getParent(), *to = unwrap(target);
  BasicBlock *edge = BasicBlock::Create(to->getContext(), "", to->getParent(), to);
  BranchInst::Create(to, edge)->setDebugLoc(exit->getDebugLoc());
  exit->replaceSuccessorWith(to, edge);
  for (PHINode &phi : to->phis()) {
    phi.addIncoming(phi.getIncomingValueForBlock(from), edge);
    while (phi.getBasicBlockIndex(from) >= 0)
      phi.removeIncomingValue(from, false);
  }
  return wrap(edge);
}

// `to` must have no phi.
void shim_redirect_edge(LLVMValueRef terminator, LLVMBasicBlockRef was, LLVMBasicBlockRef to) {
  Instruction *exit = unwrap<Instruction>(terminator);
  unwrap(was)->removePredecessor(exit->getParent(), true);
  exit->replaceSuccessorWith(unwrap(was), unwrap(to));
}

// Clang notes includes only along with all macros, which are large. They stay if the user asked for them.
void shim_take_includes(LLVMModuleRef module, EachInclude *each, void *data) {
  for (DICompileUnit *unit : unwrap(module)->debug_compile_units()) {
    visitIncludes(unit->getMacros(), nullptr, each, data);
    if (unit->getFlags().contains(" -debug-info-macro") && !unit->getFlags().contains(" -fdebug-macro"))
      unit->replaceMacros(nullptr);
  }
}

// The 32 hexadecimal digits of a file's MD5, or null.
const char *shim_file_md5(LLVMMetadataRef file) {
  auto checksum = unwrap<DIFile>(file)->getChecksum();
  return checksum && checksum->Kind == DIFile::CSK_MD5 ? checksum->Value.data() : nullptr;
}
}
