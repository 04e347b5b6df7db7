/* A contraction as a matrix product in register tiles.
 *
 * One factor moves along the rows and the other along the columns; the inner axes are the depth,
 * and the remaining outer axes the batch. A task takes a block of rows and of columns. For each
 * block of the depth it multiplies panels of the column factor, which stay in the second-level
 * cache, by one strip of rows after another. The row factor is broadcast element by element from
 * where it lies, so its strides can be anything.
 *
 * A task packs those panels for itself, unless all of them are kept from an earlier run. The same
 * kernel does both, and fills the kept panels too, so keeping compiles nothing and changes no bit.
 *
 * A crossed product copies its strips, so with kept panels the roles change: the copies stay in
 * the cache, and the task's columns stream past them in narrow blocks.
 */
#pragma once

#include "lowering/cpu/contract/factor.h"
#include "lowering/cpu/contract/registers.h"
#include "lowering/cpu/decode/decoding.h"

/* How the column factor is read. Packing does not pay for a few rows. */
typedef enum Reading {
  READ_PACKED,     /* in vectors along the columns, into panels */
  READ_TRANSPOSED, /* in vectors along the depth, into panels */
  READ_IN_PLACE,   /* in vectors along the columns, by the tile itself */
  READ_DOTS,       /* in vectors along the depth, by a tile of dot products */
} Reading;

/* How a strip of the row factor is copied, if it has casts or wastes most of each cache line. */
typedef enum StripCopy { COPY_NOTHING, COPY_ALONG_DEPTH, COPY_ALONG_ROWS, COPY_SINGLY } StripCopy;

typedef struct TileVariant {
  int32_t row_side; /* which factor moves along the rows */
  uint32_t row_axes;
  int32_t column_axis;
  TileShape shape;
  int32_t depth_is_even[2]; /* for each side */
  int32_t reading, strip_copy;
  /* The row factor moves along the columns too, so it is read in vectors. */
  int32_t is_depthwise;
  int32_t group_width; /* or 0: see groups.h */
  /* If neighbouring rows of it share most of a line of their windows: see sliding.c. */
  int32_t window_width;
  /* If the results lie along the rows: the last row axes, which the epilogue walks evenly. */
  uint32_t run_axes;
  int32_t prefetches;
  /* The column factor moves along the results' last axis alone, as a weight does. It is mostly
   * kept, so its panels are worth prefetching. */
  int32_t is_like_weight;
  int32_t may_keep;           /* the last access is for kept panels */
  int32_t pairs_depths;       /* see lines.h */
  int32_t is_crossed;         /* see crossed.h */
  int32_t finishes_tiles;     /* see finish.h */
  int32_t finishes_any_depth; /* if not, finished tiles have one block of it */
  Decoding decoding;
} TileVariant;

typedef enum TileParameter {
  TILE_DEPTH_BLOCK,  /* a multiple of tile_square_depth */
  TILE_COLUMN_BLOCK, /* whole wide tiles, for the kept panels of a crossed product */
  TILE_PREFETCHES,   /* whether the operands are too large to be in cache */
  TILE_STORED_ROWS,  /* how many one epilogue takes: whole strips */
  TILE_PANELS,       /* a PanelSource */
  TILE_PARAMETER_COUNT
} TileParameter;

/* The first two are what ARGUMENT_IS_KEPT gives. */
typedef enum PanelSource { PANELS_PRIVATE, PANELS_KEPT, PANELS_TO_KEEP } PanelSource;

/* The dimensions of the group id. Each is shared out evenly, in whole tiles. */
typedef enum TileDimension { TILE_COLUMNS, TILE_ROWS, TILE_BATCH, TILE_DIMENSIONS } TileDimension;

/* The limits of one task, which size its private arrays. */
enum {
  TILE_MOST_ROWS = 1024,
  TILE_MOST_COLUMNS = 1024,
  TILE_MOST_DEPTH = 512, /* dot products have no such limit */
  TILE_SUMS_BYTES = 1 << 20,
  TILE_PANEL_BYTES = 1 << 20,
};

/* A sliding strip's sums, a line of weights and a vector of the image fit in 16 registers. */
enum { TILE_SLIDING_HEIGHT = 7, TILE_WIDEST_WINDOW = 7 };

extern const Schedule cpu_tiles, cpu_depthwise;

static inline bool tile_packs(const TileVariant *variant) {
  return variant->reading <= READ_TRANSPOSED;
}

/* The depths in as many lines as a vector has lanes. */
static inline int tile_square_depth(const TileVariant *variant) {
  return variant->shape.lanes << variant->pairs_depths;
}

static inline bool tile_decodes(const TileVariant *variant) {
  return variant->decoding.column_axes != 0;
}

static inline uint32_t tile_column_axes(const TileVariant *variant) {
  return tile_decodes(variant) ? variant->decoding.column_axes : 1u << variant->column_axis;
}

static inline uint32_t tile_batch_axes(const Fusion *fusion, const TileVariant *variant) {
  return fusion_outer_axes(fusion) & ~variant->row_axes & ~tile_column_axes(variant);
}

/* Runs of memory that will soon be needed. It is empty if it has no corner. */
typedef struct Prefetch {
  Value corner, runs, run_stride, run_length, runs_per_step;
  Variable next_run;
} Prefetch;

/* The panel of the tile at the task's column c starts at base + c * pitch. Its lines are as long as
 * the tile is wide, and the block of the depth starts at line `first_line`. */
typedef struct Panels {
  Value base, pitch, first_line;
  Value are_kept;  /* no value if they never are */
  Value next_line; /* where kept ones have the NextBlock */
} Panels;

/* Where the block that a thread mostly takes after this one begins. */
typedef struct NextBlock {
  Value column, depth;
  Value is_of_this_product; /* and not of the batch's next */
} NextBlock;

/* What the parts of the emitter share. */
typedef struct TileTask {
  const Body *body; /* in which the last column axis has the extent of them all */
  const TileVariant *variant;
  ScalarType type;
  Factor row_factor, column_factor;
  const Body *whole_body; /* in which each has its own */
  Point batch;
  Range all_columns;
  TileColumns columns; /* of this block */
  Range rows, depth;
  Value column_count, depth_count, line_count;
  Offsets row_depths, column_depths; /* of each factor, along the block of the depth */
  NextBlock next;                    /* if it has panels */
  Panels panels;
  Prefetch next_source; /* of the next block's panels, if they are not kept */
  Value prefetch_period;
  Value lookahead;            /* for lookahead_share, if they are */
  Value rows_ahead;           /* from a row to the one whose epilogue it prefetches */
  Value sums;                 /* of a strip: `height` rows, `columns.padded` apart */
  Value may_cross;            /* whether any tile of this block could be crossed */
  Value are_balanced;         /* whether an earlier block of the columns made the records */
  Value balanced;             /* that strip's record, in a crossed product */
  const Value *epilogue_rows; /* from finish_list_rows */
  const Body *row_bodies;     /* from finish_start_rows */
} TileTask;

static inline int tile_element_bytes(const TileTask *task) {
  return type_bits(task->type) / 8;
}

/* Where a strip's elements of the row factor are. */
typedef struct Strip {
  Value base;
  Offsets rows, depths;
  Value top, height; /* within the task */
} Strip;

/* A table of where an access has each row of the task. The last is repeated, for a short strip. */
Value tile_list_rows(const TileTask *task, int access);

/* Call it just before the loop that uses the pointers. If they live any longer, the register
 * allocator spills them in that very loop. */
void tile_point_to_rows(const TileTask *task, const Strip *strip, Value *rows);

/* Where the column factor has the task's column `column`, but for the depth. */
Value tile_column_address(const TileTask *task, Value column);

/* Where the block of the depth starts in the panel of a tile. */
Value tile_panel(const TileTask *task, TilePlace place);

/* Fills the panels. Columns past the last hold values that no result depends on. */
void tile_pack(const TileTask *task);

/* Strips that lie along the rows share cache lines, so they are fetched and copied in bands. */
enum { TILE_BAND_STRIPS = 4 };

/* How many strips of its band come before this one. */
Value tile_place_in_band(const TileTask *task, const Strip *strip);

/* Copies a strip as the variant says, and returns the copy. The strips come in order. */
Strip tile_copy_strip(const TileTask *task, const Strip *strip);

/* Adds to the sums of all the task's columns, or finishes them. `prefetch` takes a step for each
 * tile. */
void tile_multiply(const TileTask *task, const Strip *strip, const Prefetch *prefetch);

/* The same for the next `count` rows, of a variant with windows.
 * They are within one run of the last row axis. */
void tile_slide(const TileTask *task, const Odometer *rows, Value count);

/* Makes the fusion's stores from the sums of the `height` rows that begin at row `top`. The strips
 * come in order, and `rows` follows them. */
void tile_store_sums(const TileTask *task, const Odometer *rows, Value top, Value height);
