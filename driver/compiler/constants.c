/* Keeps the float constants of AVX2 code as whole vectors in memory.
 *
 * An instruction can take such a vector as its operand. A constant that LLVM knows is one scalar,
 * and when registers are short it is broadcast again before each use, which slows polynomials by a
 * fifth.
 */
#include "driver/compiler/ir.h"

typedef struct Stored {
  LLVMValueRef constant, global;
} Stored;

typedef struct Table {
  Compilation *c;
  Stored *rows;
  size_t count;
} Table;

static LLVMValueRef global_for(Table *table, LLVMValueRef constant, unsigned bytes) {
  for (size_t i = 0; i < table->count; i++)
    if (table->rows[i].constant == constant) return table->rows[i].global;
  LLVMValueRef global = LLVMAddGlobal(table->c->module, LLVMTypeOf(constant), "constant");
  LLVMSetInitializer(global, constant);
  LLVMSetGlobalConstant(global, true);
  LLVMSetLinkage(global, LLVMPrivateLinkage);
  LLVMSetAlignment(global, bytes);
  ARENA_PUSH(&table->c->arena, table->rows, table->count, (Stored){constant, global});
  return global;
}

/* The code generator gains little from knowing the operands of these. */
static bool is_plain_arithmetic(LLVMValueRef instruction) {
  static const char fma[] = "llvm.fma.";
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  if (opcode != LLVMCall) return opcode == LLVMFAdd || opcode == LLVMFSub || opcode == LLVMFMul;
  return strncmp(ir_name(LLVMGetCalledValue(instruction)), fma, sizeof fma - 1) == 0;
}

void constants_move_to_memory(Compilation *c, uint32_t kernel) {
  unsigned bytes = cpu_vector_bytes(CPU_AVX2);
  Table table = {c};
  for (LLVMValueRef *at = ir_instructions(c, c->entries[kernel]); *at; at++) {
    LLVMTypeRef type = LLVMTypeOf(*at);
    if (!is_plain_arithmetic(*at) || LLVMABISizeOfType(c->layout, type) != bytes) continue;
    LLVMPositionBuilderBefore(c->builder, *at);
    for (int i = 0; i < LLVMGetNumOperands(*at); i++) {
      LLVMValueRef operand = LLVMGetOperand(*at, i);
      if (LLVMTypeOf(operand) != type || !LLVMIsConstant(operand) || LLVMIsNull(operand)) continue;
      LLVMValueRef load = ir_load(c, type, global_for(&table, operand, bytes), bytes);
      ir_mark_as_invariant(c, load);
      LLVMSetOperand(*at, i, load);
    }
  }
}
