/* The state of one compilation, and its passes in the order in which they run. All run under
 * arena_run, and fail by unwinding to it. */
#pragma once

#include "driver/compiler/compiler.h"
#include "spirv/llvm_versions.h"
#include "support/arena.h"
#include "support/integers.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

typedef struct Compilation {
  const CompileRequest *request;
  Text *body, *log;
  Arena arena;
  LLVMContextRef context;
  LLVMModuleRef module;
  LLVMBuilderRef builder;
  LLVMTargetMachineRef machine;
  LLVMTargetDataRef layout;
  LLVMMemoryBufferRef object;
  LLVMTypeRef i8, i32, i64, bytes; /* the last is i8* */

  uint32_t kernel_count;
  KernelInfo *kernels;
  uint32_t *subgroup_sizes;
  LLVMValueRef *entries; /* each kernel's function */
} Compilation;

#define COMPILE_FAIL(c, ...) arena_fail(&(c)->arena, LT_ERROR_COMPILE, __VA_ARGS__)

/* The parameters of a KernelEntry. */
enum { ENTRY_ARGUMENTS, ENTRY_ITEM, ENTRY_PRIVATE, ENTRY_LOCAL, ENTRY_PARAMETER_COUNT };

/* Takes a target machine for c->machine, and later gives it back. */
void machine_acquire(Compilation *c);
void machine_release(Compilation *c);
/* Fails with a message of LLVM's, which it frees. */
_Noreturn void machine_fail(Compilation *c, char *message, void (*dispose)(char *));
void machine_run_passes(Compilation *c, const char *pipeline);
/* The first appends to c->log, and the second sets c->object. */
void machine_emit_assembly(Compilation *c);
void machine_emit_object(Compilation *c);

/* Sets c->kernels and c->entries. After it, no kernel calls a function of the module. */
void kernels_find(Compilation *c);
/* Inlines every function that is not a kernel. */
void kernels_inline_helpers(Compilation *c);

/* Turns a kernel into a KernelEntry, or into an entry of PTX. */
void entry_create(Compilation *c, uint32_t number);
void nvptx_create_entry(Compilation *c, uint32_t number);

/* Moves the local arrays that a kernel uses into its local memory. */
void storage_place_locals(Compilation *c, uint32_t kernel);
/* Moves the variables of at least that size from the stack into private memory. */
void storage_place_privates(Compilation *c, uint32_t kernel, uint64_t smallest_bytes);

/* Replaces calls of SPIR-V's built-ins and of the CPU extension, but for a strict barrier. */
void builtins_lower(Compilation *c, uint32_t kernel);

/* Whether math comes from libclc, and the pass that then brings in the functions that are called.
 */
static inline bool libclc_is_used(const CompileRequest *request) {
  return request->kind == CODE_PTX || request->options.wants_gpu_math;
}
void libclc_link(Compilation *c);

/* For AVX2: makes float constants loads of whole vectors. No optimising pass may follow it. */
void constants_move_to_memory(Compilation *c, uint32_t kernel);

/* Shortens a product's code generation. No optimising pass may follow it. */
void invariants_hide(Compilation *c, uint32_t kernel);

/* Makes a kernel behave as on a GPU, and check itself. */
void strict_instrument(Compilation *c, uint32_t kernel);
/* Makes each barrier return from the kernel, and the next call go on from there. */
void barriers_lower(Compilation *c);

/* Writes the body of the native binary from c->object. */
void link_object(Compilation *c);
