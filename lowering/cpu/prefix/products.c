/* Emits the products of a tile's queries with its keys. */
#include "lowering/cpu/prefix/tile.h"

enum {
  /* The lanes of this many products are added up together, into one short vector. */
  KEYS_TOGETHER = 4,
  DEPTH_UNROLL = 4,
};

/* In each run of four lanes: the halves of x added, and those of y, in turns of `run` lanes. x86
 * has an instruction for adding neighbours instead, but it is slower than these three. */
static Value fold(LoopBuilder *b, Value x, Value y, int run) {
  int lows[LOOP_MAX_LANES], highs[LOOP_MAX_LANES];
  for (int lane = 0; lane < x.lanes; lane++) {
    lows[lane] = lane / 4 * 4 + (run == 1 ? lane / 2 : lane) % 2 + (lane & run ? x.lanes : 0);
    highs[lane] = lows[lane] + 2;
  }
  return loop_add(b, loop_shuffle(b, x, y, lows, x.lanes), loop_shuffle(b, x, y, highs, x.lanes));
}

/* The products of the tile's rows with some keys, lane by lane. */
typedef struct Dots {
  const Point *keys;
  int count;
  Variable sums[PREFIX_MOST_HEIGHT][KEYS_TOGETHER];
} Dots;

static void add_products(const PrefixTile *t, const Dots *dots, Value feature, int count) {
  const PrefixVariant *variant = t->task->variant;
  Value keys[KEYS_TOGETHER];
  for (int i = 0; i < dots->count; i++)
    keys[i] =
        prefix_load(t->task, &dots->keys[i], variant->terms.key, PREFIX_DEPTH, feature, count);
  for (int row = 0; row < t->height; row++) {
    Value query = loop_load(t->b, prefix_entry(t, t->task->rows.queries, row, variant->depth),
                            feature, t->lanes);
    for (int i = 0; i < dots->count; i++)
      loop_set(t->b, dots->sums[row][i],
               loop_mad(t->b, query, keys[i], loop_get(t->b, dots->sums[row][i])));
  }
}

static Dots multiply_keys(const PrefixTile *t, const Point *keys, int count) {
  int depth = t->task->variant->depth, step = DEPTH_UNROLL * t->lanes, whole = depth / step * step;
  Dots dots = {keys, count};
  for (int row = 0; row < t->height; row++)
    for (int i = 0; i < count; i++)
      dots.sums[row][i] = loop_variable(t->b, t->zero);
  Value feature = loop_for(t->b, loop_int(0), loop_int(whole), loop_int(step));
  for (int at = 0; at < step; at += t->lanes)
    add_products(t, &dots, loop_add(t->b, feature, loop_int(at)), t->lanes);
  loop_end(t->b);
  for (int at = whole; at < depth; at += t->lanes)
    add_products(t, &dots, loop_int(at), depth - at);
  return dots;
}

/* The last key stands in for those after it. The values of the same keys are fetched meanwhile. */
void prefix_emit_products(const PrefixTile *t) {
  LoopBuilder *b = t->b;
  Value last = loop_sub(b, t->most, loop_int(1));
  Value index = loop_for(b, loop_int(0), t->most, loop_int(KEYS_TOGETHER));
  Point keys[KEYS_TOGETHER];
  for (int i = 0; i < KEYS_TOGETHER; i++) {
    keys[i] =
        prefix_at_key(t, loop_add(b, t->first, loop_min(b, loop_add(b, index, loop_int(i)), last)));
    Point ahead = prefix_at_key(t, loop_add(b, t->first, loop_add(b, index, loop_int(i))));
    prefix_prefetch(t, &ahead, PREFIX_FEATURES, loop_int(0), t->task->variant->features);
  }
  Value pairs[PREFIX_MOST_HEIGHT][KEYS_TOGETHER / 2] = {0};
  int count = prefix_row_vectors(t) >= KEYS_TOGETHER ? KEYS_TOGETHER : 2;
  for (int first = 0; first < KEYS_TOGETHER; first += count) {
    Dots dots = multiply_keys(t, keys + first, count);
    for (int row = 0; row < t->height; row++)
      for (int i = 0; i < count; i += 2)
        pairs[row][(first + i) / 2] =
            fold(b, loop_get(b, dots.sums[row][i]), loop_get(b, dots.sums[row][i + 1]), 1);
  }
  for (int row = 0; row < t->height; row++) {
    Value sums = fold(b, pairs[row][0], pairs[row][1], 2);
    for (int half = sums.lanes / 2; half >= KEYS_TOGETHER; half /= 2)
      sums = loop_add(b, loop_slice(b, sums, 0, half), loop_slice(b, sums, half, half));
    loop_store(b, prefix_scores(t, row), index, sums);
  }
  loop_end(b);
}
