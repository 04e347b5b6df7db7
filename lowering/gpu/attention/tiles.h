/* The kernel that completes some of an attention's sinks.
 *
 * A group keeps to a block of lines, and sweeps along the other side of the scores, a square tile
 * at a time. The lines are the rows, unless the product sums along those. */
#pragma once

#include "lowering/gpu/attention/attention.h"
#include "lowering/gpu/grid.h"
#include "support/integers.h"

enum {
  /* An item has a square of a tile, whose rows are vectors. */
  TILE_LANES = 4,
  TILE_ITEMS_ACROSS = 16,
  TILE_SIDE = TILE_ITEMS_ACROSS * TILE_LANES,
  /* How far along its sum a multiplication goes between barriers. */
  TILE_PANEL_DEPTH = 16,
  /* Rows of local memory are padded, so that a column falls in different banks. */
  TILE_PITCH = TILE_SIDE + TILE_LANES,
  /* Tasks that take other features compute the same scores again. More would not fit in registers.
   */
  TILE_MOST_FEATURE_TILES = 2,
};

/* The fusion's inner axis is the product's features, so its stores for each row are of totals. */
typedef struct TilesVariant {
  int32_t is_small, line_axis, sweep_axis;
  int32_t peak, product, is_skipped; /* expressions, or NONE */
  int32_t feature_tiles;             /* of the product, that one task takes */
} TilesVariant;

bool tiles_fit(const Target *target, lt_dtype dtype);

/* The variant need only have the axes of the rows and the keys, and its expressions. */
void tiles_launch(Planner *planner, Fusion *fusion, TilesVariant variant);

/* A stretch of one axis. */
typedef struct Span {
  int axis;
  Value first;
} Span;

typedef struct Tiles {
  Grid grid;
  lt_dtype dtype;  /* of the contractions */
  Value left;      /* local memory: TILE_SIDE lines, of a source's factor or of the weights */
  Value right;     /* local memory: a panel of the other factor, with a row for each term */
  Value top, side; /* where this item's square begins in a tile */
  Point batch;
} Tiles;

/* `offset` further on. Past the end of the axis, it is the last position again. */
Point tiles_at(const Tiles *tiles, const Point *parent, Span span, Value offset);
Value tiles_is_inside(const Tiles *tiles, Span span, Value offset);

/* Each adds to the rows of this item's square. Every item of the group must call them. */

/* x . y along `depth_axis`, where x moves along the lines and y along the columns. */
void tiles_multiply_source(const Tiles *tiles, const Variable *sums, int x, int y, Span lines,
                           Span columns, int depth_axis);

/* The weights in `left` times `values`. If `is_guarded`, a weight of -0.0 is left out. */
void tiles_multiply_weights(const Tiles *tiles, const Variable *sums, int values, Span terms,
                            Span features, bool is_guarded);
