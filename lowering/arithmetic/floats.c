/* Operations on the sign and the bits of floats. */
#include "lowering/arithmetic/internal.h"

static Value sign_bit(ScalarType type) {
  return loop_constant(type_unsigned(type), UINT64_C(1) << (type_bits(type) - 1));
}

Value float_abs(LoopBuilder *b, Value x) {
  return loop_call1(b, "fabs", x);
}

Value float_is_nan(LoopBuilder *b, Value x) {
  return loop_not_equal(b, x, x);
}

Value float_copy_sign(LoopBuilder *b, Value magnitude, Value sign) {
  Value mask = sign_bit(sign.type);
  Value rest = loop_and(b, loop_bitcast(b, magnitude, mask.type), loop_not(b, mask));
  Value top = loop_and(b, loop_bitcast(b, sign, mask.type), mask);
  return loop_bitcast(b, loop_or(b, rest, top), sign.type);
}

/* The step is taken in the memory form, where it is one unit whatever the dtype. */
Value float_next_after(LoopBuilder *b, lt_dtype dtype, Value x, Value toward) {
  ScalarType stored = arithmetic_memory_type(dtype), integer = type_unsigned(stored);
  Value bits = loop_bitcast(b, arithmetic_encode(b, dtype, x), integer);
  Value toward_bits = loop_bitcast(b, arithmetic_encode(b, dtype, toward), integer);
  Value grows = loop_equal(b, loop_less(b, x, toward), loop_greater(b, x, loop_float(0)));
  Value next =
      loop_select(b, grows, loop_add(b, bits, loop_int(1)), loop_sub(b, bits, loop_int(1)));
  Value least = loop_or(b, loop_and(b, toward_bits, sign_bit(stored)), loop_int(1));
  next = loop_select(b, loop_equal(b, x, loop_float(0)), least, next);
  next = arithmetic_decode(b, dtype, loop_bitcast(b, next, stored));
  next = loop_select(b, loop_equal(b, x, toward), toward, next);
  Value either_is_nan = loop_or(b, float_is_nan(b, x), float_is_nan(b, toward));
  return loop_select(b, either_is_nan, loop_add(b, x, toward), next);
}
