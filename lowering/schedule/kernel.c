/* Runs a kernel's emitter, and translates what it builds. */
#include "lowering/schedule/kernel.h"

#include "lowering/schedule/margin.h"

const void *kernel_key(const Kernel *kernel, size_t *bytes) {
  *bytes = kernel->key_bytes;
  return kernel->key;
}

const char *kernel_name(const Kernel *kernel) {
  return kernel->schedule->name;
}

typedef struct Emission {
  Arena arena;
  const Kernel *kernel;
  const Target *target;
  LoopBuilder *builder;
} Emission;

static void emit_kernel(void *context) {
  Emission *emission = context;
  emission->builder = loop_begin(&emission->arena);
  Body body = body_begin(emission->builder, emission->kernel, emission->target);
  emission->kernel->schedule->emit(&body, emission->kernel->variant);
  if (emission->kernel->margin_bytes) margin_emit(&body);
}

lt_status kernel_to_spirv(const Kernel *kernel, const Target *target, Text *spirv, Text *loops,
                          Text *llvm_ir) {
  Emission emission = {.kernel = kernel, .target = target};
  lt_status status = arena_run(&emission.arena, emit_kernel, &emission);
  if (status == LT_OK && loops) loop_print(emission.builder, loops);
  if (status == LT_OK) status = loop_to_spirv(emission.builder, KERNEL_ENTRY_POINT, spirv, llvm_ir);
  arena_free(&emission.arena);
  return status;
}
