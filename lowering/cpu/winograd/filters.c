/* Transforms the weights. */
#include "lowering/cpu/shuffles.h"
#include "lowering/cpu/winograd/kernels.h"

/* Past this many, the code that transposes them would be long. */
enum { MOST_TRANSPOSED_TAPS = 32 };

static int count_taps(const Window *window) {
  return window->along[DOWN].length * window->along[ACROSS].length;
}

static Grid grid_of_taps(LoopBuilder *b, const Window *window, Value first, Value step) {
  return (Grid){first, {loop_mul(b, step, loop_int(window->along[ACROSS].length)), step}};
}

static Grid gather_taps(const Body *body, const FilterVariant *variant, const Point *filter,
                        Value array) {
  LoopBuilder *b = body->b;
  const Window *window = &variant->window;
  Value width = loop_int(window->along[ACROSS].length);
  Value tap = loop_for(b, loop_int(0), loop_int(count_taps(window)), loop_int(1));
  Point point = body_at(body, filter, window->along[ACROSS].axis, loop_rem(b, tap, width));
  if (!winograd_is_flat(window->method))
    point = body_at(body, &point, window->along[DOWN].axis, loop_div(b, tap, width));
  Value taps = body_load(body, &point, variant->weight_access, (Value){0});
  loop_store(b, array, loop_mul(b, tap, loop_int(filter->lanes)),
             loop_splat(b, taps, filter->lanes));
  loop_end(b);
  return grid_of_taps(b, window, array, loop_int(filter->lanes));
}

/* Loads the taps of each filter as vectors, in the order of memory, and transposes those. Lanes
 * past the last filter repeat it. A later channel is asked for meanwhile. */
static Grid transpose_taps(const Body *body, const FilterVariant *variant, const Point *filter,
                           Value array) {
  enum { CHANNELS_AHEAD = 8 };
  LoopBuilder *b = body->b;
  const Window *window = &variant->window;
  int lanes = filter->lanes, taps = count_taps(window), access = variant->weight_access;
  Value across = body_stride(body, access, window->along[ACROSS].axis);
  Value lowest = loop_min(b, loop_mul(b, across, loop_int(taps - 1)), loop_int(0));
  Value start =
      loop_advance(b, body->bases[access], loop_add(b, body_offset(body, filter, access), lowest));
  Value ahead =
      loop_mul(b, body_stride(body, access, window->channel_axis), loop_int(CHANNELS_AHEAD));
  Value last = loop_sub(b, filter->count, loop_int(1)), filters[LOOP_MAX_LANES];
  for (int i = 0; i < lanes; i++) {
    filters[i] = loop_advance(b, start,
                              loop_mul(b, loop_min(b, loop_int(i), last),
                                       body_stride(body, access, window->column_axis)));
    loop_prefetch(b, filters[i], ahead);
  }
  for (int done = 0; done < taps; done += lanes) {
    int first = (int)clamp_i64(taps - lanes, 0, done);
    Value square[LOOP_MAX_LANES], count = lanes > taps ? loop_int(taps) : (Value){0};
    for (int i = 0; i < lanes; i++)
      square[i] = loop_load_first(b, filters[i], loop_int(first), lanes, count);
    shuffle_transpose(b, square);
    for (int tap = done; tap < first + lanes && tap < taps; tap++)
      loop_store(b, array, loop_int(tap * lanes), square[tap - first]);
  }
  return grid_of_taps(b, window, loop_advance(b, array, loop_mul(b, lowest, loop_int(-lanes))),
                      loop_mul(b, across, loop_int(lanes)));
}

static Grid taps_of_piece(LoopBuilder *b, const Window *window, Grid taps, Value number) {
  Piece piece = window_piece(b, window, number);
  for (int i = 0; i < DIRECTIONS; i++) {
    const WindowAxis *along = &window->along[i];
    taps.corner = loop_advance(b, taps.corner, loop_mul(b, piece.first_taps[i], taps.steps[i]));
    taps.steps[i] = loop_mul(b, taps.steps[i], loop_int(along->stride));
    if (along->length % (along->stride * window->method.along[i].taps) != 0)
      taps.lasts[i] = piece.last_taps[i];
  }
  return taps;
}

void winograd_make_panels(const Body *body, const FilterVariant *variant,
                          const TileColumns *columns, Range channels, const PointPanels *panels) {
  LoopBuilder *b = body->b;
  const Window *window = &variant->window;
  int lanes = variant->shape.lanes;
  bool transposes = variant->is_dense && count_taps(window) <= MOST_TRANSPOSED_TAPS;
  Value array = loop_private_array(b, TYPE_F32, count_taps(window) * lanes);
  Value pieces = loop_int(window_count_pieces(window));
  Value channel_count = loop_sub(b, channels.end, channels.begin);
  Value plain_count = body_size(body, window_plain_axes(window));
  Point filter = winograd_group(body, window);

  Value plain = loop_for(b, loop_int(0), plain_count, loop_int(1));
  filter = body_at_flat(body, &filter, window_plain_axes(window), plain);
  Value channel = loop_for(b, loop_int(0), channel_count, loop_int(1));
  filter = body_at(body, &filter, window->channel_axis, loop_add(b, channels.begin, channel));
  Value column = loop_for(b, loop_int(0), columns->padded, loop_int(lanes));
  Value index = loop_add(b, columns->range.begin, column);
  filter = body_along(body, &filter, window->column_axis, index, lanes,
                      loop_sub(b, body->extents[window->column_axis], index));
  Grid all = (transposes ? transpose_taps : gather_taps)(body, variant, &filter, array);
  TilePlace place = tile_place(b, &variant->shape, columns, column);

  Value piece = loop_for(b, loop_int(0), pieces, loop_int(1));
  Value depth = loop_fma(b, loop_fma(b, piece, plain_count, plain), channel_count, channel);
  Value line = loop_fma(b, depth, place.width, loop_sub(b, column, place.start));
  Value first = loop_advance(b, panels->first, loop_fma(b, place.start, panels->depth, line));
  Grid taps = taps_of_piece(b, window, all, piece);
  Grid points = winograd_grid_of_points(b, window->method, first, panels->pitch);
  winograd_transform(b, TRANSFORM_FROM_TAPS, window->method, lanes, &taps, &points);
  loop_end(b);
  loop_end(b);
  loop_end(b);
  loop_end(b);
}

PointPanels winograd_shared_panels(const Body *body, const FilterVariant *variant,
                                   const TileColumns *columns) {
  LoopBuilder *b = body->b;
  const Window *window = &variant->window;
  Value lanes = loop_int(variant->shape.lanes);
  Value depth = loop_mul(b, body_size(body, window_plain_axes(window) | 1u << window->channel_axis),
                         loop_int(window_count_pieces(window)));
  Value padded = loop_mul(b, loop_div_up(b, body->extents[window->column_axis], lanes), lanes);
  Value pitch = loop_fma(b, padded, depth, loop_int(LOOP_MAX_LANES));
  Value earlier =
      loop_mul(b, body->group_id[WINOGRAD_GROUPS], loop_int(winograd_points(window->method)));
  Value first = loop_fma(b, earlier, pitch, loop_mul(b, columns->range.begin, depth));
  return (PointPanels){loop_advance(b, body->bases[body->fusion->access_count - 1], first), pitch,
                       depth};
}

static void emit_filters(Body *body, const void *opaque) {
  const FilterVariant *variant = opaque;
  TileColumns columns =
      tile_share_columns(body->b, &variant->shape, body->extents[variant->window.column_axis],
                         body->group_id[WINOGRAD_COLUMNS], body->group_count[WINOGRAD_COLUMNS]);
  PointPanels panels = winograd_shared_panels(body, variant, &columns);
  Range channels = {loop_int(0), body->extents[variant->window.channel_axis]};
  winograd_make_panels(body, variant, &columns, channels, &panels);
}

const Schedule cpu_winograd_filters = {"winograd_filters", emit_filters};
