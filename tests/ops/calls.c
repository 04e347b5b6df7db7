/* Every op, for tests to walk. Generated from src/ops/ops.toml by tools/generate_ops.py. */
/* clang-format off */
#include "calls.h"

static lt_status call_empty(Call *call) {
  return (call->results[0] = lt_empty(call->arguments[0].items, call->arguments[0].count, call->arguments[1].integer, call->arguments[2].items)) ? LT_OK : lt_last_status();
}

static lt_status call_zeros(Call *call) {
  return (call->results[0] = lt_zeros(call->arguments[0].items, call->arguments[0].count, call->arguments[1].integer, call->arguments[2].items)) ? LT_OK : lt_last_status();
}

static lt_status call_ones(Call *call) {
  return (call->results[0] = lt_ones(call->arguments[0].items, call->arguments[0].count, call->arguments[1].integer, call->arguments[2].items)) ? LT_OK : lt_last_status();
}

static lt_status call_full(Call *call) {
  return (call->results[0] = lt_full(call->arguments[0].items, call->arguments[0].count, call->arguments[1].tensor, call->arguments[2].integer, call->arguments[3].items)) ? LT_OK : lt_last_status();
}

static lt_status call_empty_like(Call *call) {
  return (call->results[0] = lt_empty_like(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].items)) ? LT_OK : lt_last_status();
}

static lt_status call_zeros_like(Call *call) {
  return (call->results[0] = lt_zeros_like(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].items)) ? LT_OK : lt_last_status();
}

static lt_status call_ones_like(Call *call) {
  return (call->results[0] = lt_ones_like(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].items)) ? LT_OK : lt_last_status();
}

static lt_status call_full_like(Call *call) {
  return (call->results[0] = lt_full_like(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].integer, call->arguments[3].items)) ? LT_OK : lt_last_status();
}

static lt_status call_arange(Call *call) {
  return (call->results[0] = lt_arange(call->arguments[0].integer, call->arguments[1].integer, call->arguments[2].integer, call->arguments[3].integer, call->arguments[4].items)) ? LT_OK : lt_last_status();
}

static lt_status call_arange_f64(Call *call) {
  return (call->results[0] = lt_arange_f64(call->arguments[0].real, call->arguments[1].real, call->arguments[2].real, call->arguments[3].integer, call->arguments[4].items)) ? LT_OK : lt_last_status();
}

static lt_status call_linspace(Call *call) {
  return (call->results[0] = lt_linspace(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].integer, call->arguments[3].integer, call->arguments[4].integer, call->arguments[5].items)) ? LT_OK : lt_last_status();
}

static lt_status call_eye(Call *call) {
  return (call->results[0] = lt_eye(call->arguments[0].integer, call->arguments[1].integer, call->arguments[2].integer, call->arguments[3].integer, call->arguments[4].items)) ? LT_OK : lt_last_status();
}

static lt_status call_tril(Call *call) {
  if (call->variant == OUT) return lt_tril_out(call->arguments[0].tensor, call->arguments[1].integer, call->out);
  if (call->variant == INPLACE) return lt_tril_inplace(call->arguments[0].tensor, call->arguments[1].integer);
  return (call->results[0] = lt_tril(call->arguments[0].tensor, call->arguments[1].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_triu(Call *call) {
  if (call->variant == OUT) return lt_triu_out(call->arguments[0].tensor, call->arguments[1].integer, call->out);
  if (call->variant == INPLACE) return lt_triu_inplace(call->arguments[0].tensor, call->arguments[1].integer);
  return (call->results[0] = lt_triu(call->arguments[0].tensor, call->arguments[1].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_meshgrid(Call *call) {
  return lt_meshgrid(call->arguments[0].items, call->arguments[0].count, call->arguments[1].integer, call->results, LIST_LENGTH);
}

static lt_status call_copy(Call *call) {
  return (call->results[0] = lt_copy(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_stop_gradient(Call *call) {
  return (call->results[0] = lt_stop_gradient(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_astype(Call *call) {
  return (call->results[0] = lt_astype(call->arguments[0].tensor, call->arguments[1].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_bitcast(Call *call) {
  return (call->results[0] = lt_bitcast(call->arguments[0].tensor, call->arguments[1].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_assign(Call *call) {
  return lt_assign(call->arguments[0].tensor, call->arguments[1].tensor);
}

static lt_status call_add(Call *call) {
  if (call->variant == OUT) return lt_add_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_add_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_add(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_subtract(Call *call) {
  if (call->variant == OUT) return lt_subtract_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_subtract_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_subtract(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_multiply(Call *call) {
  if (call->variant == OUT) return lt_multiply_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_multiply_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_multiply(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_divide(Call *call) {
  if (call->variant == OUT) return lt_divide_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_divide_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_divide(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_floor_divide(Call *call) {
  if (call->variant == OUT) return lt_floor_divide_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_floor_divide_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_floor_divide(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_trunc_divide(Call *call) {
  if (call->variant == OUT) return lt_trunc_divide_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_trunc_divide_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_trunc_divide(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_remainder(Call *call) {
  if (call->variant == OUT) return lt_remainder_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_remainder_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_remainder(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_fmod(Call *call) {
  if (call->variant == OUT) return lt_fmod_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_fmod_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_fmod(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_pow(Call *call) {
  if (call->variant == OUT) return lt_pow_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_pow_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_pow(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_maximum(Call *call) {
  if (call->variant == OUT) return lt_maximum_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_maximum_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_maximum(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_minimum(Call *call) {
  if (call->variant == OUT) return lt_minimum_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_minimum_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_minimum(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_clip(Call *call) {
  if (call->variant == OUT) return lt_clip_out(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->out);
  if (call->variant == INPLACE) return lt_clip_inplace(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor);
  return (call->results[0] = lt_clip(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_positive(Call *call) {
  if (call->variant == OUT) return lt_positive_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_positive_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_positive(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_negative(Call *call) {
  if (call->variant == OUT) return lt_negative_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_negative_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_negative(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_abs(Call *call) {
  if (call->variant == OUT) return lt_abs_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_abs_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_abs(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_sign(Call *call) {
  if (call->variant == OUT) return lt_sign_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_sign_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_sign(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_square(Call *call) {
  if (call->variant == OUT) return lt_square_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_square_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_square(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_reciprocal(Call *call) {
  if (call->variant == OUT) return lt_reciprocal_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_reciprocal_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_reciprocal(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_floor(Call *call) {
  if (call->variant == OUT) return lt_floor_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_floor_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_floor(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_ceil(Call *call) {
  if (call->variant == OUT) return lt_ceil_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_ceil_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_ceil(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_trunc(Call *call) {
  if (call->variant == OUT) return lt_trunc_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_trunc_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_trunc(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_round(Call *call) {
  if (call->variant == OUT) return lt_round_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_round_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_round(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_sqrt(Call *call) {
  if (call->variant == OUT) return lt_sqrt_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_sqrt_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_sqrt(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_rsqrt(Call *call) {
  if (call->variant == OUT) return lt_rsqrt_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_rsqrt_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_rsqrt(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_exp(Call *call) {
  if (call->variant == OUT) return lt_exp_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_exp_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_exp(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_expm1(Call *call) {
  if (call->variant == OUT) return lt_expm1_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_expm1_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_expm1(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_log(Call *call) {
  if (call->variant == OUT) return lt_log_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_log_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_log(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_log1p(Call *call) {
  if (call->variant == OUT) return lt_log1p_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_log1p_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_log1p(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_log2(Call *call) {
  if (call->variant == OUT) return lt_log2_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_log2_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_log2(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_log10(Call *call) {
  if (call->variant == OUT) return lt_log10_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_log10_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_log10(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_sin(Call *call) {
  if (call->variant == OUT) return lt_sin_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_sin_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_sin(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_cos(Call *call) {
  if (call->variant == OUT) return lt_cos_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_cos_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_cos(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_tan(Call *call) {
  if (call->variant == OUT) return lt_tan_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_tan_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_tan(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_asin(Call *call) {
  if (call->variant == OUT) return lt_asin_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_asin_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_asin(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_acos(Call *call) {
  if (call->variant == OUT) return lt_acos_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_acos_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_acos(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_atan(Call *call) {
  if (call->variant == OUT) return lt_atan_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_atan_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_atan(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_sinh(Call *call) {
  if (call->variant == OUT) return lt_sinh_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_sinh_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_sinh(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_cosh(Call *call) {
  if (call->variant == OUT) return lt_cosh_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_cosh_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_cosh(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_tanh(Call *call) {
  if (call->variant == OUT) return lt_tanh_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_tanh_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_tanh(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_asinh(Call *call) {
  if (call->variant == OUT) return lt_asinh_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_asinh_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_asinh(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_acosh(Call *call) {
  if (call->variant == OUT) return lt_acosh_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_acosh_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_acosh(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_atanh(Call *call) {
  if (call->variant == OUT) return lt_atanh_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_atanh_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_atanh(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_erf(Call *call) {
  if (call->variant == OUT) return lt_erf_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_erf_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_erf(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_erfc(Call *call) {
  if (call->variant == OUT) return lt_erfc_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_erfc_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_erfc(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_lgamma(Call *call) {
  if (call->variant == OUT) return lt_lgamma_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_lgamma_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_lgamma(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_atan2(Call *call) {
  if (call->variant == OUT) return lt_atan2_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_atan2_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_atan2(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_hypot(Call *call) {
  if (call->variant == OUT) return lt_hypot_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_hypot_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_hypot(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_logaddexp(Call *call) {
  if (call->variant == OUT) return lt_logaddexp_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_logaddexp_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_logaddexp(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_copysign(Call *call) {
  if (call->variant == OUT) return lt_copysign_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_copysign_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_copysign(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_nextafter(Call *call) {
  if (call->variant == OUT) return lt_nextafter_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_nextafter_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_nextafter(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_real(Call *call) {
  return (call->results[0] = lt_real(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_imag(Call *call) {
  return (call->results[0] = lt_imag(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_conj(Call *call) {
  if (call->variant == OUT) return lt_conj_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_conj_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_conj(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_complex(Call *call) {
  if (call->variant == OUT) return lt_complex_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  return (call->results[0] = lt_complex(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_equal(Call *call) {
  if (call->variant == OUT) return lt_equal_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_equal_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_equal(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_not_equal(Call *call) {
  if (call->variant == OUT) return lt_not_equal_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_not_equal_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_not_equal(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_less(Call *call) {
  if (call->variant == OUT) return lt_less_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_less_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_less(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_less_equal(Call *call) {
  if (call->variant == OUT) return lt_less_equal_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_less_equal_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_less_equal(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_greater(Call *call) {
  if (call->variant == OUT) return lt_greater_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_greater_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_greater(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_greater_equal(Call *call) {
  if (call->variant == OUT) return lt_greater_equal_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_greater_equal_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_greater_equal(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_logical_and(Call *call) {
  if (call->variant == OUT) return lt_logical_and_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_logical_and_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_logical_and(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_logical_or(Call *call) {
  if (call->variant == OUT) return lt_logical_or_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_logical_or_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_logical_or(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_logical_xor(Call *call) {
  if (call->variant == OUT) return lt_logical_xor_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_logical_xor_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_logical_xor(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_logical_not(Call *call) {
  if (call->variant == OUT) return lt_logical_not_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_logical_not_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_logical_not(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_where(Call *call) {
  if (call->variant == OUT) return lt_where_out(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->out);
  return (call->results[0] = lt_where(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_isnan(Call *call) {
  if (call->variant == OUT) return lt_isnan_out(call->arguments[0].tensor, call->out);
  return (call->results[0] = lt_isnan(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_isinf(Call *call) {
  if (call->variant == OUT) return lt_isinf_out(call->arguments[0].tensor, call->out);
  return (call->results[0] = lt_isinf(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_isfinite(Call *call) {
  if (call->variant == OUT) return lt_isfinite_out(call->arguments[0].tensor, call->out);
  return (call->results[0] = lt_isfinite(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_signbit(Call *call) {
  if (call->variant == OUT) return lt_signbit_out(call->arguments[0].tensor, call->out);
  return (call->results[0] = lt_signbit(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_bitwise_and(Call *call) {
  if (call->variant == OUT) return lt_bitwise_and_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_bitwise_and_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_bitwise_and(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_bitwise_or(Call *call) {
  if (call->variant == OUT) return lt_bitwise_or_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_bitwise_or_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_bitwise_or(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_bitwise_xor(Call *call) {
  if (call->variant == OUT) return lt_bitwise_xor_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_bitwise_xor_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_bitwise_xor(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_bitwise_invert(Call *call) {
  if (call->variant == OUT) return lt_bitwise_invert_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_bitwise_invert_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_bitwise_invert(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_bitwise_left_shift(Call *call) {
  if (call->variant == OUT) return lt_bitwise_left_shift_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_bitwise_left_shift_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_bitwise_left_shift(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_bitwise_right_shift(Call *call) {
  if (call->variant == OUT) return lt_bitwise_right_shift_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_bitwise_right_shift_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_bitwise_right_shift(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_sum(Call *call) {
  if (call->variant == OUT) return lt_sum_out(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer, call->arguments[3].integer, call->out);
  return (call->results[0] = lt_sum(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer, call->arguments[3].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_prod(Call *call) {
  if (call->variant == OUT) return lt_prod_out(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer, call->arguments[3].integer, call->out);
  return (call->results[0] = lt_prod(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer, call->arguments[3].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_mean(Call *call) {
  if (call->variant == OUT) return lt_mean_out(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer, call->out);
  return (call->results[0] = lt_mean(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_var(Call *call) {
  if (call->variant == OUT) return lt_var_out(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer, call->arguments[3].real, call->out);
  return (call->results[0] = lt_var(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer, call->arguments[3].real)) ? LT_OK : lt_last_status();
}

static lt_status call_std(Call *call) {
  if (call->variant == OUT) return lt_std_out(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer, call->arguments[3].real, call->out);
  return (call->results[0] = lt_std(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer, call->arguments[3].real)) ? LT_OK : lt_last_status();
}

static lt_status call_max(Call *call) {
  if (call->variant == OUT) return lt_max_out(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer, call->out);
  return (call->results[0] = lt_max(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_min(Call *call) {
  if (call->variant == OUT) return lt_min_out(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer, call->out);
  return (call->results[0] = lt_min(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_argmax(Call *call) {
  if (call->variant == OUT) return lt_argmax_out(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer, call->out);
  return (call->results[0] = lt_argmax(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_argmin(Call *call) {
  if (call->variant == OUT) return lt_argmin_out(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer, call->out);
  return (call->results[0] = lt_argmin(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_all(Call *call) {
  if (call->variant == OUT) return lt_all_out(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer, call->out);
  return (call->results[0] = lt_all(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_any(Call *call) {
  if (call->variant == OUT) return lt_any_out(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer, call->out);
  return (call->results[0] = lt_any(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_count_nonzero(Call *call) {
  if (call->variant == OUT) return lt_count_nonzero_out(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer, call->out);
  return (call->results[0] = lt_count_nonzero(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_logsumexp(Call *call) {
  if (call->variant == OUT) return lt_logsumexp_out(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer, call->out);
  return (call->results[0] = lt_logsumexp(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_cumulative_sum(Call *call) {
  if (call->variant == OUT) return lt_cumulative_sum_out(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].integer, call->arguments[3].integer, call->out);
  return (call->results[0] = lt_cumulative_sum(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].integer, call->arguments[3].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_cumulative_prod(Call *call) {
  if (call->variant == OUT) return lt_cumulative_prod_out(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].integer, call->arguments[3].integer, call->out);
  return (call->results[0] = lt_cumulative_prod(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].integer, call->arguments[3].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_cumulative_max(Call *call) {
  if (call->variant == OUT) return lt_cumulative_max_out(call->arguments[0].tensor, call->arguments[1].integer, call->out);
  return (call->results[0] = lt_cumulative_max(call->arguments[0].tensor, call->arguments[1].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_cumulative_min(Call *call) {
  if (call->variant == OUT) return lt_cumulative_min_out(call->arguments[0].tensor, call->arguments[1].integer, call->out);
  return (call->results[0] = lt_cumulative_min(call->arguments[0].tensor, call->arguments[1].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_diff(Call *call) {
  if (call->variant == OUT) return lt_diff_out(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].integer, call->arguments[3].tensor, call->arguments[4].tensor, call->out);
  return (call->results[0] = lt_diff(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].integer, call->arguments[3].tensor, call->arguments[4].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_reshape(Call *call) {
  return (call->results[0] = lt_reshape(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count)) ? LT_OK : lt_last_status();
}

static lt_status call_view(Call *call) {
  return (call->results[0] = lt_view(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count)) ? LT_OK : lt_last_status();
}

static lt_status call_permute_dims(Call *call) {
  return (call->results[0] = lt_permute_dims(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count)) ? LT_OK : lt_last_status();
}

static lt_status call_swapaxes(Call *call) {
  return (call->results[0] = lt_swapaxes(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_matrix_transpose(Call *call) {
  return (call->results[0] = lt_matrix_transpose(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_moveaxis(Call *call) {
  return (call->results[0] = lt_moveaxis(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].items, call->arguments[2].count)) ? LT_OK : lt_last_status();
}

static lt_status call_broadcast_to(Call *call) {
  return (call->results[0] = lt_broadcast_to(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count)) ? LT_OK : lt_last_status();
}

static lt_status call_broadcast_arrays(Call *call) {
  return lt_broadcast_arrays(call->arguments[0].items, call->arguments[0].count, call->results, LIST_LENGTH);
}

static lt_status call_expand_dims(Call *call) {
  return (call->results[0] = lt_expand_dims(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count)) ? LT_OK : lt_last_status();
}

static lt_status call_squeeze(Call *call) {
  return (call->results[0] = lt_squeeze(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count)) ? LT_OK : lt_last_status();
}

static lt_status call_flip(Call *call) {
  return (call->results[0] = lt_flip(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count)) ? LT_OK : lt_last_status();
}

static lt_status call_slice(Call *call) {
  return (call->results[0] = lt_slice(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].integer, call->arguments[3].integer, call->arguments[4].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_select(Call *call) {
  return (call->results[0] = lt_select(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_unstack(Call *call) {
  return lt_unstack(call->arguments[0].tensor, call->arguments[1].integer, call->results, LIST_LENGTH);
}

static lt_status call_diagonal(Call *call) {
  return (call->results[0] = lt_diagonal(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].integer, call->arguments[3].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_unfold(Call *call) {
  return (call->results[0] = lt_unfold(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].integer, call->arguments[3].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_as_strided(Call *call) {
  return (call->results[0] = lt_as_strided(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].items, call->arguments[2].count, call->arguments[3].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_concat(Call *call) {
  if (call->variant == OUT) return lt_concat_out(call->arguments[0].items, call->arguments[0].count, call->arguments[1].integer, call->out);
  return (call->results[0] = lt_concat(call->arguments[0].items, call->arguments[0].count, call->arguments[1].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_stack(Call *call) {
  if (call->variant == OUT) return lt_stack_out(call->arguments[0].items, call->arguments[0].count, call->arguments[1].integer, call->out);
  return (call->results[0] = lt_stack(call->arguments[0].items, call->arguments[0].count, call->arguments[1].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_roll(Call *call) {
  if (call->variant == OUT) return lt_roll_out(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].items, call->arguments[2].count, call->out);
  return (call->results[0] = lt_roll(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].items, call->arguments[2].count)) ? LT_OK : lt_last_status();
}

static lt_status call_tile(Call *call) {
  if (call->variant == OUT) return lt_tile_out(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->out);
  return (call->results[0] = lt_tile(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count)) ? LT_OK : lt_last_status();
}

static lt_status call_repeat(Call *call) {
  if (call->variant == OUT) return lt_repeat_out(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].integer, call->out);
  return (call->results[0] = lt_repeat(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_pad(Call *call) {
  if (call->variant == OUT) return lt_pad_out(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer, call->arguments[3].tensor, call->out);
  return (call->results[0] = lt_pad(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].integer, call->arguments[3].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_index(Call *call) {
  return (call->results[0] = lt_index(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count)) ? LT_OK : lt_last_status();
}

static lt_status call_index_assign(Call *call) {
  return lt_index_assign(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].tensor);
}

static lt_status call_index_put(Call *call) {
  if (call->variant == OUT) return lt_index_put_out(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].tensor, call->arguments[3].integer, call->out);
  if (call->variant == INPLACE) return lt_index_put_inplace(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].tensor, call->arguments[3].integer);
  return (call->results[0] = lt_index_put(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].tensor, call->arguments[3].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_take(Call *call) {
  if (call->variant == OUT) return lt_take_out(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].integer, call->out);
  return (call->results[0] = lt_take(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_take_along_axis(Call *call) {
  if (call->variant == OUT) return lt_take_along_axis_out(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].integer, call->out);
  return (call->results[0] = lt_take_along_axis(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_gather(Call *call) {
  if (call->variant == OUT) return lt_gather_out(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].integer, call->out);
  return (call->results[0] = lt_gather(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_scatter(Call *call) {
  if (call->variant == OUT) return lt_scatter_out(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->arguments[3].integer, call->out);
  if (call->variant == INPLACE) return lt_scatter_inplace(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->arguments[3].integer);
  return (call->results[0] = lt_scatter(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->arguments[3].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_scatter_add(Call *call) {
  if (call->variant == OUT) return lt_scatter_add_out(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->arguments[3].integer, call->out);
  if (call->variant == INPLACE) return lt_scatter_add_inplace(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->arguments[3].integer);
  return (call->results[0] = lt_scatter_add(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->arguments[3].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_scatter_reduce(Call *call) {
  if (call->variant == OUT) return lt_scatter_reduce_out(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->arguments[3].integer, call->arguments[4].integer, call->out);
  if (call->variant == INPLACE) return lt_scatter_reduce_inplace(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->arguments[3].integer, call->arguments[4].integer);
  return (call->results[0] = lt_scatter_reduce(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->arguments[3].integer, call->arguments[4].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_dynamic_slice(Call *call) {
  if (call->variant == OUT) return lt_dynamic_slice_out(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].integer, call->arguments[3].integer, call->out);
  return (call->results[0] = lt_dynamic_slice(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].integer, call->arguments[3].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_dynamic_update(Call *call) {
  if (call->variant == OUT) return lt_dynamic_update_out(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->arguments[3].integer, call->out);
  if (call->variant == INPLACE) return lt_dynamic_update_inplace(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->arguments[3].integer);
  return (call->results[0] = lt_dynamic_update(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->arguments[3].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_sort(Call *call) {
  if (call->variant == OUT) return lt_sort_out(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].integer, call->out);
  return (call->results[0] = lt_sort(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_argsort(Call *call) {
  if (call->variant == OUT) return lt_argsort_out(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].integer, call->out);
  return (call->results[0] = lt_argsort(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_topk(Call *call) {
  return lt_topk(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].integer, call->arguments[3].integer, call->results + 0, call->results + 1);
}

static lt_status call_searchsorted(Call *call) {
  if (call->variant == OUT) return lt_searchsorted_out(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].integer, call->arguments[3].tensor, call->out);
  return (call->results[0] = lt_searchsorted(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].integer, call->arguments[3].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_isin(Call *call) {
  if (call->variant == OUT) return lt_isin_out(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].integer, call->out);
  return (call->results[0] = lt_isin(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_nonzero(Call *call) {
  return (call->results[0] = lt_nonzero(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_unique_values(Call *call) {
  return (call->results[0] = lt_unique_values(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_unique_counts(Call *call) {
  return lt_unique_counts(call->arguments[0].tensor, call->results + 0, call->results + 1);
}

static lt_status call_unique_inverse(Call *call) {
  return lt_unique_inverse(call->arguments[0].tensor, call->results + 0, call->results + 1);
}

static lt_status call_unique_all(Call *call) {
  return lt_unique_all(call->arguments[0].tensor, call->results + 0, call->results + 1, call->results + 2, call->results + 3);
}

static lt_status call_matmul(Call *call) {
  if (call->variant == OUT) return lt_matmul_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  if (call->variant == INPLACE) return lt_matmul_inplace(call->arguments[0].tensor, call->arguments[1].tensor);
  return (call->results[0] = lt_matmul(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_vecdot(Call *call) {
  if (call->variant == OUT) return lt_vecdot_out(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].integer, call->out);
  return (call->results[0] = lt_vecdot(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_tensordot(Call *call) {
  if (call->variant == OUT) return lt_tensordot_out(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].items, call->arguments[2].count, call->arguments[3].items, call->arguments[3].count, call->out);
  return (call->results[0] = lt_tensordot(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].items, call->arguments[2].count, call->arguments[3].items, call->arguments[3].count)) ? LT_OK : lt_last_status();
}

static lt_status call_einsum(Call *call) {
  if (call->variant == OUT) return lt_einsum_out(call->arguments[0].items, call->arguments[1].items, call->arguments[1].count, call->out);
  return (call->results[0] = lt_einsum(call->arguments[0].items, call->arguments[1].items, call->arguments[1].count)) ? LT_OK : lt_last_status();
}

static lt_status call_linear(Call *call) {
  if (call->variant == OUT) return lt_linear_out(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->out);
  return (call->results[0] = lt_linear(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_linalg_cross(Call *call) {
  return (call->results[0] = lt_linalg_cross(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_linalg_trace(Call *call) {
  return (call->results[0] = lt_linalg_trace(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_linalg_matrix_power(Call *call) {
  return (call->results[0] = lt_linalg_matrix_power(call->arguments[0].tensor, call->arguments[1].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_linalg_vector_norm(Call *call) {
  return (call->results[0] = lt_linalg_vector_norm(call->arguments[0].tensor, call->arguments[1].real, call->arguments[2].items, call->arguments[2].count, call->arguments[3].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_linalg_matrix_norm(Call *call) {
  return (call->results[0] = lt_linalg_matrix_norm(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_linalg_solve(Call *call) {
  return (call->results[0] = lt_linalg_solve(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_linalg_inv(Call *call) {
  return (call->results[0] = lt_linalg_inv(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_linalg_det(Call *call) {
  return (call->results[0] = lt_linalg_det(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_linalg_slogdet(Call *call) {
  return lt_linalg_slogdet(call->arguments[0].tensor, call->results + 0, call->results + 1);
}

static lt_status call_linalg_cholesky(Call *call) {
  return (call->results[0] = lt_linalg_cholesky(call->arguments[0].tensor, call->arguments[1].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_linalg_qr(Call *call) {
  return lt_linalg_qr(call->arguments[0].tensor, call->arguments[1].integer, call->results + 0, call->results + 1);
}

static lt_status call_linalg_eigh(Call *call) {
  return lt_linalg_eigh(call->arguments[0].tensor, call->results + 0, call->results + 1);
}

static lt_status call_linalg_eigvalsh(Call *call) {
  return (call->results[0] = lt_linalg_eigvalsh(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_linalg_eig(Call *call) {
  return lt_linalg_eig(call->arguments[0].tensor, call->results + 0, call->results + 1);
}

static lt_status call_linalg_eigvals(Call *call) {
  return (call->results[0] = lt_linalg_eigvals(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_linalg_svd(Call *call) {
  return lt_linalg_svd(call->arguments[0].tensor, call->arguments[1].integer, call->results + 0, call->results + 1, call->results + 2);
}

static lt_status call_linalg_svdvals(Call *call) {
  return (call->results[0] = lt_linalg_svdvals(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_linalg_pinv(Call *call) {
  return (call->results[0] = lt_linalg_pinv(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_linalg_matrix_rank(Call *call) {
  return (call->results[0] = lt_linalg_matrix_rank(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_fftn(Call *call) {
  return (call->results[0] = lt_fftn(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].items, call->arguments[2].count, call->arguments[3].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_ifftn(Call *call) {
  return (call->results[0] = lt_ifftn(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].items, call->arguments[2].count, call->arguments[3].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_rfftn(Call *call) {
  return (call->results[0] = lt_rfftn(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].items, call->arguments[2].count, call->arguments[3].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_irfftn(Call *call) {
  return (call->results[0] = lt_irfftn(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].items, call->arguments[2].count, call->arguments[3].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_relu(Call *call) {
  if (call->variant == OUT) return lt_relu_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_relu_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_relu(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_leaky_relu(Call *call) {
  if (call->variant == OUT) return lt_leaky_relu_out(call->arguments[0].tensor, call->arguments[1].real, call->out);
  if (call->variant == INPLACE) return lt_leaky_relu_inplace(call->arguments[0].tensor, call->arguments[1].real);
  return (call->results[0] = lt_leaky_relu(call->arguments[0].tensor, call->arguments[1].real)) ? LT_OK : lt_last_status();
}

static lt_status call_elu(Call *call) {
  if (call->variant == OUT) return lt_elu_out(call->arguments[0].tensor, call->arguments[1].real, call->out);
  if (call->variant == INPLACE) return lt_elu_inplace(call->arguments[0].tensor, call->arguments[1].real);
  return (call->results[0] = lt_elu(call->arguments[0].tensor, call->arguments[1].real)) ? LT_OK : lt_last_status();
}

static lt_status call_gelu(Call *call) {
  if (call->variant == OUT) return lt_gelu_out(call->arguments[0].tensor, call->arguments[1].integer, call->out);
  if (call->variant == INPLACE) return lt_gelu_inplace(call->arguments[0].tensor, call->arguments[1].integer);
  return (call->results[0] = lt_gelu(call->arguments[0].tensor, call->arguments[1].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_sigmoid(Call *call) {
  if (call->variant == OUT) return lt_sigmoid_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_sigmoid_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_sigmoid(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_log_sigmoid(Call *call) {
  if (call->variant == OUT) return lt_log_sigmoid_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_log_sigmoid_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_log_sigmoid(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_silu(Call *call) {
  if (call->variant == OUT) return lt_silu_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_silu_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_silu(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_softplus(Call *call) {
  if (call->variant == OUT) return lt_softplus_out(call->arguments[0].tensor, call->arguments[1].real, call->arguments[2].real, call->out);
  if (call->variant == INPLACE) return lt_softplus_inplace(call->arguments[0].tensor, call->arguments[1].real, call->arguments[2].real);
  return (call->results[0] = lt_softplus(call->arguments[0].tensor, call->arguments[1].real, call->arguments[2].real)) ? LT_OK : lt_last_status();
}

static lt_status call_mish(Call *call) {
  if (call->variant == OUT) return lt_mish_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_mish_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_mish(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_hardsigmoid(Call *call) {
  if (call->variant == OUT) return lt_hardsigmoid_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_hardsigmoid_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_hardsigmoid(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_hardswish(Call *call) {
  if (call->variant == OUT) return lt_hardswish_out(call->arguments[0].tensor, call->out);
  if (call->variant == INPLACE) return lt_hardswish_inplace(call->arguments[0].tensor);
  return (call->results[0] = lt_hardswish(call->arguments[0].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_softmax(Call *call) {
  if (call->variant == OUT) return lt_softmax_out(call->arguments[0].tensor, call->arguments[1].integer, call->out);
  return (call->results[0] = lt_softmax(call->arguments[0].tensor, call->arguments[1].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_log_softmax(Call *call) {
  if (call->variant == OUT) return lt_log_softmax_out(call->arguments[0].tensor, call->arguments[1].integer, call->out);
  return (call->results[0] = lt_log_softmax(call->arguments[0].tensor, call->arguments[1].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_layer_norm(Call *call) {
  if (call->variant == OUT) return lt_layer_norm_out(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].tensor, call->arguments[3].tensor, call->arguments[4].real, call->out);
  return (call->results[0] = lt_layer_norm(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].tensor, call->arguments[3].tensor, call->arguments[4].real)) ? LT_OK : lt_last_status();
}

static lt_status call_rms_norm(Call *call) {
  if (call->variant == OUT) return lt_rms_norm_out(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].tensor, call->arguments[3].real, call->out);
  return (call->results[0] = lt_rms_norm(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].tensor, call->arguments[3].real)) ? LT_OK : lt_last_status();
}

static lt_status call_group_norm(Call *call) {
  if (call->variant == OUT) return lt_group_norm_out(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].tensor, call->arguments[3].tensor, call->arguments[4].real, call->out);
  return (call->results[0] = lt_group_norm(call->arguments[0].tensor, call->arguments[1].integer, call->arguments[2].tensor, call->arguments[3].tensor, call->arguments[4].real)) ? LT_OK : lt_last_status();
}

static lt_status call_batch_norm(Call *call) {
  if (call->variant == OUT) return lt_batch_norm_out(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->arguments[3].tensor, call->arguments[4].tensor, call->arguments[5].real, call->out);
  return (call->results[0] = lt_batch_norm(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->arguments[3].tensor, call->arguments[4].tensor, call->arguments[5].real)) ? LT_OK : lt_last_status();
}

static lt_status call_conv(Call *call) {
  if (call->variant == OUT) return lt_conv_out(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->arguments[3].items, call->arguments[3].count, call->arguments[4].items, call->arguments[4].count, call->arguments[5].items, call->arguments[5].count, call->arguments[6].integer, call->out);
  return (call->results[0] = lt_conv(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->arguments[3].items, call->arguments[3].count, call->arguments[4].items, call->arguments[4].count, call->arguments[5].items, call->arguments[5].count, call->arguments[6].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_conv_transpose(Call *call) {
  if (call->variant == OUT) return lt_conv_transpose_out(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->arguments[3].items, call->arguments[3].count, call->arguments[4].items, call->arguments[4].count, call->arguments[5].items, call->arguments[5].count, call->arguments[6].items, call->arguments[6].count, call->arguments[7].integer, call->out);
  return (call->results[0] = lt_conv_transpose(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->arguments[3].items, call->arguments[3].count, call->arguments[4].items, call->arguments[4].count, call->arguments[5].items, call->arguments[5].count, call->arguments[6].items, call->arguments[6].count, call->arguments[7].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_max_pool(Call *call) {
  if (call->variant == OUT) return lt_max_pool_out(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].items, call->arguments[2].count, call->arguments[3].items, call->arguments[3].count, call->arguments[4].items, call->arguments[4].count, call->arguments[5].integer, call->out);
  return (call->results[0] = lt_max_pool(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].items, call->arguments[2].count, call->arguments[3].items, call->arguments[3].count, call->arguments[4].items, call->arguments[4].count, call->arguments[5].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_argmax_pool(Call *call) {
  if (call->variant == OUT) return lt_argmax_pool_out(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].items, call->arguments[2].count, call->arguments[3].items, call->arguments[3].count, call->arguments[4].items, call->arguments[4].count, call->arguments[5].integer, call->out);
  return (call->results[0] = lt_argmax_pool(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].items, call->arguments[2].count, call->arguments[3].items, call->arguments[3].count, call->arguments[4].items, call->arguments[4].count, call->arguments[5].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_avg_pool(Call *call) {
  if (call->variant == OUT) return lt_avg_pool_out(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].items, call->arguments[2].count, call->arguments[3].items, call->arguments[3].count, call->arguments[4].integer, call->arguments[5].integer, call->out);
  return (call->results[0] = lt_avg_pool(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].items, call->arguments[2].count, call->arguments[3].items, call->arguments[3].count, call->arguments[4].integer, call->arguments[5].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_adaptive_avg_pool(Call *call) {
  if (call->variant == OUT) return lt_adaptive_avg_pool_out(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->out);
  return (call->results[0] = lt_adaptive_avg_pool(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count)) ? LT_OK : lt_last_status();
}

static lt_status call_interpolate(Call *call) {
  if (call->variant == OUT) return lt_interpolate_out(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].items, call->arguments[2].count, call->arguments[3].integer, call->arguments[4].integer, call->out);
  return (call->results[0] = lt_interpolate(call->arguments[0].tensor, call->arguments[1].items, call->arguments[1].count, call->arguments[2].items, call->arguments[2].count, call->arguments[3].integer, call->arguments[4].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_embedding(Call *call) {
  if (call->variant == OUT) return lt_embedding_out(call->arguments[0].tensor, call->arguments[1].tensor, call->out);
  return (call->results[0] = lt_embedding(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_scaled_dot_product_attention(Call *call) {
  if (call->variant == OUT) return lt_scaled_dot_product_attention_out(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->arguments[3].tensor, call->arguments[4].integer, call->arguments[5].real, call->out);
  return (call->results[0] = lt_scaled_dot_product_attention(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->arguments[3].tensor, call->arguments[4].integer, call->arguments[5].real)) ? LT_OK : lt_last_status();
}

static lt_status call_cached_attention(Call *call) {
  if (call->variant == OUT) return lt_cached_attention_out(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->arguments[3].tensor, call->arguments[4].real, call->out);
  return (call->results[0] = lt_cached_attention(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->arguments[3].tensor, call->arguments[4].real)) ? LT_OK : lt_last_status();
}

static lt_status call_rotary_embedding(Call *call) {
  if (call->variant == OUT) return lt_rotary_embedding_out(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->arguments[3].integer, call->out);
  return (call->results[0] = lt_rotary_embedding(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->arguments[3].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_cross_entropy(Call *call) {
  if (call->variant == OUT) return lt_cross_entropy_out(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->arguments[3].integer, call->arguments[4].real, call->arguments[5].integer, call->out);
  return (call->results[0] = lt_cross_entropy(call->arguments[0].tensor, call->arguments[1].tensor, call->arguments[2].tensor, call->arguments[3].integer, call->arguments[4].real, call->arguments[5].integer)) ? LT_OK : lt_last_status();
}

static lt_status call_random_uniform(Call *call) {
  return (call->results[0] = lt_random_uniform(call->arguments[0].items, call->arguments[0].count, call->arguments[1].real, call->arguments[2].real, call->arguments[3].integer, call->arguments[4].items, call->arguments[5].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_random_normal(Call *call) {
  return (call->results[0] = lt_random_normal(call->arguments[0].items, call->arguments[0].count, call->arguments[1].real, call->arguments[2].real, call->arguments[3].integer, call->arguments[4].items, call->arguments[5].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_random_integers(Call *call) {
  return (call->results[0] = lt_random_integers(call->arguments[0].items, call->arguments[0].count, call->arguments[1].integer, call->arguments[2].integer, call->arguments[3].integer, call->arguments[4].items, call->arguments[5].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_random_bernoulli(Call *call) {
  return (call->results[0] = lt_random_bernoulli(call->arguments[0].tensor, call->arguments[1].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_random_permutation(Call *call) {
  return (call->results[0] = lt_random_permutation(call->arguments[0].integer, call->arguments[1].integer, call->arguments[2].items, call->arguments[3].tensor)) ? LT_OK : lt_last_status();
}

static lt_status call_dropout(Call *call) {
  if (call->variant == OUT) return lt_dropout_out(call->arguments[0].tensor, call->arguments[1].real, call->arguments[2].tensor, call->out);
  if (call->variant == INPLACE) return lt_dropout_inplace(call->arguments[0].tensor, call->arguments[1].real, call->arguments[2].tensor);
  return (call->results[0] = lt_dropout(call->arguments[0].tensor, call->arguments[1].real, call->arguments[2].tensor)) ? LT_OK : lt_last_status();
}

const OpEntry op_entries[] = {
  {"empty", call_empty, FUNCTIONAL, "bool integer float complex", {{"shape", "shape"}, {"dtype", "dtype"}, {"device", "device"}}},
  {"zeros", call_zeros, FUNCTIONAL, "bool integer float complex", {{"shape", "shape"}, {"dtype", "dtype"}, {"device", "device"}}},
  {"ones", call_ones, FUNCTIONAL, "bool integer float complex", {{"shape", "shape"}, {"dtype", "dtype"}, {"device", "device"}}},
  {"full", call_full, FUNCTIONAL, "bool integer float complex", {{"shape", "shape"}, {"tensor", "value"}, {"dtype", "dtype"}, {"device", "device"}}},
  {"empty_like", call_empty_like, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"dtype", "dtype"}, {"device", "device"}}},
  {"zeros_like", call_zeros_like, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"dtype", "dtype"}, {"device", "device"}}},
  {"ones_like", call_ones_like, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"dtype", "dtype"}, {"device", "device"}}},
  {"full_like", call_full_like, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"tensor", "value"}, {"dtype", "dtype"}, {"device", "device"}}},
  {"arange", call_arange, FUNCTIONAL, "integer float complex", {{"int", "start"}, {"int", "stop"}, {"int", "step"}, {"dtype", "dtype"}, {"device", "device"}}},
  {"arange_f64", call_arange_f64, FUNCTIONAL, "integer float complex", {{"float", "start"}, {"float", "stop"}, {"float", "step"}, {"dtype", "dtype"}, {"device", "device"}}},
  {"linspace", call_linspace, FUNCTIONAL, "bool integer float complex", {{"tensor", "start"}, {"tensor", "stop"}, {"int", "count"}, {"bool", "endpoint"}, {"dtype", "dtype"}, {"device", "device"}}},
  {"eye", call_eye, FUNCTIONAL, "bool integer float complex", {{"int", "rows"}, {"int", "columns"}, {"int", "k"}, {"dtype", "dtype"}, {"device", "device"}}},
  {"tril", call_tril, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}, {"int", "k"}}},
  {"triu", call_triu, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}, {"int", "k"}}},
  {"meshgrid", call_meshgrid, FUNCTIONAL, "bool integer float complex", {{"tensors", "tensors"}, {"bool", "cartesian"}}},
  {"copy", call_copy, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}}},
  {"stop_gradient", call_stop_gradient, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}}},
  {"astype", call_astype, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"dtype", "dtype"}}},
  {"bitcast", call_bitcast, FUNCTIONAL, "integer float", {{"tensor", "x"}, {"dtype", "dtype"}}},
  {"assign", call_assign, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"tensor", "values"}}},
  {"add", call_add, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "a"}, {"tensor", "b"}}},
  {"subtract", call_subtract, FUNCTIONAL | OUT | INPLACE, "integer float complex", {{"tensor", "a"}, {"tensor", "b"}}},
  {"multiply", call_multiply, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "a"}, {"tensor", "b"}}},
  {"divide", call_divide, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "a"}, {"tensor", "b"}}},
  {"floor_divide", call_floor_divide, FUNCTIONAL | OUT | INPLACE, "integer float", {{"tensor", "a"}, {"tensor", "b"}}},
  {"trunc_divide", call_trunc_divide, FUNCTIONAL | OUT | INPLACE, "integer float", {{"tensor", "a"}, {"tensor", "b"}}},
  {"remainder", call_remainder, FUNCTIONAL | OUT | INPLACE, "integer float", {{"tensor", "a"}, {"tensor", "b"}}},
  {"fmod", call_fmod, FUNCTIONAL | OUT | INPLACE, "integer float", {{"tensor", "a"}, {"tensor", "b"}}},
  {"pow", call_pow, FUNCTIONAL | OUT | INPLACE, "integer float complex", {{"tensor", "a"}, {"tensor", "b"}}},
  {"maximum", call_maximum, FUNCTIONAL | OUT | INPLACE, "bool integer float", {{"tensor", "a"}, {"tensor", "b"}}},
  {"minimum", call_minimum, FUNCTIONAL | OUT | INPLACE, "bool integer float", {{"tensor", "a"}, {"tensor", "b"}}},
  {"clip", call_clip, FUNCTIONAL | OUT | INPLACE, "bool integer float", {{"tensor", "x"}, {"tensor?", "low"}, {"tensor?", "high"}}},
  {"positive", call_positive, FUNCTIONAL | OUT | INPLACE, "integer float complex", {{"tensor", "x"}}},
  {"negative", call_negative, FUNCTIONAL | OUT | INPLACE, "integer float complex", {{"tensor", "x"}}},
  {"abs", call_abs, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}}},
  {"sign", call_sign, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}}},
  {"square", call_square, FUNCTIONAL | OUT | INPLACE, "integer float complex", {{"tensor", "x"}}},
  {"reciprocal", call_reciprocal, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}}},
  {"floor", call_floor, FUNCTIONAL | OUT | INPLACE, "bool integer float", {{"tensor", "x"}}},
  {"ceil", call_ceil, FUNCTIONAL | OUT | INPLACE, "bool integer float", {{"tensor", "x"}}},
  {"trunc", call_trunc, FUNCTIONAL | OUT | INPLACE, "bool integer float", {{"tensor", "x"}}},
  {"round", call_round, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}}},
  {"sqrt", call_sqrt, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}}},
  {"rsqrt", call_rsqrt, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}}},
  {"exp", call_exp, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}}},
  {"expm1", call_expm1, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}}},
  {"log", call_log, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}}},
  {"log1p", call_log1p, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}}},
  {"log2", call_log2, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}}},
  {"log10", call_log10, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}}},
  {"sin", call_sin, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}}},
  {"cos", call_cos, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}}},
  {"tan", call_tan, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}}},
  {"asin", call_asin, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}}},
  {"acos", call_acos, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}}},
  {"atan", call_atan, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}}},
  {"sinh", call_sinh, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}}},
  {"cosh", call_cosh, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}}},
  {"tanh", call_tanh, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}}},
  {"asinh", call_asinh, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}}},
  {"acosh", call_acosh, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}}},
  {"atanh", call_atanh, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}}},
  {"erf", call_erf, FUNCTIONAL | OUT | INPLACE, "bool integer float", {{"tensor", "x"}}},
  {"erfc", call_erfc, FUNCTIONAL | OUT | INPLACE, "bool integer float", {{"tensor", "x"}}},
  {"lgamma", call_lgamma, FUNCTIONAL | OUT | INPLACE, "bool integer float", {{"tensor", "x"}}},
  {"atan2", call_atan2, FUNCTIONAL | OUT | INPLACE, "bool integer float", {{"tensor", "a"}, {"tensor", "b"}}},
  {"hypot", call_hypot, FUNCTIONAL | OUT | INPLACE, "bool integer float", {{"tensor", "a"}, {"tensor", "b"}}},
  {"logaddexp", call_logaddexp, FUNCTIONAL | OUT | INPLACE, "bool integer float", {{"tensor", "a"}, {"tensor", "b"}}},
  {"copysign", call_copysign, FUNCTIONAL | OUT | INPLACE, "bool integer float", {{"tensor", "a"}, {"tensor", "b"}}},
  {"nextafter", call_nextafter, FUNCTIONAL | OUT | INPLACE, "bool integer float", {{"tensor", "a"}, {"tensor", "b"}}},
  {"real", call_real, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}}},
  {"imag", call_imag, FUNCTIONAL, "complex", {{"tensor", "x"}}},
  {"conj", call_conj, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}}},
  {"complex", call_complex, FUNCTIONAL | OUT, "bool integer float", {{"tensor", "real"}, {"tensor", "imag"}}},
  {"equal", call_equal, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "a"}, {"tensor", "b"}}},
  {"not_equal", call_not_equal, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "a"}, {"tensor", "b"}}},
  {"less", call_less, FUNCTIONAL | OUT | INPLACE, "bool integer float", {{"tensor", "a"}, {"tensor", "b"}}},
  {"less_equal", call_less_equal, FUNCTIONAL | OUT | INPLACE, "bool integer float", {{"tensor", "a"}, {"tensor", "b"}}},
  {"greater", call_greater, FUNCTIONAL | OUT | INPLACE, "bool integer float", {{"tensor", "a"}, {"tensor", "b"}}},
  {"greater_equal", call_greater_equal, FUNCTIONAL | OUT | INPLACE, "bool integer float", {{"tensor", "a"}, {"tensor", "b"}}},
  {"logical_and", call_logical_and, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "a"}, {"tensor", "b"}}},
  {"logical_or", call_logical_or, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "a"}, {"tensor", "b"}}},
  {"logical_xor", call_logical_xor, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "a"}, {"tensor", "b"}}},
  {"logical_not", call_logical_not, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}}},
  {"where", call_where, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "condition"}, {"tensor", "a"}, {"tensor", "b"}}},
  {"isnan", call_isnan, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "x"}}},
  {"isinf", call_isinf, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "x"}}},
  {"isfinite", call_isfinite, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "x"}}},
  {"signbit", call_signbit, FUNCTIONAL | OUT, "bool integer float", {{"tensor", "x"}}},
  {"bitwise_and", call_bitwise_and, FUNCTIONAL | OUT | INPLACE, "bool integer", {{"tensor", "a"}, {"tensor", "b"}}},
  {"bitwise_or", call_bitwise_or, FUNCTIONAL | OUT | INPLACE, "bool integer", {{"tensor", "a"}, {"tensor", "b"}}},
  {"bitwise_xor", call_bitwise_xor, FUNCTIONAL | OUT | INPLACE, "bool integer", {{"tensor", "a"}, {"tensor", "b"}}},
  {"bitwise_invert", call_bitwise_invert, FUNCTIONAL | OUT | INPLACE, "bool integer", {{"tensor", "x"}}},
  {"bitwise_left_shift", call_bitwise_left_shift, FUNCTIONAL | OUT | INPLACE, "integer", {{"tensor", "a"}, {"tensor", "b"}}},
  {"bitwise_right_shift", call_bitwise_right_shift, FUNCTIONAL | OUT | INPLACE, "integer", {{"tensor", "a"}, {"tensor", "b"}}},
  {"sum", call_sum, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "x"}, {"ints", "axes"}, {"bool", "keepdims"}, {"dtype", "dtype"}}},
  {"prod", call_prod, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "x"}, {"ints", "axes"}, {"bool", "keepdims"}, {"dtype", "dtype"}}},
  {"mean", call_mean, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "x"}, {"ints", "axes"}, {"bool", "keepdims"}}},
  {"var", call_var, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "x"}, {"ints", "axes"}, {"bool", "keepdims"}, {"float", "correction"}}},
  {"std", call_std, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "x"}, {"ints", "axes"}, {"bool", "keepdims"}, {"float", "correction"}}},
  {"max", call_max, FUNCTIONAL | OUT, "bool integer float", {{"tensor", "x"}, {"ints", "axes"}, {"bool", "keepdims"}}},
  {"min", call_min, FUNCTIONAL | OUT, "bool integer float", {{"tensor", "x"}, {"ints", "axes"}, {"bool", "keepdims"}}},
  {"argmax", call_argmax, FUNCTIONAL | OUT, "bool integer float", {{"tensor", "x"}, {"ints", "axes"}, {"bool", "keepdims"}}},
  {"argmin", call_argmin, FUNCTIONAL | OUT, "bool integer float", {{"tensor", "x"}, {"ints", "axes"}, {"bool", "keepdims"}}},
  {"all", call_all, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "x"}, {"ints", "axes"}, {"bool", "keepdims"}}},
  {"any", call_any, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "x"}, {"ints", "axes"}, {"bool", "keepdims"}}},
  {"count_nonzero", call_count_nonzero, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "x"}, {"ints", "axes"}, {"bool", "keepdims"}}},
  {"logsumexp", call_logsumexp, FUNCTIONAL | OUT, "bool integer float", {{"tensor", "x"}, {"ints", "axes"}, {"bool", "keepdims"}}},
  {"cumulative_sum", call_cumulative_sum, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "x"}, {"int", "axis"}, {"bool", "include_initial"}, {"dtype", "dtype"}}},
  {"cumulative_prod", call_cumulative_prod, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "x"}, {"int", "axis"}, {"bool", "include_initial"}, {"dtype", "dtype"}}},
  {"cumulative_max", call_cumulative_max, FUNCTIONAL | OUT, "bool integer float", {{"tensor", "x"}, {"int", "axis"}}},
  {"cumulative_min", call_cumulative_min, FUNCTIONAL | OUT, "bool integer float", {{"tensor", "x"}, {"int", "axis"}}},
  {"diff", call_diff, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "x"}, {"int", "axis"}, {"int", "order"}, {"tensor?", "prepend"}, {"tensor?", "append"}}},
  {"reshape", call_reshape, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"shape", "shape"}}},
  {"view", call_view, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"shape", "shape"}}},
  {"permute_dims", call_permute_dims, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"ints", "axes"}}},
  {"swapaxes", call_swapaxes, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"int", "first"}, {"int", "second"}}},
  {"matrix_transpose", call_matrix_transpose, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}}},
  {"moveaxis", call_moveaxis, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"ints", "source"}, {"ints", "destination"}}},
  {"broadcast_to", call_broadcast_to, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"shape", "shape"}}},
  {"broadcast_arrays", call_broadcast_arrays, FUNCTIONAL, "bool integer float complex", {{"tensors", "tensors"}}},
  {"expand_dims", call_expand_dims, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"ints", "axes"}}},
  {"squeeze", call_squeeze, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"ints", "axes"}}},
  {"flip", call_flip, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"ints", "axes"}}},
  {"slice", call_slice, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"int", "axis"}, {"int", "start"}, {"int", "stop"}, {"int", "step"}}},
  {"select", call_select, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"int", "axis"}, {"int", "index"}}},
  {"unstack", call_unstack, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"int", "axis"}}},
  {"diagonal", call_diagonal, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"int", "offset"}, {"int", "first"}, {"int", "second"}}},
  {"unfold", call_unfold, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"int", "axis"}, {"int", "size"}, {"int", "step"}}},
  {"as_strided", call_as_strided, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"shape", "shape"}, {"ints", "strides"}, {"int", "offset"}}},
  {"concat", call_concat, FUNCTIONAL | OUT, "bool integer float complex", {{"tensors", "tensors"}, {"int", "axis"}}},
  {"stack", call_stack, FUNCTIONAL | OUT, "bool integer float complex", {{"tensors", "tensors"}, {"int", "axis"}}},
  {"roll", call_roll, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "x"}, {"ints", "shifts"}, {"ints", "axes"}}},
  {"tile", call_tile, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "x"}, {"ints", "repetitions"}}},
  {"repeat", call_repeat, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "x"}, {"tensor", "repeats"}, {"int", "axis"}}},
  {"pad", call_pad, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "x"}, {"ints", "widths"}, {"pad_mode", "mode"}, {"tensor?", "value"}}},
  {"index", call_index, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"subscripts", "subscripts"}}},
  {"index_assign", call_index_assign, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"subscripts", "subscripts"}, {"tensor", "values"}}},
  {"index_put", call_index_put, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}, {"subscripts", "subscripts"}, {"tensor", "values"}, {"bool", "accumulate"}}},
  {"take", call_take, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "x"}, {"tensor", "indices"}, {"int", "axis"}}},
  {"take_along_axis", call_take_along_axis, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "x"}, {"tensor", "indices"}, {"int", "axis"}}},
  {"gather", call_gather, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "x"}, {"tensor", "indices"}, {"int", "axis"}}},
  {"scatter", call_scatter, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}, {"tensor", "indices"}, {"tensor", "values"}, {"int", "axis"}}},
  {"scatter_add", call_scatter_add, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}, {"tensor", "indices"}, {"tensor", "values"}, {"int", "axis"}}},
  {"scatter_reduce", call_scatter_reduce, FUNCTIONAL | OUT | INPLACE, "bool integer float", {{"tensor", "x"}, {"tensor", "indices"}, {"tensor", "values"}, {"int", "axis"}, {"combine", "combine"}}},
  {"dynamic_slice", call_dynamic_slice, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "x"}, {"tensor", "start"}, {"int", "length"}, {"int", "axis"}}},
  {"dynamic_update", call_dynamic_update, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "x"}, {"tensor", "values"}, {"tensor", "start"}, {"int", "axis"}}},
  {"sort", call_sort, FUNCTIONAL | OUT, "bool integer float", {{"tensor", "x"}, {"int", "axis"}, {"bool", "descending"}}},
  {"argsort", call_argsort, FUNCTIONAL | OUT, "bool integer float", {{"tensor", "x"}, {"int", "axis"}, {"bool", "descending"}}},
  {"topk", call_topk, FUNCTIONAL, "bool integer float", {{"tensor", "x"}, {"int", "k"}, {"int", "axis"}, {"bool", "largest"}}},
  {"searchsorted", call_searchsorted, FUNCTIONAL | OUT, "bool integer float", {{"tensor", "sorted"}, {"tensor", "values"}, {"bool", "right"}, {"tensor?", "sorter"}}},
  {"isin", call_isin, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "x"}, {"tensor", "candidates"}, {"bool", "invert"}}},
  {"nonzero", call_nonzero, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}}},
  {"unique_values", call_unique_values, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}}},
  {"unique_counts", call_unique_counts, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}}},
  {"unique_inverse", call_unique_inverse, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}}},
  {"unique_all", call_unique_all, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}}},
  {"matmul", call_matmul, FUNCTIONAL | OUT | INPLACE, "bool integer float complex", {{"tensor", "a"}, {"tensor", "b"}}},
  {"vecdot", call_vecdot, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "a"}, {"tensor", "b"}, {"int", "axis"}}},
  {"tensordot", call_tensordot, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "a"}, {"tensor", "b"}, {"ints", "a_axes"}, {"ints", "b_axes"}}},
  {"einsum", call_einsum, FUNCTIONAL | OUT, "bool integer float complex", {{"string", "equation"}, {"tensors", "tensors"}}},
  {"linear", call_linear, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "x"}, {"tensor", "weight"}, {"tensor?", "bias"}}},
  {"linalg_cross", call_linalg_cross, FUNCTIONAL, "integer float complex", {{"tensor", "a"}, {"tensor", "b"}, {"int", "axis"}}},
  {"linalg_trace", call_linalg_trace, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"int", "offset"}, {"dtype", "dtype"}}},
  {"linalg_matrix_power", call_linalg_matrix_power, FUNCTIONAL, "integer float complex", {{"tensor", "x"}, {"int", "power"}}},
  {"linalg_vector_norm", call_linalg_vector_norm, FUNCTIONAL, "float complex", {{"tensor", "x"}, {"float", "order"}, {"ints", "axes"}, {"bool", "keepdims"}}},
  {"linalg_matrix_norm", call_linalg_matrix_norm, FUNCTIONAL, "float complex", {{"tensor", "x"}, {"norm_kind", "kind"}, {"bool", "keepdims"}}},
  {"linalg_solve", call_linalg_solve, FUNCTIONAL, "float complex", {{"tensor", "a"}, {"tensor", "b"}}},
  {"linalg_inv", call_linalg_inv, FUNCTIONAL, "float complex", {{"tensor", "x"}}},
  {"linalg_det", call_linalg_det, FUNCTIONAL, "float complex", {{"tensor", "x"}}},
  {"linalg_slogdet", call_linalg_slogdet, FUNCTIONAL, "float complex", {{"tensor", "x"}}},
  {"linalg_cholesky", call_linalg_cholesky, FUNCTIONAL, "float complex", {{"tensor", "x"}, {"bool", "upper"}}},
  {"linalg_qr", call_linalg_qr, FUNCTIONAL, "float complex", {{"tensor", "x"}, {"bool", "complete"}}},
  {"linalg_eigh", call_linalg_eigh, FUNCTIONAL, "float complex", {{"tensor", "x"}}},
  {"linalg_eigvalsh", call_linalg_eigvalsh, FUNCTIONAL, "float complex", {{"tensor", "x"}}},
  {"linalg_eig", call_linalg_eig, FUNCTIONAL, "float complex", {{"tensor", "x"}}},
  {"linalg_eigvals", call_linalg_eigvals, FUNCTIONAL, "float complex", {{"tensor", "x"}}},
  {"linalg_svd", call_linalg_svd, FUNCTIONAL, "float complex", {{"tensor", "x"}, {"bool", "full_matrices"}}},
  {"linalg_svdvals", call_linalg_svdvals, FUNCTIONAL, "float complex", {{"tensor", "x"}}},
  {"linalg_pinv", call_linalg_pinv, FUNCTIONAL, "float complex", {{"tensor", "x"}, {"tensor?", "rtol"}}},
  {"linalg_matrix_rank", call_linalg_matrix_rank, FUNCTIONAL, "float complex", {{"tensor", "x"}, {"tensor?", "rtol"}}},
  {"fftn", call_fftn, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"ints", "sizes"}, {"ints", "axes"}, {"fft_norm", "norm"}}},
  {"ifftn", call_ifftn, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"ints", "sizes"}, {"ints", "axes"}, {"fft_norm", "norm"}}},
  {"rfftn", call_rfftn, FUNCTIONAL, "bool integer float", {{"tensor", "x"}, {"ints", "sizes"}, {"ints", "axes"}, {"fft_norm", "norm"}}},
  {"irfftn", call_irfftn, FUNCTIONAL, "bool integer float complex", {{"tensor", "x"}, {"ints", "sizes"}, {"ints", "axes"}, {"fft_norm", "norm"}}},
  {"relu", call_relu, FUNCTIONAL | OUT | INPLACE, "integer float", {{"tensor", "x"}}},
  {"leaky_relu", call_leaky_relu, FUNCTIONAL | OUT | INPLACE, "float", {{"tensor", "x"}, {"float", "slope"}}},
  {"elu", call_elu, FUNCTIONAL | OUT | INPLACE, "float", {{"tensor", "x"}, {"float", "alpha"}}},
  {"gelu", call_gelu, FUNCTIONAL | OUT | INPLACE, "float", {{"tensor", "x"}, {"bool", "approximate"}}},
  {"sigmoid", call_sigmoid, FUNCTIONAL | OUT | INPLACE, "bool integer float", {{"tensor", "x"}}},
  {"log_sigmoid", call_log_sigmoid, FUNCTIONAL | OUT | INPLACE, "float", {{"tensor", "x"}}},
  {"silu", call_silu, FUNCTIONAL | OUT | INPLACE, "float", {{"tensor", "x"}}},
  {"softplus", call_softplus, FUNCTIONAL | OUT | INPLACE, "float", {{"tensor", "x"}, {"float", "beta"}, {"float", "threshold"}}},
  {"mish", call_mish, FUNCTIONAL | OUT | INPLACE, "float", {{"tensor", "x"}}},
  {"hardsigmoid", call_hardsigmoid, FUNCTIONAL | OUT | INPLACE, "float", {{"tensor", "x"}}},
  {"hardswish", call_hardswish, FUNCTIONAL | OUT | INPLACE, "float", {{"tensor", "x"}}},
  {"softmax", call_softmax, FUNCTIONAL | OUT, "float", {{"tensor", "x"}, {"int", "axis"}}},
  {"log_softmax", call_log_softmax, FUNCTIONAL | OUT, "float", {{"tensor", "x"}, {"int", "axis"}}},
  {"layer_norm", call_layer_norm, FUNCTIONAL | OUT, "float", {{"tensor", "x"}, {"int", "axis"}, {"tensor?", "weight"}, {"tensor?", "bias"}, {"float", "eps"}}},
  {"rms_norm", call_rms_norm, FUNCTIONAL | OUT, "float", {{"tensor", "x"}, {"int", "axis"}, {"tensor?", "weight"}, {"float", "eps"}}},
  {"group_norm", call_group_norm, FUNCTIONAL | OUT, "float", {{"tensor", "x"}, {"int", "groups"}, {"tensor?", "weight"}, {"tensor?", "bias"}, {"float", "eps"}}},
  {"batch_norm", call_batch_norm, FUNCTIONAL | OUT, "float", {{"tensor", "x"}, {"tensor?", "mean"}, {"tensor?", "variance"}, {"tensor?", "weight"}, {"tensor?", "bias"}, {"float", "eps"}}},
  {"conv", call_conv, FUNCTIONAL | OUT, "integer float complex", {{"tensor", "x"}, {"tensor", "weight"}, {"tensor?", "bias"}, {"ints", "stride"}, {"ints", "padding"}, {"ints", "dilation"}, {"int", "groups"}}},
  {"conv_transpose", call_conv_transpose, FUNCTIONAL | OUT, "integer float complex", {{"tensor", "x"}, {"tensor", "weight"}, {"tensor?", "bias"}, {"ints", "stride"}, {"ints", "padding"}, {"ints", "output_padding"}, {"ints", "dilation"}, {"int", "groups"}}},
  {"max_pool", call_max_pool, FUNCTIONAL | OUT, "integer float", {{"tensor", "x"}, {"ints", "window"}, {"ints", "stride"}, {"ints", "padding"}, {"ints", "dilation"}, {"bool", "ceil_mode"}}},
  {"argmax_pool", call_argmax_pool, FUNCTIONAL | OUT, "integer float", {{"tensor", "x"}, {"ints", "window"}, {"ints", "stride"}, {"ints", "padding"}, {"ints", "dilation"}, {"bool", "ceil_mode"}}},
  {"avg_pool", call_avg_pool, FUNCTIONAL | OUT, "float", {{"tensor", "x"}, {"ints", "window"}, {"ints", "stride"}, {"ints", "padding"}, {"bool", "ceil_mode"}, {"bool", "count_padding"}}},
  {"adaptive_avg_pool", call_adaptive_avg_pool, FUNCTIONAL | OUT, "float", {{"tensor", "x"}, {"ints", "size"}}},
  {"interpolate", call_interpolate, FUNCTIONAL | OUT, "integer float", {{"tensor", "x"}, {"ints", "size"}, {"floats", "scales"}, {"interpolation", "mode"}, {"bool", "align_corners"}}},
  {"embedding", call_embedding, FUNCTIONAL | OUT, "bool integer float complex", {{"tensor", "weight"}, {"tensor", "indices"}}},
  {"scaled_dot_product_attention", call_scaled_dot_product_attention, FUNCTIONAL | OUT, "float", {{"tensor", "query"}, {"tensor", "key"}, {"tensor", "value"}, {"tensor?", "mask"}, {"bool", "causal"}, {"float", "scale"}}},
  {"cached_attention", call_cached_attention, FUNCTIONAL | OUT, "float", {{"tensor", "query"}, {"tensor", "key"}, {"tensor", "value"}, {"tensor?", "key_count"}, {"float", "scale"}}},
  {"rotary_embedding", call_rotary_embedding, FUNCTIONAL | OUT, "float", {{"tensor", "x"}, {"tensor", "positions"}, {"tensor", "frequencies"}, {"bool", "interleaved"}}},
  {"cross_entropy", call_cross_entropy, FUNCTIONAL | OUT, "float", {{"tensor", "logits"}, {"tensor", "target"}, {"tensor?", "weight"}, {"int", "ignore_index"}, {"float", "label_smoothing"}, {"loss_reduction", "reduction"}}},
  {"random_uniform", call_random_uniform, FUNCTIONAL, "float", {{"shape", "shape"}, {"float", "low"}, {"float", "high"}, {"dtype", "dtype"}, {"device", "device"}, {"tensor?", "key"}}},
  {"random_normal", call_random_normal, FUNCTIONAL, "float", {{"shape", "shape"}, {"float", "mean"}, {"float", "std"}, {"dtype", "dtype"}, {"device", "device"}, {"tensor?", "key"}}},
  {"random_integers", call_random_integers, FUNCTIONAL, "bool integer float", {{"shape", "shape"}, {"int", "low"}, {"int", "high"}, {"dtype", "dtype"}, {"device", "device"}, {"tensor?", "key"}}},
  {"random_bernoulli", call_random_bernoulli, FUNCTIONAL, "float", {{"tensor", "probability"}, {"tensor?", "key"}}},
  {"random_permutation", call_random_permutation, FUNCTIONAL, "integer float", {{"int", "count"}, {"dtype", "dtype"}, {"device", "device"}, {"tensor?", "key"}}},
  {"dropout", call_dropout, FUNCTIONAL | OUT | INPLACE, "float", {{"tensor", "x"}, {"float", "p"}, {"tensor?", "key"}}},
};

const int op_entry_count = sizeof op_entries / sizeof *op_entries;
