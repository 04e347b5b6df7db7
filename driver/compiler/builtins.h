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
    builtins_of_libclc[], builtins_of_nvptx[], builtins_of_subgroups[], builtins_of_cpu[],
    builtins_of_dots[], builtins_of_widening[];

/* The intrinsic builtin->text, of the same operands. */
LLVMValueRef builtins_call_intrinsic(Call *call);

/* What a field of the WorkItem stands for, along an axis. */
LLVMValueRef builtins_item_field(Compilation *c, size_t offset, LLVMValueRef axis);
LLVMValueRef nvptx_item_field(Compilation *c, size_t offset, LLVMValueRef axis);

/* The sub-groups in a group. It fails the compilation unless all are whole, so that every lane
 * takes part. */
uint32_t subgroups_count(Call *call);

/* For the strict device: a barrier where the builder stands. */
void barriers_add(Compilation *c);
bool builtins_is_barrier(LLVMValueRef instruction);
