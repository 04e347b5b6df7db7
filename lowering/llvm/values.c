/* The LLVM forms of the loop IR's types and values. */
#include "lowering/llvm/emitter.h"

/* The numbers of the SPIR target. */
unsigned emitter_address_space(Space space) {
  static const unsigned numbers[] = {
      [SPACE_PRIVATE] = 0, [SPACE_GLOBAL] = 1, [SPACE_LOCAL] = 3, [SPACE_GENERIC] = 4};
  return numbers[space];
}

static LLVMTypeRef scalar_type(const Emitter *e, ScalarType type) {
  switch (type) {
  case TYPE_VOID: return LLVMVoidTypeInContext(e->context);
  case TYPE_F16: return LLVMHalfTypeInContext(e->context);
  case TYPE_F32: return LLVMFloatTypeInContext(e->context);
  case TYPE_F64: return LLVMDoubleTypeInContext(e->context);
  default: return LLVMIntTypeInContext(e->context, type_bits(type));
  }
}

LLVMTypeRef emitter_lanes_type(const Emitter *e, ScalarType type, int lanes) {
  return lanes > 1 ? LLVMVectorType(scalar_type(e, type), lanes) : scalar_type(e, type);
}

LLVMTypeRef emitter_type(const Emitter *e, Value value) {
  LLVMTypeRef type = emitter_lanes_type(e, value.type, value.lanes);
  return value.space ? LLVMPointerType(type, emitter_address_space(value.space)) : type;
}

LLVMValueRef emitter_value(const Emitter *e, Value value) {
  if (!value.is_constant) return e->emitted[value.id].value;
  LLVMTypeRef integer = LLVMIntTypeInContext(e->context, type_bits(value.type));
  LLVMValueRef scalar = LLVMConstBitCast(
      LLVMConstInt(integer, value.bits, type_is_signed(value.type)), scalar_type(e, value.type));
  if (value.lanes == 1) return scalar;
  LLVMValueRef lanes[LOOP_MAX_LANES];
  for (int i = 0; i < value.lanes; i++)
    lanes[i] = scalar;
  return LLVMConstVector(lanes, value.lanes);
}

LLVMValueRef emitter_i32(const Emitter *e, int64_t number) {
  return LLVMConstInt(LLVMInt32TypeInContext(e->context), number, true);
}
