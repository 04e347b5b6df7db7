/* The functions of OpenCL.std that a GPU takes from libclc, with its edge cases put right. */
#include "driver/compiler/builtins.h"

#include <math.h>
#include <stdio.h>

enum {
  VIA_DOUBLE = 1,      /* the float version flushes subnormals, or is imprecise */
  KEEPS_ZERO = 2,      /* f(-0) is -0, which libclc forgets */
  BOUNDED = 4,         /* libclc indexes a table by the argument, so huge ones and NaN stay out */
  EVEN_AT_INFINITY = 8 /* f(-inf) is +inf */
};

/* sinh and cosh have overflowed long before this. */
static const double bound = 1000;

static LLVMValueRef call_scalar(Call *call, LLVMValueRef operands[2]) {
  Compilation *c = call->c;
  LLVMTypeRef given = LLVMTypeOf(operands[0]), double_type = LLVMDoubleTypeInContext(c->context);
  if (given != double_type && given != LLVMFloatTypeInContext(c->context))
    COMPILE_FAIL(c, "%s takes only float and double", call->builtin->name);
  LLVMTypeRef type = call->builtin->number & VIA_DOUBLE ? double_type : given;
  unsigned count = call->builtin->operand_count;
  char name[48];
  snprintf(name, sizeof name, "_Z%zu%s%.*s", strlen(call->builtin->name), call->builtin->name,
           (int)count, type == double_type ? "dd" : "ff");
  LLVMTypeRef signature = LLVMFunctionType(type, (LLVMTypeRef[]){type, type}, count, false);
  LLVMValueRef function = LLVMGetNamedFunction(c->module, name);
  if (!function) function = LLVMAddFunction(c->module, name, signature);
  for (unsigned i = 0; i < count && i < 2; i++)
    operands[i] = LLVMBuildFPCast(c->builder, operands[i], type, "");
  return LLVMBuildFPCast(
      c->builder, LLVMBuildCall2(c->builder, signature, function, operands, count, ""), given, "");
}

static LLVMValueRef call_on_each_lane(Call *call) {
  unsigned lanes = ir_lanes(call->type), last = call->builtin->operand_count - 1;
  LLVMValueRef result = LLVMGetUndef(call->type);
  for (unsigned lane = 0; lane < lanes; lane++) {
    LLVMValueRef operands[] = {ir_slice(call->c, call->operands[0], lane, 1),
                               ir_slice(call->c, call->operands[last], lane, 1)};
    LLVMValueRef value = call_scalar(call, operands);
    if (lanes == 1) return value;
    result = LLVMBuildInsertElement(call->builder, result, value, ir_i32(call->c, lane), "");
  }
  return result;
}

static LLVMValueRef real(const Call *call, double value) {
  return ir_constant(call->type, LLVMConstReal(ir_element(call->type), value));
}

/* x `predicate` y ? then : otherwise. */
static LLVMValueRef choose(Call *call, LLVMValueRef x, LLVMRealPredicate predicate, LLVMValueRef y,
                           LLVMValueRef then, LLVMValueRef otherwise) {
  return LLVMBuildSelect(call->builder, LLVMBuildFCmp(call->builder, predicate, x, y, ""), then,
                         otherwise, "");
}

static LLVMValueRef libclc(Call *call) {
  LLVMValueRef x = call->operands[0], high = real(call, bound), low = real(call, -bound);
  int quirks = call->builtin->number;
  if (quirks & BOUNDED)
    call->operands[0] =
        choose(call, x, LLVMRealOLT, high, choose(call, x, LLVMRealOGT, low, x, low), high);
  LLVMValueRef result = call_on_each_lane(call);
  if (quirks & BOUNDED) result = choose(call, x, LLVMRealUNO, x, x, result);
  if (quirks & KEEPS_ZERO) result = choose(call, x, LLVMRealOEQ, real(call, 0), x, result);
  if (quirks & EVEN_AT_INFINITY)
    result = choose(call, x, LLVMRealOEQ, real(call, -INFINITY), real(call, INFINITY), result);
  return result;
}

/* Floats of one sign are ordered as their bits are. libclc's version mishandles signs and limits.
 */
static LLVMValueRef next_after(Call *call) {
  Compilation *c = call->c;
  LLVMBuilderRef b = call->builder;
  LLVMValueRef x = call->operands[0], y = call->operands[1], zero = real(call, 0);
  LLVMTypeRef lane = LLVMIntTypeInContext(c->context, 8 * ir_element_bytes(c, call->type));
  LLVMTypeRef integers = ir_vector(lane, ir_lanes(call->type));
  LLVMValueRef one = ir_constant(integers, LLVMConstInt(lane, 1, false));
  LLVMValueRef shrinks = LLVMBuildXor(b, LLVMBuildFCmp(b, LLVMRealOLT, x, y, ""),
                                      LLVMBuildFCmp(b, LLVMRealOGT, x, zero, ""), "");
  LLVMValueRef step = LLVMBuildSelect(b, shrinks, LLVMConstAllOnes(integers), one, "");
  LLVMValueRef bits = LLVMBuildAdd(b, LLVMBuildBitCast(b, x, integers, ""), step, "");
  LLVMValueRef least[] = {LLVMBuildBitCast(b, one, call->type, ""), y};
  LLVMValueRef next =
      choose(call, x, LLVMRealOEQ, zero, ir_simple_intrinsic(c, "llvm.copysign", least, 2),
             LLVMBuildBitCast(b, bits, call->type, ""));
  next = choose(call, x, LLVMRealOEQ, y, y, next);
  return choose(call, x, LLVMRealUNO, y, LLVMBuildFAdd(b, x, y, ""), next);
}

const Builtin builtins_of_libclc[] = {
    {"exp", 1, libclc, .number = VIA_DOUBLE},
    {"expm1", 1, libclc, .number = KEEPS_ZERO},
    {"log", 1, libclc},
    {"log2", 1, libclc},
    {"log10", 1, libclc},
    {"log1p", 1, libclc},
    {"pow", 2, libclc},
    {"hypot", 2, libclc},
    {"sin", 1, libclc, .number = KEEPS_ZERO},
    {"cos", 1, libclc},
    {"tan", 1, libclc, .number = KEEPS_ZERO},
    {"asin", 1, libclc, .number = KEEPS_ZERO},
    {"acos", 1, libclc},
    {"atan", 1, libclc, .number = KEEPS_ZERO},
    {"atan2", 2, libclc},
    {"sinh", 1, libclc, .number = BOUNDED},
    {"cosh", 1, libclc, .number = BOUNDED},
    {"tanh", 1, libclc},
    {"asinh", 1, libclc},
    {"acosh", 1, libclc},
    {"atanh", 1, libclc},
    {"erf", 1, libclc, .number = KEEPS_ZERO},
    {"erfc", 1, libclc, .number = VIA_DOUBLE},
    {"lgamma", 1, libclc, .number = VIA_DOUBLE | EVEN_AT_INFINITY},
    {"fmod", 2, libclc, .number = VIA_DOUBLE},
    {"nextafter", 2, next_after},
    {0},
};
