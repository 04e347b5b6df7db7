/* Loops and branches as basic blocks. Blocks are laid out in program order, because SPIR-V wants
 * each after those that dominate it. */
#include "lowering/llvm/emitter.h"

static LLVMBasicBlockRef add_block(const Emitter *e) {
  return LLVMAppendBasicBlockInContext(e->context, e->function, "");
}

static void continue_in(const Emitter *e, LLVMBasicBlockRef block) {
  LLVMBasicBlockRef last = LLVMGetLastBasicBlock(e->function);
  if (block != last) LLVMMoveBasicBlockAfter(block, last);
  LLVMPositionBuilderAtEnd(e->builder, block);
}

static void continue_if(const Emitter *e, LLVMValueRef condition, LLVMBasicBlockRef otherwise) {
  LLVMBasicBlockRef next = add_block(e);
  LLVMBuildCondBr(e->builder, condition, next, otherwise);
  continue_in(e, next);
}

static Emitted *open_scope(Emitter *e, const Instruction *opener) {
  e->scope = opener->result.id;
  e->emitted[e->scope].exit = add_block(e);
  return &e->emitted[e->scope];
}

static Emitted *open_loop(Emitter *e, const Instruction *opener) {
  Emitted *loop = open_scope(e, opener);
  loop->header = add_block(e);
  LLVMBuildBr(e->builder, loop->header);
  continue_in(e, loop->header);
  return loop;
}

static LLVMValueRef is_before_end(const Emitter *e, const Instruction *opener, LLVMValueRef index) {
  LLVMIntPredicate less = type_is_signed(opener->result.type) ? LLVMIntSLT : LLVMIntULT;
  return LLVMBuildICmp(e->builder, less, index, emitter_value(e, opener->operands[1]), "");
}

/* One that is known to run has its test at the bottom. */
static LLVMValueRef open_for(Emitter *e, const Instruction *opener, LLVMValueRef begin) {
  LLVMBasicBlockRef before = LLVMGetInsertBlock(e->builder);
  Emitted *loop = open_loop(e, opener);
  LLVMValueRef counter = LLVMBuildPhi(e->builder, LLVMTypeOf(begin), "");
  LLVMAddIncoming(counter, &begin, &before, 1);
  if (!opener->number) continue_if(e, is_before_end(e, opener, counter), loop->exit);
  return counter;
}

static void open_else(Emitter *e, const Instruction *opener) {
  LLVMBasicBlockRef otherwise = e->emitted[e->scope].exit;
  LLVMBuildBr(e->builder, open_scope(e, opener)->exit);
  continue_in(e, otherwise);
}

static void break_if(const Emitter *e, LLVMValueRef condition) {
  int32_t loop = e->scope;
  while (!e->emitted[loop].header)
    loop = e->kernel->instructions[loop].scope;
  LLVMBasicBlockRef next = add_block(e);
  LLVMBuildCondBr(e->builder, condition, e->emitted[loop].exit, next);
  continue_in(e, next);
}

static void close_scope(Emitter *e) {
  const Instruction *opener = &e->kernel->instructions[e->scope];
  const Emitted *scope = &e->emitted[e->scope];
  if (opener->opcode == OP_FOR) {
    LLVMValueRef step = emitter_value(e, opener->operands[2]);
    LLVMValueRef next = LLVMBuildAdd(e->builder, scope->value, step, "");
    if (opener->number) continue_if(e, is_before_end(e, opener, next), scope->exit);
    LLVMBasicBlockRef latch = LLVMGetInsertBlock(e->builder);
    LLVMAddIncoming(scope->value, &next, &latch, 1);
  }
  LLVMBuildBr(e->builder, scope->header ? scope->header : scope->exit);
  continue_in(e, scope->exit);
  e->scope = opener->scope;
}

LLVMValueRef emit_control(Emitter *e, const Instruction *instruction, LLVMValueRef *operands) {
  switch (instruction->opcode) {
  case OP_FOR: return open_for(e, instruction, operands[0]);
  case OP_REPEAT: open_loop(e, instruction); break;
  case OP_IF: continue_if(e, operands[0], open_scope(e, instruction)->exit); break;
  case OP_ELSE: open_else(e, instruction); break;
  case OP_BREAK_IF: break_if(e, operands[0]); break;
  default: close_scope(e);
  }
  return NULL;
}
