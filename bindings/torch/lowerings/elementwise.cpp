// Arithmetic, comparisons and math functions.
#include "lowerings/table.h"

namespace lt {
namespace {

int kind_of(Value x) {
  return (x.dtype() != LT_BOOL) + x.is_inexact() + x.is_complex();
}

// In PyTorch a 0-d tensor gives way to one with dimensions, unless it is of a higher kind.
Value yielding(Value x, Value other) {
  bool yields =
      x && !x.is_weak() && x.rank() == 0 && other.rank() > 0 && kind_of(x) <= kind_of(other);
  return yields ? cast(x, other.dtype()) : x;
}

using Binary = lt_tensor *(lt_tensor *, lt_tensor *);

template <Binary op> Value binary(Value a, Value b) {
  return op(yielding(a, b), yielding(b, a));
}

// A number meets a 16-bit float at the precision of float32.
template <Binary op> Value scaling(Value a, Value b) {
  if (!b.is_weak() || b.is_complex() || !a.is_inexact()) return binary<op>(a, b);
  return cast(op(widened(a), b), a.dtype());
}

Value times(Value x, Value factor) {
  if (!factor || factor.is_number(1)) return x;
  // The product of two numbers would no longer be weak.
  require(!x.is_weak());
  return scaling<lt_multiply>(x, factor);
}

template <Binary op> Value with_alpha(Value a, Value b, Value alpha) {
  if (b.is_weak() && !alpha.is_number(1) && kind_of(b) <= kind_of(a)) b = cast(b, a.dtype());
  return binary<op>(a, times(b, alpha));
}

Value divide(Value a, Value b, const std::string &rounding) {
  if (rounding == "floor") return binary<lt_floor_divide>(a, b);
  if (rounding == "trunc") return binary<lt_trunc_divide>(a, b);
  require(rounding.empty());
  return scaling<lt_divide>(a, b);
}

template <Binary op> Value add_combination(Value x, Value a, Value b, Value factor) {
  return binary<lt_add>(x, binary<op>(scaling<lt_multiply>(a, factor), b));
}

// Each end is reached exactly.
Value lerp(Value a, Value b, Value weight) {
  Value start = widened(a), end = widened(b), span = end - start;
  weight = cast(weight, start.dtype());
  Value is_early = Value(lt_abs(weight)) < 0.5;
  return cast(where(is_early, start + span * weight, end - span * (1 - weight)), a.dtype());
}

Value clamp(Value x, Value low, Value high) {
  require(low || high);
  if (low) x = binary<lt_maximum>(x, low);
  return high ? binary<lt_minimum>(x, high) : x;
}

template <Binary op> Value skipping_nan(Value a, Value b) {
  a = yielding(a, b);
  b = yielding(b, a);
  return where(lt_isnan(a), b, where(lt_isnan(b), a, op(a, b)));
}

Value choose(Value condition, Value a, Value b) {
  return where(condition, yielding(a, b), yielding(b, a));
}

Value masked_fill(Value x, Value mask, Value value) {
  require(mask.dtype() == LT_BOOL && value.rank() == 0);
  return where(mask, cast(value, x.dtype()), x);
}

// PyTorch's sign of NaN is 0.
Value sign(Value x) {
  Value result = lt_sign(x);
  return x.is_inexact() && !x.is_complex() ? where(lt_isnan(x), 0, result) : result;
}

Value power(Value base, Value exponent) {
  if (exponent.is_number(0.5)) return lt_sqrt(base);
  if (exponent.is_number(-0.5)) return lt_rsqrt(base);
  return binary<lt_pow>(base, exponent);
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
      {"add.Tensor add.Scalar", with_alpha<lt_add>},
      {"sub.Tensor sub.Scalar", with_alpha<lt_subtract>},
      {"mul.Tensor mul.Scalar", scaling<lt_multiply>},
      {"div.Tensor div.Scalar", scaling<lt_divide>},
      {"div.Tensor_mode div.Scalar_mode", divide},
      {"floor_divide", binary<lt_floor_divide>},
      {"remainder.Tensor remainder.Scalar remainder.Scalar_Tensor", binary<lt_remainder>},
      {"fmod.Tensor fmod.Scalar", binary<lt_fmod>},
      {"pow.Tensor_Tensor pow.Tensor_Scalar pow.Scalar", power},
      {"addcmul", add_combination<lt_multiply>},
      {"addcdiv", add_combination<lt_divide>},
      {"lerp.Scalar lerp.Tensor", lerp},
      {"maximum clamp_min clamp_min.Tensor", binary<lt_maximum>},
      {"minimum clamp_max clamp_max.Tensor", binary<lt_minimum>},
      {"fmax", skipping_nan<lt_maximum>},
      {"fmin", skipping_nan<lt_minimum>},
      {"clamp clamp.Tensor", clamp},
      {"where.self", choose},
      {"masked_fill.Scalar masked_fill.Tensor", masked_fill},
      {"atan2", binary<lt_atan2>},
      {"hypot", binary<lt_hypot>},
      {"copysign.Tensor copysign.Scalar", binary<lt_copysign>},
      {"nextafter", binary<lt_nextafter>},
      {"logaddexp", binary<lt_logaddexp>},
      {"complex", lt_complex},
      {"eq.Tensor eq.Scalar", binary<lt_equal>},
      {"ne.Tensor ne.Scalar", binary<lt_not_equal>},
      {"lt.Tensor lt.Scalar", binary<lt_less>},
      {"le.Tensor le.Scalar", binary<lt_less_equal>},
      {"gt.Tensor gt.Scalar", binary<lt_greater>},
      {"ge.Tensor ge.Scalar", binary<lt_greater_equal>},
      {"logical_and", lt_logical_and},
      {"logical_or", lt_logical_or},
      {"logical_xor", lt_logical_xor},
      {"logical_not", lt_logical_not},
      {"bitwise_and.Tensor bitwise_and.Scalar", binary<lt_bitwise_and>},
      {"bitwise_or.Tensor bitwise_or.Scalar", binary<lt_bitwise_or>},
      {"bitwise_xor.Tensor bitwise_xor.Scalar", binary<lt_bitwise_xor>},
      {"bitwise_left_shift.Tensor __lshift__.Tensor __lshift__.Scalar",
       binary<lt_bitwise_left_shift>},
      {"bitwise_right_shift.Tensor __rshift__.Tensor __rshift__.Scalar",
       binary<lt_bitwise_right_shift>},
      {"bitwise_not", lt_bitwise_invert},
      {"neg", lt_negative},
      {"sign sgn", sign},
      {"exp2", power_of_two},
      {"frac", fraction},
      {"_conj_physical", lt_conj},
      {"abs", lt_abs},
      {"reciprocal", lt_reciprocal},
      {"floor", lt_floor},
      {"ceil", lt_ceil},
      {"trunc", lt_trunc},
      {"round", lt_round},
      {"sqrt", lt_sqrt},
      {"rsqrt", lt_rsqrt},
      {"exp", lt_exp},
      {"expm1", lt_expm1},
      {"log", lt_log},
      {"log1p", lt_log1p},
      {"log2", lt_log2},
      {"log10", lt_log10},
      {"sin", lt_sin},
      {"cos", lt_cos},
      {"tan", lt_tan},
      {"asin", lt_asin},
      {"acos", lt_acos},
      {"atan", lt_atan},
      {"sinh", lt_sinh},
      {"cosh", lt_cosh},
      {"tanh", lt_tanh},
      {"asinh", lt_asinh},
      {"acosh", lt_acosh},
      {"atanh", lt_atanh},
      {"erf", lt_erf},
      {"erfc", lt_erfc},
      {"lgamma", lt_lgamma},
      {"isnan", lt_isnan},
      {"isinf", lt_isinf},
      {"signbit", lt_signbit},
  };
}

} // namespace lt
