/* Arithmetic, comparisons and calls, with the folding that keeps index arithmetic short. */
#include "lowering/loop/instruction.h"

static bool is_comparison(Opcode opcode) {
  return opcode >= OP_EQUAL && opcode <= OP_LESS_EQUAL;
}

static bool accepts(Opcode opcode, ScalarType type) {
  if (opcode >= OP_AND && opcode <= OP_XOR) return !type_is_float(type);
  if (opcode <= OP_DIV || is_comparison(opcode)) return type != TYPE_BOOL && type != TYPE_F16;
  return type_is_integer(type);
}

/* Leaves to the device whatever would be undefined here. */
static bool evaluate(Opcode opcode, ScalarType type, uint64_t x, uint64_t y, uint64_t *result) {
  bool is_signed = type_is_signed(type);
  int64_t signed_x = (int64_t)x, signed_y = (int64_t)y;
  if ((opcode == OP_DIV || opcode == OP_REM) && signed_y <= 0) return false;
  if ((opcode == OP_SHIFT_LEFT || opcode == OP_SHIFT_RIGHT) && y >= 64) return false;
  switch (opcode) {
  case OP_ADD: *result = x + y; break;
  case OP_SUB: *result = x - y; break;
  case OP_MUL: *result = x * y; break;
  case OP_DIV: *result = is_signed ? (uint64_t)(signed_x / signed_y) : x / y; break;
  case OP_REM: *result = is_signed ? (uint64_t)(signed_x % signed_y) : x % y; break;
  case OP_AND: *result = x & y; break;
  case OP_OR: *result = x | y; break;
  case OP_XOR: *result = x ^ y; break;
  case OP_SHIFT_LEFT: *result = x << y; break;
  case OP_SHIFT_RIGHT: *result = is_signed ? (uint64_t)(signed_x >> y) : x >> y; break;
  case OP_EQUAL: *result = x == y; break;
  case OP_NOT_EQUAL: *result = x != y; break;
  case OP_LESS: *result = is_signed ? signed_x < signed_y : x < y; break;
  case OP_LESS_EQUAL: *result = is_signed ? signed_x <= signed_y : x <= y; break;
  default: return false;
  }
  return true;
}

/* `x op y` where the constant y makes that x or y; otherwise no value. */
static Value apply_identity(Opcode opcode, Value x, Value y) {
  bool is_zero = loop_is_int(y, 0), is_one = loop_is_int(y, 1);
  bool is_true = is_one && y.type == TYPE_BOOL;
  Value none = {0};
  switch (opcode) {
  case OP_ADD:
  case OP_SUB:
  case OP_XOR:
  case OP_SHIFT_LEFT:
  case OP_SHIFT_RIGHT: return is_zero ? x : none;
  case OP_MUL: return is_one ? x : is_zero ? y : none;
  case OP_DIV: return is_one ? x : none;
  case OP_AND: return is_true ? x : is_zero ? y : none;
  case OP_OR: return is_zero ? x : is_true ? y : none;
  default: return none;
  }
}

static bool commutes(Opcode opcode) {
  return opcode == OP_ADD || opcode == OP_MUL || (opcode >= OP_AND && opcode <= OP_XOR);
}

static Value binary(LoopBuilder *b, Opcode opcode, Value x, Value y) {
  Value pair[] = {x, y};
  loop_unify(b, pair, 2);
  x = pair[0];
  y = pair[1];
  loop_require(b, !x.space && accepts(opcode, x.type), "an operator does not take this type");
  Value result = loop_typed(is_comparison(opcode) ? TYPE_BOOL : x.type, x.lanes);
  uint64_t bits;
  if (x.is_constant && y.is_constant && !type_is_float(x.type) &&
      evaluate(opcode, x.type, x.bits, y.bits, &bits))
    return loop_splat(b, loop_constant(result.type, bits), result.lanes);
  Value simple = x.is_constant && commutes(opcode) ? apply_identity(opcode, y, x)
                                                   : apply_identity(opcode, x, y);
  if (value_exists(simple)) return simple;
  return loop_append(b, (Instruction){opcode, .result = result, .operands = {x, y}});
}

Value loop_add(LoopBuilder *b, Value x, Value y) {
  return binary(b, OP_ADD, x, y);
}

Value loop_sub(LoopBuilder *b, Value x, Value y) {
  return binary(b, OP_SUB, x, y);
}

Value loop_mul(LoopBuilder *b, Value x, Value y) {
  return binary(b, OP_MUL, x, y);
}

Value loop_div(LoopBuilder *b, Value x, Value y) {
  return binary(b, OP_DIV, x, y);
}

Value loop_rem(LoopBuilder *b, Value x, Value y) {
  return binary(b, OP_REM, x, y);
}

Value loop_and(LoopBuilder *b, Value x, Value y) {
  return binary(b, OP_AND, x, y);
}

Value loop_or(LoopBuilder *b, Value x, Value y) {
  return binary(b, OP_OR, x, y);
}

Value loop_xor(LoopBuilder *b, Value x, Value y) {
  return binary(b, OP_XOR, x, y);
}

Value loop_shift_left(LoopBuilder *b, Value x, Value count) {
  return binary(b, OP_SHIFT_LEFT, x, count);
}

Value loop_shift_right(LoopBuilder *b, Value x, Value count) {
  return binary(b, OP_SHIFT_RIGHT, x, count);
}

Value loop_not(LoopBuilder *b, Value x) {
  return loop_xor(b, x, loop_constant(x.type, UINT64_MAX));
}

Value loop_div_up(LoopBuilder *b, Value x, Value y) {
  return loop_div(b, loop_add(b, x, loop_sub(b, y, loop_int(1))), y);
}

Value loop_negate(LoopBuilder *b, Value x) {
  if (!type_is_float(x.type)) return loop_sub(b, loop_int(0), x);
  if (!x.is_constant) return loop_append(b, (Instruction){OP_NEGATE, .result = x, .operands = {x}});
  x.bits ^= UINT64_C(1) << (type_bits(x.type) - 1);
  return x;
}

/* SPIR-V compares no bools, so those are logic. */

Value loop_equal(LoopBuilder *b, Value x, Value y) {
  return x.type == TYPE_BOOL ? loop_not(b, loop_xor(b, x, y)) : binary(b, OP_EQUAL, x, y);
}

Value loop_not_equal(LoopBuilder *b, Value x, Value y) {
  return x.type == TYPE_BOOL ? loop_xor(b, x, y) : binary(b, OP_NOT_EQUAL, x, y);
}

Value loop_less(LoopBuilder *b, Value x, Value y) {
  return x.type == TYPE_BOOL ? loop_and(b, loop_not(b, x), y) : binary(b, OP_LESS, x, y);
}

Value loop_less_equal(LoopBuilder *b, Value x, Value y) {
  return x.type == TYPE_BOOL ? loop_or(b, loop_not(b, x), y) : binary(b, OP_LESS_EQUAL, x, y);
}

Value loop_greater(LoopBuilder *b, Value x, Value y) {
  return loop_less(b, y, x);
}

Value loop_greater_equal(LoopBuilder *b, Value x, Value y) {
  return loop_less_equal(b, y, x);
}

Value loop_select(LoopBuilder *b, Value condition, Value if_true, Value if_false) {
  loop_require(b, condition.type == TYPE_BOOL, "a selection needs bools");
  if (condition.lanes > 1) if_true = loop_splat(b, if_true, condition.lanes);
  Value pair[] = {if_true, if_false};
  loop_unify(b, pair, 2);
  if (condition.is_constant) return pair[!condition.bits];
  condition = loop_splat(b, condition, pair[0].lanes);
  return loop_append(
      b, (Instruction){OP_SELECT, .result = pair[0], .operands = {condition, pair[0], pair[1]}});
}

Value loop_min(LoopBuilder *b, Value x, Value y) {
  return loop_select(b, loop_less(b, x, y), x, y);
}

Value loop_max(LoopBuilder *b, Value x, Value y) {
  return loop_select(b, loop_greater(b, x, y), x, y);
}

static Value call(LoopBuilder *b, Instruction instruction, int count) {
  loop_unify(b, instruction.operands, count);
  instruction.result = instruction.operands[0];
  loop_require(b, instruction.result.type >= TYPE_F32 && !instruction.result.space,
               "a function takes floats");
  return loop_append(b, instruction);
}

Value loop_call1(LoopBuilder *b, const char *name, Value x) {
  return call(b, (Instruction){OP_CALL, .operands = {x}, .name = name}, 1);
}

Value loop_call2(LoopBuilder *b, const char *name, Value x, Value y) {
  return call(b, (Instruction){OP_CALL, .operands = {x, y}, .name = name}, 2);
}

Value loop_fma(LoopBuilder *b, Value x, Value y, Value z) {
  if (!type_is_float(x.type) && !type_is_float(y.type)) return loop_add(b, loop_mul(b, x, y), z);
  return call(b, (Instruction){OP_CALL, .operands = {x, y, z}, .name = "fma"}, 3);
}

Value loop_mad(LoopBuilder *b, Value x, Value y, Value z) {
  if (!type_is_float(x.type)) return loop_fma(b, x, y, z);
  return call(b, (Instruction){OP_CALL, .operands = {x, y, z}, .name = "mad"}, 3);
}

static Value dot(LoopBuilder *b, const char *name, ScalarType type, Value sum, Value x, Value y) {
  Instruction instruction = {OP_EXTENSION, .operands = {sum, x, y}, .name = name};
  loop_unify(b, instruction.operands, 3);
  instruction.result = instruction.operands[0];
  loop_require(b, instruction.result.type == type, "a dot product takes another type");
  return loop_append(b, instruction);
}

Value loop_dot_bytes(LoopBuilder *b, Value sum, Value x, Value y) {
  return dot(b, "dot_bytes", TYPE_I32, sum, x, y);
}

Value loop_dot_pairs(LoopBuilder *b, Value sum, Value x, Value y) {
  return dot(b, "dot_pairs", TYPE_I32, sum, x, y);
}

Value loop_dot_halves(LoopBuilder *b, Value sum, Value x, Value y) {
  return dot(b, "dot_halves", TYPE_I32, sum, x, y);
}

Value loop_add_product(LoopBuilder *b, Value sum, Value x, Value y) {
  return dot(b, "add_product", TYPE_F32, sum, x, y);
}

Value loop_subtract_product(LoopBuilder *b, Value sum, Value x, Value y) {
  return dot(b, "subtract_product", TYPE_F32, sum, x, y);
}

Value loop_dot_bfloat16(LoopBuilder *b, Value sum, Value x, Value y) {
  x = loop_bitcast(b, x, TYPE_I32);
  y = loop_bitcast(b, y, TYPE_I32);
  loop_require(b, sum.type == TYPE_F32 && x.lanes == sum.lanes && y.lanes == sum.lanes,
               "a dot product of bfloat16 adds a pair to each float");
  return loop_append(b, (Instruction){OP_EXTENSION, .result = sum, .operands = {sum, x, y},
                                      .name = "dot_bfloat16"});
}
