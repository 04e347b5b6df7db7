/* The compiler's pipeline. */
#include "driver/compiler/compilation.h"

#include "support/llvm/translator.h"

#include <stdio.h>

/* Kernels come scheduled: vectorised, unrolled and tiled. This only tidies, as time matters. */
static const char tidying_passes[] =
    "function(sroa,early-cse,simplifycfg,instcombine,loop-mssa(loop-rotate,licm),simplifycfg)";

/* Smaller arrays stay on the stack, where LLVM knows that nothing else points into them. */
enum { SMALLEST_SCRATCH_ARRAY = 512 };

/* Numbers from the SPIR-V specification. */
enum { SPIRV_HEADER_BYTES = 20, OP_CAPABILITY_HEAD = 2 << 16 | 17, CAPABILITY_FLOAT64 = 10 };

static bool declares_float64(Bytes spirv) {
  Reader reader = {spirv};
  bytes_read(&reader, SPIRV_HEADER_BYTES);
  while (bytes_read_u32(&reader) == OP_CAPABILITY_HEAD)
    if (bytes_read_u32(&reader) == CAPABILITY_FLOAT64) return true;
  return false;
}

static void read_module(Compilation *c) {
  Bytes spirv = c->request->spirv;
  if (translator_read_spirv(c->context, spirv.data, spirv.size, &c->module) != LT_OK)
    arena_fail(&c->arena, error_status(), "%s", error_message());
  if (!c->request->has_float64 && declares_float64(spirv))
    COMPILE_FAIL(c, "the module uses double, and the device has no fp64");
}

static void compile(void *compilation) {
  Compilation *c = compilation;
  bool is_strict = c->request->is_strict;
  read_module(c);
  machine_acquire(c);
  entries_create(c);
  for (uint32_t kernel = 0; kernel < c->kernel_count; kernel++) {
    storage_place_locals(c, kernel);
    builtins_lower(c, kernel);
  }
  machine_run_passes(c, is_strict ? "function(mem2reg)" : tidying_passes);
  for (uint32_t kernel = 0; kernel < c->kernel_count; kernel++) {
    storage_place_privates(c, kernel, is_strict ? 0 : SMALLEST_SCRATCH_ARRAY);
    if (is_strict) strict_instrument(c, kernel);
  }
  if (is_strict) barriers_lower(c);
  machine_emit(c);
  link_object(c);
}

__attribute__((visibility("default"))) lt_status
lt_driver_compile(const CompileRequest *request, Text *body, Text *log,
                  char message[ERROR_MESSAGE_CAPACITY]) {
  LLVMContextRef context = translator_create_context();
  Compilation c = {request,
                   body,
                   log,
                   .context = context,
                   .builder = LLVMCreateBuilderInContext(context),
                   .i8 = LLVMInt8TypeInContext(context),
                   .i32 = LLVMInt32TypeInContext(context),
                   .i64 = LLVMInt64TypeInContext(context),
                   .bytes = LLVMPointerType(LLVMInt8TypeInContext(context), 0)};
  error_clear();
  lt_status status = arena_run(&c.arena, compile, &c);
  snprintf(message, ERROR_MESSAGE_CAPACITY, "%s", error_message());
  if (c.object) LLVMDisposeMemoryBuffer(c.object);
  LLVMDisposeBuilder(c.builder);
  LLVMContextDispose(context); /* and with it the module */
  machine_release(&c);
  arena_free(&c.arena);
  return status;
}
