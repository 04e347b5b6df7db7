/* Reads the factors of a packed product into lines of one depth, or of two. */
#include "lowering/cpu/contract/lines.h"

static bool is_bfloat16(const Fusion *fusion, int side) {
  Factor factor = factor_of(fusion, side);
  return fusion->exprs[factor.source].dtype == LT_BFLOAT16 &&
         fusion->exprs[factor.expr].dtype == LT_FLOAT32 &&
         fusion->exprs[factor.expr].operands[0] == factor.source;
}

bool lines_may_pair(const Target *target, const Fusion *fusion, const TileVariant *variant) {
  return target->has_bfloat16_dots && target->allows_bfloat16_dots && tile_packs(variant) &&
         !variant->is_depthwise && is_bfloat16(fusion, 0) && is_bfloat16(fusion, 1);
}

Value lines_for(const TileTask *task, Value depths) {
  return task->variant->pairs_depths ? loop_div_up(task->body->b, depths, loop_int(2)) : depths;
}

Line line_at(const TileTask *task, const Offsets *offsets, Value index) {
  LoopBuilder *b = task->body->b;
  if (!task->variant->pairs_depths) return (Line){1, {offsets_at(b, offsets, index)}};
  Value first = loop_add(b, index, index), second = loop_add(b, first, loop_int(1));
  Value is_whole = loop_less(b, second, task->depth_count);
  second = loop_select(b, is_whole, second, first);
  return (Line){2, {offsets_at(b, offsets, first), offsets_at(b, offsets, second)}, is_whole};
}

Value line_join(LoopBuilder *b, const Line *line, const Value *values) {
  if (line->depths == 1) return values[0];
  Value low = loop_shift_right(b, loop_bitcast(b, values[0], TYPE_U32), loop_int(16));
  Value high = loop_select(b, line->is_whole, loop_bitcast(b, values[1], TYPE_U32), loop_int(0));
  return loop_bitcast(b, loop_or(b, low, high), TYPE_F32);
}

Value lines_load(const TileTask *task, const Factor *factor, Value pointer, Value offset, int lanes,
                 Value count) {
  LoopBuilder *b = task->body->b;
  Value first = loop_load_first(b, pointer, offset, lanes, count);
  if (!task->variant->pairs_depths) return factor_decode(task->body, factor, first);
  Value left = count;
  if (value_exists(count)) left = loop_max(b, loop_sub(b, count, loop_int(lanes)), loop_int(0));
  Value second = loop_load_first(b, pointer, loop_add(b, offset, loop_int(lanes)), lanes, left);
  int picks[LOOP_MAX_LANES];
  for (int lane = 0; lane < lanes; lane++)
    picks[lane] = lane;
  return loop_shuffle(b, loop_bitcast(b, first, TYPE_F32), loop_bitcast(b, second, TYPE_F32), picks,
                      lanes);
}
