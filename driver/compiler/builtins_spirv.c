/* The core instructions of SPIR-V that the translator leaves as calls. */
#include "driver/compiler/builtins.h"
#include "driver/cpu/work_item.h"

#include <math.h>

LLVMValueRef builtins_item_field(Compilation *c, size_t offset, LLVMValueRef axis) {
  if (c->request->kind == CODE_PTX) return nvptx_item_field(c, offset, axis);
  /* On the CPU a work-group is one item. */
  if (c->request->kind == CODE_CPU && offset == offsetof(WorkItem, local_id)) return ir_i64(c, 0);
  if (c->request->kind == CODE_CPU && offset == offsetof(WorkItem, group_size)) return ir_i64(c, 1);
  axis = LLVMBuildZExt(c->builder, axis, c->i64, "");
  LLVMValueRef step = LLVMBuildMul(c->builder, axis, ir_i64(c, sizeof(uint64_t)), "");
  return ir_load_item(c, c->i64, LLVMBuildAdd(c->builder, step, ir_i64(c, offset), ""));
}

static LLVMValueRef item_field(Call *call, size_t offset) {
  return builtins_item_field(call->c, offset, call->operands[0]);
}

static LLVMValueRef field(Call *call) {
  return item_field(call, (size_t)call->builtin->number);
}

static LLVMValueRef field_in_items(Call *call) {
  LLVMValueRef groups = field(call);
  return LLVMBuildMul(call->builder, groups, item_field(call, offsetof(WorkItem, group_size)), "");
}

static LLVMValueRef global_id(Call *call) {
  LLVMValueRef first = field_in_items(call);
  return LLVMBuildAdd(call->builder, first, item_field(call, offsetof(WorkItem, local_id)), "");
}

static LLVMValueRef integer(Call *call) {
  return LLVMConstInt(call->type, (uint64_t)call->builtin->number, false);
}

static LLVMValueRef nothing(Call *call) {
  (void)call;
  return NULL;
}

static LLVMValueRef fence(Call *call) {
  LLVMBuildFence(call->builder, LLVMAtomicOrderingSequentiallyConsistent, false, "");
  return NULL;
}

/* The translator passes vectors of bool as vectors of i8. */
static LLVMValueRef as_result(Call *call, LLVMValueRef conditions) {
  return LLVMBuildSExtOrBitCast(call->builder, conditions, call->type, "");
}

static LLVMValueRef any(Call *call) {
  return ir_any(call->c, LLVMBuildIsNotNull(call->builder, call->operands[0], ""));
}

static LLVMValueRef all(Call *call) {
  LLVMValueRef any_false = ir_any(call->c, LLVMBuildIsNull(call->builder, call->operands[0], ""));
  return LLVMBuildNot(call->builder, any_false, "");
}

static LLVMValueRef compare_with_infinity(Call *call) {
  LLVMTypeRef type = LLVMTypeOf(call->operands[0]);
  LLVMValueRef magnitude = ir_simple_intrinsic(call->c, "llvm.fabs", call->operands, 1);
  LLVMValueRef infinity = ir_constant(type, LLVMConstReal(ir_element(type), INFINITY));
  return as_result(call,
                   LLVMBuildFCmp(call->builder, call->builtin->number, magnitude, infinity, ""));
}

static LLVMValueRef sign_bit(Call *call) {
  LLVMTypeRef type = LLVMTypeOf(call->operands[0]);
  LLVMTypeRef integers = ir_vector(
      LLVMIntTypeInContext(call->c->context, 8 * ir_element_bytes(call->c, type)), ir_lanes(type));
  LLVMValueRef bits = LLVMBuildBitCast(call->builder, call->operands[0], integers, "");
  return as_result(call,
                   LLVMBuildICmp(call->builder, LLVMIntSLT, bits, LLVMConstNull(integers), ""));
}

static LLVMValueRef count_bits(Call *call) {
  return LLVMBuildIntCast2(call->builder, builtins_call_intrinsic(call), call->type, false, "");
}

/* An atomic's operands are a pointer, a scope, one or two memory semantics, and then its values. */
static LLVMValueRef build_atomic(Call *call, LLVMAtomicRMWBinOp operation, LLVMValueRef value) {
  return LLVMBuildAtomicRMW(call->builder, operation, call->operands[0], value,
                            LLVMAtomicOrderingSequentiallyConsistent, false);
}

static LLVMValueRef atomic_update(Call *call) {
  return build_atomic(call, call->builtin->number, call->operands[3]);
}

static LLVMValueRef atomic_add_constant(Call *call) {
  LLVMValueRef amount = LLVMConstInt(call->type, (uint64_t)call->builtin->number, true);
  return build_atomic(call, LLVMAtomicRMWBinOpAdd, amount);
}

static LLVMValueRef atomic_write(Call *call) {
  build_atomic(call, LLVMAtomicRMWBinOpXchg, call->operands[3]);
  return NULL;
}

static LLVMValueRef atomic_swap_if_equal(Call *call) {
  LLVMAtomicOrdering order = LLVMAtomicOrderingSequentiallyConsistent;
  LLVMValueRef outcome = LLVMBuildAtomicCmpXchg(call->builder, call->operands[0], call->operands[5],
                                                call->operands[4], order, order, false);
  return LLVMBuildExtractValue(call->builder, outcome, 0, "");
}

const Builtin builtins_of_spirv[] = {
    {"BuiltInWorkgroupId", 1, field, .number = offsetof(WorkItem, group_id)},
    {"BuiltInNumWorkgroups", 1, field, .number = offsetof(WorkItem, group_count)},
    {"BuiltInLocalInvocationId", 1, field, .number = offsetof(WorkItem, local_id)},
    {"BuiltInWorkgroupSize", 1, field, .number = offsetof(WorkItem, group_size)},
    {"BuiltInEnqueuedWorkgroupSize", 1, field, .number = offsetof(WorkItem, group_size)},
    {"BuiltInGlobalSize", 1, field_in_items, .number = offsetof(WorkItem, group_count)},
    {"BuiltInGlobalInvocationId", 1, global_id, .number = offsetof(WorkItem, group_id)},
    {"BuiltInGlobalOffset", 1, integer, .number = 0},
    {"BuiltInWorkDim", 0, integer, .number = 3},
    {"ControlBarrier", 3, nothing},
    {"MemoryBarrier", 2, fence},
    {"Any", 1, any},
    {"All", 1, all},
    {"IsNan", 1, compare_with_infinity, .number = LLVMRealUNO},
    {"IsInf", 1, compare_with_infinity, .number = LLVMRealOEQ},
    {"IsFinite", 1, compare_with_infinity, .number = LLVMRealONE},
    {"SignBitSet", 1, sign_bit},
    {"BitCount", 1, count_bits, "llvm.ctpop"},
    {"AtomicLoad", 3, atomic_add_constant, .number = 0},
    {"AtomicIIncrement", 3, atomic_add_constant, .number = 1},
    {"AtomicIDecrement", 3, atomic_add_constant, .number = -1},
    {"AtomicStore", 4, atomic_write},
    {"AtomicCompareExchange", 6, atomic_swap_if_equal},
    {"AtomicExchange", 4, atomic_update, .number = LLVMAtomicRMWBinOpXchg},
    {"AtomicIAdd", 4, atomic_update, .number = LLVMAtomicRMWBinOpAdd},
    {"AtomicISub", 4, atomic_update, .number = LLVMAtomicRMWBinOpSub},
    {"AtomicSMin", 4, atomic_update, .number = LLVMAtomicRMWBinOpMin},
    {"AtomicSMax", 4, atomic_update, .number = LLVMAtomicRMWBinOpMax},
    {"AtomicUMin", 4, atomic_update, .number = LLVMAtomicRMWBinOpUMin},
    {"AtomicUMax", 4, atomic_update, .number = LLVMAtomicRMWBinOpUMax},
    {"AtomicAnd", 4, atomic_update, .number = LLVMAtomicRMWBinOpAnd},
    {"AtomicOr", 4, atomic_update, .number = LLVMAtomicRMWBinOpOr},
    {"AtomicXor", 4, atomic_update, .number = LLVMAtomicRMWBinOpXor},
    {0},
};
