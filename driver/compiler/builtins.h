/* The tables of functions that a module may call, and how a row is lowered. */
#pragma once

#include "driver/compiler/ir.h"

typedef struct Builtin Builtin;

typedef struct Call {
  Compilation *c;
  LLVMBuilderRef builder; /* stands before the instruction */
  LLVMValueRef instruction;
  LLVMTypeRef type; /* of the result */
  LLVMValueRef operands[IR_MAX_OPERANDS];
  const Builtin *builtin;
} Call;

struct Builtin {
  const char *name; /* without its family's prefix, or a suffix that spells types */
  unsigned operand_count;
  LLVMValueRef (*lower)(Call *call); /* returns the result, or NULL if there is none */
  const char *text;                  /* these two mean what `lower` takes them to */
  int number;
};

/* Each ends with a row that has no name. */
extern const Builtin builtins_of_spirv[], builtins_of_opencl[], builtins_of_sleef[],
    builtins_of_libclc[], builtins_of_nvptx[], builtins_of_cpu[], builtins_of_dots[],
    builtins_of_widening[];

/* The intrinsic builtin->text, of the same operands. */
LLVMValueRef builtins_call_intrinsic(Call *call);

/* What a field of the WorkItem stands for, along the axis that is the call's operand. */
LLVMValueRef nvptx_item_field(Call *call, size_t offset);

bool builtins_is_barrier(LLVMValueRef instruction);
