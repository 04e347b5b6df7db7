/* Hides the counters of a product's minor loops from LLVM's loop strength reduction.
 *
 * That pass takes a quarter of such a kernel's code generation, and only the loops that add up a
 * tile gain from it. It cannot see through a freeze, which costs no instruction. */
#include "driver/compiler/ir.h"

enum { FEWEST_SUMS = 4 };

/* Whether the block is a loop by itself, in which several vectors each take a multiply-add. */
static bool adds_up_tile(LLVMBasicBlockRef block) {
  int sums = 0;
  for (LLVMValueRef phi = LLVMGetFirstInstruction(block); LLVMIsAPHINode(phi);
       phi = LLVMGetNextInstruction(phi))
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++)
      sums += LLVMGetIncomingBlock(phi, i) == block && ir_lanes(LLVMTypeOf(phi)) > 1 &&
              LLVMIsACallInst(LLVMGetIncomingValue(phi, i));
  return sums >= FEWEST_SUMS;
}

static bool has_tile(LLVMValueRef function) {
  LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function);
  while (block && !adds_up_tile(block))
    block = LLVMGetNextBasicBlock(block);
  return block;
}

/* So is one at which a tile's loop starts: unrolled steps rely on its low bits being known. */
static bool is_counter_of_tile(LLVMValueRef phi) {
  for (LLVMUseRef use = LLVMGetFirstUse(phi); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsAPHINode(user) && adds_up_tile(LLVMGetInstructionParent(user))) return true;
  }
  return adds_up_tile(LLVMGetInstructionParent(phi));
}

static bool is_step_of(LLVMValueRef next, LLVMValueRef phi) {
  if (!LLVMIsAInstruction(next)) return false;
  LLVMOpcode opcode = LLVMGetInstructionOpcode(next);
  if (opcode == LLVMGetElementPtr) return LLVMGetOperand(next, 0) == phi;
  return opcode == LLVMAdd && ir_lanes(LLVMTypeOf(phi)) == 1 &&
         (LLVMGetOperand(next, 0) == phi || LLVMGetOperand(next, 1) == phi);
}

void counters_hide(Compilation *c, uint32_t kernel) {
  if (!has_tile(c->entries[kernel])) return;
  for (LLVMValueRef *at = ir_instructions(c, c->entries[kernel]); *at; at++) {
    for (unsigned i = 0; LLVMIsAPHINode(*at) && i < LLVMCountIncoming(*at); i++) {
      LLVMValueRef next = LLVMGetIncomingValue(*at, i);
      if (!is_step_of(next, *at) || is_counter_of_tile(*at)) continue;
      LLVMBasicBlockRef latch = LLVMGetIncomingBlock(*at, i);
      LLVMPositionBuilderBefore(c->builder, LLVMGetBasicBlockTerminator(latch));
      LLVMSetOperand(*at, i, LLVMBuildFreeze(c->builder, next, ""));
    }
  }
}
