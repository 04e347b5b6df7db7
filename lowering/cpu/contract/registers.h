/* A tile of sums in registers, and the loop that multiplies some rows by a panel into it.
 *
 * Columns are cut into tiles of `vectors` vectors, and the last few have one fewer, so that none
 * overhangs by a whole vector. A tile's panel has a line of its vectors for each depth. */
#pragma once

#include "lowering/cpu/contract/offsets.h"

enum { TILE_MOST_HEIGHT = 8, TILE_MOST_VECTORS = 3, TILE_DOT_COLUMNS = 4 };

typedef struct TileShape {
  int32_t lanes, height, vectors;
  int32_t unroll;       /* of the depth */
  int32_t short_height; /* of a second wide tile for the last few rows, or 0 */
} TileShape;

/* For a product with this many columns. */
TileShape tile_shape(const Target *target, int64_t element_bytes, int64_t columns);

/* What that shape becomes against the panels of a weight. */
TileShape tile_shape_for_weight(const Target *target, TileShape shape);

static inline int64_t tile_count(const TileShape *shape, int64_t columns) {
  return divide_up(columns, (int64_t)shape->vectors * shape->lanes);
}

/* The rows that tiles compute to cover these. */
static inline int64_t tile_rows_computed(const TileShape *shape, int64_t rows) {
  int64_t last = rows % shape->height;
  return last <= shape->short_height && last > 0 ? rows - last + shape->short_height
                                                 : round_up(rows, shape->height);
}

/* This task's share of `extent` along a dimension of the group id. It begins at a multiple of
 * `unit`. */
Range range_of_task(const Body *body, int dimension, Value extent, int unit);

/* One task's whole tiles. */
typedef struct TileColumns {
  Range range;     /* it ends at the last column */
  Value padded;    /* their number, up to a whole vector */
  Value wide_part; /* how many of them are in wide tiles; it may be past either end */
} TileColumns;

/* Where the wide tiles end, counted from the task's first column. */
Value tile_wide_end(LoopBuilder *b, const TileColumns *columns);

TileColumns tile_share_columns(LoopBuilder *b, const TileShape *shape, Value columns, Value index,
                               Value count);

/* Opens a loop over blocks of `width` of the columns, which is a multiple of a wide tile's. The
 * last block also has the narrow tiles. */
TileColumns tile_open_blocks(LoopBuilder *b, const TileColumns *columns, Value width);

/* Walks the tiles. The C loop's body runs once for each width that is emitted. */
typedef struct TileWalk {
  LoopBuilder *b;
  const TileShape *shape;
  const TileColumns *columns;
  int width;    /* in vectors; 0 before the first */
  Value column; /* the tile's first, counted from the task's first */
} TileWalk;

bool tile_walk_next(TileWalk *walk);

/* Where the task's column `column`, which starts a vector, lies in its tile. */
typedef struct TilePlace {
  Value start, width; /* of the tile, in columns */
} TilePlace;

TilePlace tile_place(LoopBuilder *b, const TileShape *shape, const TileColumns *columns,
                     Value column);

typedef struct Tile {
  LoopBuilder *b;
  int height, width, lanes, unroll;
  Variable sums[TILE_MOST_HEIGHT][TILE_DOT_COLUMNS];
  bool pairs_depths; /* each lane of a factor is two bfloat16 */
} Tile;

Tile tile_of_zeros(LoopBuilder *b, ScalarType type, const TileShape *shape, int width);

/* The same sums, but only `width` vectors of them. */
Tile tile_slice(const Tile *tile, int first, int width);

/* Adds x * others[i] to each sum i of a row. */
void tile_add_products(const Tile *tile, int row, Value x, const Value *others);

/* Memory to ask for while a tile multiplies: `step` more bytes for each depth. */
typedef struct Lookahead {
  Value start, step;
} Lookahead;

/* The share of a panel, `depth` deep and as wide as the tile, that falls to the tile whose first
 * row is the task's row `top`. */
Lookahead lookahead_share(const Tile *tile, Value panel, Value depth, Value top,
                          Value rows_reciprocal);

/* What lookahead_share takes for a task of so many rows. With `is_on` false, it stays at the start.
 */
Value lookahead_reciprocal(LoopBuilder *b, const TileShape *shape, Value rows, Value is_on);

typedef struct TileOperands {
  Value rows[TILE_MOST_HEIGHT];
  Offsets depths; /* along each row */
  Value panel;
  Lookahead ahead;                    /* if its start exists */
  Value exponents[TILE_MOST_VECTORS]; /* if they exist, they are added to the panel's bits */
  bool folds_broadcasts;              /* it loads a row's element again for each use */
} TileOperands;

void tile_load_line(const Tile *tile, const TileOperands *operands, Value depth, Value *vectors);
/* Gives each vector of the tile a row's element, in all lanes. */
void tile_load_element(const Tile *tile, const TileOperands *operands, int row, Value offset,
                       Value *x);
void tile_multiply_line(const Tile *tile, const TileOperands *operands, Value depth);

/* The range is not empty. */
void tile_multiply_panel(const Tile *tile, const TileOperands *operands, Range depth);

/* The same, for a range that the unrolling divides. */
void tile_multiply_steps(const Tile *tile, const TileOperands *operands, Range depth);

/* Sets the sums from rows that are `pitch` apart. */
void tile_load(const Tile *tile, Value sums, Value pitch);

/* Adds such rows to them. */
void tile_add_stored(const Tile *tile, Value sums, Value pitch);

/* Stores the rows `pitch` apart. If `adds` exists and is true, adds them to what is there. */
void tile_store(const Tile *tile, Value sums, Value pitch, Value adds);
