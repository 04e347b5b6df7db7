/* Emits the loops around the tiles of packed.h: over bands, items and the looped inner axes. */
#include "lowering/cpu/packed/packed.h"

#include "lowering/cpu/nest.h"

enum {
  LINE_BYTES = 64,
  /* In trips of the innermost loop: a few kilobytes of codes, which hide the latency of memory. */
  TRIPS_AHEAD = 6,
};

/* One item uses each weight once, so memory sets its pace. */
static void prefetch_weights(const PackedTile *tile, int axis) {
  const Body *body = tile->body;
  for (int i = 0; i < body->fusion->access_count; i++) {
    const Access *access = &body->fusion->accesses[i];
    int64_t stride = access->strides[axis], line = LINE_BYTES / dtype_bytes(access->dtype);
    if (!access->strides[tile->variant->band_axis] || !stride || stride >= STRIDE_ARGUMENT) continue;
    Value here = loop_advance(body->b, body->bases[i], body_offset(body, &tile->items[0], i));
    for (int64_t at = 0; at < stride && at < PACKED_MOST_STEPS * line; at += line)
      loop_prefetch(body->b, here, loop_int(TRIPS_AHEAD * stride + at));
  }
}

/* Each loop has sums of its own, so rounding errors do not grow with the whole depth. */
static Grid sum_over(const PackedTile *tile, uint32_t axes, int16_t term) {
  LoopBuilder *b = tile->body->b;
  Value zeros = loop_splat(b, loop_number(TYPE_F32, 0), tile->variant->lanes);
  Grid sums = packed_grid_of(zeros);
  if (!axes) {
    packed_add_steps(tile, term, &sums);
    return sums;
  }
  int axis = __builtin_ctz(axes);
  uint32_t rest = axes & (axes - 1);
  Variable totals[PACKED_MOST_ITEMS][PACKED_MOST_VECTORS];
  FOR_GRID(tile, item, vector) totals[item][vector] = loop_variable(b, zeros);
  Value index = loop_for(b, loop_int(0), tile->body->extents[axis], loop_int(1));
  PackedTile inner = packed_tile_at(tile, axis, index, rest ? term : NONE);
  if (rest) {
    sums = sum_over(&inner, rest, term);
    FOR_GRID(tile, item, vector) {
      Value *sum = &sums.at[item][vector];
      *sum = loop_add(b, loop_get(b, totals[item][vector]), *sum);
    }
  } else {
    if (tile->variant->items == 1) prefetch_weights(&inner, axis);
    FOR_GRID(tile, item, vector) sums.at[item][vector] = loop_get(b, totals[item][vector]);
    packed_add_steps(&inner, term, &sums);
  }
  FOR_GRID(tile, item, vector) loop_set(b, totals[item][vector], sums.at[item][vector]);
  loop_end(b);
  FOR_GRID(tile, item, vector) sums.at[item][vector] = loop_get(b, totals[item][vector]);
  return sums;
}

static Point at_item(const Body *body, const PackedVariant *variant, const Point *band,
                     Value index) {
  if (variant->item_axis == NONE) return body_at_flat(body, band, 0, index);
  return body_at(body, band, variant->item_axis, index);
}

/* Fills a row of `sums` for each item. A short tile repeats its last item. */
static void sum_band(const Body *body, const PackedVariant *variant, const Point *band, Range items,
                     int reduction, Value sums) {
  LoopBuilder *b = body->b;
  PackedTile tile = {body, variant};
  Value first = loop_for(b, loop_int(0), loop_int(variant->band),
                         loop_int(variant->vectors * variant->lanes));
  Value last = loop_sub(b, items.end, loop_int(1));
  for (int i = 0; i < variant->items; i++)
    tile.items[i] =
        at_item(body, variant, band, loop_min(b, loop_add(b, items.begin, loop_int(i)), last));
  for (int i = 0; i < variant->vectors; i++)
    tile.vectors[i] =
        body_along(body, band, variant->band_axis, loop_add(b, first, loop_int(i * variant->lanes)),
                   variant->lanes, (Value){0});
  Grid totals = sum_over(&tile, body->fusion->inner & ~variant->unrolled_axes,
                         body->fusion->exprs[reduction].operands[0]);
  FOR_GRID(&tile, item, vector) {
    Value at = loop_add(b, first, loop_int(item * variant->band + vector * variant->lanes));
    loop_store(b, sums, at, totals.at[item][vector]);
  }
  loop_end(b);
}

/* The stores are a loop over the sums, so there is one copy of their code. */
static void emit_strip(const Body *body, const PackedVariant *variant, const Point *band,
                       Range items) {
  LoopBuilder *b = body->b;
  const Fusion *fusion = body->fusion;
  Value *sums = body_origin(body).values;
  for (int i = 0; i < fusion->expr_count; i++) {
    if (!expr_reduces(&fusion->exprs[i])) continue;
    sums[i] = loop_private_array(b, TYPE_F32, (int64_t)variant->items * variant->band);
    sum_band(body, variant, band, items, i, sums[i]);
  }
  Value item = loop_for(b, items.begin, items.end, loop_int(1));
  Point row = at_item(body, variant, band, item);
  Value lane = loop_for(b, loop_int(0), loop_int(variant->band), loop_int(variant->lanes));
  Point point = body_along(body, &row, variant->band_axis, lane, variant->lanes, (Value){0});
  Value at = loop_fma(b, loop_sub(b, item, items.begin), loop_int(variant->band), lane);
  for (int i = 0; i < fusion->expr_count; i++)
    if (value_exists(sums[i])) point.values[i] = loop_load(b, sums[i], at, variant->lanes);
  body_emit_stores(body, &point, true);
  loop_end(b);
  loop_end(b);
}

static Range block_of(const Body *body, PackedBlock block, Value extent) {
  Value begin = loop_mul(body->b, body->group_id[block], body->parameters[block]);
  return (Range){begin,
                 loop_min(body->b, loop_add(body->b, begin, body->parameters[block]), extent)};
}

static void emit_packed(Body *body, const void *packed_variant) {
  const PackedVariant *variant = packed_variant;
  const Fusion *fusion = body->fusion;
  LoopBuilder *b = body->b;
  for (int i = 0; i < fusion->access_count; i++)
    if (fusion->accesses[i].buffer == NONE && access_axes(&fusion->accesses[i]) & fusion->inner)
      body->bases[i] = loop_int(0);
  uint32_t band_axes = packed_band_axes(fusion, variant);
  Range bands = block_of(body, PACKED_BANDS, body_size(body, band_axes));
  Range items = {loop_int(0), loop_int(1)};
  if (variant->item_axis != NONE)
    items = block_of(body, PACKED_ITEMS, body->extents[variant->item_axis]);

  Point origin = body_origin(body);
  Point band =
      body_at_flat(body, &origin, band_axes, loop_for(b, bands.begin, bands.end, loop_int(1)));
  Value height = loop_int(variant->items), top = loop_for(b, items.begin, items.end, height);
  emit_strip(body, variant, &band, (Range){top, loop_min(b, loop_add(b, top, height), items.end)});
  loop_end(b);
  loop_end(b);
}

const Schedule cpu_packed = {"packed", emit_packed};
