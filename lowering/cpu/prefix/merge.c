/* The launch that merges the records of each row of a prefix attention, and stores the results. */
#include "lowering/cpu/prefix/prefix.h"

#include "lowering/cpu/nest.h"

#include <math.h>

/* The results of one task: some microseconds' worth. */
enum { TASK_RESULTS = 1 << 13 };

enum { BLOCK_PARAMETER, RECORD_LENGTH_PARAMETER, PARAMETER_COUNT };

typedef struct MergeVariant {
  NestVariant nest;
  int32_t sum; /* the expression to supply. It loads from the records */
} MergeVariant;

/* Fills `shares` with what each part's sums are to be multiplied by. A row with no key gets 0. */
static void weigh_parts(const Body *body, lt_dtype dtype, Value records, Value parts,
                        Value shares) {
  LoopBuilder *b = body->b;
  Value zero = loop_number(records.type, 0), ids = loop_ramp(b, TYPE_I32, PREFIX_MOST_PARTS);
  Variable peaks = loop_variable(b, loop_splat(b, loop_number(zero.type, -INFINITY), ids.lanes));
  Variable totals = loop_variable(b, loop_splat(b, zero, ids.lanes));
  Variable highest = loop_variable(b, loop_number(zero.type, -INFINITY));
  Value part = loop_for(b, loop_int(0), parts, loop_int(1));
  Value record =
      loop_advance(b, records, loop_mul(b, part, body->parameters[RECORD_LENGTH_PARAMETER]));
  Value is_own = loop_equal(b, ids, loop_convert(b, part, TYPE_I32));
  Value peak = loop_load(b, record, loop_int(RECORD_PEAK), 1);
  Value total = loop_load(b, record, loop_int(RECORD_TOTAL), 1);
  loop_set(b, peaks, loop_select(b, is_own, peak, loop_get(b, peaks)));
  loop_set(b, totals, loop_select(b, is_own, total, loop_get(b, totals)));
  loop_set(b, highest, loop_max(b, peak, loop_get(b, highest)));
  loop_end(b);
  Value weights = prefix_exp(b, dtype, loop_sub(b, loop_get(b, peaks), loop_get(b, highest)));
  total = arithmetic_combine_lanes(b, PRIM_ADD, dtype, loop_mul(b, weights, loop_get(b, totals)));
  /* Any other row holds exp(0), so its total is at least 1. */
  Value inverse = loop_div(b, loop_float(1), loop_max(b, loop_float(1), total));
  loop_store(b, shares, loop_int(0), loop_mul(b, weights, inverse));
}

static void emit_merge(Body *body, const void *opaque) {
  const MergeVariant *variant = opaque;
  LoopBuilder *b = body->b;
  const Expr *sum = &body->fusion->exprs[variant->sum];
  int axis = variant->nest.vector_axis, lanes = variant->nest.lanes;
  uint32_t row_axes = fusion_all_axes(body->fusion) & ~(1u << axis);
  Range rows = nest_block(body, (NestParameter)BLOCK_PARAMETER, body_size(body, row_axes));
  Point origin = body_origin(body);
  Point row = body_at_flat(body, &origin, row_axes, loop_for(b, rows.begin, rows.end, loop_int(1)));
  Value records = loop_advance(b, body->bases[sum->access], body_offset(body, &row, sum->access));
  Value parts = loop_convert(b, loop_load(b, records, loop_int(RECORD_PARTS), 1), TYPE_I64);
  Value shares = loop_private_array(b, records.type, PREFIX_MOST_PARTS);
  weigh_parts(body, sum->dtype, records, parts, shares);

  Range features = {loop_int(0), body->extents[axis]};
  for (Sweep sweep = sweep_over(body, &variant->nest, &row, features); sweep_next(&sweep);) {
    Variable merged = loop_variable(b, loop_splat(b, loop_number(records.type, 0), lanes));
    Value first = loop_add(b, sweep.point.index[axis], loop_int(RECORD_HEADER));
    Value part = loop_for(b, loop_int(0), parts, loop_int(1));
    Value at = loop_fma(b, part, body->parameters[RECORD_LENGTH_PARAMETER], first);
    loop_set(b, merged,
             loop_mad(b, loop_load(b, shares, part, 1), loop_load(b, records, at, lanes),
                      loop_get(b, merged)));
    loop_end(b);
    sweep.point.values[variant->sum] = loop_get(b, merged);
    body_emit_stores(body, &sweep.point, true);
  }
  loop_end(b);
}

static const Schedule cpu_prefix_merge = {"prefix_merge", emit_merge};

void prefix_launch_merge(Planner *planner, const PrefixAttention *attention,
                         const Access *records) {
  const Chain *chain = &attention->chain;
  Fusion map = chain->stages[chain->count - 1];
  Access sums = {records->buffer, records->dtype};
  for (int axis = 0; axis < chain->rank; axis++)
    sums.strides[chain_stage_axis(planner, chain, chain->count - 1, axis)] = records->strides[axis];
  sums.strides[attention->feature_axis] = 1;
  fusion_append_access(planner->arena, &map, &sums);
  map.exprs = arena_copy(planner->arena, map.exprs, map.expr_count, sizeof *map.exprs);
  map.exprs[attention->sum] =
      (Expr){PRIM_INPUT, sums.dtype, .access = (int16_t)(map.access_count - 1),
             .node = map.exprs[attention->sum].node};
  int key_axis = axes_last(map.inner),
      axis = attention->feature_axis - (attention->feature_axis > key_axis);
  fusion_remove_axis(&map, key_axis);
  map.kind = FUSION_MAP;
  map = fusion_compact(planner->arena, &map);

  MergeVariant variant = {
      {.vector_axis = axis, .lanes = prefix_lanes(planner->target, sums.dtype)}};
  while (!expr_loads(&map.exprs[variant.sum]) ||
         map.accesses[map.exprs[variant.sum].access].buffer != sums.buffer)
    variant.sum++;
  int64_t block = divide_up(TASK_RESULTS, map.extents[axis]);
  planner_launch(planner, &map,
                 &(LaunchShape){&cpu_prefix_merge, &variant, sizeof variant, 1u << axis,
                                .parameters = {[BLOCK_PARAMETER] = block,
                                               [RECORD_LENGTH_PARAMETER] =
                                                   prefix_record_length(map.extents[axis])},
                                .parameter_count = PARAMETER_COUNT,
                                .group_count = {divide_up(chain->rows, block)}});
}
