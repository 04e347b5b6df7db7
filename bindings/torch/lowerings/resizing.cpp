// Resizing the axes after the channels, and its gradients.
#include "lowerings/table.h"

#include <algorithm>

namespace lt {
namespace {

// Each of the schemas ends with a scale for each axis. One that is 0 is the ratio of the extents.
template <lt_interpolation mode>
Value resize(Value x, const Ints &size, bool align_corners, double a, double b, double c) {
  require(x.rank() == std::ssize(size) + 2);
  std::vector<double> scales = {a, b, c};
  scales.resize(size.size());
  for (int64_t i = 0; i < std::ssize(size); i++)
    if (scales[i] <= 0) scales[i] = double(size[i]) / double(x.extent(2 + i));
  return lt_interpolate(x, LIST(size), LIST(scales), mode, align_corners);
}

// The gradient along one axis. It takes the samples that lt_interpolate does.
template <lt_interpolation mode>
Value scatter_samples(Value grad, int64_t axis, int64_t extent, bool align_corners, double scale) {
  int64_t size = grad.extent(axis);
  Ints shape = grad.shape();
  shape[axis] = extent;
  Value totals = zeros(shape, grad.dtype());
  if (mode != LT_INTERPOLATION_LINEAR) {
    Value places = resize<mode>(reshape(arange(extent), {1, 1, -1}), {size}, false, scale, 0, 0);
    return added_at(totals, axis, reshape(places, {-1}), grad);
  }
  Value position = cast(arange(size), grad.dtype());
  double ratio = 1 / (scale > 0 ? scale : double(size) / double(extent));
  Value place = align_corners
                    ? position * (double(extent - 1) / double(std::max<int64_t>(size - 1, 1)))
                    : Value(lt_relu((position + 0.5) * ratio - 0.5));
  Value last = extent - 1, low = lt_minimum(cast(place, LT_INT64), last);
  Value share = along(lt_minimum(place - cast(low, grad.dtype()), Value(1)), axis, grad.rank());
  totals = added_at(totals, axis, low, grad * (1 - share));
  return added_at(totals, axis, lt_minimum(low + 1, last), grad * share);
}

template <lt_interpolation mode>
Value resize_backward(Value grad, const Ints &size, const Ints &shape, bool align_corners, double a,
                      double b, double c) {
  require(std::ssize(shape) == grad.rank() && grad.rank() == std::ssize(size) + 2);
  if (grad.size() == 0) return zeros(shape, grad.dtype());
  require(grad.is_inexact() && std::ranges::min(shape) > 0);
  std::vector<double> scales = {a, b, c};
  Value result = widened(grad);
  // The last axis goes element by element, so it comes last, when enlarging has least data left.
  for (int64_t axis = 2; axis < grad.rank(); axis++)
    if (shape[axis] != grad.extent(axis) ||
        (mode == LT_INTERPOLATION_NEAREST_EXACT && scales[axis - 2] > 1))
      result = scatter_samples<mode>(result, axis, shape[axis], align_corners, scales.at(axis - 2));
  return cast(result, grad.dtype());
}

// The CPU ignores the scale of an axis that keeps or doubles its extent, in the gradient of
// `nearest` and where it makes a small image.
double unless_whole(double scale, int64_t from, int64_t to) {
  return to == from || to == 2 * from ? 0 : scale;
}

template <lt_interpolation mode>
Value nearest(Value x, const Ints &size, double a, double b, double c) {
  if (mode == LT_INTERPOLATION_NEAREST && size.size() == 2 && size[0] + size[1] <= 128) {
    a = unless_whole(a, x.extent(2), size[0]);
    b = unless_whole(b, x.extent(3), size[1]);
  }
  return resize<mode>(x, size, false, a, b, c);
}

template <lt_interpolation mode>
Value nearest_backward(Value grad, const Ints &size, const Ints &shape, double a, double b,
                       double c) {
  double scales[] = {a, b, c};
  for (size_t i = 0; mode == LT_INTERPOLATION_NEAREST && i < size.size(); i++)
    scales[i] = unless_whole(scales[i], shape[2 + i], size[i]);
  return resize_backward<mode>(grad, size, shape, false, scales[0], scales[1], scales[2]);
}

constexpr lt_interpolation NEAREST = LT_INTERPOLATION_NEAREST, LINEAR = LT_INTERPOLATION_LINEAR,
                           EXACT = LT_INTERPOLATION_NEAREST_EXACT;

} // namespace

Table resizing_table() {
  return {
      {"upsample_nearest1d upsample_nearest2d upsample_nearest3d", nearest<NEAREST>},
      {"_upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d",
       nearest<EXACT>},
      {"upsample_linear1d upsample_bilinear2d upsample_trilinear3d", resize<LINEAR>},
      {"upsample_nearest1d_backward upsample_nearest2d_backward upsample_nearest3d_backward",
       nearest_backward<NEAREST>},
      {"_upsample_nearest_exact1d_backward _upsample_nearest_exact2d_backward "
       "_upsample_nearest_exact3d_backward",
       nearest_backward<EXACT>},
      {"upsample_linear1d_backward upsample_bilinear2d_backward upsample_trilinear3d_backward",
       resize_backward<LINEAR>},
  };
}

} // namespace lt
