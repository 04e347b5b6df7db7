/* Emits a decoded factor, a vector of several lines at a time. */
#pragma once

#include "lowering/cpu/contract/offsets.h"
#include "lowering/cpu/decode/decoding.h"

/* Bounds on an integer expression. */
typedef struct Interval {
  double low, high;
} Interval;

typedef struct Decoder {
  const Body *body;
  const Decoding *decoding;
  int expr, lanes;
  const bool *needs;         /* for each expression, whether the factor does */
  uint32_t along, across;    /* the axes of a line, and those that pick one */
  int word_axis, field_axis; /* a vector's; the second is NONE unless it has fields */
  Point origin;              /* at the batch, with what is the same in all vectors */

  Interval *intervals; /* for each expression */
  Value is_bounded;    /* whether the scalars allow those; no value if any do */
  Value table[DECODING_TABLE_SIZE / 4];
  Variable highest_index;
} Decoder;

/* The decoder of the factor `expr`. Use its vectors only where `is_bounded` holds. */
Decoder decoder_begin(const Body *body, const Decoding *decoding, int expr, int lanes,
                      const Point *batch);

/* The line at this row-major position of the axes across. */
Point decoder_line(const Decoder *decoder, Value position);

/* Walks a range of some lines. The C loop's body runs once for each vector that is emitted:
 *
 *   for (LineWalk walk = {decoder, lines, count, range, unroll}; line_walk_next(&walk);)
 *     use(walk.position, walk.vectors);
 */
typedef struct LineWalk {
  const Decoder *decoder;
  const Point *lines;
  int line_count;
  Range range; /* it begins at a multiple of `unroll` vectors */
  int unroll;
  Value ahead; /* how far from each line's codes to prefetch */

  Value position;
  Value count; /* how many lanes are in the range; no value if all are */
  Value vectors[LOOP_MAX_LANES];

  int emitted; /* so far */
  Odometer odometer;
  Point steps[LOOP_MAX_LANES]; /* of each line, at the odometer */
  Value first, whole_end;
} LineWalk;

bool line_walk_next(LineWalk *walk);

/* ---- Between the decoder's own files. */

/* Fills in `intervals` and `is_bounded`. */
void decoder_bound(Decoder *decoder);
Interval interval_of_dtype(lt_dtype dtype);

static inline bool interval_fits(Interval interval, lt_dtype dtype) {
  Interval limits = interval_of_dtype(dtype);
  return interval.low >= limits.low && interval.high <= limits.high;
}

/* One element of the access for each word of a vector with fields, in memory form. */
Value decoder_load_words(const Decoder *decoder, const Point *point, int access);

/* Lane i of the result is lane i / times of `parts`. */
Value decoder_repeat(const Decoder *decoder, Value parts, int times);

/* The low 32 bits of an integer expression, as TYPE_U32. */
Value decoder_low_bits(const Decoder *decoder, Point *point, int expr);

/* Puts the values of the integer steps in the point, as far as 32-bit lanes can make them. */
void decoder_emit_integers(const Decoder *decoder, Point *point);

/* The codebook, if it has one that fits in registers. Each does nothing otherwise. */
void lookup_begin(Decoder *decoder);
void lookup_emit(const Decoder *decoder, Point *point);
/* Notes a fault if an index was out of range. */
void lookup_end(const Decoder *decoder);
