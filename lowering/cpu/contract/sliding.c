/* Multiplies a depthwise strip whose rows are neighbours along a line of an image. Their windows
 * overlap, so each vector of the image is loaded once for all the taps of a line that it meets. */
#include "lowering/cpu/contract/finish.h"
#include "lowering/cpu/contract/groups.h"
#include "lowering/cpu/masking.h"
#include "lowering/cpu/streams.h"

/* Whether a window starts two pixels after the last, and not one. */
static Value is_strided(const TileTask *task) {
  const Body *body = task->body;
  int access = task->row_factor.access;
  return loop_not_equal(body->b, body_stride(body, access, axes_last(task->variant->row_axes)),
                        body_stride(body, access, axes_last(body->fusion->inner)));
}

/* `lanes` is for its loads of the row factor. */
static void slide_by(const TileTask *task, const Tile *tile, Value corner, Value column,
                     Value lanes, int step) {
  const Body *body = task->body;
  const TileVariant *variant = task->variant;
  LoopBuilder *b = body->b;
  int width = variant->window_width;
  Value panel = tile_panel(task, (TilePlace){column, loop_int(tile->lanes)});
  Value stride = body_stride(body, task->row_factor.access, axes_last(body->fusion->inner));
  Value line = loop_for_nonempty(b, loop_int(0), task->depth_count, loop_int(width));
  Value weights[TILE_WIDEST_WINDOW];
  for (int tap = 0; tap < width; tap++) {
    Value depth = loop_add(b, line, loop_int(tap));
    weights[tap] = loop_load(b, panel, loop_mul(b, depth, loop_int(tile->lanes)), tile->lanes);
  }
  Value pixel = loop_advance(b, corner, offsets_at(b, &task->row_depths, line));
  for (int place = 0; place < (tile->height - 1) * step + width; place++) {
    Value x = groups_load(task, pixel, column, lanes);
    for (int row = 0; row < tile->height; row++)
      if (place >= row * step && place < row * step + width)
        tile_add_products(tile, row, x, &weights[place - row * step]);
    pixel = loop_advance(b, pixel, stride);
  }
  loop_end(b);
}

/* Networks mostly have both steps, and a second loop compiles far sooner than a second kernel. */
static void slide_tile(const TileTask *task, const Tile *tile, Value corner, Value column,
                       Value lanes) {
  loop_if(tile->b, is_strided(task));
  slide_by(task, tile, corner, column, lanes, 2);
  loop_else(tile->b);
  slide_by(task, tile, corner, column, lanes, 1);
  loop_end(tile->b);
}

/* Without mask registers, only a short vector has masks. A finished tile is then never short,
 * unless it loads past its groups. */
static void slide_masked_tile(const TileTask *task, const Tile *tile, Value corner, Value column) {
  bool branches = !task->body->target->has_mask_registers;
  if (branches && task->variant->finishes_tiles && !task->variant->group_width) {
    slide_tile(task, tile, corner, column, (Value){0});
    return;
  }
  Masking masking = masking_if_short(tile->b, groups_readable(task, column), tile->lanes, branches);
  while (masking_next(&masking))
    slide_tile(task, tile, corner, column, masking.count);
}

/* From a line of the image to the next, or 0 from the last. No value if there is only one. */
static Value offset_of_next_line(const TileTask *task, const Point *line) {
  const Body *body = task->body;
  LoopBuilder *b = body->b;
  uint32_t row_axes = task->variant->row_axes;
  int down = axes_last(row_axes & ~axes_only_last(row_axes));
  if (down == NONE) return (Value){0};
  Value next = loop_add(b, line->index[down], loop_int(1));
  return loop_mul(b, streams_steps_ahead(b, loop_int(1), next, body->extents[down]),
                  body_stride(body, task->row_factor.access, down));
}

/* Asks for a strip's height of pixels, and returns the one after them. */
static Value prefetch_pixels(LoopBuilder *b, Value pixel, Value stride, Value column) {
  for (int place = 0; place < TILE_SLIDING_HEIGHT; place++) {
    loop_prefetch_far(b, pixel, column);
    pixel = loop_advance(b, pixel, stride);
  }
  return pixel;
}

/* Asks for the pixels that the strip at `below` will be the first to meet. */
static void prefetch_below(const TileTask *task, Value below, Value column) {
  const Body *body = task->body;
  const TileVariant *variant = task->variant;
  LoopBuilder *b = body->b;
  int access = task->row_factor.access;
  Value step = loop_select(b, is_strided(task), loop_int(2), loop_int(1));
  Value stride = body_stride(body, access, axes_last(body->fusion->inner));
  Value width = loop_int(variant->window_width), lines = loop_mul(b, width, step);
  loop_if(b, loop_not_equal(b, body->parameters[TILE_PREFETCHES], loop_int(0)));
  Value first = loop_max(b, loop_sub(b, task->depth_count, lines), loop_int(0));
  Value line = loop_for_nonempty(b, first, task->depth_count, width);
  Value pixel = loop_advance(b, below, offsets_at(b, &task->row_depths, line));
  pixel = prefetch_pixels(b, pixel, stride, column);
  loop_if(b, is_strided(task));
  prefetch_pixels(b, pixel, stride, column);
  loop_end(b);
  loop_end(b);
  loop_end(b);
}

/* A strip that would pass the end of the line starts early. It may then write before `sums`. */
void tile_slide(const TileTask *task, const Odometer *rows, Value count) {
  const Body *body = task->body;
  const TileShape *shape = &task->variant->shape;
  LoopBuilder *b = body->b;
  int access = task->row_factor.access;
  Point first = odometer_point(body, rows, &task->batch);
  first = body_at(body, &first, task->variant->column_axis, task->columns.range.begin);
  Value start = loop_advance(b, body->bases[access], body_offset(body, &first, access));
  Value latest = loop_sub(b, odometer_run_left(body, rows), loop_int(shape->height));
  Value down = offset_of_next_line(task, &first);

  Value next = loop_for_nonempty(b, loop_int(0), count, loop_int(shape->height));
  Value top = loop_min(b, next, latest);
  Value corner =
      loop_advance(b, start, loop_mul(b, top, body_stride(body, access, axes_last(rows->axes))));
  Value column = loop_for_nonempty(b, loop_int(0), task->column_count, loop_int(shape->lanes));
  if (value_exists(down)) prefetch_below(task, loop_advance(b, corner, down), column);
  Tile tile = tile_of_zeros(b, task->type, shape, 1);
  slide_masked_tile(task, &tile, corner, column);
  if (task->variant->finishes_tiles) {
    int axis = axes_last(rows->axes);
    Point strip = body_at(body, &first, axis, loop_add(b, first.index[axis], top));
    Range wanted = {loop_sub(b, next, top), loop_sub(b, count, top)};
    finish_sliding_tile(task, &strip, wanted, &tile, column);
  } else {
    Value sums = loop_advance(b, task->sums, loop_fma(b, top, task->columns.padded, column));
    tile_store(&tile, sums, task->columns.padded, (Value){0});
  }
  loop_end(b);
  loop_end(b);
}
