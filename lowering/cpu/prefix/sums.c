/* Emits the sums of a tile's weighted values. */
#include "lowering/cpu/prefix/tile.h"

/* As many multiply-adds as a core has in flight. */
enum { MOST_VECTORS = 8 };

/* Some neighbouring features of the tile's sums, in registers. */
typedef struct Strip {
  Value feature;
  int width;
  Variable sums[PREFIX_MOST_HEIGHT][MOST_VECTORS];
} Strip;

static void add_value(const PrefixTile *t, const Strip *strip, Value index, bool all_rows_see_it) {
  LoopBuilder *b = t->b;
  Point key = prefix_at_key(t, loop_add(b, t->first, index));
  Value values[MOST_VECTORS];
  for (int at = 0; at < strip->width; at += t->lanes)
    values[at / t->lanes] =
        prefix_load(t->task, &key, t->task->variant->terms.value, PREFIX_FEATURES,
                    loop_add(b, strip->feature, loop_int(at)), strip->width - at);
  for (int row = 0; row < t->height; row++) {
    Value weight = loop_load(b, prefix_scores(t, row), index, 1);
    for (int i = 0; i * t->lanes < strip->width; i++) {
      Value old = loop_get(b, strip->sums[row][i]), next = loop_mad(b, weight, values[i], old);
      if (!all_rows_see_it) next = loop_select(b, loop_less(b, index, t->seen[row]), next, old);
      loop_set(b, strip->sums[row][i], next);
    }
  }
}

/* The same features of the next block's keys are fetched meanwhile. */
static void emit_strip(const PrefixTile *t, Value feature, int width) {
  LoopBuilder *b = t->b;
  const PrefixTask *task = t->task;
  Strip strip = {feature, width};
  Value homes[PREFIX_MOST_HEIGHT];
  for (int row = 0; row < t->height; row++) {
    homes[row] =
        loop_advance(b, prefix_entry(t, task->rows.sums, row, task->variant->features), feature);
    for (int at = 0; at < width; at += t->lanes)
      strip.sums[row][at / t->lanes] =
          loop_variable(b, loop_mul(b, loop_load(b, homes[row], loop_int(at), t->lanes),
                                    loop_load(b, t->rescales, loop_int(row), 1)));
  }
  Value ahead = loop_add(b, t->first, t->most);
  ahead = loop_select(b, loop_less(b, ahead, task->key_count), ahead, t->first);
  Value index = loop_for(b, loop_int(0), t->fewest, loop_int(1));
  Point next = prefix_at_key(t, loop_add(b, ahead, index));
  prefix_prefetch(t, &next, PREFIX_DEPTH, feature, width);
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

void prefix_emit_sums(const PrefixTile *t) {
  int features = t->task->variant->features;
  /* A single row uses each value at once, and so needs no register for it. */
  int vectors = t->height == 1 ? MOST_VECTORS : (int)min_i64(prefix_row_vectors(t), MOST_VECTORS);
  int width = vectors * t->lanes;
  int whole = features / width * width;
  if (whole) {
    emit_strip(t, loop_for(t->b, loop_int(0), loop_int(whole), loop_int(width)), width);
    loop_end(t->b);
  }
  if (whole < features) emit_strip(t, loop_int(whole), features - whole);
}
