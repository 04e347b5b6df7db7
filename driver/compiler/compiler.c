/* The compiler's pipeline. */
#include "driver/compiler/compilation.h"

#include "spirv/translator.h"

#include <llvm-c/IRReader.h>
#include <stdio.h>

/* Kernels come scheduled: vectorised, unrolled and tiled. This only tidies, as time matters. */
static const char tidying_passes[] = "function(sroa,early-cse,simplifycfg," LLVM_INSTCOMBINE_PASS
                                     ",loop-mssa(loop-rotate,licm),simplifycfg)";

/* Smaller arrays stay on the stack, where LLVM knows that nothing else points into them. */
enum { SMALLEST_SCRATCH_ARRAY = 512 };

/* Numbers from the SPIR-V specification. */
enum {
  SPIRV_HEADER_BYTES = 20,
  OP_CAPABILITY_HEAD = 2 << 16 | 17,
  CAPABILITY_FLOAT64 = 10,
  CAPABILITY_GENERIC_POINTER = 38
};

static bool declares(Bytes spirv, uint32_t capability) {
  Reader reader = {spirv};
  bytes_read(&reader, SPIRV_HEADER_BYTES);
  while (bytes_read_u32(&reader) == OP_CAPABILITY_HEAD)
    if (bytes_read_u32(&reader) == capability) return true;
  return false;
}

/* libclc has opaque pointers, and the translator may have typed ones. Text is the way between them,
 * and the one place where an address space can be changed: NVPTX has none numbered 2, SPIR's
 * constant space, so that becomes global memory. */
static void move_to_opaque_pointers(Compilation *c) {
  static const char constant_space[] = "addrspace(2)", global_space[] = "addrspace(1)";
  char *text = LLVMPrintModuleToString(c->module), *message;
  for (char *at = text; (at = strstr(at, constant_space));)
    memcpy(at, global_space, sizeof global_space - 1);
  LLVMContextDispose(c->context);
  c->context = translator_create_opaque_context();
  LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(text, strlen(text), "", true);
  bool failed = LLVMParseIRInContext(c->context, buffer, &c->module, &message);
  LLVMDisposeMessage(text);
  if (failed) machine_fail(c, message, LLVMDisposeMessage);
}

static void read_module(Compilation *c) {
  Bytes spirv = c->request->spirv;
  c->context = translator_create_context();
  if (translator_read_spirv(c->context, spirv.data, spirv.size, &c->module) != LT_OK)
    arena_fail(&c->arena, error_status(), "%s", error_message());
  if (!c->request->has_float64 && declares(spirv, CAPABILITY_FLOAT64))
    COMPILE_FAIL(c, "the module uses double, and the device has no fp64");
  if (c->request->kind == CODE_PTX && declares(spirv, CAPABILITY_GENERIC_POINTER))
    COMPILE_FAIL(c, "the device has no generic pointers");
  if (libclc_is_used(c->request)) move_to_opaque_pointers(c);
  c->builder = LLVMCreateBuilderInContext(c->context);
  c->i8 = LLVMInt8TypeInContext(c->context);
  c->i32 = LLVMInt32TypeInContext(c->context);
  c->i64 = LLVMInt64TypeInContext(c->context);
  c->bytes = LLVMPointerType(c->i8, 0);
}

static void compile_for_host(Compilation *c) {
  bool is_strict = c->request->kind == CODE_STRICT;
  for (uint32_t kernel = 0; kernel < c->kernel_count; kernel++) {
    entry_create(c, kernel);
    storage_place_locals(c, kernel);
    builtins_lower(c, kernel);
  }
  if (libclc_is_used(c->request)) libclc_link(c);
  machine_run_passes(c, is_strict ? "function(mem2reg)" : tidying_passes);
  for (uint32_t kernel = 0; kernel < c->kernel_count; kernel++) {
    storage_place_privates(c, kernel, is_strict ? 0 : SMALLEST_SCRATCH_ARRAY);
    if (is_strict) strict_instrument(c, kernel);
    if (!is_strict) invariants_hide(c, kernel);
    if (!is_strict && c->request->level == CPU_AVX2 && LLVM_REPEATS_BROADCASTS)
      constants_move_to_memory(c, kernel);
  }
  if (is_strict) barriers_lower(c);
  if (c->request->options.wants_assembly) machine_emit_assembly(c);
  machine_emit_object(c);
  link_object(c);
}

/* NVIDIA's own compiler takes far longer than the whole of LLVM's optimiser. */
static void compile_to_ptx(Compilation *c) {
  for (uint32_t kernel = 0; kernel < c->kernel_count; kernel++) {
    nvptx_create_entry(c, kernel);
    builtins_lower(c, kernel);
  }
  libclc_link(c);
  machine_run_passes(c, "default<O2>");
  machine_emit_assembly(c);
  binary_write_kernels(c->body, c->kernels, c->kernel_count);
}

static void compile(void *compilation) {
  Compilation *c = compilation;
  read_module(c);
  machine_acquire(c);
  kernels_find(c);
  if (c->request->kind == CODE_PTX)
    compile_to_ptx(c);
  else
    compile_for_host(c);
}

__attribute__((visibility("default"))) lt_status
lt_driver_compile(const CompileRequest *request, Text *body, Text *log,
                  char message[ERROR_MESSAGE_CAPACITY]) {
  Compilation c = {request, body, log};
  error_clear();
  lt_status status = arena_run(&c.arena, compile, &c);
  snprintf(message, ERROR_MESSAGE_CAPACITY, "%s", error_message());
  if (c.object) LLVMDisposeMemoryBuffer(c.object);
  if (c.builder) LLVMDisposeBuilder(c.builder);
  LLVMContextDispose(c.context); /* and with it the module */
  machine_release(&c);
  arena_free(&c.arena);
  return status;
}
