/* Emits the loops around the tiles of packed.h: over bands, items and the looped inner axes. */
#include "lowering/cpu/packed/packed.h"

#include "lowering/cpu/contract/registers.h"
#include "lowering/cpu/streams.h"

enum {
  /* A few kilobytes of codes, which hide the latency of memory. */
  TRIPS_AHEAD = 4,
};

/* `axis` is that of the innermost loop. */
static void prefetch_weights(const PackedTile *tile, int axis) {
  const Body *body = tile->body;
  for (int i = 0; tile->variant->prefetches && i < body->fusion->access_count; i++) {
    const Access *access = &body->fusion->accesses[i];
    int64_t stride = access->strides[axis], line = LINE_BYTES / dtype_bytes(access->dtype);
    if (!access->strides[tile->variant->band_axis] || !stride || stride >= STRIDE_ARGUMENT)
      continue;
    Value here = loop_advance(body->b, body->bases[i], body_offset(body, &tile->items[0], i));
    for (int64_t at = 0; at < stride && at < PACKED_MOST_STEPS * line; at += line)
      streams_prefetch(body, here, loop_int(TRIPS_AHEAD * stride + at));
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
  Variable totals[PACKED_MOST_ITEMS][PACKED_MOST_VECTORS] = {0};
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
    prefetch_weights(&inner, axis);
    FOR_GRID(tile, item, vector) sums.at[item][vector] = loop_get(b, totals[item][vector]);
    packed_add_steps(&inner, term, &sums);
  }
  FOR_GRID(tile, item, vector) loop_set(b, totals[item][vector], sums.at[item][vector]);
  loop_end(b);
  FOR_GRID(tile, item, vector) sums.at[item][vector] = loop_get(b, totals[item][vector]);
  return sums;
}

/* The bands and items whose sums are made together. Each band is read as a stream of its own. */
typedef struct Strip {
  Value streams; /* how many bands */
  Value places;  /* for each, its index along every axis */
  Range items;
} Strip;

static Strip strip_of_bands(const Body *body, const PackedVariant *variant, Value first, Value end,
                            Value step) {
  LoopBuilder *b = body->b;
  uint32_t axes = packed_band_axes(body->fusion, variant);
  Strip strip = {variant->streams == 1 ? loop_int(1)
                                       : loop_div_up(b, loop_sub(b, end, first), step),
                 loop_private_array(b, TYPE_I64, (int64_t)variant->streams * body->fusion->rank)};
  Point origin = body_origin(body);
  Value stream = loop_for(b, loop_int(0), strip.streams, loop_int(1));
  Point band = body_at_flat(body, &origin, axes, loop_fma(b, stream, step, first));
  for (int axis = 0; axis < body->fusion->rank; axis++)
    if (axis_in(axes, axis))
      loop_store(b, strip.places, loop_fma(b, stream, loop_int(body->fusion->rank), loop_int(axis)),
                 band.index[axis]);
  loop_end(b);
  return strip;
}

static Point at_stream(const Body *body, const PackedVariant *variant, const Strip *strip,
                       Value stream) {
  LoopBuilder *b = body->b;
  Point point = body_origin(body);
  for (int axis = 0; axis < body->fusion->rank; axis++) {
    if (!axis_in(packed_band_axes(body->fusion, variant), axis)) continue;
    Value at = loop_fma(b, stream, loop_int(body->fusion->rank), loop_int(axis));
    point = body_at(body, &point, axis, loop_load(b, strip->places, at, 1));
  }
  return point;
}

static Point at_item(const Body *body, const PackedVariant *variant, const Point *band,
                     Value index) {
  if (variant->item_axis == NONE) return body_at_flat(body, band, 0, index);
  return body_at(body, band, variant->item_axis, index);
}

/* A short tile repeats its last item. */
static PackedTile tile_at(const Body *body, const PackedVariant *variant, const Point *band,
                          Range items, Value lane) {
  LoopBuilder *b = body->b;
  PackedTile tile = {body, variant};
  Value last = loop_sub(b, items.end, loop_int(1));
  for (int i = 0; i < variant->items; i++)
    tile.items[i] =
        at_item(body, variant, band, loop_min(b, loop_add(b, items.begin, loop_int(i)), last));
  for (int i = 0; i < variant->vectors; i++)
    tile.vectors[i] =
        body_along(body, band, variant->band_axis, loop_add(b, lane, loop_int(i * variant->lanes)),
                   variant->lanes, (Value){0});
  return tile;
}

/* An array with a band of sums for each stream and item. Several streams take turns along the first
 * looped axis. */
static Value sum_strip(const Body *body, const PackedVariant *variant, const Strip *strip,
                       int16_t term) {
  LoopBuilder *b = body->b;
  int stream_size = variant->items * variant->band, size = variant->streams * stream_size;
  Value sums = loop_private_array(b, TYPE_F32, size);
  for (int at = 0; at < size; at += variant->lanes)
    loop_store(b, sums, loop_int(at), loop_splat(b, loop_number(TYPE_F32, 0), variant->lanes));
  uint32_t looped_axes = body->fusion->inner & ~variant->unrolled_axes;
  int turn_axis = variant->streams > 1 && looped_axes ? __builtin_ctz(looped_axes) : NONE;

  Value turn = loop_for(b, loop_int(0), turn_axis == NONE ? loop_int(1) : body->extents[turn_axis],
                        loop_int(1));
  Value stream = loop_for(b, loop_int(0), strip->streams, loop_int(1));
  Point band = at_stream(body, variant, strip, stream);
  Value lane = loop_for(b, loop_int(0), loop_int(variant->band),
                        loop_int(variant->vectors * variant->lanes));
  PackedTile tile = tile_at(body, variant, &band, strip->items, lane);
  if (turn_axis != NONE) {
    looped_axes &= looped_axes - 1;
    tile = packed_tile_at(&tile, turn_axis, turn, looped_axes ? term : NONE);
    if (!looped_axes) prefetch_weights(&tile, turn_axis);
  }
  Grid totals = sum_over(&tile, looped_axes, term);
  Value corner = loop_advance(b, sums, loop_fma(b, stream, loop_int(stream_size), lane));
  FOR_GRID(&tile, item, vector) {
    Value at = loop_int(item * variant->band + vector * variant->lanes);
    loop_store(b, corner, at,
               loop_add(b, loop_load(b, corner, at, variant->lanes), totals.at[item][vector]));
  }
  for (int i = 0; i < 3; i++)
    loop_end(b);
  return sums;
}

/* The stores are a loop over the sums, so there is one copy of their code. */
static void emit_strip(const Body *body, const PackedVariant *variant, const Strip *strip) {
  LoopBuilder *b = body->b;
  const Fusion *fusion = body->fusion;
  Value *sums = body_origin(body).values;
  for (int i = 0; i < fusion->expr_count; i++)
    if (expr_reduces(&fusion->exprs[i]))
      sums[i] = sum_strip(body, variant, strip, fusion->exprs[i].operands[0]);

  Value stream = loop_for(b, loop_int(0), strip->streams, loop_int(1));
  Point band = at_stream(body, variant, strip, stream);
  Value item = loop_for(b, strip->items.begin, strip->items.end, loop_int(1));
  Point row = at_item(body, variant, &band, item);
  Value lane = loop_for(b, loop_int(0), loop_int(variant->band), loop_int(variant->lanes));
  Point point = body_along(body, &row, variant->band_axis, lane, variant->lanes, (Value){0});
  Value at = loop_fma(b, stream, loop_int(variant->items), loop_sub(b, item, strip->items.begin));
  at = loop_fma(b, at, loop_int(variant->band), lane);
  for (int i = 0; i < fusion->expr_count; i++)
    if (value_exists(sums[i])) point.values[i] = loop_load(b, sums[i], at, variant->lanes);
  body_emit_stores(body, &point, true);
  for (int i = 0; i < 3; i++)
    loop_end(b);
}

static void emit_packed(Body *body, const void *packed_variant) {
  const PackedVariant *variant = packed_variant;
  const Fusion *fusion = body->fusion;
  LoopBuilder *b = body->b;
  for (int i = 0; i < fusion->access_count; i++)
    if (fusion->accesses[i].buffer == NONE && access_axes(&fusion->accesses[i]) & fusion->inner)
      body->bases[i] = loop_int(0);
  Range bands =
      range_of_task(body, PACKED_BANDS, body_size(body, packed_band_axes(fusion, variant)), 1);
  Value items = variant->item_axis == NONE ? loop_int(1) : body->extents[variant->item_axis];
  Value height = loop_int(variant->items);
  Range strips = {loop_int(0), loop_int(1)};
  if (variant->item_axis != NONE)
    strips = range_of_task(body, PACKED_ITEMS, loop_div_up(b, items, height), 1);

  /* The streams lie far apart, so that each goes on into the next band. */
  Value step = loop_div_up(b, loop_sub(b, bands.end, bands.begin), loop_int(variant->streams));
  Value first = loop_for(b, bands.begin, loop_add(b, bands.begin, step), loop_int(1));
  Strip strip = strip_of_bands(body, variant, first, bands.end, step);
  Value top = loop_mul(b, loop_for(b, strips.begin, strips.end, loop_int(1)), height);
  strip.items = (Range){top, loop_min(b, loop_add(b, top, height), items)};
  emit_strip(body, variant, &strip);
  loop_end(b);
  loop_end(b);
}

const Schedule cpu_packed = {"packed", emit_packed};
