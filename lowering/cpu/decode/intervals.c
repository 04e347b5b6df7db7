/* Bounds the integers of a decoding expression.
 *
 * A mask such as 15 is a kernel argument, so nothing is known about it. The bounds assume that the
 * mask of a field, and what is added to a field, are small. The kernel tests that before it starts.
 */
#include "lowering/cpu/decode/decoder.h"

#include <math.h>

enum { SMALL = 1 << 24 };

Interval interval_of_dtype(lt_dtype dtype) {
  ScalarType type = arithmetic_register_type(dtype);
  double count = ldexp(1, type_bits(type));
  return type_is_signed(type) ? (Interval){-count / 2, count / 2 - 1} : (Interval){0, count - 1};
}

static bool is_shifted(const Fusion *fusion, int expr) {
  while (fusion->exprs[expr].prim == PRIM_CAST)
    expr = fusion->exprs[expr].operands[0];
  return fusion->exprs[expr].prim == PRIM_SHIFT_RIGHT;
}

/* Whether an expression is the same everywhere, and so can be tested once. */
static bool is_uniform(const Decoder *decoder, int expr) {
  return decoder->body->axes[expr] == 0 &&
         dtype_bytes(decoder->body->fusion->exprs[expr].dtype) > 2;
}

static Interval assume_small(Decoder *decoder, int expr, bool may_be_negative) {
  LoopBuilder *b = decoder->body->b;
  Value value = body_value(decoder->body, &decoder->origin, expr);
  int64_t low = may_be_negative && type_is_signed(value.type) ? -SMALL : 0;
  Value holds = loop_and(b, loop_greater_equal(b, value, loop_int(low)),
                         loop_less_equal(b, value, loop_int(SMALL)));
  decoder->is_bounded =
      value_exists(decoder->is_bounded) ? loop_and(b, decoder->is_bounded, holds) : holds;
  return (Interval){(double)low, SMALL};
}

static Interval bound_operand(Decoder *decoder, const Expr *expr, int i) {
  int operand = expr->operands[i], other = expr->operands[!i];
  if (is_uniform(decoder, operand) && !is_uniform(decoder, other)) {
    Interval field = decoder->intervals[other];
    if (expr->prim == PRIM_AND && is_shifted(decoder->body->fusion, other))
      return assume_small(decoder, operand, false);
    if (expr->prim != PRIM_AND && expr->dtype != LT_INT32 && field.high - field.low <= SMALL)
      return assume_small(decoder, operand, true);
  }
  return decoder->intervals[operand];
}

/* Before it wraps. */
static Interval bound_expr(Decoder *decoder, const Expr *expr) {
  const Interval any = {-INFINITY, INFINITY};
  if (expr->operand_count == 0) return any;
  Interval x = decoder->intervals[expr->operands[0]];
  if (expr->prim == PRIM_CAST) return x;
  if (expr->prim == PRIM_SHIFT_RIGHT) return (Interval){fmin(x.low, 0), fmax(x.high, 0)};
  if (expr->prim != PRIM_AND && expr->prim != PRIM_ADD && expr->prim != PRIM_SUBTRACT) return any;
  x = bound_operand(decoder, expr, 0);
  Interval y = bound_operand(decoder, expr, 1);
  if (expr->prim == PRIM_ADD) return (Interval){x.low + y.low, x.high + y.high};
  if (expr->prim == PRIM_SUBTRACT) return (Interval){x.low - y.high, x.high - y.low};
  return (Interval){0, fmin(x.low >= 0 ? x.high : INFINITY, y.low >= 0 ? y.high : INFINITY)};
}

void decoder_bound(Decoder *decoder) {
  const Fusion *fusion = decoder->body->fusion;
  decoder->intervals =
      arena_allocate(loop_arena(decoder->body->b), fusion->expr_count, sizeof(Interval));
  for (int i = 0; i < fusion->expr_count; i++) {
    const Expr *expr = &fusion->exprs[i];
    decoder->intervals[i] = (Interval){-INFINITY, INFINITY};
    if (!decoder->needs[i] || !dtype_is(expr->dtype, KIND_INTEGER)) continue;
    Interval interval = bound_expr(decoder, expr);
    /* A double holds larger integers only roughly. */
    bool is_exact = fmax(-interval.low, interval.high) < 0x1p53;
    decoder->intervals[i] = is_exact && interval_fits(interval, expr->dtype)
                                ? interval
                                : interval_of_dtype(expr->dtype);
  }
}
