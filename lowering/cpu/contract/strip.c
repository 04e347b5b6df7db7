/* Copies a strip of the row factor to a private array, converting it on the way. */
#include "lowering/cpu/contract/lines.h"

#include "lowering/cpu/masking.h"

void tile_point_to_rows(const TileTask *task, const Strip *strip, Value *rows) {
  LoopBuilder *b = task->body->b;
  for (int row = 0; row < task->variant->shape.height; row++)
    rows[row] = loop_advance(b, strip->base, offsets_at(b, &strip->rows, loop_int(row)));
}

enum { STRIP_ELEMENTS = TILE_MOST_HEIGHT * (TILE_MOST_DEPTH + LOOP_MAX_LANES) };

/* The first of `count` strips, which are STRIP_ELEMENTS apart. */
static Strip private_strips(const TileTask *task, int64_t count, int row_stride, int depth_stride) {
  Value array = loop_private_array(task->body->b, task->type, count * STRIP_ELEMENTS);
  return (Strip){array, {loop_int(0), loop_int(row_stride)}, {loop_int(0), loop_int(depth_stride)}};
}

/* Of `lanes` neighbouring rows, from row `first` of those at `pointer`. */
static Value load_line(const TileTask *task, const Line *line, Value pointer, Value first,
                       int lanes, Value count) {
  LoopBuilder *b = task->body->b;
  Value values[2];
  for (int k = 0; k < line->depths; k++)
    values[k] = factor_decode(
        task->body, &task->row_factor,
        loop_load_first(b, loop_advance(b, pointer, line->offsets[k]), first, lanes, count));
  return line_join(b, line, values);
}

/* Takes `lanes` lines of each row at a time. */
static Strip copy_along_depth(const TileTask *task, const Strip *strip, int lanes) {
  LoopBuilder *b = task->body->b;
  Strip copied = private_strips(task, 1, TILE_MOST_DEPTH + LOOP_MAX_LANES, 1);
  Value sources[TILE_MOST_HEIGHT], targets[TILE_MOST_HEIGHT];
  tile_point_to_rows(task, strip, sources);
  tile_point_to_rows(task, &copied, targets);
  Value index = loop_for_nonempty(b, loop_int(0), task->line_count, loop_int(lanes));
  Line line = line_at(task, &strip->depths, index);
  Value count = {0};
  if (lanes > 1) count = loop_sub(b, task->depth_count, loop_mul(b, index, loop_int(line.depths)));
  for (int row = 0; row < task->variant->shape.height; row++)
    loop_store(
        b, targets[row], index,
        lanes > 1 ? lines_load(task, &task->row_factor, sources[row], line.offsets[0], lanes, count)
                  : load_line(task, &line, sources[row], loop_int(0), 1, count));
  loop_end(b);
  return copied;
}

Value tile_place_in_band(const TileTask *task, const Strip *strip) {
  LoopBuilder *b = task->body->b;
  return loop_rem(b, loop_div(b, strip->top, loop_int(task->variant->shape.height)),
                  loop_int(TILE_BAND_STRIPS));
}

/* The first strip of a band copies all of it. Strips of half a vector stay side by side, and are
 * copied in pairs. */
static Strip copy_along_rows(const TileTask *task, const Strip *strip) {
  LoopBuilder *b = task->body->b;
  int height = task->variant->shape.height;
  int lanes = height > TILE_MOST_HEIGHT / 2 ? TILE_MOST_HEIGHT : TILE_MOST_HEIGHT / 2;
  bool are_halves =
      height == lanes && 2 * lanes == task->variant->shape.lanes && lanes < TILE_MOST_HEIGHT;
  int pitch = are_halves ? height : STRIP_ELEMENTS, step = are_halves ? 2 : 1;
  Strip copied =
      private_strips(task, TILE_BAND_STRIPS, 1, are_halves ? TILE_BAND_STRIPS * height : lanes);
  Value place = tile_place_in_band(task, strip);
  loop_if(b, loop_equal(b, place, loop_int(0)));
  Value source = loop_advance(b, strip->base, offsets_at(b, &strip->rows, loop_int(0)));
  Value rows_left = loop_sub(b, loop_sub(b, task->rows.end, task->rows.begin), strip->top);
  int reach = (TILE_BAND_STRIPS - step) * height + step * lanes;
  Masking masking = masking_if_short(b, rows_left, reach, !task->body->target->has_mask_registers);
  while (masking_next(&masking)) {
    Value depth = loop_for_nonempty(b, loop_int(0), task->line_count, loop_int(1));
    Line line = line_at(task, &strip->depths, depth);
    Value target = loop_advance(b, copied.base, offsets_at(b, &copied.depths, depth));
    for (int64_t i = 0; i < TILE_BAND_STRIPS; i += step) {
      Value first = loop_int(i * height), count = masking.count;
      if (value_exists(count)) count = loop_max(b, loop_sub(b, count, first), loop_int(0));
      loop_store(b, target, loop_int(i * pitch),
                 load_line(task, &line, source, first, step * lanes, count));
    }
    loop_end(b);
  }
  loop_end(b);
  copied.base = loop_advance(b, copied.base, loop_mul(b, place, loop_int(pitch)));
  return copied;
}

static Strip copy_strip(const TileTask *task, const Strip *strip) {
  switch (task->variant->strip_copy) {
  case COPY_ALONG_DEPTH: return copy_along_depth(task, strip, task->variant->shape.lanes);
  case COPY_ALONG_ROWS: return copy_along_rows(task, strip);
  case COPY_SINGLY: return copy_along_depth(task, strip, 1);
  default: return *strip;
  }
}

Strip tile_copy_strip(const TileTask *task, const Strip *strip) {
  Strip copied = copy_strip(task, strip);
  copied.top = strip->top;
  copied.height = strip->height;
  return copied;
}
