/* Sorts, by a bitonic network over pairs of a value and its first position, which makes it stable.
 *
 * Rows are padded to a power of two and laid end to end, in slots. Each step of the network puts
 * the lesser of two slots first, so padding never moves and need not exist. Steps within a block of
 * slots run in local memory; a step across blocks is a launch of its own, on scratch buffers. */
#include "lowering/gpu/gpu.h"
#include "lowering/gpu/grid.h"
#include "support/integers.h"

/* With 256 items a block takes at most 16 KB of local memory. */
enum { SLOTS_PER_ITEM = 4 };

/* Level n of the network merges sorted runs into runs of 2^n. Its first step compares mirrored
 * slots, and each later one slots that are half as far apart, down to neighbours. */
enum { PARAMETER_LOG2_ROW, PARAMETER_LEVEL, PARAMETER_LOG2_DISTANCE, PARAMETER_COUNT };

typedef struct SortVariant {
  int32_t is_small;
  int32_t is_first, is_last; /* it evaluates the operand; it makes the store */
  int32_t values, positions; /* the accesses of the scratch, if a row is longer than a block */
} SortVariant;

typedef struct Sorter {
  Grid grid;
  const SortVariant *variant;
  const Expr *sort;
  lt_dtype dtype;
  Value rows, length, log2_row;
} Sorter;

typedef struct Pair {
  Value value, position;
} Pair;

/* Two arrays with one index, in local memory or in the scratch. */
typedef struct Pairs {
  Shared values, positions;
} Pairs;

typedef struct Slots {
  Value low, high;
} Slots;

static lt_dtype position_dtype(bool is_small) {
  return is_small ? LT_UINT32 : LT_UINT64;
}

static Sorter sorter_begin(const Body *body, const SortVariant *variant) {
  const Fusion *fusion = body->fusion;
  Sorter s = {grid_begin(body, variant->is_small), variant,
              &fusion->exprs[fusion->stores[0].value]};
  s.dtype = fusion->exprs[s.sort->operands[0]].dtype;
  s.rows = grid_size(&s.grid, fusion_outer_axes(fusion));
  s.length = grid_size(&s.grid, fusion->inner);
  s.log2_row = grid_parameter(&s.grid, PARAMETER_LOG2_ROW);
  return s;
}

static Pairs scratch_pairs(const Sorter *s) {
  const Value *bases = s->grid.body->bases;
  return (Pairs){{bases[s->variant->values], s->dtype},
                 {bases[s->variant->positions], position_dtype(s->variant->is_small)}};
}

static Pair load_pair(LoopBuilder *b, Pairs pairs, Value index) {
  Value value = shared_load(b, pairs.values, index);
  return (Pair){value, shared_load(b, pairs.positions, index)};
}

static void store_pair(LoopBuilder *b, Pairs pairs, Value index, Pair pair) {
  shared_store(b, pairs.values, index, pair.value);
  shared_store(b, pairs.positions, index, pair.position);
}

static Value low_bits(LoopBuilder *b, Value count) {
  return loop_sub(b, loop_shift_left(b, loop_int(1), count), loop_int(1));
}

static Value row_of(const Sorter *s, Value slot) {
  return loop_shift_right(s->grid.b, slot, s->log2_row);
}

static Value position_of(const Sorter *s, Value slot) {
  return loop_and(s->grid.b, slot, low_bits(s->grid.b, s->log2_row));
}

static Value scratch_index(const Sorter *s, Value slot) {
  Value row = row_of(s, slot);
  return loop_fma(s->grid.b, row, s->length, position_of(s, slot));
}

/* Opens a branch that is taken unless the slot is padding. */
static void if_slot_is_real(const Sorter *s, Value slot) {
  LoopBuilder *b = s->grid.b;
  Value is_row = loop_less(b, row_of(s, slot), s->rows);
  loop_if(b, loop_and(b, is_row, loop_less(b, position_of(s, slot), s->length)));
}

static Point point_of(const Sorter *s, Value slot) {
  const Fusion *fusion = s->grid.body->fusion;
  Point origin = body_origin(s->grid.body);
  Point row = grid_at(&s->grid, &origin, fusion_outer_axes(fusion), row_of(s, slot));
  return grid_at(&s->grid, &row, fusion->inner, position_of(s, slot));
}

/* NaN comes after every number. */
static Value is_lesser(LoopBuilder *b, Value x, Value y) {
  if (!type_is_float(x.type)) return loop_less(b, x, y);
  Value is_number = loop_equal(b, x, x);
  return loop_and(b, is_number, loop_not(b, loop_greater_equal(b, x, y)));
}

static void order_pairs(LoopBuilder *b, Pairs pairs, Slots at) {
  Pair low = load_pair(b, pairs, at.low), high = load_pair(b, pairs, at.high);
  Value is_no_greater = loop_not(b, is_lesser(b, low.value, high.value));
  Value wins_tie = loop_and(b, is_no_greater, loop_less(b, high.position, low.position));
  loop_if(b, loop_or(b, is_lesser(b, high.value, low.value), wins_tie));
  store_pair(b, pairs, at.low, high);
  store_pair(b, pairs, at.high, low);
  loop_end(b);
}

/* The slots that comparison `number` of a step takes. */
static Slots compared_slots(LoopBuilder *b, Value number, Value level, Value log2_distance) {
  Value below = low_bits(b, log2_distance), distance = loop_add(b, below, loop_int(1));
  Value low = loop_add(b, number, loop_and(b, number, loop_not(b, below)));
  Value is_first_step = loop_equal(b, loop_add(b, log2_distance, loop_int(1)), level);
  Value mirror = loop_or(b, distance, below);
  return (Slots){low, loop_xor(b, low, loop_select(b, is_first_step, mirror, distance))};
}

static void read_block(const Sorter *s, Pairs block, Value first) {
  LoopBuilder *b = s->grid.b;
  int items = s->grid.group_size;
  Value index = loop_for(b, s->grid.item, loop_int(items * SLOTS_PER_ITEM), loop_int(items));
  Value slot = loop_add(b, first, index);
  if_slot_is_real(s, slot);
  if (s->variant->is_first) {
    Point point = point_of(s, slot);
    Value value = body_value(s->grid.body, &point, s->sort->operands[0]);
    store_pair(b, block, index, (Pair){value, position_of(s, slot)});
  } else {
    store_pair(b, block, index, load_pair(b, scratch_pairs(s), scratch_index(s, slot)));
  }
  loop_end(b);
  loop_end(b);
}

/* An item writes out the slots that it read in, so it may start the next block at once. */
static void write_block(const Sorter *s, Pairs block, Value first) {
  LoopBuilder *b = s->grid.b;
  int items = s->grid.group_size;
  Value index = loop_for(b, s->grid.item, loop_int(items * SLOTS_PER_ITEM), loop_int(items));
  Value slot = loop_add(b, first, index);
  if_slot_is_real(s, slot);
  Pair pair = load_pair(b, block, index);
  if (s->variant->is_last) {
    Point point = point_of(s, slot);
    point.values[s->grid.body->fusion->stores[0].value] =
        s->sort->prim == PRIM_SORT ? pair.value : loop_convert(b, pair.position, TYPE_I64);
    grid_store_positions(&s->grid, &point, 1);
  } else {
    store_pair(b, scratch_pairs(s), scratch_index(s, slot), pair);
  }
  loop_end(b);
  loop_end(b);
}

/* The first launch runs every level up to the parameter, and a later one finishes that level. */
static void emit_sort_blocks(Body *body, const void *variant) {
  LoopBuilder *b = body->b;
  Sorter s = sorter_begin(body, variant);
  int slots = s.grid.group_size * SLOTS_PER_ITEM;
  Pairs block = {shared_declare(b, s.dtype, slots)};
  block.positions = shared_declare(b, position_dtype(s.variant->is_small), slots);
  Value one = loop_int(1), last_level = grid_parameter(&s.grid, PARAMETER_LEVEL);

  Value tasks = loop_div_up(b, loop_shift_left(b, s.rows, s.log2_row), loop_int(slots));
  Value first = loop_mul(b, grid_for_tasks(&s.grid, tasks), loop_int(slots));
  read_block(&s, block, first);
  loop_barrier(b);
  Value level =
      loop_for(b, s.variant->is_first ? one : last_level, loop_add(b, last_level, one), one);
  Value steps = loop_min(b, level, loop_int(gpu_log2_up(slots)));
  Value step = loop_for(b, loop_int(0), steps, one);
  Value number = loop_for(b, s.grid.item, loop_int(slots / 2), loop_int(s.grid.group_size));
  Slots at = compared_slots(b, number, level, loop_sub(b, loop_sub(b, steps, one), step));
  if_slot_is_real(&s, loop_add(b, first, at.high));
  order_pairs(b, block, at);
  loop_end(b);
  loop_end(b);
  loop_barrier(b);
  loop_end(b);
  loop_end(b);
  write_block(&s, block, first);
  loop_end(b);
}

static void emit_sort_step(Body *body, const void *variant) {
  LoopBuilder *b = body->b;
  Sorter s = sorter_begin(body, variant);
  Value items = loop_int(s.grid.group_size);
  Value tasks = loop_div(b, loop_shift_left(b, s.rows, s.log2_row), loop_add(b, items, items));
  Value number = loop_fma(b, grid_for_tasks(&s.grid, tasks), items, s.grid.item);
  Value level = grid_parameter(&s.grid, PARAMETER_LEVEL);
  Slots at = compared_slots(b, number, level, grid_parameter(&s.grid, PARAMETER_LOG2_DISTANCE));
  if_slot_is_real(&s, at.high);
  Value low = scratch_index(&s, at.low);
  order_pairs(b, scratch_pairs(&s), (Slots){low, scratch_index(&s, at.high)});
  loop_end(b);
  loop_end(b);
}

static const Schedule sort_blocks = {"sort", emit_sort_blocks};
static const Schedule sort_step = {"sort_step", emit_sort_step};

void gpu_schedule_sort(Planner *planner, Fusion *fusion) {
  int64_t rows = fusion_size(fusion, fusion_outer_axes(fusion));
  int64_t length = fusion_size(fusion, fusion->inner), items = gpu_group_size(planner->target);
  int log2_row = gpu_log2_up(length), log2_block = gpu_log2_up(items * SLOTS_PER_ITEM);
  int64_t slots = rows << log2_row, blocks = divide_up(slots, items * SLOTS_PER_ITEM);
  SortVariant variant = {gpu_is_small(slots), .is_first = true, .is_last = log2_row <= log2_block};
  if (!variant.is_last) {
    const Expr *sort = &fusion->exprs[fusion->stores[0].value];
    variant.values =
        gpu_add_scratch(planner, fusion, fusion->exprs[sort->operands[0]].dtype, rows * length);
    variant.positions =
        gpu_add_scratch(planner, fusion, position_dtype(variant.is_small), rows * length);
  }
  LaunchShape shape = {
      &sort_blocks,   &variant, sizeof variant, 0, {log2_row, min_i64(log2_row, log2_block)},
      PARAMETER_COUNT};
  gpu_launch(planner, fusion, shape, blocks);

  variant.is_first = false;
  for (int level = log2_block + 1; level <= log2_row; level++) {
    shape.parameters[PARAMETER_LEVEL] = level;
    shape.schedule = &sort_step;
    for (int log2_distance = level - 1; log2_distance >= log2_block; log2_distance--) {
      shape.parameters[PARAMETER_LOG2_DISTANCE] = log2_distance;
      gpu_launch(planner, fusion, shape, slots / (2 * items));
    }
    shape.schedule = &sort_blocks;
    variant.is_last = level == log2_row;
    gpu_launch(planner, fusion, shape, blocks);
  }
}
