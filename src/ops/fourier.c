/* Fourier transforms along several axes, of real and of complex tensors. */
#include "ops/dft.h"
#include "ops/padding.h"
#include "ops/view.h"

#include <inttypes.h>

/* The squares of a length must fit an int64. */
enum { MAX_LENGTH = 1 << 30 };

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

/* From here on a tensor is planar: a first axis holds its parts, or its only one. */
static lt_tensor *planar(lt_tensor *x, lt_dtype dtype) {
  if (!dtype_is(x->dtype, KIND_COMPLEX))
    return view_insert_axis(converted(x, promote_to_part(dtype)), 0);
  return lt_moveaxis(record_as_real(x), (int64_t[]){-1}, 1, (int64_t[]){0}, 1);
}

static lt_tensor *resized(lt_tensor *z, int axis, int64_t size) {
  if (!z) return NULL;
  int64_t extent = z->layout.shape[axis], widths[2 * LT_MAX_RANK] = {0, size - extent};
  return size <= extent ? view_range(z, axis, 0, size)
                        : padding_fill(z, widths, z->layout.rank - axis, literal(0));
}

static lt_tensor *along(lt_tensor *z, int axis, bool is_inverse) {
  if (!z) return NULL;
  Layout layout = z->layout;
  int64_t folded[] = {layout.shape[0], axes_size(z, axes_range(1, axis - 1)), layout.shape[axis],
                      axes_size(z, axes_range(axis + 1, layout.rank - axis - 1))};
  layout.shape[0] = 2;
  if (z->size == 0) return record_empty(z->dtype, layout.shape, layout.rank);
  return record_reshape(dft_planar(record_reshape(z, folded, 4), is_inverse), layout.shape,
                        layout.rank);
}

/* The real part of a transform is that of a half spectrum whose mirrored terms count twice. */
static lt_tensor *from_half(lt_tensor *z, int axis, int64_t size) {
  z = resized(z, axis, size / 2 + 1);
  if (!z) return NULL;
  lt_tensor *place = positions(size / 2 + 1, z->layout.rank - 1 - axis);
  lt_tensor *is_own_mirror = lt_logical_or(
      lt_equal(place, literal(0)), lt_equal(lt_multiply(place, literal(2)), given_int(size)));
  z = resized(lt_where(is_own_mirror, z, lt_add(z, z)), axis, size);
  return view_range(along(z, axis, true), 0, 0, 1);
}

static lt_tensor *transformed(const Transform *transform, lt_tensor *z) {
  int last = transform->axes.count - 1;
  for (int step = 0; step <= last; step++) {
    int i = transform->is_inverse ? step : last - step, axis = transform->axes.list[i] + 1;
    int64_t size = transform->sizes[i];
    bool is_half = transform->is_real && i == last;
    z = is_half && transform->is_inverse
            ? from_half(z, axis, size)
            : along(resized(z, axis, size), axis, transform->is_inverse);
    if (is_half && !transform->is_inverse) z = resized(z, axis, size / 2 + 1);
  }
  return z;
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
  if (!check_kind(x->dtype, transform.is_real && !gives_real ? KINDS_ORDERED : KINDS_ALL) ||
      !check_result_rank((size_t)x->layout.rank + 1) ||
      !check_axes(axes, axes_count, x, &transform.axes) ||
      !read_sizes(&transform, x, sizes, sizes_count) ||
      !REQUIRE((unsigned)norm <= LT_FFT_NORM_FORWARD, LT_ERROR_ARGUMENT, "%d is not a norm", norm))
    return NULL;
  lt_dtype dtype = promote_to_complex(x->dtype);
  if (transform.axes.count == 0) return record_cast(x, dtype);
  lt_tensor *z = scaled(&transform, transformed(&transform, planar(x, dtype)), norm);
  if (gives_real)
    return converted(view_drop_axes(z, 1), promote_to_inexact(promote_to_part(x->dtype)));
  return record_as_complex(detached(lt_moveaxis(z, (int64_t[]){0}, 1, (int64_t[]){-1}, 1)));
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
