// Linear algebra and Fourier transforms. The CPU keeps the ops that also return an LU
// decomposition, and those whose vectors have arbitrary signs.
#include "lowerings/table.h"

namespace lt {
namespace {

// Without LAPACK the CPU has the op, as it does for a singular matrix.
void check_lapack(lt_status status) {
  require(status != LT_ERROR_UNSUPPORTED);
  check(status);
}

Value from_lapack(lt_tensor *result) {
  check_lapack(result ? LT_OK : lt_last_status());
  return result;
}

Value matrices(Value x) {
  require(x.dtype() >= LT_FLOAT32 && x.rank() >= 2 && x.size() > 0);
  return x;
}

// PyTorch leaves matrices as LAPACK does.
Value column_major(Value x) {
  return lt_matrix_transpose(lt_copy(lt_matrix_transpose(x)));
}

Values with_success(Value x) {
  Ints batch = x.shape();
  batch.resize(batch.size() - 2);
  return {column_major(x), zeros(batch, LT_INT32)};
}

Values inverse(Value x) {
  return with_success(from_lapack(lt_linalg_inv(matrices(x))));
}

Values cholesky(Value x, bool upper) {
  return with_success(from_lapack(lt_linalg_cholesky(matrices(x), upper)));
}

Values qr(Value x, const std::string &mode) {
  require(mode == "reduced" || mode == "complete");
  lt_tensor *q, *r;
  check_lapack(lt_linalg_qr(matrices(x), mode == "complete", &q, &r));
  return {column_major(q), column_major(r)};
}

Value cross(Value a, Value b, int64_t dim) {
  require(a.dtype() == b.dtype());
  return lt_linalg_cross(a, b, dim);
}

Value signal(Value x, const Ints &dims) {
  require(x.dtype() >= LT_FLOAT32 && x.size() > 0 && !dims.empty());
  return x;
}

// PyTorch's number says what to divide by: nothing, the root of the size, or the size.
lt_fft_norm norm_of(int64_t scaling, bool is_inverse) {
  if (scaling == 1) return LT_FFT_NORM_ORTHO;
  return (scaling == 2) == is_inverse ? LT_FFT_NORM_BACKWARD : LT_FFT_NORM_FORWARD;
}

Value complex_to_complex(Value x, const Ints &dims, int64_t scaling, bool is_forward) {
  auto transform = is_forward ? lt_fftn : lt_ifftn;
  return transform(signal(x, dims), nullptr, 0, LIST(dims), norm_of(scaling, !is_forward));
}

Value real_to_complex(Value x, const Ints &dims, int64_t scaling, bool is_half) {
  auto transform = is_half ? lt_rfftn : lt_fftn;
  return transform(signal(x, dims), nullptr, 0, LIST(dims), norm_of(scaling, false));
}

Value complex_to_real(Value x, const Ints &dims, int64_t scaling, int64_t last_size) {
  Ints sizes;
  for (int64_t dim : dims)
    sizes.push_back(dim == dims.back() ? last_size : x.extent(dim));
  return lt_irfftn(signal(x, dims), LIST(sizes), LIST(dims), norm_of(scaling, true));
}

} // namespace

Table linear_algebra_table() {
  return {
      {"linalg_inv_ex", inverse, AS_GIVEN},
      {"linalg_cholesky_ex", cholesky, AS_GIVEN},
      {"linalg_qr", qr, AS_GIVEN},
      {"linalg_cross", cross},
      {"_fft_c2c", complex_to_complex, TRANSFORMS},
      {"_fft_r2c", real_to_complex, TRANSFORMS},
      {"_fft_c2r", complex_to_real, TRANSFORMS},
  };
}

} // namespace lt
