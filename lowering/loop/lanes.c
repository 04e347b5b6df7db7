/* Operations that make vectors, take them apart or reorder them. */
#include "lowering/loop/instruction.h"

Value loop_splat(LoopBuilder *b, Value x, int lanes) {
  if (x.lanes == lanes) return x;
  loop_require(b, x.lanes == 1 && !x.space && lanes > 1, "the operands differ in lanes");
  if (!x.is_constant)
    return loop_append(
        b, (Instruction){OP_SPLAT, .result = loop_typed(x.type, lanes), .operands = {x}});
  x.lanes = (uint8_t)lanes;
  return x;
}

Value loop_ramp(LoopBuilder *b, ScalarType type, int lanes) {
  loop_require(b, type_is_integer(type), "a ramp is of integers");
  if (lanes == 1) return loop_constant(type, 0);
  return loop_append(b, (Instruction){OP_RAMP, .result = loop_typed(type, lanes)});
}

static Value lane_number(LoopBuilder *b, Value vector, Value lane) {
  loop_require(b, type_is_integer(lane.type) && lane.lanes == 1, "a lane is a scalar integer");
  loop_require(b, !lane.is_constant || lane.bits < vector.lanes, "a lane is out of range");
  return loop_convert(b, lane, TYPE_I32);
}

Value loop_extract(LoopBuilder *b, Value vector, Value lane) {
  lane = lane_number(b, vector, lane);
  if (vector.lanes == 1) return vector;
  if (vector.is_constant) return loop_constant(vector.type, vector.bits);
  return loop_append(b, (Instruction){OP_EXTRACT, .result = loop_typed(vector.type, 1),
                                      .operands = {vector, lane}});
}

Value loop_insert(LoopBuilder *b, Value vector, Value lane, Value scalar) {
  lane = lane_number(b, vector, lane);
  scalar = loop_conform(b, scalar, loop_typed(vector.type, 1));
  if (vector.lanes == 1) return scalar;
  return loop_append(
      b, (Instruction){OP_INSERT, .result = vector, .operands = {vector, lane, scalar}});
}

Value loop_shuffle(LoopBuilder *b, Value x, Value y, const int *picks, int lanes) {
  Value pair[] = {x, y};
  loop_unify(b, pair, 2);
  int width = pair[0].lanes;
  for (int i = 0; i < lanes; i++)
    loop_require(b, picks[i] >= 0 && picks[i] < 2 * width, "a lane is out of range");
  if (lanes == 1) return loop_extract(b, pair[picks[0] / width], loop_int(picks[0] % width));
  if (width == 1) {
    pair[0] = loop_insert(b, loop_splat(b, pair[0], 2), loop_int(1), pair[1]);
    pair[1] = pair[0];
  }
  return loop_append(b, (Instruction){OP_SHUFFLE, .result = loop_typed(pair[0].type, lanes),
                                      .operands = {pair[0], pair[1]},
                                      .picks = arena_copy(b->arena, picks, lanes, sizeof *picks)});
}

Value loop_slice(LoopBuilder *b, Value vector, int first, int lanes) {
  loop_require(b, first >= 0 && lanes > 0 && first + lanes <= vector.lanes,
               "a lane is out of range");
  if (lanes == vector.lanes) return vector;
  int picks[LOOP_MAX_LANES] = {0};
  for (int i = 0; i < lanes; i++)
    picks[i] = first + i;
  return loop_shuffle(b, vector, vector, picks, lanes);
}

Value loop_any(LoopBuilder *b, Value conditions) {
  loop_require(b, conditions.type == TYPE_BOOL, "any and all take bools");
  if (conditions.lanes == 1 || conditions.is_constant)
    return loop_extract(b, conditions, loop_int(0));
  return loop_append(
      b, (Instruction){OP_ANY, .result = loop_typed(TYPE_BOOL, 1), .operands = {conditions}});
}

Value loop_all(LoopBuilder *b, Value conditions) {
  return loop_not(b, loop_any(b, loop_not(b, conditions)));
}

void loop_widen(LoopBuilder *b, int copies) {
  loop_append(b, (Instruction){OP_EXTENSION, .operands = {loop_int(copies)}, .name = "widen"});
}
