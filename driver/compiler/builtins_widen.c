/* lt_cpu_widen (extension/cpu_extension.h): makes vectors longer than SPIR-V's can be.
 *
 * Each instruction on a loaded vector gets a wide twin, and the stores take the twins. The
 * originals are then unused, and the optimiser drops them. */
#include "driver/compiler/builtins.h"

enum { MOST_COPIES = 4 };

typedef struct Twin {
  LLVMValueRef original, wide;
} Twin;

typedef struct Widening {
  Compilation *c;
  unsigned copies;
  Twin *twins;
  int twin_count;
} Widening;

static bool is_vector(LLVMValueRef value) {
  return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMVectorTypeKind;
}

static LLVMTypeRef wide_type(const Widening *w, LLVMValueRef vector) {
  LLVMTypeRef type = LLVMTypeOf(vector);
  if (!is_vector(vector) || ir_lanes(type) > IR_MAX_LANES)
    COMPILE_FAIL(w->c, "lt_cpu_widen cannot widen a scalar, or a vector twice");
  return ir_vector(ir_element(type), ir_lanes(type) * w->copies);
}

static LLVMValueRef twin_of(const Widening *w, LLVMValueRef value) {
  for (int i = w->twin_count - 1; i >= 0; i--)
    if (w->twins[i].original == value) return w->twins[i].wide;
  return NULL;
}

/* The operand's twin, or else the operand repeated. */
static LLVMValueRef wide_operand(const Widening *w, LLVMValueRef instruction, unsigned index) {
  LLVMValueRef operand = LLVMGetOperand(instruction, index), twin = twin_of(w, operand);
  if (twin) return twin;
  unsigned lanes = ir_lanes(wide_type(w, operand));
  LLVMValueRef picks[MOST_COPIES * IR_MAX_LANES];
  for (unsigned i = 0; i < lanes; i++)
    picks[i] = ir_i32(w->c, i % (lanes / w->copies));
  return LLVMBuildShuffleVector(w->c->builder, operand, operand, LLVMConstVector(picks, lanes), "");
}

static bool reads_twin(const Widening *w, LLVMValueRef instruction) {
  for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
    if (twin_of(w, LLVMGetOperand(instruction, (unsigned)i))) return true;
  return false;
}

static LLVMValueRef widen_operation(const Widening *w, LLVMValueRef at) {
  LLVMBuilderRef builder = w->c->builder;
  LLVMOpcode opcode = LLVMGetInstructionOpcode(at);
  if (!LLVMIsACastInst(at) && !LLVMIsABinaryOperator(at) && opcode != LLVMICmp &&
      opcode != LLVMSelect)
    COMPILE_FAIL(w->c, "lt_cpu_widen cannot widen an instruction that follows it");
  LLVMValueRef x = wide_operand(w, at, 0);
  if (LLVMIsACastInst(at)) return LLVMBuildCast(builder, opcode, x, wide_type(w, at), "");
  LLVMValueRef y = wide_operand(w, at, 1);
  if (opcode == LLVMICmp) return LLVMBuildICmp(builder, LLVMGetICmpPredicate(at), x, y, "");
  if (opcode == LLVMSelect) return LLVMBuildSelect(builder, x, y, wide_operand(w, at, 2), "");
  return LLVMBuildBinOp(builder, opcode, x, y, "");
}

static bool is_streamed_store(LLVMValueRef instruction) {
  static const char name[] = "lt_cpu_store_stream_";
  return LLVMIsACallInst(instruction) && LLVMGetNumArgOperands(instruction) == 2 &&
         strncmp(ir_name(LLVMGetCalledValue(instruction)), name, sizeof name - 1) == 0;
}

/* Returns its twin, if it has one. Stores change in place. */
static LLVMValueRef widen_instruction(const Widening *w, LLVMValueRef at) {
  if (LLVMIsALoadInst(at) && is_vector(at))
    return ir_load(w->c, wide_type(w, at), LLVMGetOperand(at, 0), 1);
  if (LLVMIsAStoreInst(at) && is_vector(LLVMGetOperand(at, 0))) {
    LLVMValueRef value = wide_operand(w, at, 0);
    LLVMSetOperand(at, 0, value);
    LLVMSetOperand(at, 1, ir_point_to(w->c, LLVMGetOperand(at, 1), LLVMTypeOf(value)));
    return NULL;
  }
  if (!is_streamed_store(at)) return reads_twin(w, at) ? widen_operation(w, at) : NULL;
  LLVMSetOperand(at, 1, wide_operand(w, at, 1)); /* that call is lowered later, by its operands */
  return NULL;
}

static LLVMValueRef widen(Call *call) {
  Compilation *c = call->c;
  LLVMValueRef count = call->operands[0];
  if (!LLVMIsAConstantInt(count) || LLVMConstIntGetZExtValue(count) - 1 >= MOST_COPIES)
    COMPILE_FAIL(c, "lt_cpu_widen takes a constant from 1 to %d", MOST_COPIES);
  Widening w = {c, (unsigned)LLVMConstIntGetZExtValue(count)};
  for (LLVMValueRef at = call->instruction; (at = LLVMGetNextInstruction(at));) {
    LLVMPositionBuilderBefore(c->builder, at);
    Twin twin = {at, widen_instruction(&w, at)};
    if (twin.wide) ARENA_PUSH(&c->arena, w.twins, w.twin_count, twin);
  }
  return NULL;
}

const Builtin builtins_of_widening[] = {
    {"widen", 1, widen},
    {0},
};
