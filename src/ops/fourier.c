/* Fourier transforms along several axes, of real and of complex tensors. */
#include "ops/dft.h"
#include "ops/padding.h"
#include "ops/view.h"

#include <inttypes.h>

/* So that a convolution of twice the length is within the primitive's limit. */
enum { MAX_LENGTH = DFT_MAX_LENGTH / 2 };

typedef struct Transform {
  bool is_inverse, is_real;
  Axes axes;
  int64_t sizes[LT_MAX_RANK]; /* of the signal, in the order of the axes */
} Transform;

static bool read_sizes(Transform *transform, const lt_tensor *x, const int64_t *sizes,
                       size_t count) {
  const Axes *axes = &transform->axes;
  if (!check_list("sizes", sizes, count, LT_MAX_RANK) ||
      !REQUIRE(!sizes || count == (size_t)axes->count, LT_ERROR_ARGUMENT,
               "there are %zu sizes for %d axes", count, axes->count) ||
      !REQUIRE(axes->count || !transform->is_real, LT_ERROR_ARGUMENT, "it needs an axis"))
    return false;
  for (int i = 0; i < axes->count; i++) {
    int64_t extent = x->layout.shape[axes->list[i]];
    bool is_half = transform->is_real && transform->is_inverse && i == axes->count - 1;
    int64_t size = transform->sizes[i] = sizes ? sizes[i] : is_half ? 2 * (extent - 1) : extent;
    if (!REQUIRE(size >= 1, LT_ERROR_ARGUMENT, "cannot transform %" PRId64 " points", size) ||
        !REQUIRE(size <= MAX_LENGTH, LT_ERROR_LIMIT, "%" PRId64 " points are past the limit of %d",
                 size, MAX_LENGTH))
      return false;
  }
  return true;
}

static lt_tensor *resized(lt_tensor *z, int axis, int64_t size) {
  if (!z) return NULL;
  int64_t extent = z->layout.shape[axis], widths[2 * LT_MAX_RANK] = {0, size - extent};
  return size <= extent ? view_range(z, axis, 0, size)
                        : padding_fill(z, widths, z->layout.rank - axis, literal(0));
}

/* Along axis `i` of the list. `z` has a last axis of parts, unless it is a real signal. */
static lt_tensor *along(const Transform *transform, lt_tensor *z, int i) {
  bool is_real = transform->is_real && i == transform->axes.count - 1;
  bool takes_real = is_real && !transform->is_inverse, gives_real = is_real && !takes_real;
  int axis = transform->axes.list[i];
  int64_t size = transform->sizes[i];
  if (!(z = resized(z, axis, gives_real ? size / 2 + 1 : size))) return NULL;
  Layout result = z->layout;
  result.rank -= !takes_real;
  int64_t folded[] = {axes_size(z, axes_range(0, axis)), result.shape[axis],
                      axes_size(z, axes_range(axis + 1, result.rank - axis - 1)), 2};
  result.shape[axis] = takes_real ? size / 2 + 1 : size;
  if (!gives_real) result.shape[result.rank++] = 2;
  if (z->size == 0) return record_empty(z->dtype, result.shape, result.rank);
  z = record_reshape(z, folded, takes_real ? 3 : 4);
  z = takes_real   ? dft_of_real(z)
      : gives_real ? dft_to_real(z, size)
                   : dft_complex(z, transform->is_inverse);
  return record_reshape(z, result.shape, result.rank);
}

static lt_tensor *scaled(const Transform *transform, lt_tensor *z, lt_fft_norm norm) {
  double size = 1;
  for (int i = 0; i < transform->axes.count; i++)
    size *= (double)transform->sizes[i];
  if (norm == LT_FFT_NORM_ORTHO) return lt_multiply(z, given_float(1 / sqrt(size)));
  return transform->is_inverse == (norm == LT_FFT_NORM_BACKWARD)
             ? lt_multiply(z, given_float(1 / size))
             : z;
}

static lt_tensor *fourier(Transform transform, lt_tensor *x, const int64_t *sizes,
                          size_t sizes_count, const int64_t *axes, size_t axes_count,
                          lt_fft_norm norm) {
  bool gives_real = transform.is_real && transform.is_inverse;
  bool takes_real = transform.is_real && !gives_real;
  if (!check_kind(x->dtype, takes_real ? KINDS_ORDERED : KINDS_ALL) ||
      !check_result_rank((size_t)x->layout.rank + 1) ||
      !check_axes(axes, axes_count, x, &transform.axes) ||
      !read_sizes(&transform, x, sizes, sizes_count) ||
      !REQUIRE((unsigned)norm <= LT_FFT_NORM_FORWARD, LT_ERROR_ARGUMENT, "%d is not a norm", norm))
    return NULL;
  lt_dtype dtype = promote_to_complex(x->dtype);
  if (transform.axes.count == 0) return record_cast(x, dtype);
  lt_tensor *z =
      takes_real ? converted(x, promote_to_part(dtype)) : record_as_real(converted(x, dtype));
  /* A real inverse starts with a copy, which the factor joins. */
  if (gives_real) z = scaled(&transform, z, norm);
  for (int step = 0, last = transform.axes.count - 1; step <= last; step++)
    z = along(&transform, z, transform.is_inverse ? step : last - step);
  if (gives_real) return converted(z, promote_to_inexact(promote_to_part(x->dtype)));
  return record_as_complex(scaled(&transform, z, norm));
}

lt_tensor *lt_fftn(lt_tensor *x, const int64_t *sizes, size_t sizes_count, const int64_t *axes,
                   size_t axes_count, lt_fft_norm norm) {
  TRACK_OP(fftn, x);
  return op_return(fourier((Transform){0}, x, sizes, sizes_count, axes, axes_count, norm));
}

lt_tensor *lt_ifftn(lt_tensor *x, const int64_t *sizes, size_t sizes_count, const int64_t *axes,
                    size_t axes_count, lt_fft_norm norm) {
  TRACK_OP(ifftn, x);
  Transform transform = {.is_inverse = true};
  return op_return(fourier(transform, x, sizes, sizes_count, axes, axes_count, norm));
}

lt_tensor *lt_rfftn(lt_tensor *x, const int64_t *sizes, size_t sizes_count, const int64_t *axes,
                    size_t axes_count, lt_fft_norm norm) {
  TRACK_OP(rfftn, x);
  Transform transform = {.is_real = true};
  return op_return(fourier(transform, x, sizes, sizes_count, axes, axes_count, norm));
}

lt_tensor *lt_irfftn(lt_tensor *x, const int64_t *sizes, size_t sizes_count, const int64_t *axes,
                     size_t axes_count, lt_fft_norm norm) {
  TRACK_OP(irfftn, x);
  Transform transform = {.is_inverse = true, .is_real = true};
  return op_return(fourier(transform, x, sizes, sizes_count, axes, axes_count, norm));
}
