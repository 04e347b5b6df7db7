/* LLVM's optimiser and code generator for the host's processor. */
#include "driver/compiler/compilation.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>

static const char triple[] = "x86_64-unknown-linux-gnu";

/* Levels, rather than models: LLVM does not know processors that are newer than itself. */
static const struct {
  const char *processor, *features;
} targets[CPU_LEVEL_COUNT] = {
    [CPU_SSE] = {"x86-64", "-slow-unaligned-mem-16"},
    [CPU_AVX2] = {"x86-64-v3", "+fast-gather"},
    [CPU_AVX512] = {"x86-64-v4", "-prefer-256-bit"},
};

/* A machine takes a millisecond to set up and serves one thread at a time, so idle ones are kept.
 * A process has one level; the first index tells strict from not. */
enum { IDLE_MACHINES = 32 };
static _Atomic(LLVMTargetMachineRef) idle[2][IDLE_MACHINES];

static void initialize_llvm(void) {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
}

/* Keeps a message of LLVM's as the thread's error, frees it, and unwinds. */
static _Noreturn void fail_with(Compilation *c, char *message, void (*dispose)(char *)) {
  error_set(LT_ERROR_COMPILE, "%s", message);
  dispose(message);
  COMPILE_FAIL(c, "LLVM failed: %s", error_message());
}

static LLVMTargetMachineRef create_machine(Compilation *c) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, initialize_llvm);
  LLVMTargetRef target;
  char *message;
  if (LLVMGetTargetFromTriple(triple, &target, &message)) fail_with(c, message, LLVMDisposeMessage);
  CpuLevel level = c->request->level;
  /* A strict kernel spends its time in the checks, so it is not worth optimising. */
  LLVMCodeGenOptLevel effort = c->request->is_strict ? LLVMCodeGenLevelNone : LLVMCodeGenLevelLess;
  return LLVMCreateTargetMachine(target, triple, targets[level].processor, targets[level].features,
                                 effort, LLVMRelocPIC, LLVMCodeModelSmall);
}

void machine_acquire(Compilation *c) {
  for (int i = 0; i < IDLE_MACHINES && !c->machine; i++)
    c->machine = atomic_exchange(&idle[c->request->is_strict][i], NULL);
  if (!c->machine) c->machine = create_machine(c);
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(c->machine);
  LLVMSetTarget(c->module, triple);
  LLVMSetModuleDataLayout(c->module, layout);
  LLVMDisposeTargetData(layout);
  c->layout = LLVMGetModuleDataLayout(c->module);
}

void machine_release(Compilation *c) {
  for (int i = 0; i < IDLE_MACHINES && c->machine; i++)
    c->machine = atomic_exchange(&idle[c->request->is_strict][i], c->machine);
  if (c->machine) LLVMDisposeTargetMachine(c->machine);
}

/* LLVM ends the process on broken IR, and a module can import a built-in under any type. */
static void verify(Compilation *c) {
  char *message;
  if (LLVMVerifyModule(c->module, LLVMReturnStatusAction, &message))
    fail_with(c, message, LLVMDisposeMessage);
  LLVMDisposeMessage(message);
}

void machine_run_passes(Compilation *c, const char *pipeline) {
  verify(c);
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPasses(c->module, pipeline, c->machine, options);
  LLVMDisposePassBuilderOptions(options);
  if (error) fail_with(c, LLVMGetErrorMessage(error), LLVMDisposeErrorMessage);
}

static LLVMMemoryBufferRef emit(Compilation *c, LLVMModuleRef module, LLVMCodeGenFileType type) {
  LLVMMemoryBufferRef output;
  char *message;
  if (LLVMTargetMachineEmitToMemoryBuffer(c->machine, module, type, &message, &output))
    fail_with(c, message, LLVMDisposeMessage);
  return output;
}

void machine_emit(Compilation *c) {
  if (c->request->options.wants_assembly) {
    /* From a copy, because generating code changes the IR. */
    LLVMMemoryBufferRef assembly = emit(c, LLVMCloneModule(c->module), LLVMAssemblyFile);
    text_append(c->log, LLVMGetBufferStart(assembly), LLVMGetBufferSize(assembly));
    LLVMDisposeMemoryBuffer(assembly);
  }
  c->object = emit(c, c->module, LLVMObjectFile);
  /* The context's handler for diagnostics leaves them there. */
  if (error_status() != LT_OK) arena_fail(&c->arena, error_status(), "%s", error_message());
}
