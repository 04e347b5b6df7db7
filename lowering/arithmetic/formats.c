/* The memory and register forms of each dtype, and the casts between dtypes. */
#include "lowering/arithmetic/internal.h"

#include <math.h>

typedef struct Forms {
  ScalarType in_memory, in_registers;
} Forms;

static const Forms forms[DTYPE_COUNT] = {
    [LT_BOOL] = {TYPE_U8, TYPE_BOOL},     [LT_INT8] = {TYPE_I8, TYPE_I8},
    [LT_INT16] = {TYPE_I16, TYPE_I16},    [LT_INT32] = {TYPE_I32, TYPE_I32},
    [LT_INT64] = {TYPE_I64, TYPE_I64},    [LT_UINT8] = {TYPE_U8, TYPE_U8},
    [LT_UINT16] = {TYPE_U16, TYPE_U16},   [LT_UINT32] = {TYPE_U32, TYPE_U32},
    [LT_UINT64] = {TYPE_U64, TYPE_U64},   [LT_FLOAT16] = {TYPE_U16, TYPE_F32},
    [LT_BFLOAT16] = {TYPE_U16, TYPE_F32}, [LT_FLOAT32] = {TYPE_F32, TYPE_F32},
    [LT_FLOAT64] = {TYPE_F64, TYPE_F64},
};

ScalarType arithmetic_memory_type(lt_dtype dtype) {
  return forms[dtype].in_memory;
}

ScalarType arithmetic_register_type(lt_dtype dtype) {
  return forms[dtype].in_registers;
}

bool format_is_narrow(lt_dtype dtype) {
  return dtype == LT_FLOAT16 || dtype == LT_BFLOAT16;
}

Value arithmetic_decode(LoopBuilder *b, lt_dtype dtype, Value stored) {
  if (dtype == LT_FLOAT16) return loop_convert(b, loop_bitcast(b, stored, TYPE_F16), TYPE_F32);
  if (dtype != LT_BFLOAT16) return loop_convert(b, stored, forms[dtype].in_registers);
  Value wide = loop_convert(b, stored, TYPE_U32);
  return loop_bitcast(b, loop_shift_left(b, wide, loop_int(16)), TYPE_F32);
}

/* Bits whose upper half is the nearest bfloat16. A carry could turn a NaN into something else. */
static Value round_upper_half(LoopBuilder *b, Value x) {
  Value bits = loop_bitcast(b, x, TYPE_U32);
  Value is_odd = loop_and(b, loop_shift_right(b, bits, loop_int(16)), loop_int(1));
  Value rounded = loop_add(b, loop_add(b, bits, loop_int(0x7fff)), is_odd);
  return loop_select(b, float_is_nan(b, x), loop_or(b, bits, loop_int(0x400000)), rounded);
}

Value arithmetic_encode(LoopBuilder *b, lt_dtype dtype, Value value) {
  if (dtype == LT_FLOAT16) return loop_bitcast(b, loop_convert(b, value, TYPE_F16), TYPE_U16);
  if (dtype == LT_BFLOAT16) value = loop_shift_right(b, round_upper_half(b, value), loop_int(16));
  return loop_convert(b, value, forms[dtype].in_memory);
}

Value arithmetic_load(LoopBuilder *b, lt_dtype dtype, Value array, Value index, int lanes) {
  return arithmetic_decode(b, dtype, loop_load(b, array, index, lanes));
}

void arithmetic_store(LoopBuilder *b, lt_dtype dtype, Value array, Value index, Value value) {
  loop_store(b, array, index, arithmetic_encode(b, dtype, value));
}

Value arithmetic_constant(LoopBuilder *b, lt_dtype dtype, uint64_t bits) {
  return arithmetic_decode(b, dtype, loop_constant(forms[dtype].in_memory, bits));
}

Value format_round(LoopBuilder *b, lt_dtype dtype, Value x) {
  if (dtype == LT_FLOAT16) return loop_convert(b, loop_convert(b, x, TYPE_F16), TYPE_F32);
  if (dtype != LT_BFLOAT16) return x;
  return loop_bitcast(b, loop_and(b, round_upper_half(b, x), loop_int(0xffff0000)), TYPE_F32);
}

/* Narrows a double so that rounding it once more is like rounding it only once: an inexact result
 * is the neighbour whose last bit is set. */
static Value round_to_odd(LoopBuilder *b, Value x) {
  Value nearest = loop_convert(b, x, TYPE_F32), back = loop_convert(b, nearest, TYPE_F64);
  Value went_up = loop_greater(b, float_abs(b, back), float_abs(b, x));
  Value bits = loop_sub(b, loop_bitcast(b, nearest, TYPE_U32), loop_convert(b, went_up, TYPE_U32));
  Value is_inexact = loop_convert(b, loop_not_equal(b, back, x), TYPE_U32);
  return loop_bitcast(b, loop_or(b, bits, is_inexact), TYPE_F32);
}

/* Out of range a conversion is undefined, and could undo a later index check. So such a float
 * gives the least integer, as it does on x86. */
static Value truncate_to_signed(LoopBuilder *b, Value x, ScalarType type) {
  double limit = ldexp(1, type_bits(type) - 1);
  Value fits = loop_less(b, float_abs(b, x), loop_float(limit));
  return loop_convert(b, loop_select(b, fits, x, loop_float(-limit)), type);
}

static Value truncate_to_integer(LoopBuilder *b, Value x, ScalarType type) {
  if (type == TYPE_U64) {
    Value is_high = loop_greater_equal(b, x, loop_float(0x1p63));
    x = loop_select(b, is_high, loop_sub(b, x, loop_float(0x1p64)), x);
  }
  bool fits_int32 = type_bits(type) < 32 || type == TYPE_I32;
  return loop_convert(b, truncate_to_signed(b, x, fits_int32 ? TYPE_I32 : TYPE_I64), type);
}

Value format_cast(LoopBuilder *b, lt_dtype dtype, Value x) {
  ScalarType type = forms[dtype].in_registers;
  if (type_is_float(x.type) && type_is_integer(type)) return truncate_to_integer(b, x, type);
  if (x.type == TYPE_F64 && format_is_narrow(dtype)) x = round_to_odd(b, x);
  return format_round(b, dtype, loop_convert(b, x, type));
}
