/* Helpers for reading and building LLVM IR. They build where c->builder stands. */
#pragma once

#include "driver/compiler/compilation.h"

enum { IR_MAX_LANES = 16, IR_MAX_OPERANDS = 6, IR_LOCAL_SPACE = 3 };

const char *ir_name(LLVMValueRef value);
void ir_name_entry(Compilation *c, uint32_t number);

/* A scalar is a vector of one lane. */
unsigned ir_lanes(LLVMTypeRef type);
LLVMTypeRef ir_element(LLVMTypeRef type);
LLVMTypeRef ir_vector(LLVMTypeRef element, unsigned lanes);
unsigned ir_element_bytes(const Compilation *c, LLVMTypeRef type);

LLVMValueRef ir_i32(const Compilation *c, uint64_t value);
LLVMValueRef ir_i64(const Compilation *c, uint64_t value);
/* The constant `scalar` in every lane of `type`. */
LLVMValueRef ir_constant(LLVMTypeRef type, LLVMValueRef scalar);
/* Any scalar in every lane. */
LLVMValueRef ir_splat(Compilation *c, LLVMValueRef scalar, unsigned lanes);
/* A value of `lanes` lanes, from lane `first` on. Past the end, the last lane repeats. */
LLVMValueRef ir_slice(Compilation *c, LLVMValueRef value, unsigned first, unsigned lanes);
/* Whether any lane is true. */
LLVMValueRef ir_any(Compilation *c, LLVMValueRef conditions);

/* `offset` bytes into the block that the i8* `base` points to, as a pointer of that type. */
LLVMValueRef ir_offset(Compilation *c, LLVMValueRef base, LLVMValueRef offset, LLVMTypeRef type);
/* The same address, as a pointer to `pointee`. */
LLVMValueRef ir_point_to(Compilation *c, LLVMValueRef pointer, LLVMTypeRef pointee);
LLVMValueRef ir_load(Compilation *c, LLVMTypeRef type, LLVMValueRef pointer, unsigned alignment);
LLVMValueRef ir_store(Compilation *c, LLVMValueRef value, LLVMValueRef pointer, unsigned alignment);
/* The register allocator then reads the value again instead of spilling it. */
void ir_mark_as_invariant(Compilation *c, LLVMValueRef load);
/* The field at `offset` of the WorkItem. */
LLVMValueRef ir_load_item(Compilation *c, LLVMTypeRef type, LLVMValueRef offset);

/* `types` are those on which the intrinsic is overloaded. */
LLVMValueRef ir_intrinsic(Compilation *c, const char *name, LLVMTypeRef *types, size_t type_count,
                          LLVMValueRef *operands, unsigned count);
/* One that is overloaded on the type of its first operand alone. */
LLVMValueRef ir_simple_intrinsic(Compilation *c, const char *name, LLVMValueRef *operands,
                                 unsigned count);
void ir_add_attribute(Compilation *c, LLVMValueRef function, unsigned index, const char *name,
                      uint64_t value);

/* Lists a function's instructions, so that a pass can change them as it goes. Ends with NULL. */
LLVMValueRef *ir_instructions(Compilation *c, LLVMValueRef function);
/* Puts `replacement`, unless it is NULL, in place of the instruction. */
void ir_replace(LLVMValueRef instruction, LLVMValueRef replacement);

/* Moves all before the instruction into a new block, and leaves the builder at its open end. */
void ir_split_before(Compilation *c, LLVMValueRef instruction);

/* A two-way branch. The builder must stand before an instruction, and does again after ir_end. */
typedef struct Branch {
  LLVMValueRef next;
  LLVMBasicBlockRef ways[2];
  LLVMValueRef values[2];
} Branch;

/* The first way is the likely one. Each way ends with its value, or with NULL. */
Branch ir_if(Compilation *c, LLVMValueRef next, LLVMValueRef condition);
void ir_else(Compilation *c, Branch *branch, LLVMValueRef value);
LLVMValueRef ir_end(Compilation *c, Branch *branch, LLVMValueRef value);
