/* Winograd's inner product, which moves a third of a product's work to adders that would be idle:
 *
 *   x0 y0 + x1 y1 = (x0 + y1)(x1 + y0) - x0 x1 - y0 y1
 *
 * The last two terms belong to one row and to one column, so their sums, the corrections, are made
 * once for each. A round of six depths has two such crossed pairs and two plain products: four
 * additions and four multiply-adds. The second pair subtracts, so that the corrections stay small.
 *
 * Adding x to y keeps the bits of both only if they are of one size. So for each block of the
 * depth, every row and column is scaled by a power of two to a root mean square near 1. A strip or
 * a panel that would still lose accuracy is unfit, and its tiles give the plain product's bits. */
#pragma once

#include "lowering/cpu/contract/tiling.h"

enum {
  CROSSED_ROUND = 6,
  /* A block of a panel begins with a line of corrections and a line of scales, and ends with a
   * round of zeros. */
  CROSSED_HEAD_LINES = 2,
  CROSSED_SPARE_LINES = CROSSED_HEAD_LINES + CROSSED_ROUND,
  /* Up to here, memory sets the pace, and the strips are multiplied plainly. */
  CROSSED_FEW_ROWS = 16,
  CROSSED_MOST_ROWS = 256, /* of a task with several blocks of columns */
};

/* What each block of the depth adds to a panel. */
static inline int tile_spare_lines(const TileVariant *variant) {
  return variant->is_crossed ? CROSSED_SPARE_LINES : 0;
}

/* Makes the product a crossed one, if the CPU, the settings and the shapes suit that. */
void crossed_choose(const Target *target, const Fusion *fusion, Tiling *tiling);

/* What that would leave of the tiling's cycles. */
double crossed_share_of_time(const Target *target, const Fusion *fusion, const Tiling *tiling);

/* Adds the correction of the elements at a round's `depth` and the next, if those are a pair. */
Value crossed_correct(LoopBuilder *b, Value corrections, int depth, Value first, Value second);

/* Powers of two, for each lane. */
typedef struct Scales {
  Value to_unit, back;
  Value are_safe; /* the sum was finite, and far from both ends of the range */
} Scales;

Scales crossed_scales(const TileTask *task, Value sum_of_squares);

/* Scales the wide tiles of the panels that were just packed, and writes their heads. */
void crossed_balance_panels(const TileTask *task);

/* Whether it is worth scaling the strips: they are enough, and some panel is fit. */
Value crossed_is_worthwhile(const TileTask *task);

/* The head of the block at `panel`. Only the corrections of an unfit one are NaN. */
Value crossed_corrections(const Tile *tile, Value panel, int vector);
Value crossed_column_scales(const Tile *tile, Value panel, int vector);

/* Where the record of a scaled strip has its parts. The first two have an element for each row,
 * and the last for each row at each depth. That of an unfit strip has only corrections, which are
 * NaN. */
enum {
  RECORD_CORRECTIONS = 0,
  RECORD_SCALES = TILE_MOST_HEIGHT,
  RECORD_ROWS = 2 * TILE_MOST_HEIGHT,
};

/* Returns the strip's record, which it makes unless the task's strips `are_balanced`. */
Value crossed_balance_strip(const TileTask *task, const Strip *strip);

static inline Strip crossed_rows(LoopBuilder *b, Value record) {
  return (Strip){loop_advance(b, record, loop_int(RECORD_ROWS)),
                 {loop_int(0), loop_int(1)},
                 {loop_int(0), loop_int(TILE_MOST_HEIGHT)}};
}

Value crossed_are_fit(const Tile *tile, Value record, Value panel);

/* The sums start from the corrections, take rounds, and are scaled back. The range of the depth
 * begins at a round, and is not empty. */
void crossed_begin(const Tile *tile, Value record, Value panel);
void crossed_multiply(const Tile *tile, const TileOperands *operands, Range depth);
void crossed_end(const Tile *tile, Value record, Value panel);

/* Lets a plain tile read the panel as it was before it was scaled. */
void crossed_undo_scales(const Tile *tile, TileOperands *operands);
