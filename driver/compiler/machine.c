/* LLVM's optimiser and code generator for the device. */
#include "driver/compiler/compilation.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>

typedef struct Processor {
  const char *triple, *name, *features;
} Processor;

static const char x86_triple[] = "x86_64-unknown-linux-gnu";

/* Levels, rather than models: LLVM does not know processors that are newer than itself. */
static const Processor x86_levels[CPU_LEVEL_COUNT] = {
    [CPU_SSE] = {x86_triple, "x86-64", "-slow-unaligned-mem-16"},
    [CPU_AVX2] = {x86_triple, "x86-64-v3", "+fast-gather"},
    [CPU_AVX512] = {x86_triple, "x86-64-v4", "-prefer-256-bit"},
};

static const Processor x86_levels_with_vnni[CPU_LEVEL_COUNT] = {
    [CPU_AVX2] = {x86_triple, "x86-64-v3", "+fast-gather,+avxvnni"},
    [CPU_AVX512] = {x86_triple, "x86-64-v4", "-prefer-256-bit,+avx512vnni"},
};

static const Processor x86_with_bfloat16 = {x86_triple, "x86-64-v4",
                                            "-prefer-256-bit,+avx512vnni,+avx512bf16"};

static const Processor x86_without_gathers = {x86_triple, "x86-64-v3", "-fast-gather"};

/* NVIDIA's driver compiles this PTX for any later GPU. */
static const Processor pascal = {"nvptx64-nvidia-cuda", "sm_60", "+ptx63"};

static const Processor *processor_of(const CompileRequest *request) {
  if (request->kind == CODE_PTX) return &pascal;
  if (request->bfloat16 == CPU_BFLOAT16_NATIVE) return &x86_with_bfloat16;
  if (request->has_slow_gathers && request->level == CPU_AVX2) return &x86_without_gathers;
  return &(request->has_vnni ? x86_levels_with_vnni : x86_levels)[request->level];
}

/* A machine takes a millisecond to set up and serves one thread at a time, so idle ones are kept.
 * Those for another level than the device's own are kept apart. */
enum { IDLE_MACHINES = 32 };
static _Atomic(LLVMTargetMachineRef) idle[CODE_KIND_COUNT][CPU_LEVEL_COUNT + 1][IDLE_MACHINES];

static _Atomic(LLVMTargetMachineRef) *idle_for(const CompileRequest *request) {
  return idle[request->kind][request->options.other_level];
}

static void initialize_llvm(void) {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
}

void machine_fail(Compilation *c, char *message, void (*dispose)(char *)) {
  error_set(LT_ERROR_COMPILE, "%s", message);
  dispose(message);
  COMPILE_FAIL(c, "LLVM failed: %s", error_message());
}

static LLVMTargetMachineRef create_machine(Compilation *c) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, initialize_llvm);
  const Processor *processor = processor_of(c->request);
  LLVMTargetRef target;
  char *message;
  if (LLVMGetTargetFromTriple(processor->triple, &target, &message))
    machine_fail(c, message, LLVMDisposeMessage);
  /* A strict kernel spends its time in the checks, so it is not worth optimising. */
  LLVMCodeGenOptLevel effort =
      c->request->kind == CODE_STRICT ? LLVMCodeGenLevelNone : LLVMCodeGenLevelLess;
  return LLVMCreateTargetMachine(target, processor->triple, processor->name, processor->features,
                                 effort, LLVMRelocPIC, LLVMCodeModelSmall);
}

void machine_acquire(Compilation *c) {
  for (int i = 0; i < IDLE_MACHINES && !c->machine; i++)
    c->machine = atomic_exchange(&idle_for(c->request)[i], NULL);
  if (!c->machine) c->machine = create_machine(c);
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(c->machine);
  LLVMSetTarget(c->module, processor_of(c->request)->triple);
  LLVMSetModuleDataLayout(c->module, layout);
  LLVMDisposeTargetData(layout);
  c->layout = LLVMGetModuleDataLayout(c->module);
}

void machine_release(Compilation *c) {
  for (int i = 0; i < IDLE_MACHINES && c->machine; i++)
    c->machine = atomic_exchange(&idle_for(c->request)[i], c->machine);
  if (c->machine) LLVMDisposeTargetMachine(c->machine);
}

/* LLVM ends the process on broken IR, and a module can import a built-in under any type. */
static void verify(Compilation *c) {
  char *message;
  if (LLVMVerifyModule(c->module, LLVMReturnStatusAction, &message))
    machine_fail(c, message, LLVMDisposeMessage);
  LLVMDisposeMessage(message);
}

void machine_run_passes(Compilation *c, const char *pipeline) {
  verify(c);
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPasses(c->module, pipeline, c->machine, options);
  LLVMDisposePassBuilderOptions(options);
  if (error) machine_fail(c, LLVMGetErrorMessage(error), LLVMDisposeErrorMessage);
}

static LLVMMemoryBufferRef emit(Compilation *c, LLVMModuleRef module, LLVMCodeGenFileType type) {
  LLVMMemoryBufferRef output;
  char *message;
  if (LLVMTargetMachineEmitToMemoryBuffer(c->machine, module, type, &message, &output))
    machine_fail(c, message, LLVMDisposeMessage);
  if (error_status() == LT_OK) return output;
  LLVMDisposeMemoryBuffer(output);
  COMPILE_FAIL(c, "LLVM failed: %s", error_message()); /* from the context's diagnostic handler */
}

void machine_emit_assembly(Compilation *c) {
  /* From a copy, because generating code changes the IR. */
  LLVMMemoryBufferRef assembly = emit(c, LLVMCloneModule(c->module), LLVMAssemblyFile);
  text_append(c->log, LLVMGetBufferStart(assembly), LLVMGetBufferSize(assembly));
  LLVMDisposeMemoryBuffer(assembly);
}

void machine_emit_object(Compilation *c) {
  c->object = emit(c, c->module, LLVMObjectFile);
}
