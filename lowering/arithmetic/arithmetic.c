/* The simple primitives, the way to the others, and the combiners of reductions. */
#include "lowering/arithmetic/internal.h"

#include <math.h>

static Value absolute(LoopBuilder *b, Value x) {
  if (type_is_float(x.type)) return float_abs(b, x);
  if (!type_is_signed(x.type)) return x;
  return loop_select(b, loop_less(b, x, loop_int(0)), loop_negate(b, x), x);
}

static Value to_whole(LoopBuilder *b, const char *function, Value x) {
  return type_is_float(x.type) ? loop_call1(b, function, x) : x;
}

/* The test for NaN is on y, off the chain of an accumulator x. It selects a constant, because LLVM
 * would merge two selections of y, and lose the one instruction that does the rest. */
static Value extreme(LoopBuilder *b, Prim prim, Value x, Value y) {
  if (x.type == TYPE_BOOL) return prim == PRIM_MAXIMUM ? loop_or(b, x, y) : loop_and(b, x, y);
  Value ordered = prim == PRIM_MAXIMUM ? loop_max(b, y, x) : loop_min(b, y, x);
  if (!type_is_float(x.type)) return ordered;
  return loop_select(b, float_is_nan(b, y), loop_float(NAN), ordered);
}

static Value shift(LoopBuilder *b, Prim prim, Value x, Value count) {
  Value last = loop_int(type_bits(x.type) - 1);
  Value fits = loop_less_equal(b, loop_bitcast(b, count, type_unsigned(count.type)), last);
  count = loop_select(b, fits, count, last);
  if (prim == PRIM_SHIFT_RIGHT && type_is_signed(x.type)) return loop_shift_right(b, x, count);
  Value shifted =
      prim == PRIM_SHIFT_LEFT ? loop_shift_left(b, x, count) : loop_shift_right(b, x, count);
  return loop_select(b, fits, shifted, loop_int(0));
}

static Value dot_bytes(LoopBuilder *b, Value x, Value y) {
  Value sum = loop_constant(TYPE_I32, 0), last = loop_int(24);
  for (int place = 0; place < 32; place += 8) {
    Value byte = loop_and(b, loop_shift_right(b, x, loop_int(place)), loop_int(UINT8_MAX));
    Value other = loop_shift_right(b, loop_shift_left(b, y, loop_int(24 - place)), last);
    sum = loop_fma(b, byte, other, sum);
  }
  return sum;
}

static Value reinterpret(LoopBuilder *b, lt_dtype dtype, lt_dtype from, Value x) {
  Value stored = loop_bitcast(b, arithmetic_encode(b, from, x), arithmetic_memory_type(dtype));
  return arithmetic_decode(b, dtype, stored);
}

static Value math2(LoopBuilder *b, MathFunction function, lt_dtype dtype, Value x, Value y) {
  if (function == MATH_COPYSIGN) return float_copy_sign(b, x, y);
  if (function == MATH_NEXTAFTER) return float_next_after(b, dtype, x, y);
  if (x.type != TYPE_F32) return loop_call2(b, math_function_names[function], x, y);
  return format_round(b, dtype,
                      (function == MATH_HYPOT ? power_hypot : trigonometry_atan2)(b, x, y));
}

/* The primitives whose result may need rounding to a 16-bit float. */
static Value apply_inexact(LoopBuilder *b, Prim prim, uint64_t attribute, Value x, Value y) {
  bool is_bool = x.type == TYPE_BOOL;
  switch (prim) {
  case PRIM_SQRT: return loop_call1(b, "sqrt", x);
  case PRIM_MATH: return math_apply(b, (MathFunction)attribute, x);
  case PRIM_ADD: return is_bool ? loop_or(b, x, y) : loop_add(b, x, y);
  case PRIM_SUBTRACT: return is_bool ? loop_xor(b, x, y) : loop_sub(b, x, y);
  case PRIM_MULTIPLY: return is_bool ? loop_and(b, x, y) : loop_mul(b, x, y);
  case PRIM_DIVIDE: return loop_div(b, x, y);
  case PRIM_FLOOR_DIVIDE:
  case PRIM_REMAINDER:
  case PRIM_FMOD: return division_apply(b, prim, x, y);
  case PRIM_POW: return power_apply(b, x, y);
  default:
    arena_fail(loop_arena(b), LT_ERROR_COMPILE, "%s is not arithmetic", prim_name(prim, attribute));
  }
}

Value arithmetic_apply(LoopBuilder *b, Prim prim, uint64_t attribute, lt_dtype dtype,
                       lt_dtype operand_dtype, const Value *operands) {
  Value x = operands[0], y = prim_table[prim].operand_count > 1 ? operands[1] : (Value){0};
  switch (prim) {
  case PRIM_CAST: return dtype == operand_dtype ? x : format_cast(b, dtype, x);
  case PRIM_BITCAST: return reinterpret(b, dtype, operand_dtype, x);
  case PRIM_NEGATE: return loop_negate(b, x);
  case PRIM_ABS: return absolute(b, x);
  case PRIM_NOT: return loop_not(b, x);
  case PRIM_FLOOR: return to_whole(b, "floor", x);
  case PRIM_CEIL: return to_whole(b, "ceil", x);
  case PRIM_TRUNC: return to_whole(b, "trunc", x);
  case PRIM_ROUND: return to_whole(b, "rint", x);
  case PRIM_MATH2: return math2(b, (MathFunction)attribute, dtype, x, y);
  case PRIM_MAXIMUM:
  case PRIM_MINIMUM: return extreme(b, prim, x, y);
  case PRIM_AND: return loop_and(b, x, y);
  case PRIM_OR: return loop_or(b, x, y);
  case PRIM_XOR: return loop_xor(b, x, y);
  case PRIM_SHIFT_LEFT:
  case PRIM_SHIFT_RIGHT: return shift(b, prim, x, y);
  case PRIM_EQUAL: return loop_equal(b, x, y);
  case PRIM_NOT_EQUAL: return loop_not_equal(b, x, y);
  case PRIM_LESS: return loop_less(b, x, y);
  case PRIM_LESS_EQUAL: return loop_less_equal(b, x, y);
  case PRIM_WHERE: return loop_select(b, x, y, operands[2]);
  case PRIM_BIT_FIELD:
    return loop_and(b, loop_shift_right(b, x, y), loop_constant(TYPE_I32, attribute));
  case PRIM_DOT_BYTES: return dot_bytes(b, x, y);
  case PRIM_RANDOM: return random_bits(b, x, y);
  default: return format_round(b, dtype, apply_inexact(b, prim, attribute, x, y));
  }
}

Value arithmetic_identity(Prim combiner, lt_dtype dtype) {
  ScalarType type = arithmetic_register_type(dtype);
  bool is_maximum = combiner == PRIM_MAXIMUM;
  if (!is_maximum && combiner != PRIM_MINIMUM) return loop_number(type, combiner == PRIM_MULTIPLY);
  if (type_is_float(type)) return loop_number(type, is_maximum ? -INFINITY : INFINITY);
  uint64_t least = type_is_signed(type) ? UINT64_C(1) << (type_bits(type) - 1) : 0;
  return loop_constant(type, is_maximum ? least : ~least);
}

Value arithmetic_combine(LoopBuilder *b, Prim combiner, lt_dtype dtype, Value x, Value y) {
  if ((int)combiner == COMBINE_REPLACE) return y;
  return arithmetic_apply(b, combiner, 0, dtype, dtype, (Value[PRIM_MAX_OPERANDS]){x, y});
}

Value arithmetic_combine_lanes(LoopBuilder *b, Prim combiner, lt_dtype dtype, Value vector) {
  for (int half = vector.lanes / 2; half > 0; half /= 2) {
    Value low = loop_slice(b, vector, 0, half), high = loop_slice(b, vector, half, half);
    vector = arithmetic_combine(b, combiner, dtype, low, high);
  }
  return vector;
}
