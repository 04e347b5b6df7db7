/* A tile of a prefix attention: a few rows against one block of keys. */
#pragma once

#include "lowering/cpu/prefix/prefix.h"

enum {
  /* With 64 features of 16 bits, a block's keys and values fill half of a first-level cache. */
  PREFIX_KEY_BLOCK = 64,
  /* With two vectors for each row, it fills 16 registers. */
  PREFIX_MOST_HEIGHT = 6,
};

/* Widths are compiled in: a model has one, and the loops along it are only a few vectors long. */
typedef struct PrefixVariant {
  PrefixTerms terms;
  uint32_t sharing;
  int32_t depth, features;
  int32_t lanes, height; /* of a tile */
  int32_t prefetches;
} PrefixVariant;

/* The private arrays of a task, with an entry for each row. Entries are of whole vectors. */
typedef struct PrefixRows {
  Value queries;
  Value limits;
  Value peaks;  /* the highest score so far */
  Value totals; /* of the weights, lane by lane */
  Value sums;   /* of the weighted values */
} PrefixRows;

typedef struct PrefixTask {
  const Body *body;
  const PrefixVariant *variant;
  lt_dtype dtype;
  Point head; /* at the axes along which the keys or the values change */
  Value scale;
  Value key_count; /* the highest limit among its rows */
  PrefixRows rows;
} PrefixTask;

/* A term at the features from `first` on, as a whole vector. Lanes from `count` on are 0. */
Value prefix_load(const PrefixTask *task, const Point *at, int term, PrefixAxis axis, Value first,
                  int count);

/* Takes the rows from `top` on through those keys that they see in the block from `first` on. */
void prefix_emit_tile(const PrefixTask *task, Value top, Value first);

/* ---- For the parts of a tile. */

typedef struct PrefixTile {
  const PrefixTask *task;
  LoopBuilder *b;
  int lanes, height;
  Value zero; /* a vector */
  Value top, first;
  Value seen[PREFIX_MOST_HEIGHT]; /* by each row, of the block's keys */
  Value fewest, most;             /* of those */
  Value scores;   /* [height, PREFIX_KEY_BLOCK]: the products, then the scores, then the weights */
  Value rescales; /* [height]: from each row's old peak to its new one */
} PrefixTile;

Point prefix_at_key(const PrefixTile *t, Value key);

/* A row's entry in an array whose entries have `width` elements, rounded up to whole vectors. */
Value prefix_entry(const PrefixTile *t, Value array, int row, int width);

Value prefix_scores(const PrefixTile *t, int row);

/* Prefetches `count` features from `first` on, of whatever runs along that axis. */
void prefix_prefetch(const PrefixTile *t, const Point *key, PrefixAxis along, Value first,
                     int count);

/* How many vectors of sums each row can have in registers. With none to spare, LLVM spills one. */
static inline int prefix_row_vectors(const PrefixTile *t) {
  return (int)(t->task->body->target->vector_registers - 2) / (t->height + 1);
}

void prefix_emit_products(const PrefixTile *t);
void prefix_emit_sums(const PrefixTile *t);
