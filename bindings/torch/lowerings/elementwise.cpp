// Arithmetic, comparisons and math functions.
#include "lowerings/table.h"

namespace lt {
namespace {

using Binary = lt_tensor *(lt_tensor *, lt_tensor *);

// `like` is a tensor in the dtype of the op. Two numbers alone would be multiplied in float32.
Value times(Value x, Value factor, Value like) {
  if (factor.is_number(1)) return x;
  return (x.is_weak() ? cast(x, like.dtype()) : x) * cast(factor, like.dtype());
}

template <Binary op> Value with_alpha(Value a, Value b, Value alpha) {
  return op(a, times(b, alpha, a.is_weak() ? b : a));
}

Value divide(Value a, Value b, const std::string &rounding) {
  if (rounding == "floor") return lt_floor_divide(a, b);
  return rounding == "trunc" ? Value(lt_trunc_divide(a, b)) : a / b;
}

template <Binary op> Value add_combination(Value x, Value a, Value b, Value factor) {
  return x + Value(op(times(a, factor, x), b));
}

// Each end is reached exactly.
Value lerp(Value start, Value end, Value weight) {
  require(start.is_inexact());
  Value span = end - start;
  weight = cast(weight, span.dtype());
  return where(Value(lt_abs(weight)) < 0.5, start + span * weight, end - span * (1 - weight));
}

Value clamp(Value x, Value low, Value high) {
  if (low) x = lt_maximum(x, low);
  return high ? Value(lt_minimum(x, high)) : x;
}

template <Binary op> Value skipping_nan(Value a, Value b) {
  return where(lt_isnan(a), b, where(lt_isnan(b), a, op(a, b)));
}

Value choose(Value condition, Value a, Value b) {
  require(condition.dtype() == LT_BOOL || condition.dtype() == LT_UINT8);
  return where(cast(condition, LT_BOOL), a, b);
}

Value masked_fill(Value x, Value mask, Value value) {
  require(mask.dtype() == LT_BOOL && value.rank() == 0 && (x.is_complex() || !value.is_complex()));
  return where(mask, cast(value, x.dtype()), x);
}

Value make_complex(Value real, Value imaginary) {
  require(real.dtype() == imaginary.dtype() && real.dtype() >= LT_FLOAT32);
  return lt_complex(real, imaginary);
}

Value polar(Value magnitude, Value angle) {
  require(magnitude.dtype() == angle.dtype() && !angle.is_complex());
  return make_complex(magnitude * Value(lt_cos(angle)), magnitude * Value(lt_sin(angle)));
}

// It is 0 where x is, whatever the logarithm, unless y is NaN.
template <auto logarithm> Value times_logarithm(Value x, Value y) {
  Value is_zero = (x == 0) & Value(lt_logical_not(lt_isnan(y)));
  return where(is_zero, 0, x * Value(logarithm(y)));
}

Value logit(Value x, std::optional<double> eps) {
  if (eps && *eps >= 0) x = where(x < *eps, *eps, where(x > 1 - *eps, 1 - *eps, x));
  return lt_log(x / (1 - x));
}

// PyTorch's sign of NaN is 0.
Value sign(Value x) {
  Value result = lt_sign(x);
  return x.is_inexact() && !x.is_complex() ? where(lt_isnan(x), 0, result) : result;
}

Value power(Value base, Value exponent) {
  if (exponent.is_number(0.5)) return lt_sqrt(base);
  if (exponent.is_number(-0.5)) return lt_rsqrt(base);
  return lt_pow(base, exponent);
}

Value power_of_two(Value x) {
  return lt_pow(Value(2.0), x);
}

Value fraction(Value x) {
  return x - Value(lt_trunc(x));
}

} // namespace

Table elementwise_table() {
  return {
      {"add.Tensor", with_alpha<lt_add>, WIDENS},
      {"sub.Tensor", with_alpha<lt_subtract>, WIDENS},
      {"mul.Tensor", lt_multiply, SCALES},
      {"div.Tensor", lt_divide, SCALES},
      {"div.Tensor_mode", divide, SCALES},
      {"floor_divide", lt_floor_divide, SCALES | LIKE_OPERANDS},
      {"remainder.Tensor", lt_remainder, PROMOTES},
      {"fmod.Tensor", lt_fmod, PROMOTES},
      {"pow.Tensor_Tensor pow.Tensor_Scalar pow.Scalar", power, PROMOTES},
      {"addcmul", add_combination<lt_multiply>, WIDENS},
      {"addcdiv", add_combination<lt_divide>, WIDENS},
      {"lerp.Scalar lerp.Tensor", lerp, WIDENS},
      {"xlogy.Tensor", times_logarithm<lt_log>, WIDENS},
      {"special_xlog1py", times_logarithm<lt_log1p>, WIDENS},
      {"maximum clamp_min clamp_min.Tensor", lt_maximum, PROMOTES},
      {"minimum clamp_max clamp_max.Tensor", lt_minimum, PROMOTES},
      {"fmax", skipping_nan<lt_maximum>, PROMOTES},
      {"fmin", skipping_nan<lt_minimum>, PROMOTES},
      {"clamp clamp.Tensor", clamp, PROMOTES},
      {"where.self", choose, PROMOTES | LIKE_OPERANDS},
      {"masked_fill.Scalar masked_fill.Tensor", masked_fill},
      {"atan2", lt_atan2, PROMOTES},
      {"hypot", lt_hypot, PROMOTES},
      {"copysign.Tensor", lt_copysign, PROMOTES},
      {"nextafter", lt_nextafter, PROMOTES},
      {"logaddexp", lt_logaddexp, PROMOTES},
      {"complex", make_complex, LIKE_OPERANDS},
      {"polar", polar, LIKE_OPERANDS},
      {"eq.Tensor eq.Scalar", lt_equal, PROMOTES},
      {"ne.Tensor ne.Scalar", lt_not_equal, PROMOTES},
      {"lt.Tensor lt.Scalar", lt_less, PROMOTES},
      {"le.Tensor le.Scalar", lt_less_equal, PROMOTES},
      {"gt.Tensor gt.Scalar", lt_greater, PROMOTES},
      {"ge.Tensor ge.Scalar", lt_greater_equal, PROMOTES},
      {"logical_and", lt_logical_and, PROMOTES | LIKE_OPERANDS},
      {"logical_or", lt_logical_or, PROMOTES | LIKE_OPERANDS},
      {"logical_xor", lt_logical_xor, PROMOTES | LIKE_OPERANDS},
      {"logical_not", lt_logical_not, PROMOTES | LIKE_OPERANDS},
      {"bitwise_and.Tensor", lt_bitwise_and, PROMOTES},
      {"bitwise_or.Tensor", lt_bitwise_or, PROMOTES},
      {"bitwise_xor.Tensor", lt_bitwise_xor, PROMOTES},
      {"bitwise_left_shift.Tensor", lt_bitwise_left_shift, PROMOTES},
      {"bitwise_right_shift.Tensor", lt_bitwise_right_shift, PROMOTES},
      {"__lshift__.Tensor __lshift__.Scalar", lt_bitwise_left_shift, PROMOTES | LIKE_OPERANDS},
      {"__rshift__.Tensor __rshift__.Scalar", lt_bitwise_right_shift, PROMOTES | LIKE_OPERANDS},
      {"bitwise_not", lt_bitwise_invert, PROMOTES},
      {"neg", lt_negative, PROMOTES},
      {"sign sgn", sign, PROMOTES},
      {"logit", logit, TO_FLOAT | WIDENS | LIKE_OPERANDS},
      {"exp2", power_of_two, PROMOTES},
      {"frac", fraction, PROMOTES},
      {"_conj_physical conj_physical", lt_conj, LIKE_FIRST},
      {"abs", lt_abs, PROMOTES | LIKE_OPERANDS},
      {"reciprocal", lt_reciprocal, PROMOTES},
      {"floor", lt_floor, PROMOTES},
      {"ceil", lt_ceil, PROMOTES},
      {"trunc", lt_trunc, PROMOTES},
      {"round", lt_round, PROMOTES},
      {"sqrt", lt_sqrt, PROMOTES},
      {"rsqrt", lt_rsqrt, PROMOTES},
      {"exp", lt_exp, PROMOTES},
      {"expm1", lt_expm1, PROMOTES},
      {"log", lt_log, PROMOTES},
      {"log1p", lt_log1p, PROMOTES},
      {"log2", lt_log2, PROMOTES},
      {"log10", lt_log10, PROMOTES},
      {"sin", lt_sin, PROMOTES},
      {"cos", lt_cos, PROMOTES},
      {"tan", lt_tan, PROMOTES},
      {"asin", lt_asin, PROMOTES},
      {"acos", lt_acos, PROMOTES},
      {"atan", lt_atan, PROMOTES},
      {"sinh", lt_sinh, PROMOTES},
      {"cosh", lt_cosh, PROMOTES},
      {"tanh", lt_tanh, PROMOTES},
      {"asinh", lt_asinh, PROMOTES},
      {"acosh", lt_acosh, PROMOTES},
      {"atanh", lt_atanh, PROMOTES},
      {"erf", lt_erf, PROMOTES},
      {"erfc", lt_erfc, PROMOTES},
      {"lgamma", lt_lgamma, PROMOTES},
      {"signbit", lt_signbit, PROMOTES},
      {"isnan", lt_isnan, LIKE_OPERANDS},
      {"isinf", lt_isinf, LIKE_OPERANDS},
  };
}

} // namespace lt
