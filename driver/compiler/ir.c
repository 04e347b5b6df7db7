/* Helpers for reading and building LLVM IR. */
#include "driver/compiler/ir.h"

#include <stdio.h>

const char *ir_name(LLVMValueRef value) {
  size_t length;
  const char *name = LLVMGetValueName2(value, &length);
  return length ? name : "";
}

void ir_name_entry(Compilation *c, uint32_t number) {
  char name[32];
  snprintf(name, sizeof name, ENTRY_PREFIX "%u", number);
  if (LLVMGetNamedFunction(c->module, name)) COMPILE_FAIL(c, "the name %s is reserved", name);
  LLVMSetValueName2(c->entries[number], name, strlen(name));
}

static bool is_vector(LLVMTypeRef type) {
  return LLVMGetTypeKind(type) == LLVMVectorTypeKind;
}

unsigned ir_lanes(LLVMTypeRef type) {
  return is_vector(type) ? LLVMGetVectorSize(type) : 1;
}

LLVMTypeRef ir_element(LLVMTypeRef type) {
  return is_vector(type) ? LLVMGetElementType(type) : type;
}

LLVMTypeRef ir_vector(LLVMTypeRef element, unsigned lanes) {
  return lanes > 1 ? LLVMVectorType(element, lanes) : element;
}

unsigned ir_element_bytes(const Compilation *c, LLVMTypeRef type) {
  return (unsigned)LLVMStoreSizeOfType(c->layout, ir_element(type));
}

LLVMValueRef ir_i32(const Compilation *c, uint64_t value) {
  return LLVMConstInt(c->i32, value, false);
}

LLVMValueRef ir_i64(const Compilation *c, uint64_t value) {
  return LLVMConstInt(c->i64, value, false);
}

LLVMValueRef ir_constant(LLVMTypeRef type, LLVMValueRef scalar) {
  LLVMValueRef lanes[IR_MAX_LANES];
  for (int i = 0; i < IR_MAX_LANES; i++)
    lanes[i] = scalar;
  return is_vector(type) ? LLVMConstVector(lanes, ir_lanes(type)) : scalar;
}

LLVMValueRef ir_splat(Compilation *c, LLVMValueRef scalar, unsigned lanes) {
  if (lanes == 1) return scalar;
  LLVMValueRef empty = LLVMGetUndef(LLVMVectorType(LLVMTypeOf(scalar), lanes));
  LLVMValueRef first = LLVMBuildInsertElement(c->builder, empty, scalar, ir_i32(c, 0), "");
  return LLVMBuildShuffleVector(c->builder, first, empty,
                                LLVMConstNull(LLVMVectorType(c->i32, lanes)), "");
}

LLVMValueRef ir_slice(Compilation *c, LLVMValueRef value, unsigned first, unsigned lanes) {
  unsigned available = ir_lanes(LLVMTypeOf(value));
  if (available == 1) return ir_splat(c, value, lanes);
  if (lanes == 1) return LLVMBuildExtractElement(c->builder, value, ir_i32(c, first), "");
  LLVMValueRef picks[IR_MAX_LANES];
  for (unsigned i = 0; i < lanes; i++)
    picks[i] = ir_i32(c, (uint64_t)min_i64(first + i, available - 1));
  return LLVMBuildShuffleVector(c->builder, value, value, LLVMConstVector(picks, lanes), "");
}

LLVMValueRef ir_any(Compilation *c, LLVMValueRef conditions) {
  LLVMTypeRef bits = LLVMIntTypeInContext(c->context, ir_lanes(LLVMTypeOf(conditions)));
  return LLVMBuildIsNotNull(c->builder, LLVMBuildBitCast(c->builder, conditions, bits, ""), "");
}

LLVMValueRef ir_offset(Compilation *c, LLVMValueRef base, LLVMValueRef offset, LLVMTypeRef type) {
  LLVMValueRef address = LLVMBuildInBoundsGEP2(c->builder, c->i8, base, &offset, 1, "");
  return LLVMBuildPointerCast(c->builder, address, type, "");
}

LLVMValueRef ir_point_to(Compilation *c, LLVMValueRef pointer, LLVMTypeRef pointee) {
  unsigned space = LLVMGetPointerAddressSpace(LLVMTypeOf(pointer));
  return LLVMBuildBitCast(c->builder, pointer, LLVMPointerType(pointee, space), "");
}

LLVMValueRef ir_load(Compilation *c, LLVMTypeRef type, LLVMValueRef pointer, unsigned alignment) {
  LLVMValueRef load = LLVMBuildLoad2(c->builder, type, ir_point_to(c, pointer, type), "");
  LLVMSetAlignment(load, alignment);
  return load;
}

void ir_mark_as_invariant(Compilation *c, LLVMValueRef load) {
  static const char invariant[] = "invariant.load";
  LLVMSetMetadata(load, LLVMGetMDKindIDInContext(c->context, invariant, strlen(invariant)),
                  LLVMMDNodeInContext(c->context, NULL, 0));
}

LLVMValueRef ir_store(Compilation *c, LLVMValueRef value, LLVMValueRef pointer,
                      unsigned alignment) {
  LLVMValueRef store =
      LLVMBuildStore(c->builder, value, ir_point_to(c, pointer, LLVMTypeOf(value)));
  LLVMSetAlignment(store, alignment);
  return store;
}

LLVMValueRef ir_load_item(Compilation *c, LLVMTypeRef type, LLVMValueRef offset) {
  LLVMValueRef entry = LLVMGetBasicBlockParent(LLVMGetInsertBlock(c->builder));
  LLVMValueRef field = ir_offset(c, LLVMGetParam(entry, ENTRY_ITEM), offset, c->bytes);
  return ir_load(c, type, field, sizeof(uint32_t));
}

LLVMValueRef ir_intrinsic(Compilation *c, const char *name, LLVMTypeRef *types, size_t type_count,
                          LLVMValueRef *operands, unsigned count) {
  LLVMValueRef call =
      llvm_call_intrinsic(c->builder, c->module, name, types, type_count, operands, count);
  if (!call) COMPILE_FAIL(c, "this version of LLVM has no %s of %u operands", name, count);
  return call;
}

LLVMValueRef ir_simple_intrinsic(Compilation *c, const char *name, LLVMValueRef *operands,
                                 unsigned count) {
  LLVMTypeRef type = LLVMTypeOf(operands[0]);
  return ir_intrinsic(c, name, &type, 1, operands, count);
}

void ir_add_attribute(Compilation *c, LLVMValueRef function, unsigned index, const char *name,
                      uint64_t value) {
  unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
  LLVMAddAttributeAtIndex(function, index, LLVMCreateEnumAttribute(c->context, kind, value));
}

LLVMValueRef *ir_instructions(Compilation *c, LLVMValueRef function) {
  LLVMValueRef *list = NULL;
  size_t count = 0;
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
       block = LLVMGetNextBasicBlock(block))
    for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
      ARENA_PUSH(&c->arena, list, count, at);
  ARENA_PUSH(&c->arena, list, count, NULL);
  return list;
}

void ir_replace(LLVMValueRef instruction, LLVMValueRef replacement) {
  if (replacement) LLVMReplaceAllUsesWith(instruction, replacement);
  LLVMInstructionEraseFromParent(instruction);
}

void ir_split_before(Compilation *c, LLVMValueRef instruction) {
  LLVMBasicBlockRef tail = LLVMGetInstructionParent(instruction);
  LLVMBasicBlockRef head = LLVMInsertBasicBlockInContext(c->context, tail, "");
  /* Without its terminator a block has no successors, whose phis would be redirected too. */
  LLVMValueRef terminator = LLVMGetBasicBlockTerminator(tail);
  LLVMInstructionRemoveFromParent(terminator);
  LLVMReplaceAllUsesWith(LLVMBasicBlockAsValue(tail), LLVMBasicBlockAsValue(head));
  LLVMPositionBuilderAtEnd(c->builder, tail);
  LLVMInsertIntoBuilder(c->builder, terminator);
  LLVMPositionBuilderAtEnd(c->builder, head);
  for (LLVMValueRef first; (first = LLVMGetFirstInstruction(tail)) != instruction;) {
    LLVMInstructionRemoveFromParent(first);
    LLVMInsertIntoBuilder(c->builder, first);
  }
}

static void mark_as_likely(Compilation *c, LLVMValueRef branch) {
  static const char label[] = "branch_weights", kind[] = "prof";
  enum { LIKELY_WEIGHT = 100 };
  LLVMValueRef fields[] = {LLVMMDStringInContext(c->context, label, strlen(label)),
                           ir_i32(c, LIKELY_WEIGHT), ir_i32(c, 1)};
  LLVMSetMetadata(branch, LLVMGetMDKindIDInContext(c->context, kind, strlen(kind)),
                  LLVMMDNodeInContext(c->context, fields, COUNT_OF(fields)));
}

Branch ir_if(Compilation *c, LLVMValueRef next, LLVMValueRef condition) {
  Branch branch = {next};
  ir_split_before(c, next);
  for (int i = 0; i < 2; i++)
    branch.ways[i] = LLVMInsertBasicBlockInContext(c->context, LLVMGetInstructionParent(next), "");
  mark_as_likely(c, LLVMBuildCondBr(c->builder, condition, branch.ways[0], branch.ways[1]));
  LLVMPositionBuilderAtEnd(c->builder, branch.ways[0]);
  return branch;
}

void ir_else(Compilation *c, Branch *branch, LLVMValueRef value) {
  branch->values[0] = value;
  LLVMBuildBr(c->builder, LLVMGetInstructionParent(branch->next));
  LLVMPositionBuilderAtEnd(c->builder, branch->ways[1]);
}

LLVMValueRef ir_end(Compilation *c, Branch *branch, LLVMValueRef value) {
  branch->values[1] = value;
  LLVMBuildBr(c->builder, LLVMGetInstructionParent(branch->next));
  LLVMPositionBuilderBefore(c->builder, branch->next);
  if (!value) return NULL;
  LLVMValueRef phi = LLVMBuildPhi(c->builder, LLVMTypeOf(value), "");
  LLVMAddIncoming(phi, branch->values, branch->ways, 2);
  return phi;
}
