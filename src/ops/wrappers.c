/* The _out and _inplace wrappers. Generated from src/ops/ops.toml by tools/generate_ops.py. */
/* clang-format off */
#include "ops/variant.h"

lt_status lt_tril_out(lt_tensor *x, int64_t k, lt_tensor *out) {
  lt_tensor *result = lt_tril(x, k);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_tril_inplace(lt_tensor *x, int64_t k) {
  lt_tensor *result = lt_tril(x, k);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_triu_out(lt_tensor *x, int64_t k, lt_tensor *out) {
  lt_tensor *result = lt_triu(x, k);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_triu_inplace(lt_tensor *x, int64_t k) {
  lt_tensor *result = lt_triu(x, k);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_add_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_add(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_add_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_add(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_subtract_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_subtract(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_subtract_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_subtract(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_multiply_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_multiply(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_multiply_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_multiply(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_divide_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_divide(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_divide_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_divide(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_floor_divide_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_floor_divide(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_floor_divide_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_floor_divide(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_trunc_divide_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_trunc_divide(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_trunc_divide_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_trunc_divide(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_remainder_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_remainder(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_remainder_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_remainder(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_fmod_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_fmod(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_fmod_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_fmod(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_pow_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_pow(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_pow_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_pow(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_maximum_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_maximum(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_maximum_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_maximum(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_minimum_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_minimum(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_minimum_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_minimum(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_clip_out(lt_tensor *x, lt_tensor *low, lt_tensor *high, lt_tensor *out) {
  lt_tensor *result = lt_clip(x, low, high);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_clip_inplace(lt_tensor *x, lt_tensor *low, lt_tensor *high) {
  lt_tensor *result = lt_clip(x, low, high);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_positive_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_positive(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_positive_inplace(lt_tensor *x) {
  lt_tensor *result = lt_positive(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_negative_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_negative(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_negative_inplace(lt_tensor *x) {
  lt_tensor *result = lt_negative(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_abs_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_abs(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_abs_inplace(lt_tensor *x) {
  lt_tensor *result = lt_abs(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_sign_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_sign(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_sign_inplace(lt_tensor *x) {
  lt_tensor *result = lt_sign(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_square_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_square(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_square_inplace(lt_tensor *x) {
  lt_tensor *result = lt_square(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_reciprocal_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_reciprocal(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_reciprocal_inplace(lt_tensor *x) {
  lt_tensor *result = lt_reciprocal(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_floor_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_floor(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_floor_inplace(lt_tensor *x) {
  lt_tensor *result = lt_floor(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_ceil_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_ceil(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_ceil_inplace(lt_tensor *x) {
  lt_tensor *result = lt_ceil(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_trunc_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_trunc(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_trunc_inplace(lt_tensor *x) {
  lt_tensor *result = lt_trunc(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_round_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_round(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_round_inplace(lt_tensor *x) {
  lt_tensor *result = lt_round(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_sqrt_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_sqrt(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_sqrt_inplace(lt_tensor *x) {
  lt_tensor *result = lt_sqrt(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_rsqrt_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_rsqrt(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_rsqrt_inplace(lt_tensor *x) {
  lt_tensor *result = lt_rsqrt(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_exp_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_exp(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_exp_inplace(lt_tensor *x) {
  lt_tensor *result = lt_exp(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_expm1_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_expm1(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_expm1_inplace(lt_tensor *x) {
  lt_tensor *result = lt_expm1(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_log_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_log(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_log_inplace(lt_tensor *x) {
  lt_tensor *result = lt_log(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_log1p_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_log1p(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_log1p_inplace(lt_tensor *x) {
  lt_tensor *result = lt_log1p(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_log2_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_log2(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_log2_inplace(lt_tensor *x) {
  lt_tensor *result = lt_log2(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_log10_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_log10(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_log10_inplace(lt_tensor *x) {
  lt_tensor *result = lt_log10(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_sin_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_sin(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_sin_inplace(lt_tensor *x) {
  lt_tensor *result = lt_sin(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_cos_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_cos(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_cos_inplace(lt_tensor *x) {
  lt_tensor *result = lt_cos(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_tan_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_tan(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_tan_inplace(lt_tensor *x) {
  lt_tensor *result = lt_tan(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_asin_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_asin(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_asin_inplace(lt_tensor *x) {
  lt_tensor *result = lt_asin(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_acos_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_acos(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_acos_inplace(lt_tensor *x) {
  lt_tensor *result = lt_acos(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_atan_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_atan(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_atan_inplace(lt_tensor *x) {
  lt_tensor *result = lt_atan(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_sinh_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_sinh(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_sinh_inplace(lt_tensor *x) {
  lt_tensor *result = lt_sinh(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_cosh_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_cosh(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_cosh_inplace(lt_tensor *x) {
  lt_tensor *result = lt_cosh(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_tanh_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_tanh(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_tanh_inplace(lt_tensor *x) {
  lt_tensor *result = lt_tanh(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_asinh_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_asinh(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_asinh_inplace(lt_tensor *x) {
  lt_tensor *result = lt_asinh(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_acosh_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_acosh(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_acosh_inplace(lt_tensor *x) {
  lt_tensor *result = lt_acosh(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_atanh_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_atanh(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_atanh_inplace(lt_tensor *x) {
  lt_tensor *result = lt_atanh(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_erf_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_erf(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_erf_inplace(lt_tensor *x) {
  lt_tensor *result = lt_erf(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_erfc_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_erfc(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_erfc_inplace(lt_tensor *x) {
  lt_tensor *result = lt_erfc(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_lgamma_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_lgamma(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_lgamma_inplace(lt_tensor *x) {
  lt_tensor *result = lt_lgamma(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_atan2_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_atan2(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_atan2_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_atan2(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_hypot_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_hypot(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_hypot_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_hypot(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_logaddexp_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_logaddexp(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_logaddexp_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_logaddexp(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_copysign_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_copysign(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_copysign_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_copysign(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_nextafter_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_nextafter(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_nextafter_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_nextafter(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_conj_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_conj(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_conj_inplace(lt_tensor *x) {
  lt_tensor *result = lt_conj(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_complex_out(lt_tensor *real, lt_tensor *imag, lt_tensor *out) {
  lt_tensor *result = lt_complex(real, imag);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_equal_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_equal(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_equal_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_equal(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_not_equal_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_not_equal(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_not_equal_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_not_equal(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_less_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_less(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_less_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_less(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_less_equal_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_less_equal(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_less_equal_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_less_equal(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_greater_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_greater(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_greater_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_greater(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_greater_equal_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_greater_equal(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_greater_equal_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_greater_equal(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_logical_and_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_logical_and(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_logical_and_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_logical_and(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_logical_or_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_logical_or(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_logical_or_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_logical_or(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_logical_xor_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_logical_xor(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_logical_xor_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_logical_xor(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_logical_not_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_logical_not(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_logical_not_inplace(lt_tensor *x) {
  lt_tensor *result = lt_logical_not(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_where_out(lt_tensor *condition, lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_where(condition, a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_isnan_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_isnan(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_isinf_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_isinf(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_isfinite_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_isfinite(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_signbit_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_signbit(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_bitwise_and_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_bitwise_and(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_bitwise_and_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_bitwise_and(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_bitwise_or_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_bitwise_or(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_bitwise_or_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_bitwise_or(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_bitwise_xor_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_bitwise_xor(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_bitwise_xor_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_bitwise_xor(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_bitwise_invert_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_bitwise_invert(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_bitwise_invert_inplace(lt_tensor *x) {
  lt_tensor *result = lt_bitwise_invert(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_bitwise_left_shift_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_bitwise_left_shift(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_bitwise_left_shift_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_bitwise_left_shift(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_bitwise_right_shift_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_bitwise_right_shift(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_bitwise_right_shift_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_bitwise_right_shift(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_sum_out(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                     lt_dtype dtype, lt_tensor *out) {
  lt_tensor *result = lt_sum(x, axes, axes_count, keepdims, dtype);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_prod_out(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                      lt_dtype dtype, lt_tensor *out) {
  lt_tensor *result = lt_prod(x, axes, axes_count, keepdims, dtype);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_mean_out(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                      lt_tensor *out) {
  lt_tensor *result = lt_mean(x, axes, axes_count, keepdims);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_var_out(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                     double correction, lt_tensor *out) {
  lt_tensor *result = lt_var(x, axes, axes_count, keepdims, correction);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_std_out(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                     double correction, lt_tensor *out) {
  lt_tensor *result = lt_std(x, axes, axes_count, keepdims, correction);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_max_out(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                     lt_tensor *out) {
  lt_tensor *result = lt_max(x, axes, axes_count, keepdims);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_min_out(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                     lt_tensor *out) {
  lt_tensor *result = lt_min(x, axes, axes_count, keepdims);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_argmax_out(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                        lt_tensor *out) {
  lt_tensor *result = lt_argmax(x, axes, axes_count, keepdims);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_argmin_out(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                        lt_tensor *out) {
  lt_tensor *result = lt_argmin(x, axes, axes_count, keepdims);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_all_out(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                     lt_tensor *out) {
  lt_tensor *result = lt_all(x, axes, axes_count, keepdims);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_any_out(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                     lt_tensor *out) {
  lt_tensor *result = lt_any(x, axes, axes_count, keepdims);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_count_nonzero_out(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                               lt_tensor *out) {
  lt_tensor *result = lt_count_nonzero(x, axes, axes_count, keepdims);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_logsumexp_out(lt_tensor *x, const int64_t *axes, size_t axes_count, bool keepdims,
                           lt_tensor *out) {
  lt_tensor *result = lt_logsumexp(x, axes, axes_count, keepdims);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_cumulative_sum_out(lt_tensor *x, int64_t axis, bool include_initial, lt_dtype dtype,
                                lt_tensor *out) {
  lt_tensor *result = lt_cumulative_sum(x, axis, include_initial, dtype);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_cumulative_prod_out(lt_tensor *x, int64_t axis, bool include_initial, lt_dtype dtype,
                                 lt_tensor *out) {
  lt_tensor *result = lt_cumulative_prod(x, axis, include_initial, dtype);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_cumulative_max_out(lt_tensor *x, int64_t axis, lt_tensor *out) {
  lt_tensor *result = lt_cumulative_max(x, axis);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_cumulative_min_out(lt_tensor *x, int64_t axis, lt_tensor *out) {
  lt_tensor *result = lt_cumulative_min(x, axis);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_diff_out(lt_tensor *x, int64_t axis, int64_t order, lt_tensor *prepend,
                      lt_tensor *append, lt_tensor *out) {
  lt_tensor *result = lt_diff(x, axis, order, prepend, append);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_concat_out(lt_tensor *const *tensors, size_t count, int64_t axis, lt_tensor *out) {
  lt_tensor *result = lt_concat(tensors, count, axis);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_stack_out(lt_tensor *const *tensors, size_t count, int64_t axis, lt_tensor *out) {
  lt_tensor *result = lt_stack(tensors, count, axis);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_roll_out(lt_tensor *x, const int64_t *shifts, size_t shifts_count, const int64_t *axes,
                      size_t axes_count, lt_tensor *out) {
  lt_tensor *result = lt_roll(x, shifts, shifts_count, axes, axes_count);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_tile_out(lt_tensor *x, const int64_t *repetitions, size_t repetitions_count,
                      lt_tensor *out) {
  lt_tensor *result = lt_tile(x, repetitions, repetitions_count);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_repeat_out(lt_tensor *x, lt_tensor *repeats, int64_t axis, lt_tensor *out) {
  lt_tensor *result = lt_repeat(x, repeats, axis);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_pad_out(lt_tensor *x, const int64_t *widths, size_t widths_count, lt_pad_mode mode,
                     lt_tensor *value, lt_tensor *out) {
  lt_tensor *result = lt_pad(x, widths, widths_count, mode, value);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_index_put_out(lt_tensor *x, const lt_subscript *subscripts, size_t count,
                           lt_tensor *values, bool accumulate, lt_tensor *out) {
  lt_tensor *result = lt_index_put(x, subscripts, count, values, accumulate);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_index_put_inplace(lt_tensor *x, const lt_subscript *subscripts, size_t count,
                               lt_tensor *values, bool accumulate) {
  lt_tensor *result = lt_index_put(x, subscripts, count, values, accumulate);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_take_out(lt_tensor *x, lt_tensor *indices, int64_t axis, lt_tensor *out) {
  lt_tensor *result = lt_take(x, indices, axis);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_take_along_axis_out(lt_tensor *x, lt_tensor *indices, int64_t axis, lt_tensor *out) {
  lt_tensor *result = lt_take_along_axis(x, indices, axis);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_gather_out(lt_tensor *x, lt_tensor *indices, int64_t axis, lt_tensor *out) {
  lt_tensor *result = lt_gather(x, indices, axis);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_scatter_out(lt_tensor *x, lt_tensor *indices, lt_tensor *values, int64_t axis,
                         lt_tensor *out) {
  lt_tensor *result = lt_scatter(x, indices, values, axis);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_scatter_inplace(lt_tensor *x, lt_tensor *indices, lt_tensor *values, int64_t axis) {
  lt_tensor *result = lt_scatter(x, indices, values, axis);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_scatter_add_out(lt_tensor *x, lt_tensor *indices, lt_tensor *values, int64_t axis,
                             lt_tensor *out) {
  lt_tensor *result = lt_scatter_add(x, indices, values, axis);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_scatter_add_inplace(lt_tensor *x, lt_tensor *indices, lt_tensor *values,
                                 int64_t axis) {
  lt_tensor *result = lt_scatter_add(x, indices, values, axis);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_scatter_reduce_out(lt_tensor *x, lt_tensor *indices, lt_tensor *values, int64_t axis,
                                lt_combine combine, lt_tensor *out) {
  lt_tensor *result = lt_scatter_reduce(x, indices, values, axis, combine);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_scatter_reduce_inplace(lt_tensor *x, lt_tensor *indices, lt_tensor *values,
                                    int64_t axis, lt_combine combine) {
  lt_tensor *result = lt_scatter_reduce(x, indices, values, axis, combine);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_dynamic_slice_out(lt_tensor *x, lt_tensor *start, int64_t length, int64_t axis,
                               lt_tensor *out) {
  lt_tensor *result = lt_dynamic_slice(x, start, length, axis);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_dynamic_update_out(lt_tensor *x, lt_tensor *values, lt_tensor *start, int64_t axis,
                                lt_tensor *out) {
  lt_tensor *result = lt_dynamic_update(x, values, start, axis);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_dynamic_update_inplace(lt_tensor *x, lt_tensor *values, lt_tensor *start,
                                    int64_t axis) {
  lt_tensor *result = lt_dynamic_update(x, values, start, axis);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_sort_out(lt_tensor *x, int64_t axis, bool descending, lt_tensor *out) {
  lt_tensor *result = lt_sort(x, axis, descending);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_argsort_out(lt_tensor *x, int64_t axis, bool descending, lt_tensor *out) {
  lt_tensor *result = lt_argsort(x, axis, descending);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_searchsorted_out(lt_tensor *sorted, lt_tensor *values, bool right, lt_tensor *sorter,
                              lt_tensor *out) {
  lt_tensor *result = lt_searchsorted(sorted, values, right, sorter);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_isin_out(lt_tensor *x, lt_tensor *candidates, bool invert, lt_tensor *out) {
  lt_tensor *result = lt_isin(x, candidates, invert);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_matmul_out(lt_tensor *a, lt_tensor *b, lt_tensor *out) {
  lt_tensor *result = lt_matmul(a, b);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_matmul_inplace(lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = lt_matmul(a, b);
  return variant_finish_inplace(__func__, result, a);
}

lt_status lt_vecdot_out(lt_tensor *a, lt_tensor *b, int64_t axis, lt_tensor *out) {
  lt_tensor *result = lt_vecdot(a, b, axis);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_tensordot_out(lt_tensor *a, lt_tensor *b, const int64_t *a_axes, size_t a_axes_count,
                           const int64_t *b_axes, size_t b_axes_count, lt_tensor *out) {
  lt_tensor *result = lt_tensordot(a, b, a_axes, a_axes_count, b_axes, b_axes_count);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_einsum_out(const char *equation, lt_tensor *const *tensors, size_t count,
                        lt_tensor *out) {
  lt_tensor *result = lt_einsum(equation, tensors, count);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_linear_out(lt_tensor *x, lt_tensor *weight, lt_tensor *bias, lt_tensor *out) {
  lt_tensor *result = lt_linear(x, weight, bias);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_relu_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_relu(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_relu_inplace(lt_tensor *x) {
  lt_tensor *result = lt_relu(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_leaky_relu_out(lt_tensor *x, double slope, lt_tensor *out) {
  lt_tensor *result = lt_leaky_relu(x, slope);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_leaky_relu_inplace(lt_tensor *x, double slope) {
  lt_tensor *result = lt_leaky_relu(x, slope);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_elu_out(lt_tensor *x, double alpha, lt_tensor *out) {
  lt_tensor *result = lt_elu(x, alpha);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_elu_inplace(lt_tensor *x, double alpha) {
  lt_tensor *result = lt_elu(x, alpha);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_gelu_out(lt_tensor *x, bool approximate, lt_tensor *out) {
  lt_tensor *result = lt_gelu(x, approximate);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_gelu_inplace(lt_tensor *x, bool approximate) {
  lt_tensor *result = lt_gelu(x, approximate);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_sigmoid_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_sigmoid(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_sigmoid_inplace(lt_tensor *x) {
  lt_tensor *result = lt_sigmoid(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_log_sigmoid_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_log_sigmoid(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_log_sigmoid_inplace(lt_tensor *x) {
  lt_tensor *result = lt_log_sigmoid(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_silu_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_silu(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_silu_inplace(lt_tensor *x) {
  lt_tensor *result = lt_silu(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_softplus_out(lt_tensor *x, double beta, double threshold, lt_tensor *out) {
  lt_tensor *result = lt_softplus(x, beta, threshold);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_softplus_inplace(lt_tensor *x, double beta, double threshold) {
  lt_tensor *result = lt_softplus(x, beta, threshold);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_mish_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_mish(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_mish_inplace(lt_tensor *x) {
  lt_tensor *result = lt_mish(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_hardsigmoid_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_hardsigmoid(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_hardsigmoid_inplace(lt_tensor *x) {
  lt_tensor *result = lt_hardsigmoid(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_hardswish_out(lt_tensor *x, lt_tensor *out) {
  lt_tensor *result = lt_hardswish(x);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_hardswish_inplace(lt_tensor *x) {
  lt_tensor *result = lt_hardswish(x);
  return variant_finish_inplace(__func__, result, x);
}

lt_status lt_softmax_out(lt_tensor *x, int64_t axis, lt_tensor *out) {
  lt_tensor *result = lt_softmax(x, axis);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_log_softmax_out(lt_tensor *x, int64_t axis, lt_tensor *out) {
  lt_tensor *result = lt_log_softmax(x, axis);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_layer_norm_out(lt_tensor *x, int64_t axis, lt_tensor *weight, lt_tensor *bias,
                            double eps, lt_tensor *out) {
  lt_tensor *result = lt_layer_norm(x, axis, weight, bias, eps);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_rms_norm_out(lt_tensor *x, int64_t axis, lt_tensor *weight, double eps,
                          lt_tensor *out) {
  lt_tensor *result = lt_rms_norm(x, axis, weight, eps);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_group_norm_out(lt_tensor *x, int64_t groups, lt_tensor *weight, lt_tensor *bias,
                            double eps, lt_tensor *out) {
  lt_tensor *result = lt_group_norm(x, groups, weight, bias, eps);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_batch_norm_out(lt_tensor *x, lt_tensor *mean, lt_tensor *variance, lt_tensor *weight,
                            lt_tensor *bias, double eps, lt_tensor *out) {
  lt_tensor *result = lt_batch_norm(x, mean, variance, weight, bias, eps);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_conv_out(lt_tensor *x, lt_tensor *weight, lt_tensor *bias, const int64_t *stride,
                      size_t stride_count, const int64_t *padding, size_t padding_count,
                      const int64_t *dilation, size_t dilation_count, int64_t groups,
                      lt_tensor *out) {
  lt_tensor *result = lt_conv(x, weight, bias, stride, stride_count, padding, padding_count,
                              dilation, dilation_count, groups);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_conv_transpose_out(lt_tensor *x, lt_tensor *weight, lt_tensor *bias,
                                const int64_t *stride, size_t stride_count, const int64_t *padding,
                                size_t padding_count, const int64_t *output_padding,
                                size_t output_padding_count, const int64_t *dilation,
                                size_t dilation_count, int64_t groups, lt_tensor *out) {
  lt_tensor *result = lt_conv_transpose(x, weight, bias, stride, stride_count, padding,
                                        padding_count, output_padding, output_padding_count,
                                        dilation, dilation_count, groups);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_max_pool_out(lt_tensor *x, const int64_t *window, size_t window_count,
                          const int64_t *stride, size_t stride_count, const int64_t *padding,
                          size_t padding_count, const int64_t *dilation, size_t dilation_count,
                          bool ceil_mode, lt_tensor *out) {
  lt_tensor *result = lt_max_pool(x, window, window_count, stride, stride_count, padding,
                                  padding_count, dilation, dilation_count, ceil_mode);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_argmax_pool_out(lt_tensor *x, const int64_t *window, size_t window_count,
                             const int64_t *stride, size_t stride_count, const int64_t *padding,
                             size_t padding_count, const int64_t *dilation, size_t dilation_count,
                             bool ceil_mode, lt_tensor *out) {
  lt_tensor *result = lt_argmax_pool(x, window, window_count, stride, stride_count, padding,
                                     padding_count, dilation, dilation_count, ceil_mode);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_avg_pool_out(lt_tensor *x, const int64_t *window, size_t window_count,
                          const int64_t *stride, size_t stride_count, const int64_t *padding,
                          size_t padding_count, bool ceil_mode, bool count_padding,
                          lt_tensor *out) {
  lt_tensor *result = lt_avg_pool(x, window, window_count, stride, stride_count, padding,
                                  padding_count, ceil_mode, count_padding);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_adaptive_avg_pool_out(lt_tensor *x, const int64_t *size, size_t size_count,
                                   lt_tensor *out) {
  lt_tensor *result = lt_adaptive_avg_pool(x, size, size_count);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_interpolate_out(lt_tensor *x, const int64_t *size, size_t size_count,
                             const double *scales, size_t scales_count, lt_interpolation mode,
                             bool align_corners, lt_tensor *out) {
  lt_tensor *result = lt_interpolate(x, size, size_count, scales, scales_count, mode,
                                     align_corners);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_embedding_out(lt_tensor *weight, lt_tensor *indices, lt_tensor *out) {
  lt_tensor *result = lt_embedding(weight, indices);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_scaled_dot_product_attention_out(lt_tensor *query, lt_tensor *key, lt_tensor *value,
                                              lt_tensor *mask, bool causal, double scale,
                                              lt_tensor *out) {
  lt_tensor *result = lt_scaled_dot_product_attention(query, key, value, mask, causal, scale);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_cached_attention_out(lt_tensor *query, lt_tensor *key, lt_tensor *value,
                                  lt_tensor *key_count, double scale, lt_tensor *out) {
  lt_tensor *result = lt_cached_attention(query, key, value, key_count, scale);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_rotary_embedding_out(lt_tensor *x, lt_tensor *positions, lt_tensor *frequencies,
                                  bool interleaved, lt_tensor *out) {
  lt_tensor *result = lt_rotary_embedding(x, positions, frequencies, interleaved);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_cross_entropy_out(lt_tensor *logits, lt_tensor *target, lt_tensor *weight,
                               int64_t ignore_index, double label_smoothing,
                               lt_loss_reduction reduction, lt_tensor *out) {
  lt_tensor *result = lt_cross_entropy(logits, target, weight, ignore_index, label_smoothing,
                                       reduction);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_dropout_out(lt_tensor *x, double p, lt_tensor *key, lt_tensor *out) {
  lt_tensor *result = lt_dropout(x, p, key);
  return variant_finish_out(__func__, result, out);
}

lt_status lt_dropout_inplace(lt_tensor *x, double p, lt_tensor *key) {
  lt_tensor *result = lt_dropout(x, p, key);
  return variant_finish_inplace(__func__, result, x);
}
