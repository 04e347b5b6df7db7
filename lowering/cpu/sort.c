/* A merge sort. Blocks are sorted in a private array by a bitonic network, which compares a whole
 * vector of keys at a time with no branch. Each round of merging them is a launch. */
#include "lowering/cpu/sort.h"

#include "lowering/cpu/bitonic.h"
#include "lowering/cpu/cpu.h"
#include "lowering/cpu/merge.h"
#include "support/integers.h"

enum {
  BLOCK_BYTES = 1 << 15, /* the first-level cache */
  KEYS_PER_TASK = 1 << 13,
};

typedef struct SortVariant {
  int32_t lanes;
  int32_t block; /* keys */
} SortVariant;

enum { ROWS_PER_TASK, SPAN, SORT_PARAMETER_COUNT };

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
  KeyArray keys = bitonic_row(body, 0, block.pointers.count, variant->lanes, row,
                              loop_mul(b, loop_group_id(b, 0), span), span);
  map_vectors(b, &keys, &block, span, bitonic_sort_lanes);
  sort_block(b, &block, keys.length);
  map_vectors(b, &block, &keys, keys.length, NULL);
  loop_end(b);
}

/* Returns the length of the sorted runs. */
static int64_t sort_blocks(Planner *planner, const Fusion *keys, int32_t lanes) {
  static const Schedule schedule = {"sort", emit_blocks};
  int64_t key_bytes = dtype_bytes(keys->accesses[0].dtype) * keys->access_count;
  SortVariant variant = {lanes, (int32_t)(BLOCK_BYTES / key_bytes)};
  int64_t length = keys->extents[SORT_KEYS_SORTED_AXIS], run = lanes;
  while (run < length && run < variant.block)
    run *= 2;
  int64_t rows_per_task = divide_up(KEYS_PER_TASK, run);
  LaunchShape shape = {
      &schedule,
      &variant,
      sizeof variant,
      .parameters = {[ROWS_PER_TASK] = rows_per_task, [SPAN] = run},
      .parameter_count = SORT_PARAMETER_COUNT,
      .group_count = {divide_up(length, run),
                      divide_up(keys->extents[SORT_KEYS_ROW_AXIS], rows_per_task)}};
  planner_launch(planner, keys, &shape);
  return run;
}

/* Gives the keys new buffers, and makes `decode` read those. */
static void move_keys(Planner *planner, SortKeys *sort) {
  Fusion *keys = &sort->keys;
  keys->accesses = arena_copy(planner->arena, keys->accesses, keys->access_count, sizeof(Access));
  for (Access *part = keys->accesses; part < keys->accesses + keys->access_count; part++) {
    int32_t buffer = planner_temporary(planner, fusion_size(keys, 3) * dtype_bytes(part->dtype));
    for (int i = 0; i < sort->decode.access_count; i++)
      if (sort->decode.accesses[i].buffer == part->buffer) sort->decode.accesses[i].buffer = buffer;
    part->buffer = buffer;
  }
}

void cpu_schedule_sort(Planner *planner, const Fusion *fusion) {
  SortKeys sort = sort_keys_of(planner, fusion);
  int64_t key_bytes = dtype_bytes(sort.keys.accesses[0].dtype);
  int32_t lanes = (int32_t)min_i64(planner->target->vector_bytes / key_bytes, LOOP_MAX_LANES);
  cpu_schedule_loops(planner, &sort.encode);
  for (int64_t run = sort_blocks(planner, &sort.keys, lanes);
       run < sort.keys.extents[SORT_KEYS_SORTED_AXIS]; run *= 2) {
    Fusion runs = sort.keys;
    move_keys(planner, &sort);
    cpu_merge_runs(planner, &runs, &sort.keys, lanes, run);
  }
  cpu_schedule_loops(planner, &sort.decode);
}
