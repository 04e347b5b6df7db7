/* Deals out two runs of instructions in turn. */
#include "lowering/loop/instruction.h"

static bool is_straight(const LoopBuilder *b, int32_t first) {
  for (int32_t i = first; i < b->count; i++)
    if (b->instructions[i].opcode < OP_ADD || b->instructions[i].opcode == OP_ARRAY) return false;
  return true;
}

Value loop_after_interleaving(Interleaving moved, Value value) {
  if (!moved.length || value.is_constant || value.id < moved.first) return value;
  int32_t place = value.id - moved.first;
  value.id = moved.first + 2 * (place % moved.length) + place / moved.length;
  return value;
}

Interleaving loop_interleave(LoopBuilder *b, int32_t first, int32_t second) {
  Interleaving moved = {first, second - first};
  if (b->count - second != moved.length || !is_straight(b, first)) return (Interleaving){0};
  int32_t count = b->count - first;
  Instruction *runs = arena_copy(b->arena, b->instructions + first, count, sizeof *runs);
  for (Instruction *at = runs; at < runs + count; at++) {
    for (int i = 0; i < instruction_operand_count(at); i++)
      at->operands[i] = loop_after_interleaving(moved, at->operands[i]);
    at->result = loop_after_interleaving(moved, at->result);
    b->instructions[at->result.id] = *at;
  }
  return moved;
}
