/* Takes GGUF's blocks apart, and puts them in the arrays of quantized.h. A block becomes a span. */
#include "ops/quantized_blocks.h"

#include "api/host.h"
#include "graph/scope.h"
#include "ops/quantized.h"
#include "support/integers.h"

#include <string.h>

enum { LONGEST_BLOCK = 256, MOST_CHUNKS = 16 };

typedef struct Span {
  uint8_t codes[LONGEST_BLOCK];
  uint16_t scale, offset;
  int8_t scale_multipliers[MOST_CHUNKS], offset_multipliers[MOST_CHUNKS];
} Span;

/* `count` codes from the low nibbles, and as many from the high ones. */
static inline void take_nibbles(uint8_t *restrict codes, const uint8_t *restrict bytes, int count) {
  for (int i = 0; i < count; i++) {
    codes[i] = bytes[i] & 0xf;
    codes[count + i] = bytes[i] >> NIBBLE_BITS;
  }
}

/* Gives each 32 of the codes the next `width` bits of 32 bytes. */
static inline void take_high_bits(uint8_t *restrict codes, const uint8_t *restrict bytes,
                                  int width) {
  for (int shift = 0; shift < 8; shift += width, codes += 32)
    for (int i = 0; i < 32; i++)
      codes[i] |= (uint8_t)((bytes[i] >> shift & ((1 << width) - 1)) << NIBBLE_BITS);
}

/* A float16 scale, an offset if the format has them, any fifth bits in order, and the nibbles. */
static inline void take_small_block(Span *span, const uint8_t *block,
                                    const QuantizedFormat *format) {
  memcpy(&span->scale, block, 2);
  if (format->has_offsets) memcpy(&span->offset, block + 2, 2);
  block += format->has_offsets ? 4 : 2;
  take_nibbles(span->codes, block + (format->bits == 5 ? 4 : 0), 16);
  for (int quad = 0; format->bits == 5 && quad < 8; quad++) {
    uint32_t bits = block[quad / 2] >> quad % 2 * QUAD & 0xf, codes;
    memcpy(&codes, span->codes + quad * QUAD, QUAD);
    codes |= (bits * 0x00204081 & 0x01010101) << NIBBLE_BITS; /* bit i goes to byte i */
    memcpy(span->codes + quad * QUAD, &codes, QUAD);
  }
}

/* A float16 scale, and signed bytes. */
static inline void take_byte_block(Span *span, const uint8_t *block) {
  memcpy(&span->scale, block, 2);
  for (int i = 0; i < 32; i++)
    span->codes[i] = block[2 + i] ^ 0x80;
}

/* A float16 scale and negated offset, 16 multipliers of 6 bits, any fifth bits, and the nibbles. */
static inline void take_large_block(Span *span, const uint8_t *block, int bits) {
  memcpy(&span->scale, block, 2);
  memcpy(&span->offset, block + 2, 2);
  const uint8_t *scales = block + 4, *offsets = block + 8, *rest = block + 12;
  for (int i = 0; i < 4; i++) {
    span->scale_multipliers[i] = (int8_t)(scales[i] & 0x3f);
    span->offset_multipliers[i] = (int8_t) - (offsets[i] & 0x3f);
    span->scale_multipliers[4 + i] = (int8_t)((rest[i] & 0xf) | scales[i] >> 6 << NIBBLE_BITS);
    span->offset_multipliers[4 + i] = (int8_t) - (rest[i] >> 4 | offsets[i] >> 6 << NIBBLE_BITS);
  }
  for (int i = 0; i < 4; i++)
    take_nibbles(span->codes + 64 * i, block + (bits == 5 ? 48 : 16) + 32 * i, 32);
  if (bits == 5) take_high_bits(span->codes, block + 16, 1);
}

/* The nibbles, the pairs of high bits, 16 signed multipliers, and a float16 scale. */
static inline void take_six_bit_block(Span *span, const uint8_t *block) {
  for (int half = 0; half < 2; half++) {
    take_nibbles(span->codes + 128 * half, block + 64 * half, 64);
    take_high_bits(span->codes + 128 * half, block + 128 + 32 * half, 2);
  }
  memcpy(span->scale_multipliers, block + 192, MOST_CHUNKS);
  memcpy(&span->scale, block + 208, 2);
}

static const struct {
  int bytes;
  QuantizedFormat format;
} block_types[BLOCK_TYPE_COUNT] = {
    [BLOCK_Q4_0] = {18, {4, 32, 1, LT_FLOAT16}},
    [BLOCK_Q4_1] = {20, {4, 32, 1, LT_FLOAT16, .has_offsets = true}},
    [BLOCK_Q5_0] = {22, {5, 32, 1, LT_FLOAT16}},
    [BLOCK_Q5_1] = {24, {5, 32, 1, LT_FLOAT16, .has_offsets = true}},
    [BLOCK_Q8_0] = {34, {8, 32, 1, LT_FLOAT16}},
    [BLOCK_Q4_K] = {144, {4, 32, 8, LT_FLOAT16, .has_offsets = true, .has_multipliers = true}},
    [BLOCK_Q5_K] = {176, {5, 32, 8, LT_FLOAT16, .has_offsets = true, .has_multipliers = true}},
    [BLOCK_Q6_K] = {210, {6, 16, 16, LT_FLOAT16, .has_multipliers = true}},
};

static inline void take_block(Span *span, const uint8_t *block, const QuantizedFormat *format) {
  if (format->bits == 8)
    take_byte_block(span, block);
  else if (format->bits == 6)
    take_six_bit_block(span, block);
  else if (format->has_multipliers)
    take_large_block(span, block, format->bits);
  else
    take_small_block(span, block, format);
}

/* `place` counts the chunks of all the bands. */
static inline void put_codes(void *const *parts, const QuantizedFormat *format,
                             const uint8_t *codes, int64_t place, int row) {
  int words = quantized_words(format), high_bits = quantized_high_bits(format);
  uint32_t quads[LONGEST_CHUNK / QUAD], high = 0, nibbles = 0x0f0f0f0f;
  memcpy(quads, codes, (size_t)format->chunk);
  uint32_t *first = (uint32_t *)parts[PART_CODES] + place * words * BAND_ROWS + row;
  for (int i = 0; i < words; i++)
    first[i * BAND_ROWS] = format->bits == 8
                               ? quads[i]
                               : (quads[i] & nibbles) | (quads[words + i] & nibbles) << NIBBLE_BITS;
  if (!high_bits) return;
  for (int i = 0; i < 2 * words; i++)
    high |= (quads[i] >> NIBBLE_BITS & nibbles) << i * high_bits;
  ((uint32_t *)parts[PART_HIGH_BITS])[place * BAND_ROWS + row] = high;
}

static inline void put_span(void *const *parts, const QuantizedFormat *format, const Span *span,
                            int64_t place, int row) {
  ((uint16_t *)parts[PART_SCALES])[place * BAND_ROWS + row] = span->scale;
  if (format->has_offsets)
    ((uint16_t *)parts[PART_OFFSETS])[place * BAND_ROWS + row] = span->offset;
  for (int i = 0; i < format->span_chunks; i++) {
    int64_t chunk = place * format->span_chunks + i, at = chunk * BAND_ROWS + row;
    put_codes(parts, format, span->codes + i * format->chunk, chunk, row);
    if (format->has_multipliers)
      ((int8_t *)parts[PART_SCALE_MULTIPLIERS])[at] = span->scale_multipliers[i];
    if (format->has_multipliers && format->has_offsets)
      ((int8_t *)parts[PART_OFFSET_MULTIPLIERS])[at] = span->offset_multipliers[i];
  }
}

static inline void repack_as(BlockType type, const lt_quantized *weight, const uint8_t *blocks,
                             void *const *parts, BlockProgress *progress) {
  static const uint8_t zeros[LONGEST_BLOCK];
  const QuantizedFormat *format = &block_types[type].format;
  Span span = {0};
  for (int64_t place = 0; place < weight->bands * weight->spans; place++) {
    int64_t first_row = place / weight->spans * BAND_ROWS, column = place % weight->spans;
    for (int row = 0; row < BAND_ROWS; row++) {
      int64_t at = ((first_row + row) * weight->spans + column) * block_types[type].bytes;
      take_block(&span, first_row + row < weight->rows ? blocks + at : zeros, format);
      put_span(parts, format, &span, place, row);
    }
    if (column == 0)
      progress->report(progress, first_row * weight->spans * block_types[type].bytes);
  }
}

/* Each type gets a copy of the loops with its format compiled in. */
__attribute__((flatten)) static void repack(BlockType type, const lt_quantized *weight,
                                            const uint8_t *blocks, void *const *parts,
                                            BlockProgress *progress) {
#pragma GCC unroll 8
  for (int known = 0; known < BLOCK_TYPE_COUNT; known++)
    if (type == (BlockType)known) repack_as((BlockType)known, weight, blocks, parts, progress);
}

static bool allocate_parts(lt_quantized *weight, void **memory) {
  const QuantizedFormat *format = &weight->format;
  int64_t chunks = format->span_chunks;
  const struct {
    lt_dtype dtype;
    int64_t per_span;
  } parts[PART_COUNT] = {
      [PART_CODES] = {LT_INT32, chunks * quantized_words(format)},
      [PART_HIGH_BITS] = {LT_INT32, quantized_high_bits(format) ? chunks : 0},
      [PART_SCALES] = {format->scale_dtype, 1},
      [PART_OFFSETS] = {format->scale_dtype, format->has_offsets},
      [PART_SCALE_MULTIPLIERS] = {LT_INT8, format->has_multipliers ? chunks : 0},
      [PART_OFFSET_MULTIPLIERS] = {LT_INT8,
                                   format->has_multipliers && format->has_offsets ? chunks : 0},
  };
  for (int part = 0; part < PART_COUNT; part++) {
    if (!parts[part].per_span) continue;
    int64_t size = weight->bands * weight->spans * parts[part].per_span * BAND_ROWS;
    weight->parts[part] = host_blank(parts[part].dtype, size, &memory[part]);
    if (!weight->parts[part]) return false;
  }
  return true;
}

static bool move_parts(lt_quantized *weight, lt_device *device) {
  for (int part = 0; part < PART_COUNT; part++) {
    if (!weight->parts[part] || weight->parts[part]->device == device) continue;
    lt_tensor *moved = lt_to_device(weight->parts[part], device);
    if (!moved) return false;
    scope_move(moved, NULL);
    tensor_release(weight->parts[part]);
    weight->parts[part] = moved;
  }
  return true;
}

lt_quantized *quantized_from_blocks(BlockType type, const void *blocks, const int64_t *shape,
                                    int rank, lt_device *device, BlockProgress *progress) {
  if (!device && !(device = device_default())) return NULL;
  lt_quantized *weight = quantized_create(&block_types[type].format, shape, rank);
  void *memory[PART_COUNT] = {0};
  if (weight && allocate_parts(weight, memory)) {
    repack(type, weight, blocks, memory, progress);
    if (move_parts(weight, device)) return weight;
  }
  lt_quantized_release(weight);
  return NULL;
}
