/* Calls by name: the translator turns mangled __spirv_* functions into SPIR-V instructions, and
 * leaves the CPU extension's functions as imports. */
#include "lowering/llvm/emitter.h"
#include "spirv/llvm_versions.h"

#include <stdio.h>
#include <string.h>

enum { NAME_CAPACITY = 96 };

/* Numbers from the SPIR-V specification. */
enum {
  SCOPE_WORKGROUP = 2,
  SEQUENTIALLY_CONSISTENT = 0x10,
  WORKGROUP_MEMORY = 0x100,
  CROSS_WORKGROUP_MEMORY = 0x200,
};

typedef struct Call {
  char name[NAME_CAPACITY];
  LLVMTypeRef result;
  LLVMValueRef *operands;
  int count;
  const char *attribute; /* of the function, besides nounwind; may be NULL */
} Call;

static LLVMValueRef build_call(const Emitter *e, const Call *call) {
  LLVMTypeRef parameters[LOOP_MAX_OPERANDS];
  for (int i = 0; i < call->count; i++)
    parameters[i] = LLVMTypeOf(call->operands[i]);
  LLVMTypeRef type = LLVMFunctionType(call->result, parameters, call->count, false);
  LLVMValueRef function = LLVMGetNamedFunction(e->module, call->name);
  if (!function) {
    function = LLVMAddFunction(e->module, call->name, type);
    LLVMSetFunctionCallConv(function, LLVMSPIRFUNCCallConv);
    llvm_add_function_attribute(function, "nounwind");
    if (call->attribute) llvm_add_function_attribute(function, call->attribute);
  }
  LLVMValueRef result = LLVMBuildCall2(e->builder, type, function, call->operands, call->count, "");
  LLVMSetInstructionCallConv(result, LLVMSPIRFUNCCallConv);
  return result;
}

/* The Itanium name of __spirv_<family><function>, whose parameters all have the type `like`. */
static void mangle(Call *call, const char *family, const char *function, Value like) {
  static const char codes[TYPE_COUNT] = {
      [TYPE_VOID] = 'v', [TYPE_BOOL] = 'b', [TYPE_I32] = 'i', [TYPE_F32] = 'f', [TYPE_F64] = 'd'};
  char first[16] = {codes[like.type]}, again[] = {codes[like.type], '\0', '\0'};
  if (like.lanes > 1) {
    snprintf(first, sizeof first, "Dv%d_%c", like.lanes, codes[like.type]);
    memcpy(again, "S_", sizeof again);
  }
  snprintf(call->name, NAME_CAPACITY, "_Z%zu__spirv_%s%s%s%s%s",
           strlen("__spirv_") + strlen(family) + strlen(function), family, function, first,
           call->count > 1 ? again : "", call->count > 2 ? again : "");
}

static void name_extension(Call *call, const Instruction *instruction) {
  Value vector = instruction->result;
  for (int i = 0; i < call->count && !value_exists(instruction->result); i++)
    if (instruction->operands[i].lanes > 1) vector = instruction->operands[i];
  char suffix[16] = "";
  if (value_exists(vector))
    snprintf(suffix, sizeof suffix, "_v%d%c%d", vector.lanes,
             type_is_float(vector.type) ? 'f' : 'i', type_bits(vector.type));
  int length = snprintf(call->name, NAME_CAPACITY, "lt_cpu_%s%s", instruction->name, suffix);
  if (instruction->operands[0].space)
    snprintf(call->name + length, (size_t)(NAME_CAPACITY - length), "_p%u",
             emitter_address_space(instruction->operands[0].space));
}

static LLVMValueRef call_builtin(const Emitter *e, const char *name, int64_t axis) {
  LLVMValueRef operand = emitter_i32(e, axis);
  Call call = {"", LLVMInt64TypeInContext(e->context), &operand, 1, "readnone"};
  mangle(&call, "BuiltIn", name, loop_typed(TYPE_I32, 1));
  return build_call(e, &call);
}

static LLVMValueRef call_barrier(const Emitter *e, bool covers_buffers) {
  int semantics =
      SEQUENTIALLY_CONSISTENT | WORKGROUP_MEMORY | (covers_buffers ? CROSS_WORKGROUP_MEMORY : 0);
  LLVMValueRef scope = emitter_i32(e, SCOPE_WORKGROUP);
  LLVMValueRef operands[] = {scope, scope, emitter_i32(e, semantics)};
  Call call = {"", LLVMVoidTypeInContext(e->context), operands, 3, "convergent"};
  mangle(&call, "", "ControlBarrier", loop_typed(TYPE_I32, 1));
  return build_call(e, &call);
}

LLVMValueRef emit_call(const Emitter *e, const Instruction *instruction, LLVMValueRef *operands) {
  Call call = {"", emitter_type(e, instruction->result), operands,
               instruction_operand_count(instruction), "readnone"};
  switch (instruction->opcode) {
  case OP_GROUP_ID: return call_builtin(e, "WorkgroupId", instruction->number);
  case OP_GROUP_COUNT: return call_builtin(e, "NumWorkgroups", instruction->number);
  case OP_LOCAL_ID: return call_builtin(e, "LocalInvocationId", instruction->number);
  case OP_BARRIER: return call_barrier(e, instruction->number);
  case OP_SUBGROUP_QUERY: mangle(&call, "BuiltIn", instruction->name, (Value){0}); break;
  case OP_EXCHANGE:
    mangle(&call, "", "SubgroupShuffleXorINTEL", loop_typed(TYPE_I32, 1));
    call.attribute = "convergent";
    break;
  case OP_ANY: mangle(&call, "", "Any", instruction->operands[0]); break;
  case OP_CALL: mangle(&call, "ocl_", instruction->name, instruction->result); break;
  default: name_extension(&call, instruction); call.attribute = NULL;
  }
  return build_call(e, &call);
}
