/* The dot products of the CPU extension (extension/cpu_extension.h). */
#include "driver/compiler/builtins.h"

/* Those of the level's own vectors, which are the only ones that are allowed. */
static const char *const pair_intrinsics[CPU_LEVEL_COUNT] = {
    [CPU_AVX2] = "llvm.x86.avx2.pmadd.ub.sw", [CPU_AVX512] = "llvm.x86.avx512.pmaddubs.w.512"};
static const char *const half_intrinsics[CPU_LEVEL_COUNT] = {
    "llvm.x86.sse2.pmadd.wd", "llvm.x86.avx2.pmadd.wd", "llvm.x86.avx512.pmaddw.d.512"};
static const char *const byte_intrinsics[CPU_LEVEL_COUNT] = {
    [CPU_AVX2] = "llvm.x86.avx512.vpdpbusd.256", [CPU_AVX512] = "llvm.x86.avx512.vpdpbusd.512"};

/* The operand as lanes of `bits` bits. */
static LLVMValueRef in_lanes(Call *call, int operand, unsigned bits) {
  Compilation *c = call->c;
  unsigned bytes = cpu_vector_bytes(c->request->level);
  if (LLVMTypeOf(call->operands[operand]) != ir_vector(c->i32, bytes / sizeof(int32_t)))
    COMPILE_FAIL(c, "lt_cpu_%s takes whole vectors of 32-bit integers", call->builtin->name);
  LLVMTypeRef type = ir_vector(LLVMIntTypeInContext(c->context, bits), bytes * 8 / bits);
  return LLVMBuildBitCast(call->builder, call->operands[operand], type, "");
}

static LLVMValueRef multiply_lanes(Call *call, const char *const *intrinsics, unsigned bits) {
  LLVMValueRef factors[] = {in_lanes(call, 1, bits), in_lanes(call, 2, bits)};
  return ir_intrinsic(call->c, intrinsics[call->c->request->level], NULL, 0, factors, 2);
}

/* SSE2 has no product of bytes, so the low and the high bytes are widened in place. */
static LLVMValueRef widen_and_multiply_pairs(Call *call) {
  LLVMBuilderRef builder = call->builder;
  LLVMValueRef x = in_lanes(call, 1, 16), y = in_lanes(call, 2, 16);
  LLVMValueRef byte = ir_constant(LLVMTypeOf(x), LLVMConstInt(ir_element(LLVMTypeOf(x)), 8, false));
  LLVMValueRef products[2];
  for (int i = 0; i < 2; i++) {
    products[i] = LLVMBuildMul(builder, LLVMBuildLShr(builder, x, byte, ""),
                               LLVMBuildAShr(builder, y, byte, ""), "");
    x = LLVMBuildShl(builder, x, byte, "");
    y = LLVMBuildShl(builder, y, byte, "");
  }
  return LLVMBuildAdd(builder, products[0], products[1], "");
}

/* Passes a vector through empty assembly, which also reads up to two more of its type. */
static LLVMValueRef pinned(Call *call, LLVMValueRef *vectors, unsigned count) {
  char text[] = "", constraints[] = "=v,0,v,v";
  LLVMTypeRef type = LLVMTypeOf(vectors[0]);
  LLVMTypeRef signature = LLVMFunctionType(type, (LLVMTypeRef[]){type, type, type}, count, false);
  LLVMValueRef assembly = LLVMGetInlineAsm(signature, text, 0, constraints, 2 + 2 * (size_t)count,
                                           true, false, LLVMInlineAsmDialectATT, false);
  return LLVMBuildCall2(call->builder, signature, assembly, vectors, count, "");
}

/* LLVM would put the result in the register of a factor that dies here. A tile's sums then wander
 * from register to register, and some are spilled. So the factors are made to outlive it. */
static LLVMValueRef multiply_into(Call *call, bool subtracts) {
  Compilation *c = call->c;
  LLVMTypeRef type = ir_vector(LLVMFloatTypeInContext(c->context),
                               cpu_vector_bytes(c->request->level) / sizeof(float));
  for (int i = 0; i < 3; i++)
    if (call->type != type || LLVMTypeOf(call->operands[i]) != type)
      COMPILE_FAIL(c, "lt_cpu_%s takes whole vectors of floats", call->builtin->name);
  LLVMValueRef x = call->operands[1], y = call->operands[2];
  LLVMValueRef first = subtracts ? LLVMBuildFNeg(call->builder, x, "") : x;
  LLVMValueRef sum =
      ir_simple_intrinsic(c, "llvm.fma", (LLVMValueRef[]){first, y, call->operands[0]}, 3);
  return pinned(call, (LLVMValueRef[]){sum, x, y}, 3);
}

static LLVMValueRef add_product(Call *call) {
  return multiply_into(call, false);
}

static LLVMValueRef subtract_product(Call *call) {
  return multiply_into(call, true);
}

/* Unless they are pinned, LLVM reorders a tile's integer additions into one sum after another, and
 * spills the operands that the sums share. */
static LLVMValueRef dot_pairs(Call *call) {
  LLVMValueRef pairs = call->c->request->level == CPU_SSE
                           ? widen_and_multiply_pairs(call)
                           : multiply_lanes(call, pair_intrinsics, 8);
  LLVMValueRef sums = LLVMBuildAdd(call->builder, in_lanes(call, 0, 16), pairs, "");
  sums = LLVMBuildBitCast(call->builder, sums, LLVMTypeOf(call->operands[0]), "");
  return pinned(call, &sums, 1);
}

static LLVMValueRef dot_halves(Call *call) {
  return LLVMBuildAdd(call->builder, in_lanes(call, 0, 32),
                      multiply_lanes(call, half_intrinsics, 16), "");
}

static LLVMValueRef dot_bytes(Call *call) {
  const CompileRequest *request = call->c->request;
  if (!request->has_vnni) COMPILE_FAIL(call->c, "this processor has no lt_cpu_dot_bytes");
  LLVMValueRef operands[] = {in_lanes(call, 0, 32), in_lanes(call, 1, 32), in_lanes(call, 2, 32)};
  return ir_intrinsic(call->c, byte_intrinsics[request->level], NULL, 0, operands, 3);
}

/* Doubles that would round to a subnormal float become zeros of their sign. As on x86, that is
 * judged after rounding to 24 bits with no limit on the exponent. */
static LLVMValueRef flushed(Call *call, LLVMValueRef x) {
  static const double least_normal = 0x1p-126 * (1 - 0x1p-25);
  LLVMBuilderRef builder = call->builder;
  LLVMTypeRef type = LLVMTypeOf(x);
  LLVMValueRef is_tiny =
      LLVMBuildFCmp(builder, LLVMRealOLT, ir_simple_intrinsic(call->c, "llvm.fabs", &x, 1),
                    ir_constant(type, LLVMConstReal(ir_element(type), least_normal)), "");
  return LLVMBuildSelect(builder, is_tiny, LLVMBuildFMul(builder, x, LLVMConstNull(type), ""), x,
                         "");
}

static LLVMValueRef to_double(Call *call, LLVMValueRef x) {
  LLVMTypeRef type = ir_vector(LLVMDoubleTypeInContext(call->c->context), ir_lanes(call->type));
  return LLVMBuildFPExt(call->builder, x, type, "");
}

static LLVMValueRef half_of(Call *call, LLVMValueRef pairs, bool is_high) {
  LLVMBuilderRef builder = call->builder;
  LLVMValueRef width = ir_constant(LLVMTypeOf(pairs), ir_i32(call->c, 16));
  if (is_high) pairs = LLVMBuildLShr(builder, pairs, width, "");
  LLVMValueRef bits = LLVMBuildShl(builder, pairs, width, "");
  return flushed(call, to_double(call, LLVMBuildBitCast(builder, bits, call->type, "")));
}

/* VDPBF16PS as Intel describes it, but for the payloads of NaNs. A double holds each product
 * exactly, and has bits enough that rounding a sum twice is like rounding it once. */
static LLVMValueRef dot_bfloat16_in_software(Call *call, LLVMValueRef x, LLVMValueRef y) {
  LLVMBuilderRef builder = call->builder;
  LLVMValueRef sum = flushed(call, to_double(call, call->operands[0])), rounded = NULL;
  for (int is_high = 1; is_high >= 0; is_high--) {
    LLVMValueRef left = half_of(call, x, is_high), right = half_of(call, y, is_high);
    sum = LLVMBuildFAdd(builder, sum, LLVMBuildFMul(builder, left, right, ""), "");
    rounded = LLVMBuildFPTrunc(builder, flushed(call, sum), call->type, "");
    sum = to_double(call, rounded);
  }
  return rounded;
}

static LLVMValueRef dot_bfloat16(Call *call) {
  Compilation *c = call->c;
  if (!c->request->bfloat16) COMPILE_FAIL(c, "this processor has no lt_cpu_dot_bfloat16");
  LLVMValueRef operands[] = {call->operands[0], in_lanes(call, 1, 32), in_lanes(call, 2, 32)};
  LLVMTypeRef sums =
      ir_vector(LLVMFloatTypeInContext(c->context), ir_lanes(LLVMTypeOf(operands[1])));
  if (call->type != sums || LLVMTypeOf(operands[0]) != sums)
    COMPILE_FAIL(c, "lt_cpu_dot_bfloat16 adds to a whole vector of floats");
  if (c->request->bfloat16 == CPU_BFLOAT16_SOFTWARE)
    return dot_bfloat16_in_software(call, operands[1], operands[2]);
  return ir_intrinsic(c, "llvm.x86.avx512bf16.dpbf16ps.512", NULL, 0, operands, 3);
}

const Builtin builtins_of_dots[] = {
    {"add_product", 3, add_product},
    {"subtract_product", 3, subtract_product},
    {"dot_pairs", 3, dot_pairs},
    {"dot_halves", 3, dot_halves},
    {"dot_bytes", 3, dot_bytes},
    {"dot_bfloat16", 3, dot_bfloat16},
    {0},
};
