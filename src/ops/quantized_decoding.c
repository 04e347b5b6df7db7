/* The ops that read a quantised weight. Each writes its formula on views that span all the axes of
 * its loops, so that nothing decoded is broadcast, and so nothing decoded is stored. */
#include "ops/quantized.h"
#include "ops/reduction.h"
#include "ops/rule.h"
#include "ops/selection.h"
#include "ops/view.h"

/* An item is a row of the other factor, or an index to look up. */
typedef enum Axis { ITEM, BAND, ROW, SPAN, CHUNK, HALF, WORD, BYTE, AXIS_COUNT } Axis;

typedef struct Reader {
  const lt_quantized *weight;
  int64_t extents[AXIS_COUNT];
  lt_tensor *item_bands, *item_rows; /* where indices pick the rows; else NULL */
} Reader;

#define ALONG(...) ((const int64_t[AXIS_COUNT]){__VA_ARGS__})

static Reader reader_of(const lt_quantized *weight, int64_t items) {
  const QuantizedFormat *format = &weight->format;
  return (Reader){weight,
                  {items, weight->bands, BAND_ROWS, weight->spans, format->span_chunks,
                   quantized_halves(format), quantized_words(format), QUAD}};
}

/* The items, and the other axes whose extent is not 1. */
static Layout layout_of(const Reader *reader, const int64_t *strides) {
  Layout layout = {0};
  for (int axis = 0; axis < AXIS_COUNT; axis++)
    if (axis == ITEM || reader->extents[axis] != 1)
      view_append_axis(&layout, reader->extents[axis],
                       reader->extents[axis] > 1 ? strides[axis] : 0);
  return layout;
}

static lt_tensor *view_along(const Reader *reader, lt_tensor *x, const int64_t *strides) {
  Layout layout = layout_of(reader, strides);
  return record_view(detached(x), &layout);
}

static lt_tensor *count_along(const Reader *reader, const int64_t *strides) {
  Layout layout = layout_of(reader, strides);
  return converted(record_iota(&layout), LT_INT32);
}

static lt_tensor *read_part(const Reader *reader, QuantizedPart part) {
  bool is_per_span = part == PART_SCALES || part == PART_OFFSETS;
  int64_t word = part == PART_CODES ? BAND_ROWS : 0;
  int64_t chunk = word ? word * reader->extents[WORD] : is_per_span ? 0 : BAND_ROWS;
  int64_t span = chunk ? chunk * reader->extents[CHUNK] : BAND_ROWS;
  int64_t band = span * reader->extents[SPAN];
  const int64_t *strides =
      ALONG([BAND] = band, [ROW] = 1, [SPAN] = span, [CHUNK] = chunk, [WORD] = word);
  if (!reader->item_rows) return view_along(reader, reader->weight->parts[part], strides);
  Layout layout = layout_of(reader, strides);
  lt_tensor *offsets = lt_add(lt_multiply(reader->item_bands, given_int(band)), reader->item_rows);
  return record_gather(reader->weight->parts[part], &layout, offsets, GATHER_ANYWHERE);
}

/* With the byte axis, one code for each position. Without it, a quad of them. */
static lt_tensor *read_codes(const Reader *reader) {
  const QuantizedFormat *format = &reader->weight->format;
  bool is_quad = reader->extents[BYTE] == 1;
  uint64_t each_byte = is_quad ? 0x01010101 : 1;
  int high_bits = quantized_high_bits(format);
  lt_tensor *words = read_part(reader, PART_CODES);
  if (is_quad && format->bits == 8) return words;
  lt_tensor *codes = record_elementwise(
      PRIM_BIT_FIELD, each_byte * ((1U << (format->bits - high_bits)) - 1), LT_INT32, words,
      count_along(reader, ALONG([HALF] = NIBBLE_BITS, [BYTE] = 8)), NULL);
  if (!high_bits) return codes;
  lt_tensor *places = count_along(
      reader, ALONG([HALF] = high_bits * reader->extents[WORD], [WORD] = high_bits, [BYTE] = 8));
  lt_tensor *high = record_elementwise(PRIM_BIT_FIELD, each_byte * ((1U << high_bits) - 1),
                                       LT_INT32, read_part(reader, PART_HIGH_BITS), places, NULL);
  return lt_bitwise_or(codes, lt_bitwise_left_shift(high, literal(NIBBLE_BITS)));
}

static lt_tensor *read_factor(const Reader *reader, QuantizedPart part, QuantizedPart multipliers) {
  lt_tensor *factor = converted(read_part(reader, part), LT_FLOAT32);
  if (!reader->weight->format.has_multipliers) return factor;
  return lt_multiply(factor, converted(read_part(reader, multipliers), LT_FLOAT32));
}

static lt_tensor *read_scales(const Reader *reader) {
  return read_factor(reader, PART_SCALES, PART_SCALE_MULTIPLIERS);
}

static lt_tensor *read_offsets(const Reader *reader) {
  return read_factor(reader, PART_OFFSETS, PART_OFFSET_MULTIPLIERS);
}

/* The offset in units of the scale, for a format with no offsets of its own. */
static double implied_offset(const QuantizedFormat *format) {
  return -(1 << (format->bits - 1));
}

static lt_tensor *read_values(const Reader *reader) {
  const QuantizedFormat *format = &reader->weight->format;
  lt_tensor *scales = read_scales(reader);
  lt_tensor *offsets = format->has_offsets ? read_offsets(reader)
                                           : lt_multiply(scales, literal(implied_offset(format)));
  return lt_add(lt_multiply(converted(read_codes(reader), LT_FLOAT32), scales), offsets);
}

/* `x` has `per_chunk` elements for each chunk of each item. */
static lt_tensor *read_items(const Reader *reader, lt_tensor *x, int64_t per_chunk) {
  int64_t span = per_chunk * reader->extents[CHUNK], half = per_chunk / reader->extents[HALF];
  int64_t word = half / reader->extents[WORD];
  return view_along(reader, x,
                    ALONG([ITEM] = span * reader->extents[SPAN], [SPAN] = span, [CHUNK] = per_chunk,
                          [HALF] = half, [WORD] = word, [BYTE] = word / QUAD));
}

/* With each chunk of `x` as step * levels, its product with a chunk of the weight is
 *
 *   scale * step * sum(codes * levels) + offset * step * sum(levels).
 *
 * The second term joins the chunk's first quad. To the others it adds -0, which is no work. */
static lt_tensor *rounded_terms(Reader *reader, lt_tensor *x) {
  const QuantizedFormat *format = &reader->weight->format;
  int64_t quads = format->chunk / QUAD;
  x = record_reshape(x, (int64_t[]){x->size / format->chunk, format->chunk}, 2);
  lt_tensor *steps = lt_multiply(lt_abs(x), literal(1.0 / INT8_MAX));
  steps = reduction_extreme(PRIM_MAXIMUM, steps, 1U << 1, true);
  lt_tensor *per_step = lt_reciprocal(lt_maximum(steps, literal(0x1p-120)));
  lt_tensor *levels = lt_round(lt_multiply(x, per_step));
  lt_tensor *unit = lt_multiply(steps, literal(format->has_offsets ? 1 : implied_offset(format)));
  lt_tensor *sums = record_reduce(PRIM_ADD, lt_multiply(levels, unit), 1U << 1, false);
  lt_tensor *words = record_words(converted(levels, LT_INT8));

  reader->extents[BYTE] = 1;
  lt_tensor *dots = record_elementwise(PRIM_DOT_BYTES, (uint64_t)format->bits, LT_INT32,
                                       read_codes(reader), read_items(reader, words, quads), NULL);
  dots = converted(dots, LT_FLOAT32);
  steps = read_items(reader, steps, 1);
  sums = lt_where(lt_equal(count_along(reader, ALONG([HALF] = 1, [WORD] = 1)), literal(0)),
                  read_items(reader, sums, 1), record_weak_constant(scalar_float(-0.0)));
  if (!format->has_offsets)
    return lt_multiply(lt_add(sums, lt_multiply(dots, steps)), read_scales(reader));
  return lt_add(lt_multiply(dots, lt_multiply(steps, read_scales(reader))),
                lt_multiply(sums, read_offsets(reader)));
}

/* The first `count` along `axis` of a matrix that has all the rows of the bands, in a shape. */
static lt_tensor *without_padding(lt_tensor *x, const int64_t *matrix, int axis, int64_t count,
                                  const int64_t *shape, int rank) {
  return record_reshape(view_range(record_reshape(x, matrix, 2), axis, 0, count), shape, rank);
}

static lt_tensor *codes_of(const lt_quantized *weight) {
  return weight ? weight->parts[PART_CODES] : NULL;
}

static bool check_matrix(const lt_quantized *weight) {
  return REQUIRE(weight->rank == 2, LT_ERROR_SHAPE, "the weight is %s, and should be a matrix",
                 shape_text(weight->shape, weight->rank).text);
}

lt_tensor *lt_dequantize(const lt_quantized *weight) {
  TRACK_OP(dequantize, codes_of(weight));
  Reader reader = reader_of(weight, 1);
  int64_t padded[] = {weight->bands * BAND_ROWS, weight->shape[weight->rank - 1]};
  return op_return(
      without_padding(read_values(&reader), padded, 0, weight->rows, weight->shape, weight->rank));
}

lt_tensor *lt_quantized_matmul(lt_tensor *x, const lt_quantized *weight, bool round_activations) {
  TRACK_OP(quantized_matmul, x, codes_of(weight));
  if (!check_kind(x->dtype, KIND_FLOAT) || !check_min_rank(x, 1) || !check_matrix(weight))
    return NULL;
  Layout result = x->layout;
  int last = result.rank - 1;
  if (result.shape[last] != weight->shape[1])
    return op_fail(LT_ERROR_SHAPE, "cannot multiply %s by the transpose of %s", SHAPE_OF(x),
                   shape_text(weight->shape, 2).text);
  result.shape[last] = weight->rows;
  Reader reader = reader_of(weight, shape_size(result.shape, last));
  lt_tensor *wide = converted(x, LT_FLOAT32);
  if (!wide) return NULL;
  lt_tensor *terms =
      round_activations
          ? rounded_terms(&reader, wide)
          : lt_multiply(read_items(&reader, wide, weight->format.chunk), read_values(&reader));
  if (!terms) return NULL;
  int outer = weight->bands == 1 ? SPAN - 1 : SPAN;
  lt_tensor *sums =
      record_reduce(PRIM_ADD, terms, axes_range(outer, terms->layout.rank - outer), false);
  /* Rounding has no gradient, and one through the scales alone would be wrong. */
  if (round_activations) sums = rule_attach(sums, (Rule){0}, 1, TENSORS(wide));
  int64_t padded[] = {reader.extents[ITEM], weight->bands * BAND_ROWS};
  return op_return(converted(
      without_padding(sums, padded, 1, weight->rows, result.shape, result.rank), x->dtype));
}

lt_tensor *lt_quantized_embedding(const lt_quantized *weight, lt_tensor *indices) {
  TRACK_OP(quantized_embedding, codes_of(weight), indices);
  Layout result = indices->layout;
  if (!check_matrix(weight) || !view_append_axis(&result, weight->shape[1], 0)) return NULL;
  Reader reader = reader_of(weight, indices->size);
  reader.extents[BAND] = reader.extents[ROW] = 1;
  lt_tensor *rows = view_flatten(selection_offsets(indices, weight->rows, 1, FOR_READING));
  rows = view_place(rows, (int[]){ITEM}, layout_of(&reader, ALONG(0)).rank);
  reader.item_bands = lt_bitwise_right_shift(rows, literal(__builtin_ctz(BAND_ROWS)));
  reader.item_rows = lt_bitwise_and(rows, literal(BAND_ROWS - 1));
  if (!reader.item_rows) return NULL;
  return op_return(record_reshape(read_values(&reader), result.shape, result.rank));
}
