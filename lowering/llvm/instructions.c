/* Each instruction of the loop IR as LLVM instructions. */
#include "lowering/llvm/emitter.h"

/* An LLVMOpcode or a predicate, for each class of operand. */
typedef struct Choice {
  int for_unsigned, for_signed, for_float;
} Choice;

static const Choice choices[OP_COUNT] = {
    [OP_ADD] = {LLVMAdd, LLVMAdd, LLVMFAdd},
    [OP_SUB] = {LLVMSub, LLVMSub, LLVMFSub},
    [OP_MUL] = {LLVMMul, LLVMMul, LLVMFMul},
    [OP_DIV] = {LLVMUDiv, LLVMSDiv, LLVMFDiv},
    [OP_REM] = {LLVMURem, LLVMSRem},
    [OP_AND] = {LLVMAnd, LLVMAnd},
    [OP_OR] = {LLVMOr, LLVMOr},
    [OP_XOR] = {LLVMXor, LLVMXor},
    [OP_SHIFT_LEFT] = {LLVMShl, LLVMShl},
    [OP_SHIFT_RIGHT] = {LLVMLShr, LLVMAShr},
    [OP_EQUAL] = {LLVMIntEQ, LLVMIntEQ, LLVMRealOEQ},
    [OP_NOT_EQUAL] = {LLVMIntNE, LLVMIntNE, LLVMRealUNE},
    [OP_LESS] = {LLVMIntULT, LLVMIntSLT, LLVMRealOLT},
    [OP_LESS_EQUAL] = {LLVMIntULE, LLVMIntSLE, LLVMRealOLE},
};

static LLVMValueRef emit_binary(const Emitter *e, const Instruction *instruction, LLVMValueRef x,
                                LLVMValueRef y) {
  ScalarType type = instruction->operands[0].type;
  const Choice *choice = &choices[instruction->opcode];
  int code = type_is_float(type)    ? choice->for_float
             : type_is_signed(type) ? choice->for_signed
                                    : choice->for_unsigned;
  if (instruction->opcode < OP_EQUAL) return LLVMBuildBinOp(e->builder, code, x, y, "");
  return type_is_float(type) ? LLVMBuildFCmp(e->builder, code, x, y, "")
                             : LLVMBuildICmp(e->builder, code, x, y, "");
}

static LLVMOpcode conversion(ScalarType from, ScalarType to) {
  bool widens = type_bits(to) > type_bits(from);
  if (type_is_float(from) && type_is_float(to)) return widens ? LLVMFPExt : LLVMFPTrunc;
  if (type_is_float(from)) return type_is_signed(to) ? LLVMFPToSI : LLVMFPToUI;
  if (type_is_float(to)) return type_is_signed(from) ? LLVMSIToFP : LLVMUIToFP;
  if (!widens) return LLVMTrunc;
  return type_is_signed(from) ? LLVMSExt : LLVMZExt;
}

static LLVMValueRef emit_splat(const Emitter *e, Value result, LLVMValueRef scalar) {
  LLVMValueRef undefined = LLVMGetUndef(emitter_type(e, result));
  LLVMValueRef first = LLVMBuildInsertElement(e->builder, undefined, scalar, emitter_i32(e, 0), "");
  LLVMValueRef zeros = LLVMConstNull(emitter_lanes_type(e, TYPE_I32, result.lanes));
  return LLVMBuildShuffleVector(e->builder, first, undefined, zeros, "");
}

/* The constant vector of `numbers`, or of 0, 1, ... if that is NULL. */
static LLVMValueRef integers(const Emitter *e, ScalarType type, const int *numbers, int count) {
  LLVMValueRef lanes[LOOP_MAX_LANES];
  for (int i = 0; i < count; i++)
    lanes[i] = LLVMConstInt(emitter_lanes_type(e, type, 1), numbers ? numbers[i] : i, false);
  return LLVMConstVector(lanes, count);
}

/* SPIR-V wants a function's variables before all of its other instructions. */
static LLVMValueRef emit_alloca(const Emitter *e, LLVMTypeRef type) {
  LLVMBasicBlockRef entry = LLVMGetInsertBlock(e->prologue);
  LLVMPositionBuilder(e->prologue, entry, LLVMGetFirstInstruction(entry));
  LLVMValueRef variable = LLVMBuildAlloca(e->prologue, type, "");
  LLVMPositionBuilderAtEnd(e->prologue, entry);
  return variable;
}

static LLVMValueRef emit_array(const Emitter *e, Value pointer, int64_t count) {
  LLVMTypeRef type = LLVMArrayType(emitter_lanes_type(e, pointer.type, 1), count);
  LLVMValueRef array;
  if (pointer.space == SPACE_LOCAL) {
    array =
        LLVMAddGlobalInAddressSpace(e->module, type, "local", emitter_address_space(SPACE_LOCAL));
    LLVMSetInitializer(array, LLVMGetUndef(type));
    LLVMSetLinkage(array, LLVMInternalLinkage);
  } else {
    array = emit_alloca(e, type);
  }
  LLVMSetAlignment(array, LOOP_ARRAY_ALIGNMENT);
  return LLVMBuildBitCast(e->prologue, array, emitter_type(e, pointer), "");
}

/* Loads `type`, or stores `value` if it is not NULL. */
static LLVMValueRef emit_access(const Emitter *e, Value pointer, LLVMTypeRef type,
                                LLVMValueRef value) {
  LLVMTypeRef address_type = LLVMPointerType(type, emitter_address_space(pointer.space));
  LLVMValueRef address = LLVMBuildBitCast(e->builder, emitter_value(e, pointer), address_type, "");
  LLVMValueRef access = value ? LLVMBuildStore(e->builder, value, address)
                              : LLVMBuildLoad2(e->builder, type, address, "");
  LLVMSetAlignment(access, type_bits(pointer.type) / 8);
  return access;
}

LLVMValueRef emit_instruction(Emitter *e, const Instruction *instruction) {
  LLVMValueRef x[LOOP_MAX_OPERANDS] = {0};
  for (int i = 0; i < instruction_operand_count(instruction); i++)
    x[i] = emitter_value(e, instruction->operands[i]);
  Opcode opcode = instruction->opcode;
  if (opcode >= OP_FOR && opcode <= OP_END) return emit_control(e, instruction, x);
  if (opcode >= OP_ADD && opcode <= OP_LESS_EQUAL) return emit_binary(e, instruction, x[0], x[1]);

  LLVMBuilderRef builder = e->builder;
  Value result = instruction->result, first = instruction->operands[0];
  LLVMTypeRef type = emitter_type(e, result);
  switch (opcode) {
  case OP_ARGUMENT: return LLVMGetParam(e->function, instruction->number);
  case OP_VARIABLE: return emit_alloca(e, type);
  case OP_GET: return LLVMBuildLoad2(builder, type, x[0], "");
  case OP_SET: return LLVMBuildStore(builder, x[1], x[0]);
  case OP_NEGATE: return LLVMBuildFNeg(builder, x[0], "");
  case OP_SELECT: return LLVMBuildSelect(builder, x[0], x[1], x[2], "");
  case OP_CONVERT:
    return LLVMBuildCast(builder, conversion(first.type, result.type), x[0], type, "");
  case OP_BITCAST:
    return LLVMBuildCast(builder, result.space == first.space ? LLVMBitCast : LLVMAddrSpaceCast,
                         x[0], type, "");
  case OP_SPLAT: return emit_splat(e, result, x[0]);
  case OP_RAMP: return integers(e, result.type, NULL, result.lanes);
  case OP_EXTRACT: return LLVMBuildExtractElement(builder, x[0], x[1], "");
  case OP_INSERT: return LLVMBuildInsertElement(builder, x[0], x[2], x[1], "");
  case OP_SHUFFLE:
    return LLVMBuildShuffleVector(builder, x[0], x[1],
                                  integers(e, TYPE_I32, instruction->picks, result.lanes), "");
  case OP_ARRAY: return emit_array(e, result, instruction->number);
  case OP_ADVANCE:
    return LLVMBuildGEP2(builder, emitter_lanes_type(e, result.type, 1), x[0], &x[1], 1, "");
  case OP_LOAD: return emit_access(e, first, type, NULL);
  case OP_STORE: return emit_access(e, first, LLVMTypeOf(x[1]), x[1]);
  default: return emit_call(e, instruction, x);
  }
}
