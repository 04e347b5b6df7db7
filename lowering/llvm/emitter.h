/* The state of turning one kernel into LLVM IR, in the dialect that the SPIR-V translator reads. */
#pragma once

#include "lowering/loop/instruction.h"

#include <llvm-c/Core.h>

/* What an instruction has become. */
typedef struct Emitted {
  LLVMValueRef value;
  LLVMBasicBlockRef header; /* of a loop: where an iteration starts */
  LLVMBasicBlockRef exit;   /* of any opener: where control goes when it is not entered, or left */
} Emitted;

typedef struct Emitter {
  const LoopBuilder *kernel;
  Emitted *emitted; /* one for each instruction */
  int32_t scope;    /* the innermost opener that has not ended */
  LLVMContextRef context;
  LLVMModuleRef module;
  LLVMValueRef function;
  LLVMBuilderRef builder;
  LLVMBuilderRef prologue; /* appends to the entry block, which holds the allocas */
} Emitter;

/* values.c */
unsigned emitter_address_space(Space space);
LLVMTypeRef emitter_lanes_type(const Emitter *e, ScalarType type, int lanes);
LLVMTypeRef emitter_type(const Emitter *e, Value value);
LLVMValueRef emitter_value(const Emitter *e, Value value);
LLVMValueRef emitter_i32(const Emitter *e, int64_t number);

/* control.c: the openers, OP_BREAK_IF and OP_END. */
LLVMValueRef emit_control(Emitter *e, const Instruction *instruction, LLVMValueRef *operands);

/* calls.c: the instructions that the translator or the driver knows by a function's name. */
LLVMValueRef emit_call(const Emitter *e, const Instruction *instruction, LLVMValueRef *operands);

/* instructions.c: any instruction. */
LLVMValueRef emit_instruction(Emitter *e, const Instruction *instruction);
