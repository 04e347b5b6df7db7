/* Makes a kernel fit for the strict device: every access is checked, and arithmetic is a GPU's. */
#include "driver/compiler/ir.h"
#include "driver/cpu/work_item.h"

static LLVMValueRef base_of(LLVMValueRef pointer) {
  for (;;) {
    LLVMOpcode opcode = LLVMIsAInstruction(pointer)    ? LLVMGetInstructionOpcode(pointer)
                        : LLVMIsAConstantExpr(pointer) ? LLVMGetConstOpcode(pointer)
                                                       : LLVMUnreachable;
    if (opcode != LLVMGetElementPtr && opcode != LLVMBitCast && opcode != LLVMAddrSpaceCast)
      return pointer;
    pointer = LLVMGetOperand(pointer, 0);
  }
}

/* The arguments, the WorkItem and the module's constants are the driver's own business. */
static bool needs_check(LLVMValueRef entry, LLVMValueRef pointer) {
  LLVMValueRef base = base_of(pointer);
  return base != LLVMGetParam(entry, ENTRY_ARGUMENTS) && base != LLVMGetParam(entry, ENTRY_ITEM) &&
         !LLVMIsAGlobalVariable(base);
}

/* Passes that operand, a pointer, through WorkItem.access. */
static void check_access(Compilation *c, LLVMValueRef instruction, unsigned operand,
                         LLVMValueRef bytes, unsigned alignment, AccessKind kind) {
  LLVMValueRef entry = LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction));
  LLVMValueRef pointer = LLVMGetOperand(instruction, operand);
  if (!needs_check(entry, pointer)) return;
  LLVMTypeRef parameters[] = {c->bytes, c->i64, c->i64, c->i32, c->i32};
  LLVMTypeRef type = LLVMFunctionType(c->bytes, parameters, COUNT_OF(parameters), false);
  LLVMValueRef access =
      ir_load_item(c, LLVMPointerType(type, 0), ir_i64(c, offsetof(WorkItem, access)));
  LLVMValueRef operands[] = {
      LLVMGetParam(entry, ENTRY_ITEM), LLVMBuildPtrToInt(c->builder, pointer, c->i64, ""),
      LLVMBuildZExt(c->builder, bytes, c->i64, ""), ir_i32(c, alignment), ir_i32(c, kind)};
  LLVMValueRef checked = LLVMBuildCall2(c->builder, type, access, operands, COUNT_OF(operands), "");
  LLVMSetOperand(instruction, operand,
                 LLVMBuildPointerCast(c->builder, checked, LLVMTypeOf(pointer), ""));
}

static void check_value_access(Compilation *c, LLVMValueRef instruction, unsigned operand,
                               LLVMValueRef value, AccessKind kind) {
  LLVMValueRef bytes = ir_i64(c, LLVMStoreSizeOfType(c->layout, LLVMTypeOf(value)));
  check_access(c, instruction, operand, bytes, LLVMGetAlignment(instruction), kind);
}

static void check_block_access(Compilation *c, LLVMValueRef call) {
  LLVMValueRef bytes = LLVMGetOperand(call, 2);
  check_access(c, call, 0, bytes, 1, ACCESS_WRITE);
  if (!LLVMIsAMemSetInst(call)) check_access(c, call, 1, bytes, 1, ACCESS_READ);
}

/* Where the host would trap, a GPU gives some value and goes on. */
static void disarm_division(Compilation *c, LLVMValueRef division, bool is_signed) {
  LLVMValueRef dividend = LLVMGetOperand(division, 0), divisor = LLVMGetOperand(division, 1);
  LLVMTypeRef type = LLVMTypeOf(divisor), lane = ir_element(type);
  LLVMValueRef traps = LLVMBuildIsNull(c->builder, divisor, "");
  if (is_signed) {
    uint64_t sign = 1ULL << (LLVMGetIntTypeWidth(lane) - 1);
    LLVMValueRef least = ir_constant(type, LLVMConstInt(lane, sign, false));
    LLVMValueRef overflows =
        LLVMBuildAnd(c->builder, LLVMBuildICmp(c->builder, LLVMIntEQ, dividend, least, ""),
                     LLVMBuildICmp(c->builder, LLVMIntEQ, divisor, LLVMConstAllOnes(type), ""), "");
    traps = LLVMBuildOr(c->builder, traps, overflows, "");
  }
  /* Not 1, with which a missing guard would often give the right answer. */
  LLVMValueRef other = ir_constant(type, LLVMConstInt(lane, 3, false));
  LLVMSetOperand(division, 1, LLVMBuildSelect(c->builder, traps, other, divisor, ""));
}

static void approximate_division(Compilation *c, LLVMValueRef division) {
  LLVMTypeRef type = LLVMTypeOf(division);
  if (c->request->options.has_exact_division ||
      LLVMGetTypeKind(ir_element(type)) != LLVMFloatTypeKind)
    return;
  LLVMValueRef one = ir_constant(type, LLVMConstReal(ir_element(type), 1));
  LLVMValueRef reciprocal = LLVMBuildFDiv(c->builder, one, LLVMGetOperand(division, 1), "");
  ir_replace(division, LLVMBuildFMul(c->builder, LLVMGetOperand(division, 0), reciprocal, ""));
}

static void instrument(Compilation *c, LLVMValueRef at) {
  LLVMPositionBuilderBefore(c->builder, at);
  switch (LLVMGetInstructionOpcode(at)) {
  case LLVMLoad: check_value_access(c, at, 0, at, ACCESS_READ); break;
  case LLVMStore: check_value_access(c, at, 1, LLVMGetOperand(at, 0), ACCESS_WRITE); break;
  case LLVMAtomicRMW:
  case LLVMAtomicCmpXchg: check_value_access(c, at, 0, LLVMGetOperand(at, 1), ACCESS_ATOMIC); break;
  case LLVMSDiv:
  case LLVMSRem: disarm_division(c, at, true); break;
  case LLVMUDiv:
  case LLVMURem: disarm_division(c, at, false); break;
  case LLVMFDiv: approximate_division(c, at); break;
  default:
    if (LLVMIsAMemIntrinsic(at)) check_block_access(c, at);
  }
}

void strict_instrument(Compilation *c, uint32_t kernel) {
  for (LLVMValueRef *at = ir_instructions(c, c->entries[kernel]); *at; at++)
    instrument(c, *at);
}
