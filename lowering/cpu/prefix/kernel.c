/* Cuts a prefix attention into tasks, and emits one: a block of rows against a part of the keys.
 *
 * The number of parts follows from the number of rows, and their length from the rows' limits. So
 * neither the threads nor the keys that no row sees have any effect on the order of a sum. */
#include "lowering/cpu/prefix/tile.h"

#include <float.h>

enum {
  /* A multiple of every tile's height but 5. Keys come from memory once for this many rows. */
  MOST_ROWS = 48,
  /* Enough to balance a large machine. An idle task costs some nanoseconds. */
  ENOUGH_TASKS = 24,
  /* With more rows for each key, arithmetic sets the pace, and the hardware's prefetcher will do.
   */
  MOST_PREFETCHING_TILES = 4,
};

enum { BLOCK_PARAMETER, PARAMETER_COUNT };

/* The group id. */
enum { PART_ID, BLOCK_ID, HEAD_ID };

/* This task's rows, of those that share keys. */
typedef struct Block {
  Value top, count;
  Value padded; /* to whole tiles, with copies of the last row */
} Block;

static Point at_row(const PrefixTask *task, const Block *block, Value row) {
  LoopBuilder *b = task->body->b;
  row = loop_add(b, block->top, loop_min(b, row, loop_sub(b, block->count, loop_int(1))));
  return body_at_flat(task->body, &task->head, task->variant->sharing, row);
}

static PrefixRows declare_rows(LoopBuilder *b, const PrefixVariant *variant, ScalarType type) {
  int64_t rows = round_up(MOST_ROWS, variant->height), lanes = variant->lanes;
  return (PrefixRows){
      .queries = loop_private_array(b, type, rows * round_up(variant->depth, lanes)),
      .limits = loop_private_array(b, TYPE_I64, rows),
      .peaks = loop_private_array(b, type, rows),
      .totals = loop_private_array(b, type, rows * lanes),
      .sums = loop_private_array(b, type, rows * round_up(variant->features, lanes))};
}

/* Returns the highest. */
static Value find_limits(const PrefixTask *task, const Block *block) {
  const Body *body = task->body;
  LoopBuilder *b = body->b;
  Variable highest = loop_variable(b, loop_int(0));
  Value row = loop_for(b, loop_int(0), block->padded, loop_int(1));
  Point point = at_row(task, block, row);
  Value limit = loop_max(b, body_value(body, &point, task->variant->terms.limit), loop_int(0));
  limit = loop_min(b, limit, body->extents[prefix_axis(body->fusion, PREFIX_KEYS)]);
  loop_store(b, task->rows.limits, row, limit);
  loop_set(b, highest, loop_max(b, loop_get(b, highest), limit));
  loop_end(b);
  return loop_get(b, highest);
}

/* A peak starts out finite, so that a block of -inf has weights of 0. */
static void begin_rows(const PrefixTask *task, const Block *block) {
  LoopBuilder *b = task->body->b;
  const PrefixVariant *variant = task->variant;
  const PrefixRows *rows = &task->rows;
  int lanes = variant->lanes, whole = variant->depth / lanes * lanes;
  Value zero = loop_splat(b, loop_number(rows->sums.type, 0), lanes);
  Value row = loop_for(b, loop_int(0), block->padded, loop_int(1));
  Point point = at_row(task, block, row);
  Value query =
      loop_advance(b, rows->queries, loop_mul(b, row, loop_int(round_up(variant->depth, lanes))));
  Value at = loop_for(b, loop_int(0), loop_int(whole), loop_int(lanes));
  loop_store(b, query, at,
             prefix_load(task, &point, variant->terms.query, PREFIX_DEPTH, at, lanes));
  loop_end(b);
  if (whole < variant->depth)
    loop_store(b, query, loop_int(whole),
               prefix_load(task, &point, variant->terms.query, PREFIX_DEPTH, loop_int(whole),
                           variant->depth - whole));
  Value width = loop_int(round_up(variant->features, lanes));
  at = loop_for(b, loop_int(0), width, loop_int(lanes));
  loop_store(b, rows->sums, loop_fma(b, row, width, at), zero);
  loop_end(b);
  loop_store(b, rows->totals, loop_mul(b, row, loop_int(lanes)), zero);
  loop_store(b, rows->peaks, row,
             loop_number(zero.type, task->dtype == LT_FLOAT64 ? -DBL_MAX : -FLT_MAX));
  loop_end(b);
}

static void write_records(const PrefixTask *task, const Block *block, Value parts) {
  const Body *body = task->body;
  LoopBuilder *b = body->b;
  int lanes = task->variant->lanes, access = body->fusion->stores->access;
  Value row = loop_for(b, loop_int(0), block->count, loop_int(1));
  Point point = at_row(task, block, row);
  Value record = loop_advance(b, body->bases[access],
                              loop_fma(b, body->group_id[PART_ID],
                                       loop_int(prefix_record_length(task->variant->features)),
                                       body_offset(body, &point, access)));
  Value totals = loop_load(b, task->rows.totals, loop_mul(b, row, loop_int(lanes)), lanes);
  loop_store(b, record, loop_int(RECORD_PEAK), loop_load(b, task->rows.peaks, row, 1));
  loop_store(b, record, loop_int(RECORD_TOTAL),
             arithmetic_combine_lanes(b, PRIM_ADD, task->dtype, totals));
  loop_store(b, record, loop_int(RECORD_PARTS), loop_convert(b, parts, totals.type));
  Value width = loop_int(round_up(task->variant->features, lanes));
  Value at = loop_for(b, loop_int(0), width, loop_int(lanes));
  loop_store(b, record, loop_add(b, at, loop_int(RECORD_HEADER)),
             loop_load(b, task->rows.sums, loop_fma(b, row, width, at), lanes));
  loop_end(b);
  loop_end(b);
}

static void emit_prefix_attention(Body *body, const void *opaque) {
  const PrefixVariant *variant = opaque;
  LoopBuilder *b = body->b;
  PrefixTask task = {body, variant, body->fusion->exprs[variant->terms.scale].dtype};
  Point origin = body_origin(body);
  task.head = body_at_flat(body, &origin, (body->fusion->inner - 1) & ~variant->sharing,
                           body->group_id[HEAD_ID]);
  body_hoist(body, &task.head, &(int16_t){(int16_t)variant->terms.limit}, 1);
  task.scale = body_value(body, &task.head, variant->terms.scale);
  task.rows = declare_rows(b, variant, task.scale.type);

  Value height = loop_int(variant->height), most_rows = body->parameters[BLOCK_PARAMETER];
  Block block = {.top = loop_mul(b, body->group_id[BLOCK_ID], most_rows)};
  block.count = loop_min(b, most_rows, loop_sub(b, body_size(body, variant->sharing), block.top));
  block.padded = loop_mul(b, loop_div_up(b, block.count, height), height);
  task.key_count = find_limits(&task, &block);

  /* The parts share out whole blocks of keys. Part 0 leaves a record even if there is no key. */
  Value step = loop_int(PREFIX_KEY_BLOCK), part = body->group_id[PART_ID];
  Value key_blocks = loop_max(b, loop_div_up(b, task.key_count, step), loop_int(1));
  Value parts = loop_min(b, key_blocks, body->group_count[PART_ID]);
  loop_if(b, loop_less(b, part, parts));
  Value begin = loop_div(b, loop_mul(b, part, key_blocks), parts);
  Value end = loop_div(b, loop_fma(b, part, key_blocks, key_blocks), parts);
  begin_rows(&task, &block);
  Value first = loop_mul(b, loop_for(b, begin, end, loop_int(1)), step);
  prefix_emit_tile(&task, loop_for(b, loop_int(0), block.padded, height), first);
  loop_end(b);
  loop_end(b);
  write_records(&task, &block, parts);
  loop_end(b);
}

static const Schedule cpu_prefix_attention = {"prefix_attention", emit_prefix_attention};

void prefix_launch(Planner *planner, const PrefixAttention *attention) {
  Fusion fusion = attention->fusion;
  fusion.accesses =
      arena_copy(planner->arena, fusion.accesses, fusion.access_count, sizeof(Access));
  lt_dtype dtype = fusion.exprs[fusion.stores->value].dtype;
  int depth = prefix_axis(&fusion, PREFIX_DEPTH), features = prefix_axis(&fusion, PREFIX_FEATURES);
  int64_t rows = attention->chain.rows, sharers = fusion_size(&fusion, attention->sharing);
  int32_t height = (int32_t)divide_up(sharers, divide_up(sharers, PREFIX_MOST_HEIGHT));
  PrefixVariant variant = {attention->terms,
                           attention->sharing,
                           (int32_t)fusion.extents[depth],
                           (int32_t)fusion.extents[features],
                           prefix_lanes(planner->target, dtype),
                           height,
                           .prefetches = sharers <= (int64_t)MOST_PREFETCHING_TILES * height};
  int64_t block = round_up(divide_up(sharers, divide_up(sharers, MOST_ROWS)), height);
  int64_t blocks = divide_up(sharers, block), heads = rows / sharers;
  int64_t parts = min_i64(divide_up(ENOUGH_TASKS, blocks * heads), PREFIX_MOST_PARTS);

  uint32_t row_axes = fusion.inner - 1;
  int64_t row_length = parts * prefix_record_length(variant.features);
  int32_t buffer = planner_temporary(planner, rows * row_length * dtype_bytes(dtype));
  Access *records = &fusion.accesses[fusion.stores->access];
  *records = fusion_dense_access(&fusion, row_axes, buffer, dtype);
  for (int axis = 0; axis < fusion.rank; axis++)
    records->strides[axis] *= row_length;
  planner_launch(
      planner, &fusion,
      &(LaunchShape){&cpu_prefix_attention, &variant, sizeof variant,
                     .literal_axes = fusion_all_axes(&fusion) & ~row_axes,
                     .parameters = {[BLOCK_PARAMETER] = block}, .parameter_count = PARAMETER_COUNT,
                     .group_count = {[PART_ID] = parts, [BLOCK_ID] = blocks, [HEAD_ID] = heads},
                     .only_unit_literals = true});
  prefix_launch_merge(planner, attention, records);
}
