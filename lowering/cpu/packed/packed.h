/* Sums whose terms unpack bits, such as products with quantised weights, in register tiles.
 *
 * Vectors run along the last outer axis, a band, along which all that a term loads is contiguous or
 * still. A tile is a few vectors for each of a few items. What a term computes for a vector alone,
 * such as the decoding of a weight, serves all the items, and what it loads for an item serves all
 * the vectors. The inner axes that pick bits are unrolled, so that every shift is a constant. */
#pragma once

#include "lowering/schedule/body.h"

enum { PACKED_MOST_ITEMS = 8, PACKED_MOST_VECTORS = 4, PACKED_MOST_STEPS = 32 };

typedef struct PackedVariant {
  int32_t band_axis, band; /* and its extent */
  int32_t item_axis;       /* NONE if there is one item */
  int32_t lanes, vectors, items;
  int32_t streams; /* how many bands a task reads at once */
  int32_t prefetches;
  uint32_t unrolled_axes;
  int32_t extents[LT_MAX_RANK]; /* of those */
} PackedVariant;

/* The dimensions of the group id. Each is shared out evenly. */
typedef enum PackedDimension { PACKED_BANDS, PACKED_ITEMS } PackedDimension;

extern const Schedule cpu_packed;

/* False, having done nothing, if the fusion is not of this kind. */
bool packed_schedule(Planner *planner, const Fusion *fusion);

/* The outer axes that are neither the band nor the items. */
static inline uint32_t packed_band_axes(const Fusion *fusion, const PackedVariant *variant) {
  uint32_t items = variant->item_axis == NONE ? 0 : 1u << variant->item_axis;
  return fusion_outer_axes(fusion) & ~items & ~(1u << variant->band_axis);
}

/* Into how many digits a PRIM_DOT_BYTES cuts its codes, each with sums of its own. A pair of
 * products of whole bytes does not fit 16 bits. */
static inline int packed_digits(const Target *target, const Expr *dot) {
  return dot->attribute == 8 && !target->has_byte_dots ? 2 : 1;
}

/* A value for each item and vector of a tile. */
typedef struct Grid {
  Value at[PACKED_MOST_ITEMS][PACKED_MOST_VECTORS];
} Grid;

/* A tile at some indices of the inner axes. */
typedef struct PackedTile {
  const Body *body;
  const PackedVariant *variant;
  Point items[PACKED_MOST_ITEMS];     /* with no index in the band */
  Point vectors[PACKED_MOST_VECTORS]; /* with no item */
} PackedTile;

/* The body of the loop runs for each item and vector. */
#define FOR_GRID(tile, item, vector)                                                               \
  for (int item = 0; item < (tile)->variant->items; item++)                                        \
    for (int vector = 0; vector < (tile)->variant->vectors; vector++)

/* The tile at an index of an inner axis, with as much of `expr`, unless that is NONE, as
 * the index allows. */
PackedTile packed_tile_at(const PackedTile *tile, int axis, Value index, int expr);

/* The same value everywhere. */
Grid packed_grid_of(Value value);

/* Adds to `sums` the sum of expression `index` over the unrolled axes. */
void packed_add_steps(const PackedTile *tile, int16_t index, Grid *sums);
