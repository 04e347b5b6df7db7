/* Finds each call's row in the tables of built-ins. */
#include "driver/compiler/builtins.h"

#include <stdlib.h>

static bool always(const CompileRequest *request) {
  (void)request;
  return true;
}

static bool is_for_cpu(const CompileRequest *request) {
  return request->kind == CODE_CPU;
}

static bool is_for_nvidia(const CompileRequest *request) {
  return request->kind == CODE_PTX;
}

static bool is_for_gpu(const CompileRequest *request) {
  return !is_for_cpu(request);
}

static bool uses_sleef(const CompileRequest *request) {
  return !libclc_is_used(request);
}

/* The first row that matches is taken. */
static const struct {
  const char *prefix;
  const Builtin *table;
  bool (*applies)(const CompileRequest *request);
  const char *suffixes[2]; /* how those that spell types begin */
} families[] = {
    {"__spirv_ocl_", builtins_of_opencl, always, {"_R", "_R"}},
    {"__spirv_ocl_", builtins_of_sleef, uses_sleef, {"_R", "_R"}},
    {"__spirv_ocl_", builtins_of_libclc, libclc_is_used, {"_R", "_R"}},
    {"__spirv_", builtins_of_nvptx, is_for_nvidia, {"_R", "_R"}},
    {"__spirv_", builtins_of_subgroups, is_for_gpu, {"_R", "_R"}},
    {"__spirv_", builtins_of_spirv, always, {"_R", "_R"}},
    {"lt_cpu_", builtins_of_cpu, is_for_cpu, {"_v", "_p"}},
    {"lt_cpu_", builtins_of_dots, is_for_cpu, {"_v", "_v"}},
    {"lt_cpu_", builtins_of_widening, is_for_cpu, {"_v", "_v"}},
};

/* A mangled name is "_Z", a length, the name, and the types of the parameters. */
static Bytes unmangled(const char *symbol) {
  if (strncmp(symbol, "_Z", 2) != 0) return (Bytes){symbol, strlen(symbol)};
  char *name;
  size_t length = strtoul(symbol + 2, &name, 10);
  return (Bytes){name, strnlen(name, length)};
}

static bool skip(Bytes *name, const char *start) {
  size_t length = strlen(start);
  if (name->size < length || memcmp(name->data, start, length) != 0) return false;
  *name = (Bytes){name->data + length, name->size - length};
  return true;
}

static const Builtin *find(const Compilation *c, Bytes whole_name) {
  for (size_t i = 0; i < COUNT_OF(families); i++) {
    Bytes name = whole_name;
    if (!families[i].applies(c->request) || !skip(&name, families[i].prefix)) continue;
    for (const Builtin *row = families[i].table; row->name; row++) {
      Bytes rest = name;
      if (skip(&rest, row->name) && (rest.size == 0 || skip(&rest, families[i].suffixes[0]) ||
                                     skip(&rest, families[i].suffixes[1])))
        return row;
    }
  }
  return NULL;
}

static void lower(Compilation *c, LLVMValueRef instruction, Bytes name) {
  Call call = {.c = c,
               .builder = c->builder,
               .instruction = instruction,
               .type = LLVMTypeOf(instruction),
               .builtin = find(c, name)};
  if (!call.builtin || call.builtin->operand_count != LLVMGetNumArgOperands(instruction))
    COMPILE_FAIL(c, "the device has no function %.*s", (int)name.size, name.data);
  for (unsigned i = 0; i < call.builtin->operand_count; i++)
    call.operands[i] = LLVMGetOperand(instruction, i);
  LLVMPositionBuilderBefore(c->builder, instruction);
  LLVMValueRef result = call.builtin->lower(&call);
  if (result ? LLVMTypeOf(result) != call.type : LLVMGetTypeKind(call.type) != LLVMVoidTypeKind)
    COMPILE_FAIL(c, "function %.*s is declared with the wrong type", (int)name.size, name.data);
  ir_replace(instruction, result);
}

bool builtins_is_barrier(LLVMValueRef instruction) {
  if (!LLVMIsACallInst(instruction)) return false;
  Bytes name = unmangled(ir_name(LLVMGetCalledValue(instruction)));
  return skip(&name, "__spirv_ControlBarrier");
}

void builtins_lower(Compilation *c, uint32_t kernel) {
  for (LLVMValueRef *at = ir_instructions(c, c->entries[kernel]); *at; at++) {
    if (!LLVMIsACallInst(*at) || (c->request->kind == CODE_STRICT && builtins_is_barrier(*at)))
      continue;
    Bytes name = unmangled(ir_name(LLVMGetCalledValue(*at))), rest = name;
    /* Arrays are to move off the stack, where these markers would be invalid. */
    if (skip(&rest, "llvm.lifetime."))
      ir_replace(*at, NULL);
    else if (!LLVMIsAIntrinsicInst(*at))
      lower(c, *at, name);
  }
}

LLVMValueRef builtins_call_intrinsic(Call *call) {
  return ir_simple_intrinsic(call->c, call->builtin->text, call->operands,
                             call->builtin->operand_count);
}
