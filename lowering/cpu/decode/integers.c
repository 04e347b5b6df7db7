/* Does the integer steps of a decoding expression in 32-bit lanes, whatever their dtype. x86 cannot
 * shift each byte by its own count, and before AVX-512 converts only int32 to float. */
#include "lowering/cpu/decode/decoder.h"

/* word >> place & mask, of TYPE_U32. Shifts and masks that follow each other fold into these two,
 * which are the same for every vector. If there is a place, there is a mask that fits below it. */
typedef struct Bits {
  Value word, place, mask;
} Bits;

enum { WORD_BITS = 32, BFLOAT16_EXACT = 256 };

static Bits bits_of(const Decoder *decoder, Point *point, int index);

static Value as_word(LoopBuilder *b, Value integer) {
  return loop_convert(b, integer, TYPE_U32);
}

Value decoder_low_bits(const Decoder *decoder, Point *point, int expr) {
  LoopBuilder *b = decoder->body->b;
  Bits bits = bits_of(decoder, point, expr);
  if (value_exists(bits.place)) bits.word = loop_shift_right(b, bits.word, bits.place);
  return value_exists(bits.mask) ? loop_and(b, bits.word, bits.mask) : bits.word;
}

static Bits wrapped(LoopBuilder *b, Value word, lt_dtype dtype) {
  return (Bits){as_word(b, loop_convert(b, word, arithmetic_register_type(dtype)))};
}

/* Narrow words are spread over the lanes four bytes at a time, which takes no shuffle. */
static Bits spread_words(const Decoder *decoder, const Point *point, const Expr *load) {
  LoopBuilder *b = decoder->body->b;
  Value words = decoder_load_words(decoder, point, load->access);
  int bits = type_bits(words.type), fields = decoder->decoding->fields;
  words = as_word(b, loop_bitcast(b, words, bits * words.lanes < WORD_BITS ? TYPE_U16 : TYPE_U32));
  Value word = loop_div(b, loop_ramp(b, TYPE_U32, decoder->lanes), loop_int(fields));
  return (Bits){decoder_repeat(decoder, words, decoder->lanes / words.lanes),
                loop_and(b, loop_mul(b, word, loop_int(bits)), loop_int(WORD_BITS - 1)),
                loop_constant(TYPE_U32, (1u << bits) - 1)};
}

static bool has_narrow_words(const Decoder *decoder, int index) {
  const Expr *expr = &decoder->body->fusion->exprs[index];
  return decoder->field_axis != NONE && decoder->decoding->fields < decoder->lanes &&
         !axis_in(decoder->body->axes[index], decoder->field_axis) &&
         (expr->dtype == LT_UINT8 || expr->dtype == LT_UINT16);
}

static Bits shifted(const Decoder *decoder, Point *point, const Expr *expr) {
  LoopBuilder *b = decoder->body->b;
  Value count = body_value(decoder->body, point, expr->operands[1]), last = loop_int(WORD_BITS - 1);
  Value fits = loop_less_equal(b, loop_bitcast(b, count, type_unsigned(count.type)), last);
  count = loop_select(b, fits, as_word(b, count), last);
  Value all = loop_select(b, fits, loop_constant(TYPE_U32, UINT32_MAX), loop_int(0));
  if (expr->prim == PRIM_SHIFT_LEFT) {
    Value word = loop_shift_left(b, decoder_low_bits(decoder, point, expr->operands[0]), count);
    return wrapped(b, loop_and(b, word, all), expr->dtype);
  }
  if (decoder->intervals[expr->operands[0]].low < 0) {
    Value word = loop_convert(b, decoder_low_bits(decoder, point, expr->operands[0]), TYPE_I32);
    return (Bits){as_word(b, loop_shift_right(b, word, loop_convert(b, count, TYPE_I32)))};
  }
  Bits bits = bits_of(decoder, point, expr->operands[0]);
  if (value_exists(bits.mask)) all = loop_and(b, all, bits.mask);
  bits.mask = loop_shift_right(b, all, count);
  bits.place = value_exists(bits.place) ? loop_and(b, loop_add(b, bits.place, count), last) : count;
  return bits;
}

static Bits masked(const Decoder *decoder, Point *point, const Expr *expr) {
  int side = decoder->body->axes[expr->operands[0]] < decoder->body->axes[expr->operands[1]];
  Bits bits = bits_of(decoder, point, expr->operands[side]);
  Value mask = decoder_low_bits(decoder, point, expr->operands[!side]);
  bits.mask = value_exists(bits.mask) ? loop_and(decoder->body->b, bits.mask, mask) : mask;
  return bits;
}

static bool fits_a_word(const Decoder *decoder, int expr) {
  return interval_fits(decoder->intervals[expr], LT_INT32) ||
         interval_fits(decoder->intervals[expr], LT_UINT32);
}

static Bits bits_of(const Decoder *decoder, Point *point, int index) {
  const Body *body = decoder->body;
  const Expr *expr = &body->fusion->exprs[index];
  LoopBuilder *b = body->b;
  int first = expr->operands[0];
  switch (axis_in(body->axes[index], decoder->word_axis) ? expr->prim : PRIM_SCALAR) {
  case PRIM_INPUT:
    if (has_narrow_words(decoder, index)) return spread_words(decoder, point, expr);
    break;
  case PRIM_CAST:
  case PRIM_BITCAST:
    if (!dtype_is(body->fusion->exprs[first].dtype, KIND_INTEGER)) break;
    if (interval_fits(decoder->intervals[first], expr->dtype))
      return bits_of(decoder, point, first);
    return wrapped(b, decoder_low_bits(decoder, point, first), expr->dtype);
  case PRIM_SHIFT_RIGHT:
    if (fits_a_word(decoder, first)) return shifted(decoder, point, expr);
    break;
  case PRIM_SHIFT_LEFT: return shifted(decoder, point, expr);
  case PRIM_AND: return masked(decoder, point, expr);
  case PRIM_ADD:
  case PRIM_SUBTRACT:
  case PRIM_MULTIPLY:
  case PRIM_OR:
  case PRIM_XOR: {
    Value words[PRIM_MAX_OPERANDS] = {decoder_low_bits(decoder, point, first)};
    words[1] = decoder_low_bits(decoder, point, expr->operands[1]);
    return wrapped(b, arithmetic_apply(b, expr->prim, 0, LT_UINT32, LT_UINT32, words), expr->dtype);
  }
  default: break;
  }
  return (Bits){as_word(b, body_value(body, point, index))};
}

static Value convert_to_float(const Decoder *decoder, Point *point, const Expr *cast) {
  LoopBuilder *b = decoder->body->b;
  Interval interval = decoder->intervals[cast->operands[0]];
  Value operands[PRIM_MAX_OPERANDS] = {
      loop_convert(b, decoder_low_bits(decoder, point, cast->operands[0]), TYPE_I32)};
  if (interval.low >= -BFLOAT16_EXACT && interval.high <= BFLOAT16_EXACT)
    return loop_convert(b, operands[0], arithmetic_register_type(cast->dtype));
  return arithmetic_apply(b, PRIM_CAST, 0, cast->dtype, LT_INT32, operands);
}

/* A shift gets its value too, in case a step that has no rule here needs it. */
void decoder_emit_integers(const Decoder *decoder, Point *point) {
  const Body *body = decoder->body;
  for (int i = 0; i < body->fusion->expr_count; i++) {
    const Expr *expr = &body->fusion->exprs[i];
    if (!decoder->needs[i] || value_exists(point->values[i])) continue;
    if (i == decoder->decoding->lookup) {
      lookup_emit(decoder, point);
    } else if (expr->prim == PRIM_CAST && dtype_is(expr->dtype, KIND_FLOAT) &&
               interval_fits(decoder->intervals[expr->operands[0]], LT_INT32)) {
      point->values[i] = convert_to_float(decoder, point, expr);
    } else if (expr->prim == PRIM_SHIFT_RIGHT && fits_a_word(decoder, i)) {
      Value word = decoder_low_bits(decoder, point, i);
      if (decoder->intervals[i].low < 0) word = loop_convert(body->b, word, TYPE_I32);
      point->values[i] = loop_convert(body->b, word, arithmetic_register_type(expr->dtype));
    }
  }
}
