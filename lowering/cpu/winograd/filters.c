/* Emits the kernel that transforms the weights. */
#include "lowering/cpu/shuffles.h"
#include "lowering/cpu/winograd/kernels.h"

enum { FILTER_TAPS = WINOGRAD_TAPS * WINOGRAD_TAPS };

/* A vector for each tap of some neighbouring filters. */
typedef struct Taps {
  Value first, step;
} Taps;

static Taps gather_taps(const Body *body, const Point *filter, Value array) {
  LoopBuilder *b = body->b;
  Value tap = loop_for(b, loop_int(0), loop_int(FILTER_TAPS), loop_int(1));
  Point point = body_at(body, filter, FILTER_DOWN, loop_div(b, tap, loop_int(WINOGRAD_TAPS)));
  point = body_at(body, &point, FILTER_ACROSS, loop_rem(b, tap, loop_int(WINOGRAD_TAPS)));
  loop_store(b, array, loop_mul(b, tap, loop_int(filter->lanes)),
             loop_splat(b, body_load(body, &point, FILTER_WEIGHTS, (Value){0}), filter->lanes));
  loop_end(b);
  return (Taps){array, loop_int(filter->lanes)};
}

/* Loads the taps of each filter as vectors, in the order of memory, and transposes those. Lanes
 * past the last filter repeat it. A later channel is asked for meanwhile. */
static Taps transpose_taps(const Body *body, const Point *filter, Value array) {
  enum { CHANNELS_AHEAD = 8 };
  LoopBuilder *b = body->b;
  int lanes = filter->lanes;
  Value across = body_stride(body, FILTER_WEIGHTS, FILTER_ACROSS);
  Value lowest = loop_min(b, loop_mul(b, across, loop_int(FILTER_TAPS - 1)), loop_int(0));
  Value start = loop_advance(b, body->bases[FILTER_WEIGHTS],
                             loop_add(b, body_offset(body, filter, FILTER_WEIGHTS), lowest));
  Value ahead =
      loop_mul(b, body_stride(body, FILTER_WEIGHTS, FILTER_CHANNELS), loop_int(CHANNELS_AHEAD));
  Value last = loop_sub(b, filter->count, loop_int(1)), filters[LOOP_MAX_LANES];
  for (int i = 0; i < lanes; i++) {
    filters[i] = loop_advance(b, start,
                              loop_mul(b, loop_min(b, loop_int(i), last),
                                       body_stride(body, FILTER_WEIGHTS, FILTER_COLUMNS)));
    loop_prefetch(b, filters[i], ahead);
  }
  for (int done = 0; done < FILTER_TAPS; done += lanes) {
    int first = (int)clamp_i64(FILTER_TAPS - lanes, 0, done);
    Value square[LOOP_MAX_LANES], count = lanes > FILTER_TAPS ? loop_int(FILTER_TAPS) : (Value){0};
    for (int i = 0; i < lanes; i++)
      square[i] = loop_load_first(b, filters[i], loop_int(first), lanes, count);
    shuffle_transpose(b, square);
    for (int tap = done; tap < first + lanes && tap < FILTER_TAPS; tap++)
      loop_store(b, array, loop_int(tap * lanes), square[tap - first]);
  }
  return (Taps){loop_advance(b, array, loop_mul(b, lowest, loop_int(-lanes))),
                loop_mul(b, across, loop_int(lanes))};
}

/* `target` is the place of the first point, and the others follow `pitch` apart. */
static void transform_filter(LoopBuilder *b, const FilterVariant *variant, Taps source,
                             Value target, Value pitch) {
  int side = variant->side, span = winograd_span(side), lanes = variant->shape.lanes;
  Value half = loop_private_array(b, TYPE_F32, WINOGRAD_TAPS * span * lanes);
  Value taps[WINOGRAD_TAPS], points[WINOGRAD_MOST_SPAN];

  Value across = loop_for(b, loop_int(0), loop_int(WINOGRAD_TAPS), loop_int(1));
  for (int down = 0; down < WINOGRAD_TAPS; down++) {
    Value tap = loop_add(b, across, loop_int(down * WINOGRAD_TAPS));
    taps[down] = loop_load(b, source.first, loop_mul(b, tap, source.step), lanes);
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

static void emit_panels(const Body *body, const FilterVariant *variant,
                        Taps (*load_taps)(const Body *body, const Point *filter, Value array)) {
  LoopBuilder *b = body->b;
  Value lanes = loop_int(variant->shape.lanes), extent = body->extents[FILTER_COLUMNS];
  Value channels = body->extents[FILTER_CHANNELS];
  Value pitch = winograd_panels_pitch(b, extent, channels, variant->shape.lanes);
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
  Value array = loop_private_array(b, TYPE_F32, FILTER_TAPS * variant->shape.lanes);
  transform_filter(b, variant, load_taps(body, &filter, array),
                   loop_advance(b, body->bases[FILTER_PANELS], loop_add(b, panel, line)), pitch);
  loop_end(b);
  loop_end(b);
}

static void emit_filters(Body *body, const void *variant) {
  emit_panels(body, variant, gather_taps);
}

static void emit_dense_filters(Body *body, const void *variant) {
  emit_panels(body, variant, transpose_taps);
}

const Schedule cpu_winograd_filters = {"winograd_filters", emit_filters};
const Schedule cpu_winograd_dense_filters = {"winograd_dense_filters", emit_dense_filters};
