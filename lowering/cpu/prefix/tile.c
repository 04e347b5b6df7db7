/* Emits a tile: its scores, a step of the running softmax, and the sums of its weighted values.
 *
 * Vectors run along the features, so keys and values are read as they lie, and never packed. */
#include "lowering/cpu/prefix/tile.h"

#include "lowering/cpu/nest.h"
#include "lowering/cpu/streams.h"

#include <math.h>

Value prefix_load(const PrefixTask *task, const Point *at, int term, PrefixAxis axis, Value first,
                  int count) {
  const Body *body = task->body;
  int lanes = task->variant->lanes;
  Point point = body_along(body, at, prefix_axis(body->fusion, axis), first, lanes,
                           count < lanes ? loop_int(count) : (Value){0});
  Value value = loop_splat(body->b, body_value(body, &point, term), lanes);
  if (count >= lanes) return value;
  return loop_select(body->b, body_active_lanes(body, &point), value, loop_number(value.type, 0));
}

Point prefix_at_key(const PrefixTile *t, Value key) {
  const Body *body = t->task->body;
  return body_at(body, &t->task->head, prefix_axis(body->fusion, PREFIX_KEYS), key);
}

Value prefix_entry(const PrefixTile *t, Value array, int row, int width) {
  Value index = loop_add(t->b, t->top, loop_int(row));
  return loop_advance(t->b, array, loop_mul(t->b, index, loop_int(round_up(width, t->lanes))));
}

Value prefix_scores(const PrefixTile *t, int row) {
  return loop_advance(t->b, t->scores, loop_int((int64_t)row * PREFIX_KEY_BLOCK));
}

void prefix_prefetch(const PrefixTile *t, const Point *key, PrefixAxis along, Value first,
                     int count) {
  const Body *body = t->task->body;
  for (int i = 0; i < body->fusion->access_count && t->task->variant->prefetches; i++) {
    const Access *access = &body->fusion->accesses[i];
    if (access->buffer == NONE || !(access_axes(access) & body->fusion->inner) ||
        access->strides[prefix_axis(body->fusion, along)] != 1)
      continue;
    Value start = loop_add(t->b, body_offset(body, key, i), first);
    for (int64_t at = 0; at < count; at += LINE_BYTES / dtype_bytes(access->dtype))
      streams_prefetch(body, body->bases[i], loop_add(t->b, start, loop_int(at)));
  }
}

/* Scales and masks the products, and finds each row's new peak. A NaN is left to the weights. */
static void emit_peaks(const PrefixTile *t) {
  LoopBuilder *b = t->b;
  const PrefixTask *task = t->task;
  Value old[PREFIX_MOST_HEIGHT], row_peaks = loop_advance(b, task->rows.peaks, t->top);
  Variable highest[PREFIX_MOST_HEIGHT];
  for (int row = 0; row < t->height; row++) {
    old[row] = loop_load(b, row_peaks, loop_int(row), 1);
    highest[row] = loop_variable(b, loop_splat(b, old[row], t->lanes));
  }
  Value index = loop_for(b, loop_int(0), t->most, loop_int(t->lanes));
  Value keys = loop_add(b, loop_ramp(b, TYPE_I32, t->lanes), loop_convert(b, index, TYPE_I32));
  for (int row = 0; row < t->height; row++) {
    Value scores = loop_mul(b, loop_load(b, prefix_scores(t, row), index, t->lanes), task->scale);
    scores = loop_select(b, loop_less(b, keys, loop_convert(b, t->seen[row], TYPE_I32)), scores,
                         loop_number(scores.type, -INFINITY));
    loop_store(b, prefix_scores(t, row), index, scores);
    loop_set(b, highest[row], loop_max(b, scores, loop_get(b, highest[row])));
  }
  loop_end(b);
  Value drops = loop_splat(b, loop_number(t->zero.type, 0), t->height > 4 ? 8 : 4);
  for (int row = 0; row < t->height; row++) {
    Value peak = loop_get(b, highest[row]);
    for (int half = t->lanes / 2; half >= 1; half /= 2)
      peak = loop_max(b, loop_slice(b, peak, 0, half), loop_slice(b, peak, half, half));
    loop_store(b, row_peaks, loop_int(row), peak);
    drops = loop_insert(b, drops, loop_int(row), loop_sub(b, old[row], peak));
  }
  loop_store(b, t->rescales, loop_int(0), prefix_exp(b, task->dtype, drops));
}

static void emit_weights(const PrefixTile *t) {
  LoopBuilder *b = t->b;
  const PrefixRows *rows = &t->task->rows;
  Value row = loop_for(b, loop_int(0), loop_int(t->height), loop_int(1));
  Value own = loop_add(b, t->top, row), peak = loop_load(b, rows->peaks, own, 1);
  Value scores = loop_advance(b, t->scores, loop_mul(b, row, loop_int(PREFIX_KEY_BLOCK)));
  Value home = loop_advance(b, rows->totals, loop_mul(b, own, loop_int(t->lanes)));
  Variable total = loop_variable(
      b, loop_mul(b, loop_load(b, home, loop_int(0), t->lanes), loop_load(b, t->rescales, row, 1)));
  Value index = loop_for(b, loop_int(0), t->most, loop_int(t->lanes));
  Value weights =
      prefix_exp(b, t->task->dtype, loop_sub(b, loop_load(b, scores, index, t->lanes), peak));
  loop_store(b, scores, index, weights);
  loop_set(b, total, loop_add(b, loop_get(b, total), weights));
  loop_end(b);
  loop_store(b, home, loop_int(0), loop_get(b, total));
  loop_end(b);
}

void prefix_emit_tile(const PrefixTask *task, Value top, Value first) {
  LoopBuilder *b = task->body->b;
  ScalarType type = arithmetic_register_type(task->dtype);
  PrefixTile t = {task, b, task->variant->lanes, task->variant->height, .top = top, .first = first};
  t.zero = loop_splat(b, loop_number(type, 0), t.lanes);
  t.scores = loop_private_array(b, type, (int64_t)t.height * PREFIX_KEY_BLOCK);
  t.rescales = loop_private_array(b, type, LOOP_MAX_LANES);
  for (int row = 0; row < t.height; row++) {
    Value limit = loop_load(b, task->rows.limits, loop_add(b, top, loop_int(row)), 1);
    t.seen[row] = loop_min(b, loop_max(b, loop_sub(b, limit, first), loop_int(0)),
                           loop_int(PREFIX_KEY_BLOCK));
    t.fewest = row ? loop_min(b, t.fewest, t.seen[row]) : t.seen[row];
    t.most = row ? loop_max(b, t.most, t.seen[row]) : t.seen[row];
  }
  loop_if(b, loop_greater(b, t.most, loop_int(0)));
  prefix_emit_products(&t);
  emit_peaks(&t);
  emit_weights(&t);
  prefix_emit_sums(&t);
  loop_end(b);
}
