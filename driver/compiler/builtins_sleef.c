/* The functions of OpenCL.std that SLEEF or libm computes. A scalar takes a vector's routine. */
#include "driver/compiler/builtins.h"

#include <math.h>
#include <stdio.h>

enum { NAME_CAPACITY = 48, NARROWEST_VECTOR_BYTES = 16 };

static bool is_single(const Call *call) {
  return LLVMGetTypeKind(ir_element(call->type)) == LLVMFloatTypeKind;
}

/* Calls `name` on those lanes of the operands. */
static LLVMValueRef call_on_lanes(Call *call, const char *name, unsigned first, unsigned lanes) {
  Compilation *c = call->c;
  if (!is_single(call) && LLVMGetTypeKind(ir_element(call->type)) != LLVMDoubleTypeKind)
    COMPILE_FAIL(c, "%s takes only float and double", call->builtin->name);
  LLVMValueRef operands[2];
  LLVMTypeRef types[2];
  unsigned count = call->builtin->operand_count;
  for (unsigned i = 0; i < count; i++) {
    operands[i] = ir_slice(c, call->operands[i], first, lanes);
    types[i] = LLVMTypeOf(operands[i]);
  }
  LLVMTypeRef type =
      LLVMFunctionType(ir_vector(ir_element(call->type), lanes), types, count, false);
  LLVMValueRef function = LLVMGetNamedFunction(c->module, name);
  if (!function) {
    function = LLVMAddFunction(c->module, name, type);
    static const char *const attributes[] = {"nounwind", "readnone", "willreturn", "nobuiltin"};
    for (size_t i = 0; i < COUNT_OF(attributes); i++)
      llvm_add_function_attribute(function, attributes[i]);
  }
  return LLVMBuildCall2(call->builder, type, function, operands, count, "");
}

static LLVMValueRef call_on_each_lane(Call *call, const char *name) {
  if (ir_lanes(call->type) == 1) return call_on_lanes(call, name, 0, 1);
  LLVMValueRef result = LLVMGetUndef(call->type);
  for (unsigned lane = 0; lane < ir_lanes(call->type); lane++)
    result = LLVMBuildInsertElement(call->builder, result, call_on_lanes(call, name, lane, 1),
                                    ir_i32(call->c, lane), "");
  return result;
}

static LLVMValueRef libm(Call *call) {
  char name[NAME_CAPACITY];
  snprintf(name, sizeof name, "%s%s", call->builtin->name, is_single(call) ? "f" : "");
  return call_on_each_lane(call, name);
}

/* SLEEF's loses its precision near the zeros, and libm's plain one writes a global variable. */
static LLVMValueRef log_gamma(Call *call) {
  return call_on_each_lane(call, is_single(call) ? "lt_lgammaf" : "lt_lgamma");
}

/* Computes `lanes` lanes, a power of two, in as many registers as that takes. */
static LLVMValueRef sleef_lanes(Call *call, unsigned first, unsigned lanes) {
  Compilation *c = call->c;
  unsigned bytes = lanes * ir_element_bytes(c, call->type);
  if (bytes > cpu_vector_bytes(c->request->level)) {
    LLVMValueRef low = sleef_lanes(call, first, lanes / 2);
    LLVMValueRef high = sleef_lanes(call, first + lanes / 2, lanes / 2), picks[IR_MAX_LANES];
    for (unsigned i = 0; i < lanes; i++)
      picks[i] = ir_i32(c, i);
    return LLVMBuildShuffleVector(call->builder, low, high, LLVMConstVector(picks, lanes), "");
  }
  const char *instructions = c->request->level == CPU_SSE ? "sse2"
                             : bytes == 64                ? "avx512f"
                             : bytes == 32                ? "avx2"
                                                          : "avx2128";
  char name[NAME_CAPACITY];
  snprintf(name, sizeof name, "Sleef_%s%c%u_%s%s", call->builtin->name, is_single(call) ? 'f' : 'd',
           lanes, call->builtin->text, instructions);
  return call_on_lanes(call, name, first, lanes);
}

static LLVMValueRef sleef(Call *call) {
  unsigned lanes = NARROWEST_VECTOR_BYTES / (is_single(call) ? sizeof(float) : sizeof(double));
  while (lanes < ir_lanes(call->type))
    lanes *= 2;
  return ir_slice(call->c, sleef_lanes(call, 0, lanes), 0, ir_lanes(call->type));
}

/* For the functions in which SLEEF overflows early: libm redoes the lanes that are not finite. */
static LLVMValueRef sleef_then_libm(Call *call) {
  Compilation *c = call->c;
  LLVMValueRef fast = sleef(call);
  LLVMValueRef infinity = ir_constant(call->type, LLVMConstReal(ir_element(call->type), INFINITY));
  LLVMValueRef is_suspect = LLVMBuildFCmp(
      call->builder, LLVMRealUEQ, ir_simple_intrinsic(c, "llvm.fabs", &fast, 1), infinity, "");
  Branch branch =
      ir_if(c, call->instruction, LLVMBuildNot(call->builder, ir_any(c, is_suspect), ""));
  ir_else(c, &branch, fast);
  return ir_end(c, &branch, LLVMBuildSelect(call->builder, is_suspect, libm(call), fast, ""));
}

/* The text is the error bound that SLEEF's name for it carries: u10 is 1.0 units in the last place.
 */
const Builtin builtins_of_sleef[] = {
    {"exp", 1, sleef, "u10"},
    {"exp2", 1, sleef, "u10"},
    {"exp10", 1, sleef, "u10"},
    {"expm1", 1, sleef, "u10"},
    {"log", 1, sleef, "u10"},
    {"log2", 1, sleef, "u10"},
    {"log10", 1, sleef, "u10"},
    {"log1p", 1, sleef_then_libm, "u10"},
    {"pow", 2, sleef_then_libm, "u10"},
    {"cbrt", 1, sleef, "u10"},
    {"hypot", 2, sleef, "u05"},
    {"sin", 1, sleef, "u10"},
    {"cos", 1, sleef, "u10"},
    {"tan", 1, sleef, "u10"},
    {"asin", 1, sleef, "u10"},
    {"acos", 1, sleef, "u10"},
    {"atan", 1, sleef, "u10"},
    {"atan2", 2, sleef, "u10"},
    {"sinh", 1, sleef_then_libm, "u10"},
    {"cosh", 1, sleef_then_libm, "u10"},
    {"tanh", 1, sleef, "u10"},
    {"asinh", 1, sleef_then_libm, "u10"},
    {"acosh", 1, sleef_then_libm, "u10"},
    {"atanh", 1, sleef, "u10"},
    {"erf", 1, sleef, "u10"},
    {"erfc", 1, sleef, "u15"},
    {"tgamma", 1, libm},
    {"lgamma", 1, log_gamma},
    {"fdim", 2, libm},
    {"fmod", 2, libm},
    {"remainder", 2, libm},
    {"nextafter", 2, libm},
    {"ldexp", 2, libm},
    {"logb", 1, libm},
    {0},
};
