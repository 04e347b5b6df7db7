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

/* How the column factor is read. Packing does not pay for a few rows. */
typedef enum Reading {
  READ_PACKED,     /* in vectors along the columns, into panels */
  READ_TRANSPOSED, /* in vectors along the depth, into panels */
  READ_IN_PLACE,   /* in vectors along the columns, by the tile itself */
  READ_DOTS,       /* in vectors along the depth, by a tile of dot products */
} Reading;

/* How a strip of the row factor is copied, if it has casts or wastes most of each cache line. */
typedef enum Staging { STAGE_NOTHING, STAGE_ALONG_DEPTH, STAGE_ALONG_ROWS, STAGE_SINGLY } Staging;

typedef struct TileVariant {
  int32_t row_side; /* which factor moves along the rows */
  uint32_t row_axes;
  int32_t column_axis;
  /* A tile is `height` rows of `vectors` vectors, or of one fewer near the end of the columns. */
  int32_t lanes, height, vectors;
  int32_t depth_is_even[2]; /* for each side */
  int32_t reading, staging;
  /* If the results lie along the rows: the last row axes, which the epilogue walks evenly. */
  uint32_t run_axes;
  int32_t prefetches;
} TileVariant;

typedef enum TileParameter {
  TILE_DEPTH_BLOCK, /* a multiple of the lanes */
  TILE_PREFETCHES,  /* whether the operands are too large to be in cache */
  TILE_PARAMETER_COUNT
} TileParameter;

/* The dimensions of the group id. Each is shared out evenly, in whole vectors and strips. */
typedef enum TileDimension { TILE_COLUMNS, TILE_ROWS, TILE_BATCH } TileDimension;

/* The limits of one task, which size its private arrays. */
enum {
  TILE_MOST_ROWS = 1024,
  TILE_MOST_COLUMNS = 1024,
  TILE_MOST_DEPTH = 512, /* dot products have no such limit */
  TILE_SUMS_BYTES = 1 << 20,
  TILE_PACKED_LINE_BYTES = 2048, /* of one depth, in all of the panels */
  /* In vectors. A constant saves the tile two registers, and this one spreads shallow panels over
   * the sets of each cache. */
  TILE_PANEL_PITCH = TILE_MOST_DEPTH + 65,
  TILE_MOST_HEIGHT = 8,
  TILE_MOST_VECTORS = 3,
  TILE_DOT_COLUMNS = 4,
};

extern const Schedule cpu_tiles;

static inline bool tile_packs(const TileVariant *variant) {
  return variant->reading <= READ_TRANSPOSED;
}

static inline uint32_t tile_batch_axes(const Fusion *fusion, const TileVariant *variant) {
  return fusion_outer_axes(fusion) & ~variant->row_axes & ~(1u << variant->column_axis);
}

/* Runs of memory that will soon be needed. It is empty if it has no corner. */
typedef struct Prefetch {
  Value corner, runs, run_stride, run_length, runs_per_step;
  Variable next_run;
} Prefetch;

/* What the parts of the emitter share. */
typedef struct TileTask {
  const Body *body;
  const TileVariant *variant;
  ScalarType type;
  Factor row_factor, column_factor;
  Point batch;
  Range rows, columns, depth;
  Value column_count, depth_count;
  Offsets row_depths, column_depths; /* of each factor, along the block of the depth */
  Value panels;                      /* each has a vector of columns for each depth */
  Prefetch next_panels;
  Value prefetch_period;
  Value sums; /* of a strip: `height` rows, `sums_pitch` apart */
  Value sums_pitch;
} TileTask;

static inline int tile_element_bytes(const TileTask *task) {
  return type_bits(task->type) / 8;
}

/* Where a strip's elements of the row factor are. */
typedef struct Strip {
  Value base;
  Offsets rows, depths;
} Strip;

/* Call it just before the loop that uses the pointers. If they live any longer, the register
 * allocator spills them in that very loop. */
void tile_point_to_rows(const TileTask *task, const Strip *strip, Value *rows);

/* Where the column factor has the task's column `column`, but for the depth. */
Value tile_column_address(const TileTask *task, Value column);

/* Where the panel that starts at the task's column `column` has its vector for `depth`. */
Value tile_panel_line(const TileTask *task, Value column, Value depth);

/* Fills the panels. Columns past the last hold values that no result depends on. */
void tile_pack(const TileTask *task);

/* Copies a strip as the variant says, and returns the copy. It has `height` rows. */
Strip tile_stage(const TileTask *task, const Strip *strip, Value height);

/* Adds to the sums from the task's column `column` on, and returns how many columns it did. */
Value tile_multiply(const TileTask *task, const Strip *strip, Value column);

/* Makes the fusion's stores from the sums of the `height` rows that begin at row `top`. */
void tile_store_sums(const TileTask *task, Value top, Value height);
