/* When a product is a crossed one, and the tile that multiplies it. */
#include "lowering/cpu/contract/crossed.h"

static const double TIME_OF_PLAIN = 0.85;

/* Scaling a row is shared among the columns, and scaling a sum back among the depths. Each takes
 * what crossing saves in this many. The number of rows plays no part, so that all batch sizes share
 * one kept weight. */
static bool is_large_enough(const Tiling *tiling) {
  const double break_even = 48;
  return break_even / (double)tiling->columns + break_even / (double)tiling->depth <= 1;
}

static bool has_rows_of_vectors(const Fusion *fusion, const TileVariant *variant) {
  const Access *rows = factor_access(fusion, variant->row_side);
  int axis = axes_last(fusion->inner);
  return rows->strides[axis] == 1 && (variant->depth_is_even[variant->row_side] ||
                                      fusion->extents[axis] % variant->shape.lanes == 0);
}

/* Its results are then symmetric to the bit. Rows and columns sum their corrections differently. */
static bool is_of_one_buffer(const Fusion *fusion) {
  return factor_access(fusion, 0)->buffer == factor_access(fusion, 1)->buffer;
}

static bool suits(const Target *target, const Fusion *fusion, const Tiling *tiling) {
  const TileVariant *variant = &tiling->variant;
  return target->has_spare_adders && target->allows_winograd && variant->is_like_weight &&
         tile_packs(variant) && is_large_enough(tiling) && factors_are_plain_float32(fusion) &&
         has_rows_of_vectors(fusion, variant) && !is_of_one_buffer(fusion);
}

double crossed_share_of_time(const Target *target, const Fusion *fusion, const Tiling *tiling) {
  return tiling->rows > CROSSED_FEW_ROWS && suits(target, fusion, tiling) ? TIME_OF_PLAIN : 1;
}

void crossed_choose(const Target *target, const Fusion *fusion, Tiling *tiling) {
  TileVariant *variant = &tiling->variant;
  if (!suits(target, fusion, tiling)) return;
  variant->is_crossed = true;
  /* Two lines of a panel, two elements of a row and their two sums leave room for no more. */
  variant->shape = (TileShape){variant->shape.lanes, TILE_MOST_HEIGHT, .vectors = 2, .unroll = 1,
                               .short_height = TILE_MOST_HEIGHT / 2};
  tiling->cycles *= TIME_OF_PLAIN;
}

/* The sign in the corrections of the pair that begins at this depth of a round, or 0. */
static int sign_of_pair(int depth) {
  return depth == 0 ? -1 : depth == 2 ? 1 : 0;
}

Value crossed_correct(LoopBuilder *b, Value corrections, int depth, Value first, Value second) {
  int sign = sign_of_pair(depth);
  if (!sign) return corrections;
  return loop_fma(b, sign < 0 ? loop_negate(b, first) : first, second, corrections);
}

static Value power_of_two(LoopBuilder *b, Value exponent) {
  return arithmetic_power_of_two(b, loop_add(b, exponent, loop_int(EXPONENT_BIAS)));
}

Scales crossed_scales(const TileTask *task, Value sum_of_squares) {
  LoopBuilder *b = task->body->b;
  Value mean = loop_div(b, sum_of_squares, loop_convert(b, task->depth_count, TYPE_F32));
  Value biased = loop_shift_right(b, loop_bitcast(b, mean, TYPE_I32), loop_int(MANTISSA_BITS));
  Value root = loop_shift_right(b, loop_sub(b, biased, loop_int(EXPONENT_BIAS - 1)), loop_int(1));
  return (Scales){power_of_two(b, loop_negate(b, root)), power_of_two(b, root),
                  loop_and(b, loop_greater(b, mean, loop_float(0x1p-100)),
                           loop_less(b, mean, loop_float(0x1p100)))};
}

static Value head_line(const Tile *tile, Value panel, int line, int vector) {
  int offset = ((line - CROSSED_HEAD_LINES) * tile->width + vector) * tile->lanes;
  return loop_advance(tile->b, panel, loop_int(offset));
}

Value crossed_corrections(const Tile *tile, Value panel, int vector) {
  return head_line(tile, panel, 0, vector);
}

Value crossed_column_scales(const Tile *tile, Value panel, int vector) {
  return head_line(tile, panel, 1, vector);
}

static Value load_vector(const Tile *tile, Value pointer) {
  return loop_load(tile->b, pointer, loop_int(0), tile->lanes);
}

Value crossed_are_fit(const Tile *tile, Value record, Value panel) {
  LoopBuilder *b = tile->b;
  Value first = loop_load(b, crossed_corrections(tile, panel, 0), loop_int(0), 1);
  first = loop_add(b, first, loop_load(b, record, loop_int(RECORD_CORRECTIONS), 1));
  return loop_equal(b, first, first);
}

void crossed_begin(const Tile *tile, Value record, Value panel) {
  LoopBuilder *b = tile->b;
  for (int i = 0; i < tile->width; i++) {
    Value of_columns = load_vector(tile, crossed_corrections(tile, panel, i));
    for (int row = 0; row < tile->height; row++)
      loop_set(
          b, tile->sums[row][i],
          loop_add(b, of_columns, loop_load(b, record, loop_int(RECORD_CORRECTIONS + row), 1)));
  }
}

static void multiply_pair(const Tile *tile, const TileOperands *operands, Value depth, int sign) {
  LoopBuilder *b = tile->b;
  Value next = loop_add(b, depth, loop_int(1)), y0[TILE_MOST_VECTORS], y1[TILE_MOST_VECTORS];
  tile_load_line(tile, operands, depth, y0);
  tile_load_line(tile, operands, next, y1);
  for (int row = 0; row < tile->height; row++) {
    Value x0[TILE_MOST_VECTORS], x1[TILE_MOST_VECTORS];
    tile_load_element(tile, operands, row, offsets_at(b, &operands->depths, depth), x0);
    tile_load_element(tile, operands, row, offsets_at(b, &operands->depths, next), x1);
    for (int i = 0; i < tile->width; i++) {
      Value left = sign < 0 ? loop_add(b, y1[i], x0[i]) : loop_sub(b, y1[i], x0[i]);
      Value right = sign < 0 ? loop_add(b, y0[i], x1[i]) : loop_sub(b, y0[i], x1[i]);
      Value sum = loop_get(b, tile->sums[row][i]);
      sum = sign < 0 ? loop_add_product(b, sum, left, right)
                     : loop_subtract_product(b, sum, left, right);
      loop_set(b, tile->sums[row][i], sum);
    }
  }
}

enum { HALF = CROSSED_ROUND / 2 };

/* Two requests are enough for three strips to ask for a whole panel between them. */
static void prefetch_half_round(LoopBuilder *b, const Lookahead *ahead, Value depth) {
  if (!value_exists(ahead->start)) return;
  Value first = loop_mul(b, depth, ahead->step);
  Value apart = loop_shift_right(b, loop_mul(b, ahead->step, loop_int(HALF)), loop_int(1));
  loop_prefetch_far(b, ahead->start, first);
  loop_prefetch_far(b, ahead->start, loop_add(b, first, apart));
}

/* The pairs and the plain depths alternate, so that the adders are never idle for long. */
void crossed_multiply(const Tile *tile, const TileOperands *operands, Range depth) {
  enum { FIRST_PLAIN = 4 };
  LoopBuilder *b = tile->b;
  Value round = loop_for_nonempty(b, depth.begin, depth.end, loop_int(CROSSED_ROUND));
  for (int half = 0; half < 2; half++) {
    prefetch_half_round(b, &operands->ahead, loop_add(b, round, loop_int(half * HALF)));
    multiply_pair(tile, operands, loop_add(b, round, loop_int(2 * half)), sign_of_pair(2 * half));
    tile_multiply_line(tile, operands, loop_add(b, round, loop_int(FIRST_PLAIN + half)));
  }
  loop_end(b);
}

void crossed_end(const Tile *tile, Value record, Value panel) {
  LoopBuilder *b = tile->b;
  for (int i = 0; i < tile->width; i++) {
    Value of_columns = load_vector(tile, crossed_column_scales(tile, panel, i));
    for (int row = 0; row < tile->height; row++) {
      Value scale = loop_mul(b, of_columns, loop_load(b, record, loop_int(RECORD_SCALES + row), 1));
      loop_set(b, tile->sums[row][i], loop_mul(b, loop_get(b, tile->sums[row][i]), scale));
    }
  }
}

void crossed_undo_scales(const Tile *tile, TileOperands *operands) {
  LoopBuilder *b = tile->b;
  for (int i = 0; i < tile->width; i++) {
    Value scales = load_vector(tile, crossed_column_scales(tile, operands->panel, i));
    operands->exponents[i] =
        loop_sub(b, loop_bitcast(b, scales, TYPE_I32), loop_int(EXPONENT_BIAS << MANTISSA_BITS));
  }
}
