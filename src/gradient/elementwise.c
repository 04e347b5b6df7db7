/* The gradients of the elementwise primitives. Ties and singular points are as in PyTorch. */
#include "gradient/sweep.h"

/* y = f(a, b), and g is the cotangent of y. All are widened. */
typedef struct Point {
  lt_tensor *g, *y, *a, *b;
} Point;

static lt_tensor *unless(lt_tensor *condition, lt_tensor *gradient) {
  return lt_where(condition, literal(0), gradient);
}

static lt_tensor *is_zero(lt_tensor *x) {
  return lt_equal(x, literal(0));
}

/* A divisor that is 1 in place of 0, where the quotient is not used. */
static lt_tensor *nonzero(lt_tensor *x) {
  return lt_where(is_zero(x), literal(1), x);
}

static lt_tensor *of_power(Point at, int operand) {
  if (operand == 0) {
    lt_tensor *lower = lt_pow(at.a, lt_subtract(at.b, literal(1)));
    return lt_multiply(at.g, unless(is_zero(at.b), lt_multiply(at.b, lower)));
  }
  lt_tensor *is_flat = lt_logical_and(is_zero(at.a), lt_greater_equal(at.b, literal(0)));
  return lt_multiply(at.g, unless(is_flat, lt_multiply(at.y, lt_log(at.a))));
}

/* Equal operands share it. */
static lt_tensor *of_extreme(Point at, bool loses_if_less) {
  lt_tensor *share = lt_where(lt_equal(at.a, at.b), lt_multiply(at.g, literal(0.5)), at.g);
  return unless(loses_if_less ? lt_less(at.a, at.b) : lt_greater(at.a, at.b), share);
}

static lt_tensor *of_math2(MathFunction function, Point at, int operand) {
  switch (function) {
  case MATH_ATAN2: {
    lt_tensor *scale = lt_divide(at.g, nonzero(lt_add(lt_square(at.a), lt_square(at.b))));
    return lt_multiply(scale, operand ? lt_negative(at.a) : at.b);
  }
  case MATH_HYPOT: return lt_multiply(at.g, lt_divide(operand ? at.b : at.a, nonzero(at.y)));
  case MATH_COPYSIGN: return lt_multiply(at.g, lt_multiply(lt_sign(at.a), lt_sign(at.y)));
  default: return unless(lt_equal(at.a, at.b), at.g);
  }
}

static lt_tensor *gradient_of(const TapeEntry *entry, Point at, int operand) {
  MathFunction function = (MathFunction)entry->node->attribute;
  switch (entry->prim) {
  case PRIM_CAST:
  case PRIM_ADD: return at.g;
  case PRIM_NEGATE: return lt_negative(at.g);
  case PRIM_SUBTRACT: return operand ? lt_negative(at.g) : at.g;
  case PRIM_MULTIPLY: return lt_multiply(at.g, operand ? at.a : at.b);
  case PRIM_DIVIDE:
    return operand ? lt_negative(lt_multiply(at.g, lt_divide(at.y, at.b))) : lt_divide(at.g, at.b);
  case PRIM_ABS: return lt_multiply(at.g, lt_sign(at.a));
  case PRIM_SQRT: return lt_divide(at.g, lt_multiply(at.y, literal(2)));
  case PRIM_MATH: return lt_multiply(at.g, rule_derivative(function, at.a, at.y));
  case PRIM_MATH2: return of_math2(function, at, operand);
  case PRIM_POW: return of_power(at, operand);
  case PRIM_REMAINDER:
    return operand ? lt_negative(lt_multiply(at.g, lt_floor_divide(at.a, at.b))) : at.g;
  case PRIM_FMOD:
    return operand ? lt_negative(lt_multiply(at.g, lt_trunc_divide(at.a, at.b))) : at.g;
  case PRIM_MAXIMUM:
  case PRIM_MINIMUM: return of_extreme(at, (entry->prim == PRIM_MAXIMUM) == (operand == 0));
  case PRIM_WHERE: return operand == 1 ? lt_where(at.a, at.g, literal(0)) : unless(at.a, at.g);
  default: return op_fail(LT_ERROR_UNSUPPORTED, "it has no gradient");
  }
}

static lt_tensor *wide_value(const Sweep *sweep, int32_t place) {
  lt_tensor *value = sweep_value(sweep, place);
  return value ? widened(value, value->dtype) : NULL;
}

/* Of copysign and nextafter, it gives only a direction. */
static bool ignores_second(const TapeEntry *entry) {
  uint64_t function = entry->node->attribute;
  return entry->prim == PRIM_MATH2 && (function == MATH_COPYSIGN || function == MATH_NEXTAFTER);
}

bool pull_elementwise(Sweep *sweep, int32_t place, lt_tensor *cotangent) {
  const TapeEntry *entry = sweep_entry(sweep, place);
  int count = prim_table[entry->prim].operand_count;
  Point at = {widened(cotangent, cotangent->dtype), wide_value(sweep, place),
              wide_value(sweep, entry->operands[0]),
              count > 1 ? wide_value(sweep, entry->operands[1]) : NULL};
  for (int i = 0; i < count - ignores_second(entry); i++)
    if (sweep_varies(sweep, entry->operands[i]) &&
        !cotangent_add(sweep, entry->operands[i], gradient_of(entry, at, i)))
      return false;
  return true;
}
