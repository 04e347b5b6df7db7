/* Transforms the weights. */
#include "lowering/cpu/shuffles.h"
#include "lowering/cpu/winograd/kernels.h"

enum { FILTER_TAPS = WINOGRAD_TAPS * WINOGRAD_TAPS };

static Grid grid_of_taps(LoopBuilder *b, Value first, Value step) {
  return (Grid){first, loop_mul(b, step, loop_int(WINOGRAD_TAPS)), step};
}

static Grid gather_taps(const Body *body, const WeightAxes *weight, const Point *filter,
                        Value array) {
  LoopBuilder *b = body->b;
  Value tap = loop_for(b, loop_int(0), loop_int(FILTER_TAPS), loop_int(1));
  Point point = body_at(body, filter, weight->down, loop_div(b, tap, loop_int(WINOGRAD_TAPS)));
  point = body_at(body, &point, weight->across, loop_rem(b, tap, loop_int(WINOGRAD_TAPS)));
  loop_store(b, array, loop_mul(b, tap, loop_int(filter->lanes)),
             loop_splat(b, body_load(body, &point, weight->access, (Value){0}), filter->lanes));
  loop_end(b);
  return grid_of_taps(b, array, loop_int(filter->lanes));
}

/* Loads the taps of each filter as vectors, in the order of memory, and transposes those. Lanes
 * past the last filter repeat it. A later channel is asked for meanwhile. */
static Grid transpose_taps(const Body *body, const WeightAxes *weight, const Point *filter,
                           Value array) {
  enum { CHANNELS_AHEAD = 8 };
  LoopBuilder *b = body->b;
  int lanes = filter->lanes;
  Value across = body_stride(body, weight->access, weight->across);
  Value lowest = loop_min(b, loop_mul(b, across, loop_int(FILTER_TAPS - 1)), loop_int(0));
  Value start = loop_advance(b, body->bases[weight->access],
                             loop_add(b, body_offset(body, filter, weight->access), lowest));
  Value ahead =
      loop_mul(b, body_stride(body, weight->access, weight->channels), loop_int(CHANNELS_AHEAD));
  Value last = loop_sub(b, filter->count, loop_int(1)), filters[LOOP_MAX_LANES];
  for (int i = 0; i < lanes; i++) {
    filters[i] = loop_advance(b, start,
                              loop_mul(b, loop_min(b, loop_int(i), last),
                                       body_stride(body, weight->access, weight->columns)));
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
  return grid_of_taps(b, loop_advance(b, array, loop_mul(b, lowest, loop_int(-lanes))),
                      loop_mul(b, across, loop_int(lanes)));
}

void winograd_make_panels(const Body *body, const FilterVariant *variant,
                          const TileColumns *columns, Value first_channel,
                          const PointPanels *panels) {
  LoopBuilder *b = body->b;
  const WeightAxes *weight = &variant->weight;
  int lanes = variant->shape.lanes;
  Value array = loop_private_array(b, TYPE_F32, FILTER_TAPS * lanes);
  Point origin = body_origin(body);

  Value channel = loop_for(b, loop_int(0), panels->depth, loop_int(1));
  Point depth = body_at(body, &origin, weight->channels, loop_add(b, first_channel, channel));
  Value column = loop_for(b, loop_int(0), columns->padded, loop_int(lanes));
  Value index = loop_add(b, columns->range.begin, column);
  Point filter = body_along(body, &depth, weight->columns, index, lanes,
                            loop_sub(b, body->extents[weight->columns], index));
  Grid taps = (weight->is_dense ? transpose_taps : gather_taps)(body, weight, &filter, array);
  TilePlace place = tile_place(b, &variant->shape, columns, column);
  Value line = loop_fma(b, channel, place.width, loop_sub(b, column, place.start));
  Value first = loop_advance(b, panels->first, loop_fma(b, place.start, panels->depth, line));
  Grid points = winograd_grid_of_points(b, variant->side, first, panels->pitch);
  winograd_transform(b, TRANSFORM_FROM_TAPS, variant->side, lanes, &taps, &points);
  loop_end(b);
  loop_end(b);
}

PointPanels winograd_shared_panels(const Body *body, const FilterVariant *variant,
                                   const TileColumns *columns) {
  LoopBuilder *b = body->b;
  Value lanes = loop_int(variant->shape.lanes), channels = body->extents[variant->weight.channels];
  Value padded = loop_mul(b, loop_div_up(b, body->extents[variant->weight.columns], lanes), lanes);
  Value all = body->bases[body->fusion->access_count - 1];
  return (PointPanels){loop_advance(b, all, loop_mul(b, columns->range.begin, channels)),
                       loop_fma(b, padded, channels, loop_int(LOOP_MAX_LANES)), channels};
}

static void emit_filters(Body *body, const void *opaque) {
  const FilterVariant *variant = opaque;
  TileColumns columns =
      tile_share_columns(body->b, &variant->shape, body->extents[variant->weight.columns],
                         body->group_id[0], body->group_count[0]);
  PointPanels panels = winograd_shared_panels(body, variant, &columns);
  winograd_make_panels(body, variant, &columns, loop_int(0), &panels);
}

const Schedule cpu_winograd_filters = {"winograd_filters", emit_filters};
