/* The functions of OpenCL.std that become a few instructions. */
#include "driver/compiler/builtins.h"

enum { UNSIGNED, SIGNED };

/* For the intrinsics that ask whether an edge case may be undefined. */
static LLVMValueRef defined_everywhere(Call *call) {
  LLVMValueRef operands[] = {call->operands[0],
                             LLVMConstNull(LLVMInt1TypeInContext(call->c->context))};
  return ir_simple_intrinsic(call->c, call->builtin->text, operands, 2);
}

static LLVMValueRef identity(Call *call) {
  return call->operands[0];
}

static LLVMValueRef reciprocal_root(Call *call) {
  LLVMValueRef one = ir_constant(call->type, LLVMConstReal(ir_element(call->type), 1));
  return LLVMBuildFDiv(call->builder, one, builtins_call_intrinsic(call), "");
}

/* x + y, with its last bit set if it is inexact, so that rounding it again does no harm. */
static LLVMValueRef add_rounding_to_odd(Call *call, LLVMValueRef x, LLVMValueRef y) {
  LLVMBuilderRef b = call->builder;
  LLVMValueRef sum = LLVMBuildFAdd(b, x, y, ""), of_y = LLVMBuildFSub(b, sum, x, "");
  LLVMValueRef x_lost = LLVMBuildFSub(b, x, LLVMBuildFSub(b, sum, of_y, ""), "");
  LLVMValueRef lost = LLVMBuildFAdd(b, x_lost, LLVMBuildFSub(b, y, of_y, ""), "");

  LLVMTypeRef type = LLVMTypeOf(sum);
  LLVMTypeRef words = ir_vector(LLVMInt64TypeInContext(call->c->context), ir_lanes(type));
  LLVMValueRef is_inexact = LLVMBuildFCmp(b, LLVMRealONE, lost, LLVMConstNull(type), "");
  LLVMValueRef one = LLVMBuildZExt(b, is_inexact, words, "");
  LLVMValueRef bits = LLVMBuildBitCast(b, sum, words, "");
  LLVMValueRef signs = LLVMBuildXor(b, bits, LLVMBuildBitCast(b, lost, words, ""), "");
  LLVMValueRef overshot = LLVMBuildLShr(b, signs, ir_constant(words, ir_i64(call->c, 63)), "");
  bits = LLVMBuildSub(b, bits, LLVMBuildAnd(b, overshot, one, ""), "");
  return LLVMBuildBitCast(b, LLVMBuildOr(b, bits, one, ""), type, "");
}

/* With no such instruction LLVM would call libm for each lane. A double holds a product of floats
 * exactly. */
static LLVMValueRef fused_multiply_add(Call *call) {
  const CompileRequest *request = call->c->request;
  if (request->kind != CODE_CPU || request->level != CPU_SSE ||
      ir_element_bytes(call->c, call->type) != sizeof(float))
    return builtins_call_intrinsic(call);
  LLVMTypeRef doubles = ir_vector(LLVMDoubleTypeInContext(call->c->context), ir_lanes(call->type));
  LLVMValueRef wide[3];
  for (size_t i = 0; i < COUNT_OF(wide); i++)
    wide[i] = LLVMBuildFPExt(call->builder, call->operands[i], doubles, "");
  LLVMValueRef product = LLVMBuildFMul(call->builder, wide[0], wide[1], "");
  return LLVMBuildFPTrunc(call->builder, add_rounding_to_odd(call, product, wide[2]), call->type,
                          "");
}

static LLVMValueRef multiply_high(Call *call) {
  unsigned bits = 8 * ir_element_bytes(call->c, call->type);
  LLVMTypeRef wide_lane = LLVMIntTypeInContext(call->c->context, 2 * bits);
  LLVMTypeRef wide = ir_vector(wide_lane, ir_lanes(call->type));
  LLVMValueRef x =
      LLVMBuildIntCast2(call->builder, call->operands[0], wide, call->builtin->number, "");
  LLVMValueRef y =
      LLVMBuildIntCast2(call->builder, call->operands[1], wide, call->builtin->number, "");
  LLVMValueRef shift = ir_constant(wide, LLVMConstInt(wide_lane, bits, false));
  LLVMValueRef high =
      LLVMBuildLShr(call->builder, LLVMBuildMul(call->builder, x, y, ""), shift, "");
  return LLVMBuildTrunc(call->builder, high, call->type, "");
}

static LLVMValueRef rotate(Call *call) {
  LLVMValueRef operands[] = {call->operands[0], call->operands[0], call->operands[1]};
  return ir_simple_intrinsic(call->c, "llvm.fshl", operands, 3);
}

/* The address of vector number `index` in an array of elements. */
static LLVMValueRef vector_address(Call *call, LLVMTypeRef type, LLVMValueRef index,
                                   LLVMValueRef pointer) {
  LLVMTypeRef element = ir_element(type);
  LLVMValueRef first = LLVMBuildMul(call->builder, index, ir_i64(call->c, ir_lanes(type)), "");
  return LLVMBuildGEP2(call->builder, element, ir_point_to(call->c, pointer, element), &first, 1,
                       "");
}

/* The type that a value has in memory: its own, or for the rows that say so, halves. */
static LLVMTypeRef stored_type(Call *call, LLVMTypeRef type) {
  LLVMTypeRef half = LLVMHalfTypeInContext(call->c->context);
  return call->builtin->text ? ir_vector(half, ir_lanes(type)) : type;
}

static LLVMValueRef load_vector(Call *call) {
  LLVMTypeRef type = stored_type(call, call->type);
  LLVMValueRef address = vector_address(call, type, call->operands[0], call->operands[1]);
  LLVMValueRef value = ir_load(call->c, type, address, ir_element_bytes(call->c, type));
  return LLVMBuildFPCast(call->builder, value, call->type, "");
}

static LLVMValueRef store_vector(Call *call) {
  LLVMTypeRef type = stored_type(call, LLVMTypeOf(call->operands[0]));
  LLVMValueRef address = vector_address(call, type, call->operands[1], call->operands[2]);
  LLVMValueRef value = LLVMBuildFPCast(call->builder, call->operands[0], type, "");
  ir_store(call->c, value, address, ir_element_bytes(call->c, type));
  return NULL;
}

const Builtin builtins_of_opencl[] = {
    {"fma", 3, fused_multiply_add, "llvm.fma"},
    {"mad", 3, builtins_call_intrinsic, "llvm.fmuladd"},
    {"sqrt", 1, builtins_call_intrinsic, "llvm.sqrt"},
    {"rsqrt", 1, reciprocal_root, "llvm.sqrt"},
    {"fabs", 1, builtins_call_intrinsic, "llvm.fabs"},
    {"floor", 1, builtins_call_intrinsic, "llvm.floor"},
    {"ceil", 1, builtins_call_intrinsic, "llvm.ceil"},
    {"trunc", 1, builtins_call_intrinsic, "llvm.trunc"},
    {"rint", 1, builtins_call_intrinsic, "llvm.rint"},
    {"round", 1, builtins_call_intrinsic, "llvm.round"},
    {"copysign", 2, builtins_call_intrinsic, "llvm.copysign"},
    {"fmin", 2, builtins_call_intrinsic, "llvm.minnum"},
    {"fmax", 2, builtins_call_intrinsic, "llvm.maxnum"},
    {"s_min", 2, builtins_call_intrinsic, "llvm.smin"},
    {"s_max", 2, builtins_call_intrinsic, "llvm.smax"},
    {"u_min", 2, builtins_call_intrinsic, "llvm.umin"},
    {"u_max", 2, builtins_call_intrinsic, "llvm.umax"},
    {"s_add_sat", 2, builtins_call_intrinsic, "llvm.sadd.sat"},
    {"u_add_sat", 2, builtins_call_intrinsic, "llvm.uadd.sat"},
    {"s_sub_sat", 2, builtins_call_intrinsic, "llvm.ssub.sat"},
    {"u_sub_sat", 2, builtins_call_intrinsic, "llvm.usub.sat"},
    {"popcount", 1, builtins_call_intrinsic, "llvm.ctpop"},
    {"clz", 1, defined_everywhere, "llvm.ctlz"},
    {"ctz", 1, defined_everywhere, "llvm.cttz"},
    {"s_abs", 1, defined_everywhere, "llvm.abs"},
    {"u_abs", 1, identity},
    {"s_mul_hi", 2, multiply_high, .number = SIGNED},
    {"u_mul_hi", 2, multiply_high, .number = UNSIGNED},
    {"rotate", 2, rotate},
    {"vloadn", 3, load_vector},
    {"vload_half", 2, load_vector, "half"},
    {"vload_halfn", 3, load_vector, "half"},
    {"vstoren", 3, store_vector},
    {"vstore_half", 3, store_vector, "half"},
    {"vstore_halfn", 3, store_vector, "half"},
    {0},
};
