/* Emits a tile: its scores, a step of the running softmax, and the sums of its weighted values.
 *
 * Vectors run along the features, so keys and values are read as they lie, and never packed. */
#include "lowering/cpu/prefix/tile.h"

#include <math.h>

enum { LINE_BYTES = 64, MOST_VECTORS = 8 };

typedef struct Tile {
  const PrefixTask *task;
  LoopBuilder *b;
  int lanes, height;
  Value zero;
  Value top, first;
  Value seen[PREFIX_MOST_HEIGHT];     /* by each row, of the keys from `first` on */
  Value fewest, most;                 /* of those */
  Value scores;                       /* [height, PREFIX_KEY_BLOCK]; later the weights */
  Value rescales[PREFIX_MOST_HEIGHT]; /* from each row's old peak to its new one */
} Tile;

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

static Point at_key(const Tile *t, Value key) {
  const Body *body = t->task->body;
  return body_at(body, &t->task->head, prefix_axis(body->fusion, PREFIX_KEYS), key);
}

/* A row's entry in an array whose entries have `width` elements, rounded up to whole vectors. */
static Value entry_of(const Tile *t, Value array, int row, int width) {
  Value index = loop_add(t->b, t->top, loop_int(row));
  return loop_advance(t->b, array, loop_mul(t->b, index, loop_int(round_up(width, t->lanes))));
}

static Value scores_of(const Tile *t, int row) {
  return loop_advance(t->b, t->scores, loop_int((int64_t)row * PREFIX_KEY_BLOCK));
}

/* Prefetches `count` features from `first` on, of whatever runs along that axis. */
static void prefetch(const Tile *t, const Point *key, PrefixAxis along, Value first, int count) {
  const Body *body = t->task->body;
  for (int i = 0; i < body->fusion->access_count && t->task->variant->prefetches; i++) {
    const Access *access = &body->fusion->accesses[i];
    if (access->buffer == NONE || !(access_axes(access) & body->fusion->inner) ||
        access->strides[prefix_axis(body->fusion, along)] != 1)
      continue;
    Value start = loop_add(t->b, body_offset(body, key, i), first);
    for (int64_t at = 0; at < count; at += LINE_BYTES / dtype_bytes(access->dtype))
      loop_prefetch(t->b, body->bases[i], loop_add(t->b, start, loop_int(at)));
  }
}

/* In each run of four lanes: the sums of the two pairs of x, and then those of y. */
static Value add_pairs(LoopBuilder *b, Value x, Value y) {
  int evens[LOOP_MAX_LANES], odds[LOOP_MAX_LANES];
  for (int lane = 0; lane < x.lanes; lane++) {
    evens[lane] = lane / 4 * 4 + lane % 2 * 2 + (lane & 2 ? x.lanes : 0);
    odds[lane] = evens[lane] + 1;
  }
  return loop_add(b, loop_shuffle(b, x, y, evens, x.lanes), loop_shuffle(b, x, y, odds, x.lanes));
}

/* Lane i is the sum of the lanes of vector i. */
static Value sum_four(LoopBuilder *b, const Variable *vectors) {
  Value sums = add_pairs(b, add_pairs(b, loop_get(b, vectors[0]), loop_get(b, vectors[1])),
                         add_pairs(b, loop_get(b, vectors[2]), loop_get(b, vectors[3])));
  for (int half = sums.lanes / 2; half >= 4; half /= 2)
    sums = loop_add(b, loop_slice(b, sums, 0, half), loop_slice(b, sums, half, half));
  return sums;
}

static void add_products(const Tile *t, const Point *keys, Variable (*dots)[PREFIX_KEYS_TOGETHER],
                         Value feature, int count) {
  const PrefixVariant *variant = t->task->variant;
  Value queries[PREFIX_MOST_HEIGHT];
  for (int row = 0; row < t->height; row++)
    queries[row] =
        loop_load(t->b, entry_of(t, t->task->rows.queries, row, variant->depth), feature, t->lanes);
  for (int i = 0; i < PREFIX_KEYS_TOGETHER; i++) {
    Value key = prefix_load(t->task, &keys[i], variant->terms.key, PREFIX_DEPTH, feature, count);
    for (int row = 0; row < t->height; row++)
      loop_set(t->b, dots[row][i], loop_mad(t->b, queries[row], key, loop_get(t->b, dots[row][i])));
  }
}

/* The last key stands in for those after it. The values of the same keys are fetched meanwhile. */
static void emit_products(const Tile *t) {
  LoopBuilder *b = t->b;
  const PrefixVariant *variant = t->task->variant;
  int whole = variant->depth / t->lanes * t->lanes;
  Value last = loop_sub(b, t->most, loop_int(1));
  Value index = loop_for(b, loop_int(0), t->most, loop_int(PREFIX_KEYS_TOGETHER));
  Point keys[PREFIX_KEYS_TOGETHER];
  Variable dots[PREFIX_MOST_HEIGHT][PREFIX_KEYS_TOGETHER];
  for (int i = 0; i < PREFIX_KEYS_TOGETHER; i++) {
    keys[i] = at_key(t, loop_add(b, t->first, loop_min(b, loop_add(b, index, loop_int(i)), last)));
    prefetch(t, &keys[i], PREFIX_FEATURES, loop_int(0), variant->features);
    for (int row = 0; row < t->height; row++)
      dots[row][i] = loop_variable(b, t->zero);
  }
  add_products(t, keys, dots, loop_for(b, loop_int(0), loop_int(whole), loop_int(t->lanes)),
               t->lanes);
  loop_end(b);
  if (whole < variant->depth) add_products(t, keys, dots, loop_int(whole), variant->depth - whole);
  for (int row = 0; row < t->height; row++)
    loop_store(b, scores_of(t, row), index, sum_four(b, dots[row]));
  loop_end(b);
}

/* Scales and masks the products, and finds each row's new peak. A NaN is left to the weights. */
static void emit_peaks(Tile *t, Value *peaks) {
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
    Value scores = loop_mul(b, loop_load(b, scores_of(t, row), index, t->lanes), task->scale);
    scores = loop_select(b, loop_less(b, keys, loop_convert(b, t->seen[row], TYPE_I32)), scores,
                         loop_number(scores.type, -INFINITY));
    loop_store(b, scores_of(t, row), index, scores);
    loop_set(b, highest[row], loop_max(b, scores, loop_get(b, highest[row])));
  }
  loop_end(b);
  Value drops = loop_splat(b, loop_number(t->zero.type, 0), t->height > 4 ? 8 : 4);
  for (int row = 0; row < t->height; row++) {
    Value peak = loop_get(b, highest[row]);
    for (int half = t->lanes / 2; half >= 1; half /= 2)
      peak = loop_max(b, loop_slice(b, peak, 0, half), loop_slice(b, peak, half, half));
    loop_store(b, row_peaks, loop_int(row), peaks[row] = peak);
    drops = loop_insert(b, drops, loop_int(row), loop_sub(b, old[row], peak));
  }
  Value rescales = prefix_exp(b, task->dtype, drops);
  for (int row = 0; row < t->height; row++)
    t->rescales[row] = loop_extract(b, rescales, loop_int(row));
}

static void emit_weights(Tile *t) {
  LoopBuilder *b = t->b;
  Value peaks[PREFIX_MOST_HEIGHT];
  Variable totals[PREFIX_MOST_HEIGHT];
  emit_peaks(t, peaks);
  for (int row = 0; row < t->height; row++) {
    Value total = loop_load(b, entry_of(t, t->task->rows.totals, row, 1), loop_int(0), t->lanes);
    totals[row] = loop_variable(b, loop_mul(b, total, t->rescales[row]));
  }
  Value index = loop_for(b, loop_int(0), t->most, loop_int(t->lanes));
  for (int row = 0; row < t->height; row++) {
    Value scores = loop_load(b, scores_of(t, row), index, t->lanes);
    Value weights = prefix_exp(b, t->task->dtype, loop_sub(b, scores, peaks[row]));
    loop_store(b, scores_of(t, row), index, weights);
    loop_set(b, totals[row], loop_add(b, loop_get(b, totals[row]), weights));
  }
  loop_end(b);
  for (int row = 0; row < t->height; row++)
    loop_store(b, entry_of(t, t->task->rows.totals, row, 1), loop_int(0), loop_get(b, totals[row]));
}

/* Some neighbouring features of the tile's sums, in registers. */
typedef struct Strip {
  Value feature;
  int width;
  Variable sums[PREFIX_MOST_HEIGHT][MOST_VECTORS];
} Strip;

static void add_value(const Tile *t, const Strip *strip, Value index, bool all_rows_see_it) {
  LoopBuilder *b = t->b;
  Point key = at_key(t, loop_add(b, t->first, index));
  Value weights[PREFIX_MOST_HEIGHT];
  for (int row = 0; row < t->height; row++)
    weights[row] = loop_load(b, scores_of(t, row), index, 1);
  for (int at = 0; at < strip->width; at += t->lanes) {
    Value value = prefix_load(t->task, &key, t->task->variant->terms.value, PREFIX_FEATURES,
                              loop_add(b, strip->feature, loop_int(at)), strip->width - at);
    for (int row = 0; row < t->height; row++) {
      Variable sum = strip->sums[row][at / t->lanes];
      Value old = loop_get(b, sum), next = loop_mad(b, weights[row], value, old);
      if (!all_rows_see_it) next = loop_select(b, loop_less(b, index, t->seen[row]), next, old);
      loop_set(b, sum, next);
    }
  }
}

/* The same features of the next block's keys are fetched meanwhile. */
static void emit_strip(const Tile *t, Value feature, int width) {
  LoopBuilder *b = t->b;
  const PrefixTask *task = t->task;
  Strip strip = {feature, width};
  Value homes[PREFIX_MOST_HEIGHT];
  for (int row = 0; row < t->height; row++) {
    homes[row] =
        loop_advance(b, entry_of(t, task->rows.sums, row, task->variant->features), feature);
    for (int at = 0; at < width; at += t->lanes)
      strip.sums[row][at / t->lanes] = loop_variable(
          b, loop_mul(b, loop_load(b, homes[row], loop_int(at), t->lanes), t->rescales[row]));
  }
  Value ahead = loop_add(b, t->first, t->most);
  ahead = loop_select(b, loop_less(b, ahead, task->key_count), ahead, t->first);
  Value index = loop_for(b, loop_int(0), t->fewest, loop_int(1));
  Point next = at_key(t, loop_add(b, ahead, index));
  prefetch(t, &next, PREFIX_DEPTH, feature, width);
  add_value(t, &strip, index, true);
  loop_end(b);
  if (t->height > 1 && task->body->axes[task->variant->terms.limit] & task->variant->sharing) {
    add_value(t, &strip, loop_for(b, t->fewest, t->most, loop_int(1)), false);
    loop_end(b);
  }
  for (int row = 0; row < t->height; row++)
    for (int at = 0; at < width; at += t->lanes)
      loop_store(b, homes[row], loop_int(at), loop_get(b, strip.sums[row][at / t->lanes]));
}

static void emit_sums(const Tile *t) {
  int features = t->task->variant->features;
  int width = t->lanes * (t->height == 1 ? MOST_VECTORS : PREFIX_KEYS_TOGETHER);
  int whole = features / width * width;
  if (whole) {
    emit_strip(t, loop_for(t->b, loop_int(0), loop_int(whole), loop_int(width)), width);
    loop_end(t->b);
  }
  if (whole < features) emit_strip(t, loop_int(whole), features - whole);
}

void prefix_emit_tile(const PrefixTask *task, Value top, Value first) {
  LoopBuilder *b = task->body->b;
  ScalarType type = arithmetic_register_type(task->dtype);
  Tile t = {task, b, task->variant->lanes, task->variant->height, .top = top, .first = first};
  t.zero = loop_splat(b, loop_number(type, 0), t.lanes);
  t.scores = loop_private_array(b, type, (int64_t)t.height * PREFIX_KEY_BLOCK);
  for (int row = 0; row < t.height; row++) {
    Value limit = loop_load(b, task->rows.limits, loop_add(b, top, loop_int(row)), 1);
    t.seen[row] = loop_min(b, loop_max(b, loop_sub(b, limit, first), loop_int(0)),
                           loop_int(PREFIX_KEY_BLOCK));
    t.fewest = row ? loop_min(b, t.fewest, t.seen[row]) : t.seen[row];
    t.most = row ? loop_max(b, t.most, t.seen[row]) : t.seen[row];
  }
  loop_if(b, loop_greater(b, t.most, loop_int(0)));
  emit_products(&t);
  emit_weights(&t);
  emit_sums(&t);
  loop_end(b);
}
