/* The kernel that finds, for each block of a chain's rows, the range outside which all of its keys
 * are masked. Blocks that have the same mask, such as those of several heads, share one task. */
#include "lowering/cpu/chain/masks.h"

#include "lowering/cpu/nest.h"
#include "support/integers.h"

/* The keys that are tested at once. A range starts at a multiple of it, and so on a whole vector.
 */
enum { KEY_STEP = LOOP_MAX_LANES };

enum { BLOCK_PARAMETER, PARAMETER_COUNT };

typedef struct RangesVariant {
  int32_t is_masked, is_live; /* expressions */
  int32_t ranges;             /* an access */
} RangesVariant;

/* The last step overlaps the one before it, so that it needs no mask. */
static Value test_keys(const Body *body, const Point *row, Value first, int expr) {
  LoopBuilder *b = body->b;
  int axis = body->fusion->rank - 1;
  first = loop_min(b, first, loop_sub(b, body->extents[axis], loop_int(KEY_STEP)));
  Point point = body_along(body, row, axis, first, KEY_STEP, (Value){0});
  nest_prefetch(body, &point, axis - 1, loop_int(1));
  return loop_splat(b, body_value(body, &point, expr), KEY_STEP);
}

/* Opens a loop over the block's rows. */
static Point open_rows(const Body *body, const Point *rest, int16_t hoisted) {
  int axis = body->fusion->rank - 2;
  LoopBuilder *b = body->b;
  Value block = body->parameters[BLOCK_PARAMETER], top = loop_mul(b, body->group_id[0], block);
  Value bottom = loop_min(b, loop_add(b, top, block), body->extents[axis]);
  Point row = body_at(body, rest, axis, loop_for(b, top, bottom, loop_int(1)));
  body_hoist(body, &row, &hoisted, 1);
  return row;
}

/* Each row tests only the keys on either side of the range so far, which starts out empty. */
static Range find_unmasked(const Body *body, const Point *rest, int16_t is_masked, Value keys) {
  LoopBuilder *b = body->b;
  Variable begin = loop_variable(b, keys), end = loop_variable(b, loop_int(0));
  Point row = open_rows(body, rest, is_masked);
  Value is_after = loop_equal(b, loop_for(b, loop_int(0), loop_int(2), loop_int(1)), loop_int(1));
  Value from = loop_select(b, is_after, loop_get(b, end), loop_int(0));
  Value to = loop_select(b, is_after, keys, loop_get(b, begin));
  Value key = loop_for(b, from, to, loop_int(KEY_STEP));
  loop_if(b, loop_not(b, loop_all(b, test_keys(body, &row, key, is_masked))));
  loop_set(b, begin, loop_min(b, loop_get(b, begin), key));
  loop_set(b, end, loop_max(b, loop_get(b, end), loop_add(b, key, loop_int(KEY_STEP))));
  loop_end(b);
  loop_end(b);
  loop_end(b);
  loop_end(b);
  return (Range){loop_get(b, begin), loop_min(b, loop_get(b, end), keys)};
}

static Value all_rows_live(const Body *body, const Point *rest, int16_t is_live, Range range) {
  LoopBuilder *b = body->b;
  Variable found = loop_variable(b, loop_bool(false));
  Point row = open_rows(body, rest, is_live);
  loop_set(b, found, loop_bool(false));
  Value key = loop_for(b, range.begin, range.end, loop_int(KEY_STEP));
  loop_set(b, found, loop_any(b, test_keys(body, &row, key, is_live)));
  loop_break_if(b, loop_get(b, found));
  loop_end(b);
  loop_break_if(b, loop_not(b, loop_get(b, found)));
  loop_end(b);
  return loop_get(b, found);
}

/* A row with no live key may depend on its masked ones, so its block skips nothing. */
static void emit_key_ranges(Body *body, const void *opaque) {
  const RangesVariant *variant = opaque;
  LoopBuilder *b = body->b;
  int block_axis = body->fusion->rank - 2;
  Value keys = body->extents[block_axis + 1];
  Point origin = body_origin(body);
  Point rest = body_at_flat(body, &origin, (1u << block_axis) - 1, body->group_id[1]);
  Range range = find_unmasked(body, &rest, (int16_t)variant->is_masked, keys);
  Value skips = all_rows_live(body, &rest, (int16_t)variant->is_live, range);

  Point block = body_at(body, &rest, block_axis, body->group_id[0]);
  Value pair =
      loop_advance(b, body->bases[variant->ranges], body_offset(body, &block, variant->ranges));
  loop_store(b, pair, loop_int(0), loop_select(b, skips, range.begin, loop_int(0)));
  loop_store(b, pair, loop_int(1), loop_select(b, skips, range.end, keys));
}

static const Schedule cpu_key_ranges = {"key_ranges", emit_key_ranges};

Launch chain_build_key_ranges(Planner *planner, const ChainMask *mask, int64_t block,
                              Access *ranges) {
  Fusion probe = mask->probe;
  int block_axis = probe.rank - 2;
  uint32_t moving = 0;
  for (int i = 0; i < probe.access_count; i++)
    moving |= access_axes(&probe.accesses[i]);
  for (int axis = 0; axis <= block_axis; axis++)
    if (!axis_in(moving, axis)) probe.extents[axis] = 1;

  /* The ranges are dense over the blocks, with a pair in place of the keys. */
  Fusion pairs = probe;
  pairs.extents[block_axis] = divide_up(probe.extents[block_axis], block);
  pairs.extents[block_axis + 1] = 2;
  int32_t buffer = planner_temporary(planner, fusion_size(&pairs, moving) * dtype_bytes(LT_INT64));
  *ranges = fusion_dense_access(&pairs, moving, buffer, LT_INT64);
  ranges->strides[block_axis + 1] = 0;

  RangesVariant variant = {mask->is_masked, mask->is_live,
                           fusion_add_access(planner->arena, &probe, ranges)};
  LaunchShape shape = {
      .schedule = &cpu_key_ranges,
      .variant = &variant,
      .variant_bytes = sizeof variant,
      .literal_axes = probe.inner,
      .parameters = {[BLOCK_PARAMETER] = block},
      .parameter_count = PARAMETER_COUNT,
      .group_count = {pairs.extents[block_axis], fusion_size(&probe, (1u << block_axis) - 1)}};
  return planner_build(planner, &probe, &shape);
}
