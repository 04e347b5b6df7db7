/* Constants, and the conversions between types, both explicit and implied. */
#include "lowering/loop/instruction.h"

#include <string.h>

Value loop_constant(ScalarType type, uint64_t bits) {
  int unused = type == TYPE_VOID ? 0 : 64 - type_bits(type);
  bits <<= unused;
  bits = type_is_signed(type) ? (uint64_t)((int64_t)bits >> unused) : bits >> unused;
  return (Value){.type = type, .lanes = 1, .is_constant = true, .bits = bits};
}

Value loop_int(int64_t value) {
  return loop_constant(TYPE_I64, (uint64_t)value);
}

Value loop_bool(bool value) {
  return loop_constant(TYPE_BOOL, value);
}

Value loop_float(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return loop_constant(TYPE_F64, bits);
}

Value loop_number(ScalarType type, double value) {
  if (type == TYPE_F64) return loop_float(value);
  if (type == TYPE_BOOL) return loop_bool(value != 0);
  if (type != TYPE_F32)
    return loop_constant(type, value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value);
  float narrow = (float)value;
  uint32_t bits;
  memcpy(&bits, &narrow, sizeof bits);
  return loop_constant(type, bits);
}

double loop_constant_number(Value constant) {
  if (type_is_signed(constant.type)) return (double)(int64_t)constant.bits;
  if (!type_is_float(constant.type)) return (double)constant.bits;
  union {
    uint64_t bits;
    double wide;
    float narrow;
  } as = {constant.bits};
  return constant.type == TYPE_F64 ? as.wide : as.narrow;
}

bool loop_is_int(Value value, int64_t number) {
  return value.is_constant && !type_is_float(value.type) && value.bits == (uint64_t)number;
}

/* Whether the host gets what a device would, with no risk of an undefined conversion. */
static bool converts_on_host(Value x, ScalarType type) {
  if (!x.is_constant || x.type == TYPE_F16 || type == TYPE_F16) return false;
  double number = loop_constant_number(x);
  bool is_exact = number > -0x1p53 && number < 0x1p53;
  return is_exact || (type_is_float(x.type) && type_is_float(type));
}

Value loop_convert(LoopBuilder *b, Value x, ScalarType type) {
  loop_require(b, value_exists(x) && !x.space, "only a number can be converted");
  if (x.type == type) return x;
  if (type == TYPE_BOOL) return loop_not_equal(b, x, loop_int(0));
  if (x.type == TYPE_BOOL) return loop_select(b, x, loop_number(type, 1), loop_number(type, 0));
  if (type_is_integer(x.type) && type_is_integer(type)) {
    if (x.is_constant) return loop_splat(b, loop_constant(type, x.bits), x.lanes);
    if (type_bits(x.type) == type_bits(type)) return loop_bitcast(b, x, type);
  }
  if (converts_on_host(x, type))
    return loop_splat(b, loop_number(type, loop_constant_number(x)), x.lanes);
  return loop_append(
      b, (Instruction){OP_CONVERT, .result = loop_typed(type, x.lanes), .operands = {x}});
}

Value loop_bitcast(LoopBuilder *b, Value x, ScalarType type) {
  if (x.type == type) return x;
  int bits = type_bits(x.type) * x.lanes;
  loop_require(b, x.type > TYPE_BOOL && type > TYPE_BOOL && !x.space && bits >= type_bits(type),
               "a bitcast is between numbers of the same total size");
  int lanes = bits / type_bits(type);
  if (lanes == x.lanes && x.is_constant) return loop_splat(b, loop_constant(type, x.bits), lanes);
  if (lanes == x.lanes && type_is_integer(x.type) && type_is_integer(type)) {
    x.type = type; /* signedness belongs to the operations, so this needs no instruction */
    return x;
  }
  return loop_append(b,
                     (Instruction){OP_BITCAST, .result = loop_typed(type, lanes), .operands = {x}});
}

/* Among operands, the type of the firmest one wins. */
static int firmness(Value value) {
  if (value.is_constant && value.type == TYPE_I64) return 0;
  return value.is_constant && value.type == TYPE_F64 ? 1 : 2;
}

Value loop_conform(LoopBuilder *b, Value value, Value model) {
  if (firmness(value) < 2) value = loop_convert(b, value, model.type);
  loop_require(b, value_exists(value), "an operand is missing");
  loop_require(b, value.type == model.type && value.space == model.space,
               "the operands differ in type");
  return loop_splat(b, value, model.lanes);
}

void loop_unify(LoopBuilder *b, Value *values, int count) {
  Value model = values[0];
  int lanes = 1;
  for (int i = 0; i < count; i++) {
    if (firmness(values[i]) > firmness(model)) model = values[i];
    if (values[i].lanes > lanes) lanes = values[i].lanes;
  }
  model.lanes = (uint8_t)lanes;
  for (int i = 0; i < count; i++)
    values[i] = loop_conform(b, values[i], model);
}
