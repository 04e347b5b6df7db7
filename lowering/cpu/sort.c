/* Sorts with a bitonic network. It does more comparisons than a quicksort, but a whole vector of
 * them at a time, with no branch, and on every thread from start to end.
 *
 * Blocks are sorted in a private array. For longer rows, the stages that reach across blocks are
 * launches of their own, and after them each block finishes the merge by itself. */
#include "lowering/cpu/sort.h"

#include "lowering/cpu/bitonic.h"
#include "lowering/cpu/cpu.h"
#include "lowering/schedule/body.h"
#include "lowering/schedule/sort_keys.h"
#include "support/integers.h"

enum {
  BLOCK_BYTES = 1 << 15, /* the first-level cache */
  KEYS_PER_TASK = 1 << 13,
};

typedef struct SortVariant {
  int32_t lanes;
  int32_t block;  /* keys */
  int32_t stages; /* of a launch across blocks */
  int32_t opens;  /* it starts a sort, or a merge across blocks, and does not carry one on */
} SortVariant;

enum { ROWS_PER_TASK, SPAN, SORT_PARAMETER_COUNT };

static KeyArray row_array(const Body *body, const SortVariant *variant, Value row, Value start) {
  LoopBuilder *b = body->b;
  Value length = body->extents[SORT_KEYS_SORTED_AXIS];
  KeyArray array = {.pointers.count = body->fusion->access_count,
                    .length = loop_sub(b, length, start),
                    .lanes = variant->lanes};
  for (int i = 0; i < array.pointers.count; i++)
    array.pointers.parts[i] = loop_advance(b, body->bases[i], loop_fma(b, row, length, start));
  return array;
}

static void merge_all_vectors(LoopBuilder *b, const KeyArray *array, Value end, Variable span,
                              int stages, bool opens_merge) {
  Value whole = loop_get(b, span), part = loop_shift_right(b, whole, loop_int(stages));
  Value base = loop_for(b, loop_int(0), end, whole);
  Value offset = loop_for(b, loop_int(0), part, loop_int(array->lanes));
  bitonic_merge_vectors(b, array, base, whole, offset, stages, opens_merge);
  loop_end(b);
  loop_end(b);
  loop_set(b, span, part);
}

/* Takes as many stages at once as are left between vectors, up to `most`. */
static void merge_next_stages(LoopBuilder *b, const KeyArray *array, Value end, Variable span,
                              int most, bool opens_merge) {
  for (int stages = most; stages > 1; stages--) {
    loop_if(b, loop_greater_equal(b, loop_get(b, span), loop_int(array->lanes << stages)));
    merge_all_vectors(b, array, end, span, stages, opens_merge);
    loop_else(b);
  }
  merge_all_vectors(b, array, end, span, 1, opens_merge);
  for (int stages = most; stages > 1; stages--)
    loop_end(b);
}

static void map_vectors(LoopBuilder *b, const KeyArray *from, const KeyArray *to, Value end,
                        Keys (*step)(LoopBuilder *, Keys)) {
  Value at = loop_for(b, loop_int(0), end, loop_int(from->lanes));
  Keys keys = bitonic_load(b, from, at);
  bitonic_store(b, to, at, step ? step(b, keys) : keys);
  loop_end(b);
}

static void finish_merge(LoopBuilder *b, const KeyArray *block, Value end, Variable span) {
  loop_repeat(b);
  loop_break_if(b, loop_less_equal(b, loop_get(b, span), loop_int(block->lanes)));
  merge_next_stages(b, block, end, span, BITONIC_MOST_STAGES + 1 - block->pointers.count, false);
  loop_end(b);
  map_vectors(b, block, block, end, bitonic_merge_lanes);
}

static void sort_block(LoopBuilder *b, const KeyArray *block, Value end) {
  Variable run = loop_variable(b, loop_int(block->lanes));
  loop_repeat(b);
  loop_break_if(b, loop_greater_equal(b, loop_get(b, run), end));
  loop_set(b, run, loop_mul(b, loop_get(b, run), loop_int(2)));
  Variable span = loop_variable(b, loop_get(b, run));
  merge_next_stages(b, block, end, span, 2, true);
  finish_merge(b, block, end, span);
  loop_end(b);
}

static void emit_blocks(Body *body, const void *opaque) {
  LoopBuilder *b = body->b;
  const SortVariant *variant = opaque;
  Value span = body->parameters[SPAN], rows = body->parameters[ROWS_PER_TASK];
  KeyArray block = {.pointers.count = body->fusion->access_count, .lanes = variant->lanes};
  for (int i = 0; i < block.pointers.count; i++)
    block.pointers.parts[i] = loop_private_array(b, body->bases[i].type, variant->block);

  Value first = loop_mul(b, loop_group_id(b, 1), rows);
  Value last = loop_min(b, loop_add(b, first, rows), body->extents[SORT_KEYS_ROW_AXIS]);
  Value row = loop_for(b, first, last, loop_int(1));
  KeyArray keys = row_array(body, variant, row, loop_mul(b, loop_group_id(b, 0), span));
  Value end = loop_min(b, keys.length, span);
  map_vectors(b, &keys, &block, span, variant->opens ? bitonic_sort_lanes : NULL);
  if (variant->opens)
    sort_block(b, &block, end);
  else
    finish_merge(b, &block, end, loop_variable(b, span));
  map_vectors(b, &block, &keys, end, NULL);
  loop_end(b);
}

/* A task takes a block's worth of keys, in equal runs from each part of one span. */
static void emit_across_blocks(Body *body, const void *opaque) {
  LoopBuilder *b = body->b;
  const SortVariant *variant = opaque;
  Value span = body->parameters[SPAN], run = loop_int(variant->block >> variant->stages);
  Value start = loop_mul(b, loop_group_id(b, 0), loop_int(variant->block));
  Value base = loop_and(b, start, loop_negate(b, span));
  Value first = loop_shift_right(b, loop_sub(b, start, base), loop_int(variant->stages));
  KeyArray keys = row_array(body, variant, loop_group_id(b, 1), loop_int(0));
  /* A span that ends within its first part has nothing to compare. */
  Value second_part = loop_add(b, base, loop_shift_right(b, span, loop_int(variant->stages)));
  run = loop_select(b, loop_less(b, second_part, keys.length), run, loop_int(0));
  Value offset = loop_for(b, first, loop_add(b, first, run), loop_int(variant->lanes));
  bitonic_merge_vectors(b, &keys, base, span, offset, variant->stages, variant->opens);
  loop_end(b);
}

static const Schedule blocks = {"sort", emit_blocks}, across = {"merge", emit_across_blocks};

static void launch(Planner *planner, const Fusion *keys, SortVariant variant, int64_t span) {
  int64_t rows_per_task = variant.stages ? 1 : divide_up(KEYS_PER_TASK, span);
  int64_t padded = round_up(keys->extents[SORT_KEYS_SORTED_AXIS], span);
  LaunchShape shape = {
      variant.stages ? &across : &blocks,
      &variant,
      sizeof variant,
      .parameters = {[ROWS_PER_TASK] = rows_per_task, [SPAN] = span},
      .parameter_count = SORT_PARAMETER_COUNT,
      .group_count = {divide_up(padded, variant.block),
                      divide_up(keys->extents[SORT_KEYS_ROW_AXIS], rows_per_task)}};
  planner_launch(planner, keys, &shape);
}

static void sort_rows(Planner *planner, const Fusion *keys) {
  int64_t key_bytes = dtype_bytes(keys->accesses[0].dtype);
  int64_t length = keys->extents[SORT_KEYS_SORTED_AXIS];
  int32_t lanes = (int32_t)min_i64(planner->target->vector_bytes / key_bytes, LOOP_MAX_LANES);
  int32_t block = (int32_t)(BLOCK_BYTES / key_bytes / keys->access_count);
  int64_t run = lanes;
  while (run < length && run < block)
    run *= 2;
  launch(planner, keys, (SortVariant){lanes, block, .opens = true}, run);

  for (; run < length; run *= 2) {
    for (int64_t span = 2 * run; span / block > 1;) {
      int32_t stages = (int32_t)min_i64(__builtin_ctzll(span / block), BITONIC_MOST_STAGES);
      launch(planner, keys, (SortVariant){lanes, block, stages, .opens = span == 2 * run}, span);
      span >>= stages;
    }
    launch(planner, keys, (SortVariant){lanes, block}, block);
  }
}

void cpu_schedule_sort(Planner *planner, const Fusion *fusion) {
  SortKeys sort = sort_keys_of(planner, fusion);
  cpu_schedule_loops(planner, &sort.encode);
  sort_rows(planner, &sort.keys);
  cpu_schedule_loops(planner, &sort.decode);
}
