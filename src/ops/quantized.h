/* How quantised weights are held. An element is code * scale + offset, and a code is unsigned.
 *
 * Rows go in bands of 32, and every array has a band's rows innermost. So a vector's lanes are
 * rows, a product sums nothing across lanes, and each array is read from start to end.
 *
 * A row is spans of chunks. A chunk is 16 or 32 elements, whose codes go four to a quad. A word
 * holds one quad of bytes, or of narrower codes two quads of their low four bits: the low nibbles
 * are the chunk's first half, and the high nibbles its second. */
#pragma once

#include "ops/formula.h"

enum { BAND_ROWS = 32, QUAD = 4, LONGEST_CHUNK = 32, NIBBLE_BITS = 4 };

typedef struct QuantizedFormat {
  int bits, chunk;
  int64_t span_chunks;
  lt_dtype scale_dtype;
  bool has_offsets;     /* else the offset is -2^(bits - 1) * scale */
  bool has_multipliers; /* then each chunk has its own multiple of the span's scale and offset */
} QuantizedFormat;

typedef enum QuantizedPart {
  PART_CODES,     /* int32 [band, span, chunk, word, row] */
  PART_HIGH_BITS, /* int32 [band, span, chunk, row]: each byte has those past four, quad by quad */
  PART_SCALES,    /* [band, span, row], as is the next */
  PART_OFFSETS,
  PART_SCALE_MULTIPLIERS, /* int8 [band, span, chunk, row], as is the next */
  PART_OFFSET_MULTIPLIERS,
  PART_COUNT
} QuantizedPart;

struct lt_quantized {
  QuantizedFormat format;
  int rank;
  int64_t shape[LT_MAX_RANK];
  int64_t rows, bands, spans;
  lt_tensor *parts[PART_COUNT]; /* flat; NULL for those that the format lacks */
};

static inline int quantized_halves(const QuantizedFormat *format) {
  return format->bits == 8 ? 1 : 2;
}

static inline int quantized_words(const QuantizedFormat *format) {
  return format->chunk / QUAD / quantized_halves(format);
}

static inline int quantized_high_bits(const QuantizedFormat *format) {
  return format->bits == 8 ? 0 : format->bits - NIBBLE_BITS;
}

/* One with no parts yet. The last extent is a multiple of a span's elements. NULL on failure. */
lt_quantized *quantized_create(const QuantizedFormat *format, const int64_t *shape, int rank);
