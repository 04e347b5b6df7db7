/* Sub-groups: items that run in step, and can pass values without memory. */
#include "lowering/loop/instruction.h"

void loop_require_subgroup_size(LoopBuilder *b, int size) {
  b->subgroup_size = size;
}

static Value query(LoopBuilder *b, const char *name) {
  return loop_append(
      b, (Instruction){OP_SUBGROUP_QUERY, .result = loop_typed(TYPE_I32, 1), .name = name});
}

Value loop_subgroup_order(LoopBuilder *b) {
  Value subgroup = query(b, "SubgroupId"), size = query(b, "SubgroupMaxSize");
  return loop_fma(b, subgroup, size, query(b, "SubgroupLocalInvocationId"));
}

static Value exchange_word(LoopBuilder *b, Value x, int mask) {
  Value word = loop_convert(b, x, TYPE_U32);
  word = loop_append(b, (Instruction){OP_EXCHANGE, .result = word,
                                      .operands = {word, loop_number(TYPE_U32, mask)}});
  return loop_convert(b, word, x.type);
}

Value loop_exchange(LoopBuilder *b, Value x, int mask) {
  loop_require(b, x.lanes == 1 && !x.space, "items exchange scalars");
  if (x.type == TYPE_BOOL) return exchange_word(b, x, mask);
  Value bits = loop_bitcast(b, x, type_unsigned(x.type)), other = exchange_word(b, bits, mask);
  if (type_bits(x.type) == 64) {
    Value high = exchange_word(b, loop_shift_right(b, bits, loop_int(32)), mask);
    other = loop_or(b, other, loop_shift_left(b, high, loop_int(32)));
  }
  return loop_bitcast(b, other, x.type);
}
