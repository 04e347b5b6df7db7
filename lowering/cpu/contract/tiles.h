/* A contraction as a matrix product in register tiles.
 *
 * One factor moves along the rows and the other along the columns; the inner axes are the depth,
 * and the remaining outer axes the batch. A task takes a block of rows and of columns. For each
 * block of the depth it packs the column factor into panels, which stay in the second-level cache,
 * and multiplies them by one strip of rows after another. The row factor is broadcast element by
 * element from where it lies, so its strides can be anything. */
#pragma once

#include "lowering/cpu/contract/factor.h"
#include "lowering/cpu/contract/offsets.h"

/* How a strip of the row factor is copied, if it has casts or wastes most of each cache line. */
typedef enum Staging { STAGE_NOTHING, STAGE_ALONG_DEPTH, STAGE_ALONG_ROWS, STAGE_SINGLY } Staging;

typedef struct TileVariant {
  int32_t row_side; /* which factor moves along the rows */
  uint32_t row_axes;
  int32_t column_axis;
  int32_t lanes, height, vectors; /* a tile is `height` rows of `vectors` vectors */
  int32_t depth_is_even[2];       /* for each side */
  int32_t packs_across;           /* the column factor is read along the depth, and transposed */
  int32_t staging;
  /* The results lie along the rows, which every access but the factors' walks evenly. */
  int32_t stores_across;
} TileVariant;

typedef enum TileParameter { TILE_DEPTH_BLOCK, TILE_PARAMETER_COUNT } TileParameter;

/* The dimensions of the group id. Each is shared out evenly, in whole tiles. */
typedef enum TileDimension { TILE_COLUMNS, TILE_ROWS, TILE_BATCH } TileDimension;

/* The limits of one task, which size its private arrays. */
enum {
  TILE_MOST_ROWS = 1024,
  TILE_MOST_COLUMNS = 1024,
  TILE_MOST_DEPTH = 1024,
  TILE_MOST_BYTES = 1 << 20, /* of its panels, and of its sums */
  TILE_MOST_HEIGHT = 8,
  TILE_MOST_VECTORS = 4,
};

extern const Schedule cpu_tiles;

static inline int tile_width(const TileVariant *variant) {
  return variant->vectors * variant->lanes;
}

static inline uint32_t tile_batch_axes(const Fusion *fusion, const TileVariant *variant) {
  return fusion_outer_axes(fusion) & ~variant->row_axes & ~(1u << variant->column_axis);
}

/* What the parts of the emitter share. */
typedef struct TileTask {
  const Body *body;
  const TileVariant *variant;
  Factor row_factor, column_factor;
  Point batch;
  Range rows, columns, depth;
  Value column_count, depth_count;
  Value panels; /* each is `panel_pitch` times the tile's width: a line for each depth */
  Value panel_pitch;
  Value sums; /* of a strip: `height` rows, `sums_pitch` apart */
  Value sums_pitch;
} TileTask;

/* Of a factor, along the task's block of the depth. */
Offsets tile_depth_offsets(const TileTask *task, int side);

/* Fills the panels. Columns past the last hold values that no result depends on. */
void tile_pack(const TileTask *task);

/* Where a strip's elements of the row factor are: at rows[row][offset of the depth]. */
typedef struct Strip {
  Value rows[TILE_MOST_HEIGHT];
  Offsets depths;
} Strip;

/* Copies a strip as the variant says, and returns the copy. It has `height` rows. */
Strip tile_stage(const TileTask *task, const Strip *strip, Value height);

/* Makes the fusion's stores from the sums of the `height` rows that begin at row `top`. */
void tile_store_sums(const TileTask *task, Value top, Value height);
