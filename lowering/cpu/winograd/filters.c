/* Emits the kernel that transforms the weights. */
#include "lowering/cpu/winograd/kernels.h"

/* `target` is the place of the first point, and the others follow `pitch` apart. No prefetcher
 * follows so many streams, so the stores do not fetch their lines. */
static void transform_filter(const Body *body, int side, const Point *filter, Value target,
                             Value pitch) {
  LoopBuilder *b = body->b;
  int span = winograd_span(side), lanes = filter->lanes;
  Value half = loop_private_array(b, TYPE_F32, WINOGRAD_TAPS * span * lanes);
  Value taps[WINOGRAD_TAPS], points[WINOGRAD_MOST_SPAN];

  Value across = loop_for(b, loop_int(0), loop_int(WINOGRAD_TAPS), loop_int(1));
  Point column = body_at(body, filter, FILTER_ACROSS, across);
  for (int down = 0; down < WINOGRAD_TAPS; down++) {
    Point tap = body_at(body, &column, FILTER_DOWN, loop_int(down));
    taps[down] = loop_splat(b, body_load(body, &tap, FILTER_WEIGHTS, (Value){0}), lanes);
  }
  winograd_from_taps(b, side, taps, points);
  for (int i = 0; i < span; i++)
    loop_store(b, half, loop_fma(b, across, loop_int(lanes), loop_int(i * WINOGRAD_TAPS * lanes)),
               points[i]);
  loop_end(b);

  Value row = loop_for(b, loop_int(0), loop_int(span), loop_int(1));
  for (int i = 0; i < WINOGRAD_TAPS; i++)
    taps[i] = loop_load(
        b, half, loop_fma(b, row, loop_int(WINOGRAD_TAPS * lanes), loop_int(i * lanes)), lanes);
  winograd_from_taps(b, side, taps, points);
  for (int i = 0; i < span; i++)
    loop_store(b, target, loop_mul(b, loop_fma(b, row, loop_int(span), loop_int(i)), pitch),
               points[i]);
  loop_end(b);
}

static void emit_filters(Body *body, const void *opaque) {
  const FilterVariant *variant = opaque;
  LoopBuilder *b = body->b;
  Value lanes = loop_int(variant->shape.lanes), extent = body->extents[FILTER_COLUMNS];
  Value channels = body->extents[FILTER_CHANNELS];
  Value pitch = loop_mul(b, loop_mul(b, loop_div_up(b, extent, lanes), lanes), channels);
  TileColumns columns =
      tile_share_columns(b, &variant->shape, extent, body->group_id[0], body->group_count[0]);
  Point origin = body_origin(body);

  Value channel = loop_for(b, loop_int(0), channels, loop_int(1));
  Point depth = body_at(body, &origin, FILTER_CHANNELS, channel);
  Value column = loop_for(b, loop_int(0), columns.padded, lanes);
  Value index = loop_add(b, columns.range.begin, column);
  TilePlace place = tile_place(b, &variant->shape, &columns, column);
  Value panel = loop_mul(b, loop_add(b, columns.range.begin, place.start), channels);
  Value line = loop_fma(b, channel, place.width, loop_sub(b, column, place.start));
  Point filter = body_along(body, &depth, FILTER_COLUMNS, index, variant->shape.lanes,
                            loop_sub(b, extent, index));
  transform_filter(body, variant->side, &filter,
                   loop_advance(b, body->bases[FILTER_PANELS], loop_add(b, panel, line)), pitch);
  loop_end(b);
  loop_end(b);
}

const Schedule cpu_winograd_filters = {"winograd_filters", emit_filters};
