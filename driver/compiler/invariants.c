/* Hides from LLVM how a product's innermost loops found the arrays that they walk.
 *
 * Loop strength reduction tries each way to split every address into its terms, and each outer loop
 * adds some. That takes up to half of such a kernel's code generation. It cannot see through a
 * freeze, which costs no instruction. */
#include "driver/compiler/ir.h"

typedef struct Hidden {
  LLVMValueRef value, frozen;
} Hidden;

/* A loop of one block. */
typedef struct Loop {
  Compilation *c;
  LLVMBasicBlockRef body;
  Hidden *invariants;
  size_t count;
} Loop;

/* NULL unless `body` is such a loop. */
static LLVMBasicBlockRef block_before(LLVMBasicBlockRef body) {
  LLVMValueRef phi = LLVMGetFirstInstruction(body);
  if (!LLVMIsAPHINode(phi) || LLVMCountIncoming(phi) != 2) return NULL;
  for (unsigned i = 0; i < 2; i++)
    if (LLVMGetIncomingBlock(phi, i) == body) return LLVMGetIncomingBlock(phi, !i);
  return NULL;
}

static bool is_inside(const Loop *loop, LLVMValueRef value) {
  return LLVMIsAInstruction(value) && LLVMGetInstructionParent(value) == loop->body;
}

static bool is_constant_offset(LLVMValueRef value) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
  if (opcode != LLVMGetElementPtr && opcode != LLVMBitCast && opcode != LLVMAdd) return false;
  for (int i = 1; i < LLVMGetNumOperands(value); i++)
    if (!LLVMIsConstant(LLVMGetOperand(value, i))) return false;
  return true;
}

/* Constant offsets stay in view, so that neighbours share a register. */
static LLVMValueRef hide(Loop *loop, LLVMValueRef value) {
  if (!LLVMIsAInstruction(value) || LLVMIsAAllocaInst(value) || is_inside(loop, value))
    return value;
  for (size_t i = 0; i < loop->count; i++)
    if (loop->invariants[i].value == value) return loop->invariants[i].frozen;
  LLVMValueRef frozen;
  if (is_constant_offset(value)) {
    frozen = LLVMInstructionClone(value);
    LLVMSetOperand(frozen, 0, hide(loop, LLVMGetOperand(value, 0)));
    LLVMInsertIntoBuilder(loop->c->builder, frozen);
  } else {
    frozen = LLVMBuildFreeze(loop->c->builder, value, "");
  }
  ARENA_PUSH(&loop->c->arena, loop->invariants, loop->count, (Hidden){value, frozen});
  return frozen;
}

/* Whether it moves by a constant on each trip. With any other stride, hidden arrays would each get
 * a pointer to advance. */
static bool has_constant_step(const Loop *loop, LLVMValueRef index) {
  if (!is_inside(loop, index) || ir_lanes(LLVMTypeOf(index)) > 1) return false;
  LLVMOpcode opcode = LLVMGetInstructionOpcode(index);
  if (opcode == LLVMPHI) return true;
  if (opcode != LLVMAdd && opcode != LLVMOr && opcode != LLVMShl && opcode != LLVMMul) return false;
  LLVMValueRef x = LLVMGetOperand(index, 0), y = LLVMGetOperand(index, 1);
  if (opcode != LLVMAdd) return LLVMIsConstant(y) && has_constant_step(loop, x);
  return is_inside(loop, x) ? !is_inside(loop, y) && has_constant_step(loop, x)
                            : has_constant_step(loop, y);
}

static void hide_in(Loop *loop) {
  for (LLVMValueRef at = LLVMGetFirstInstruction(loop->body); at; at = LLVMGetNextInstruction(at)) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(at);
    if (opcode == LLVMGetElementPtr && LLVMGetNumOperands(at) == 2 &&
        has_constant_step(loop, LLVMGetOperand(at, 1)))
      LLVMSetOperand(at, 0, hide(loop, LLVMGetOperand(at, 0)));
    if (opcode != LLVMAdd || !has_constant_step(loop, at)) continue;
    for (int i = 0; i < 2; i++)
      LLVMSetOperand(at, i, hide(loop, LLVMGetOperand(at, i)));
  }
}

/* Whether it is a loop in which many vectors each take a multiply-add. */
static bool adds_up_tile(LLVMBasicBlockRef block) {
  enum { FEWEST_SUMS = 7 };
  if (!block_before(block)) return false;
  int sums = 0;
  for (LLVMValueRef phi = LLVMGetFirstInstruction(block); LLVMIsAPHINode(phi);
       phi = LLVMGetNextInstruction(phi))
    sums += ir_lanes(LLVMTypeOf(phi)) > 1 &&
            LLVMIsACallInst(LLVMGetIncomingValue(phi, LLVMGetIncomingBlock(phi, 1) == block));
  return sums >= FEWEST_SUMS;
}

static bool is_product(LLVMValueRef function) {
  LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function);
  while (block && !adds_up_tile(block))
    block = LLVMGetNextBasicBlock(block);
  return block;
}

/* Other kernels have little to save, and their short loops would run up to a tenth slower. A
 * tile that takes all of 16 registers might spill. */
void invariants_hide(Compilation *c, uint32_t kernel) {
  if (c->request->level != CPU_AVX512 || !is_product(c->entries[kernel])) return;
  for (LLVMBasicBlockRef body = LLVMGetFirstBasicBlock(c->entries[kernel]); body;
       body = LLVMGetNextBasicBlock(body)) {
    LLVMBasicBlockRef before = block_before(body);
    if (!before) continue;
    LLVMPositionBuilderBefore(c->builder, LLVMGetBasicBlockTerminator(before));
    hide_in(&(Loop){c, body});
  }
}
