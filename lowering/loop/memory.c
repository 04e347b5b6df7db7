/* Arrays, pointers, and every kind of load and store. */
#include "lowering/loop/instruction.h"

static Value add_array(LoopBuilder *b, ScalarType element, int64_t count, Space space) {
  loop_require(b, element > TYPE_BOOL && count > 0 && count <= INT32_MAX,
               "an array holds from 1 to 2^31 - 1 numbers");
  return loop_append(b, (Instruction){OP_ARRAY, .result = {element, 1, space}, .number = count});
}

Value loop_private_array(LoopBuilder *b, ScalarType element, int64_t count) {
  for (Instruction *array = b->instructions; array < b->instructions + b->count; array++) {
    if (!array->is_free || array->result.type != element || array->number != count) continue;
    array->is_free = false;
    return array->result;
  }
  return add_array(b, element, count, SPACE_PRIVATE);
}

int32_t loop_mark(const LoopBuilder *b) {
  return b->count;
}

void loop_free_arrays(LoopBuilder *b, int32_t mark) {
  for (Instruction *array = b->instructions + mark; array < b->instructions + b->count; array++)
    array->is_free = array->opcode == OP_ARRAY && array->result.space == SPACE_PRIVATE;
}

Value loop_local_array(LoopBuilder *b, ScalarType element, int64_t count) {
  return add_array(b, element, count, SPACE_LOCAL);
}

static Value to_index(LoopBuilder *b, Value index, int lanes) {
  loop_require(b, type_is_integer(index.type) && index.lanes == lanes,
               "an index or a count has the wrong type");
  return loop_convert(b, index, TYPE_I64);
}

Value loop_advance(LoopBuilder *b, Value pointer, Value index) {
  loop_require(b, pointer.space, "an access needs a pointer");
  if (loop_is_int(index, 0)) return pointer;
  index = to_index(b, index, 1);
  return loop_append(b, (Instruction){OP_ADVANCE, .result = pointer, .operands = {pointer, index}});
}

Value loop_reinterpret(LoopBuilder *b, Value pointer, ScalarType element) {
  loop_require(b, pointer.space && element > TYPE_BOOL, "a pointer points to numbers");
  if (pointer.type == element) return pointer;
  return loop_append(
      b, (Instruction){OP_BITCAST, .result = {element, 1, pointer.space}, .operands = {pointer}});
}

Value loop_generic(LoopBuilder *b, Value pointer) {
  loop_require(b, pointer.space && pointer.space != SPACE_GENERIC, "a pointer has its own space");
  return loop_append(b, (Instruction){OP_BITCAST, .result = {pointer.type, 1, SPACE_GENERIC},
                                      .operands = {pointer}});
}

Value loop_load(LoopBuilder *b, Value pointer, Value index, int lanes) {
  pointer = loop_advance(b, pointer, index);
  return loop_append(
      b, (Instruction){OP_LOAD, .result = loop_typed(pointer.type, lanes), .operands = {pointer}});
}

static Value to_stored(LoopBuilder *b, Value pointer, Value value, int lanes) {
  return loop_conform(b, value, loop_typed(pointer.type, lanes));
}

void loop_store(LoopBuilder *b, Value pointer, Value index, Value value) {
  pointer = loop_advance(b, pointer, index);
  value = to_stored(b, pointer, value, value.lanes);
  loop_append(b, (Instruction){OP_STORE, .operands = {pointer, value}});
}

static bool covers(Value count, int lanes) {
  return !value_exists(count) || (count.is_constant && (int64_t)count.bits >= lanes);
}

static Value to_count(LoopBuilder *b, Value count, int lanes) {
  return covers(count, lanes) ? loop_int(lanes) : to_index(b, count, 1);
}

Value loop_load_first(LoopBuilder *b, Value pointer, Value index, int lanes, Value count) {
  if (covers(count, lanes)) return loop_load(b, pointer, index, lanes);
  if (lanes > 1) {
    pointer = loop_advance(b, pointer, index);
    return loop_append(b, (Instruction){OP_EXTENSION, .result = loop_typed(pointer.type, lanes),
                                        .operands = {pointer, to_count(b, count, lanes)},
                                        .name = "load_first"});
  }
  Variable loaded = loop_variable(b, loop_constant(pointer.type, 0));
  loop_if(b, loop_greater(b, count, loop_int(0)));
  loop_set(b, loaded, loop_load(b, pointer, index, 1));
  loop_end(b);
  return loop_get(b, loaded);
}

Value loop_load_splat(LoopBuilder *b, Value pointer, Value index, int lanes) {
  return loop_append(b, (Instruction){OP_EXTENSION, .result = loop_typed(pointer.type, lanes),
                                      .operands = {loop_advance(b, pointer, index)},
                                      .name = "load_splat"});
}

void loop_store_first(LoopBuilder *b, Value pointer, Value index, Value value, Value count) {
  if (covers(count, value.lanes)) {
    loop_store(b, pointer, index, value);
  } else if (value.lanes == 1) {
    loop_if(b, loop_greater(b, count, loop_int(0)));
    loop_store(b, pointer, index, value);
    loop_end(b);
  } else {
    pointer = loop_advance(b, pointer, index);
    value = to_stored(b, pointer, value, value.lanes);
    count = to_count(b, count, value.lanes);
    loop_append(
        b, (Instruction){OP_EXTENSION, .operands = {pointer, value, count}, .name = "store_first"});
  }
}

Value loop_gather(LoopBuilder *b, Value pointer, Value indices, Value count) {
  int lanes = indices.lanes;
  if (lanes == 1) return loop_load_first(b, pointer, indices, 1, count);
  loop_require(b, pointer.space, "an access needs a pointer");
  indices = to_index(b, indices, lanes);
  return loop_append(b, (Instruction){OP_EXTENSION, .result = loop_typed(pointer.type, lanes),
                                      .operands = {pointer, indices, to_count(b, count, lanes)},
                                      .name = "gather"});
}

void loop_scatter(LoopBuilder *b, Value pointer, Value indices, Value value, Value count) {
  int lanes = indices.lanes;
  loop_require(b, pointer.space, "an access needs a pointer");
  value = to_stored(b, pointer, value, lanes);
  if (lanes == 1) {
    loop_store_first(b, pointer, indices, value, count);
    return;
  }
  indices = to_index(b, indices, lanes);
  count = to_count(b, count, lanes);
  loop_append(b, (Instruction){OP_EXTENSION, .operands = {pointer, indices, value, count},
                               .name = "scatter"});
}

void loop_store_stream(LoopBuilder *b, Value pointer, Value index, Value value) {
  if (value.lanes == 1) {
    loop_store(b, pointer, index, value);
    return;
  }
  pointer = loop_advance(b, pointer, index);
  value = to_stored(b, pointer, value, value.lanes);
  loop_append(b, (Instruction){OP_EXTENSION, .operands = {pointer, value}, .name = "store_stream"});
}

static void add_prefetch(LoopBuilder *b, const char *name, Value pointer, Value index) {
  pointer = loop_reinterpret(b, loop_advance(b, pointer, index), TYPE_U8);
  loop_append(b, (Instruction){OP_EXTENSION, .operands = {pointer}, .name = name});
}

void loop_prefetch(LoopBuilder *b, Value pointer, Value index) {
  add_prefetch(b, "prefetch", pointer, index);
}

void loop_prefetch_far(LoopBuilder *b, Value pointer, Value index) {
  add_prefetch(b, "prefetch_far", pointer, index);
}
