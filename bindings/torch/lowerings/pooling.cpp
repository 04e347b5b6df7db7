// Pooling and resizing over the last `rank` axes, and their gradients.
#include "lowerings/table.h"

#include <algorithm>

namespace lt {
namespace {

// PyTorch lets one number stand for every axis.
Ints for_each_axis(const Ints &list, size_t rank) {
  require(list.size() == 1 || list.size() == rank);
  return list.size() == 1 ? Ints(rank, list[0]) : list;
}

template <int rank>
Values max_pool(Value x, const Ints &size, const Ints &stride, const Ints &padding,
                const Ints &dilation, bool ceil_mode) {
  Ints window = for_each_axis(size, rank);
  auto pool = [&](auto op) {
    return Value(op(x, LIST(window), LIST(stride), LIST(padding), LIST(dilation), ceil_mode));
  };
  return {pool(lt_max_pool), pool(lt_argmax_pool)};
}

template <int rank> Value as_planes(Value x) {
  Ints shape = x.shape();
  require(x.rank() > rank && x.size() > 0);
  shape.resize(shape.size() - rank);
  shape.push_back(-1);
  return reshape(x, shape);
}

template <int rank>
Value max_pool_backward(Value grad, Value x, Ignored, Ignored, Ignored, Ignored, Ignored,
                        Value indices) {
  Value planes = as_planes<rank>(zeros(x.shape(), grad.dtype()));
  return reshape(lt_scatter_add(planes, as_planes<rank>(indices), as_planes<rank>(grad), -1),
                 x.shape());
}

// The gradient of a linear map that treats each of the last axes alone. Applied to the identity,
// `map` gives the matrix of one axis.
Value separable_backward(Value grad, const Ints &shape, int rank, auto map) {
  require(std::ssize(shape) == grad.rank() && grad.rank() > rank);
  Value result = widened(grad);
  for (int i = 0; i < rank; i++) {
    int64_t axis = grad.rank() - rank + i;
    Value matrix = map(lt_eye(shape[axis], shape[axis], 0, result.dtype(), device), i);
    result = lt_swapaxes(lt_linear(lt_swapaxes(result, axis, -1), matrix, nullptr), axis, -1);
  }
  return cast(result, grad.dtype());
}

template <int rank>
Value average_pool(Value x, const Ints &size, const Ints &stride, const Ints &padding,
                   bool ceil_mode, bool count_padding, std::optional<int64_t> divisor) {
  require(!divisor);
  Ints window = for_each_axis(size, rank);
  return lt_avg_pool(x, LIST(window), LIST(stride), LIST(padding), ceil_mode, count_padding);
}

template <int rank>
Value average_pool_backward(Value grad, Value x, const Ints &size, const Ints &stride,
                            const Ints &padding, bool ceil_mode, bool count_padding,
                            std::optional<int64_t> divisor) {
  return separable_backward(grad, x.shape(), rank, [&](Value identity, int i) {
    auto one_of = [&](const Ints &list) { return Ints{for_each_axis(list, rank)[i]}; };
    return average_pool<1>(identity, one_of(size), one_of(stride.empty() ? size : stride),
                           one_of(padding), ceil_mode, count_padding, divisor);
  });
}

Value adaptive_pool(Value x, const Ints &size) {
  require(std::ranges::count(size, 0) == 0);
  return lt_adaptive_avg_pool(x, LIST(size));
}

template <int rank> Value adaptive_pool_backward(Value grad, Value x) {
  return separable_backward(grad, x.shape(), rank, [&](Value identity, int i) {
    return adaptive_pool(identity, {grad.extent(i - rank)});
  });
}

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

template <lt_interpolation mode>
Value resize_backward(Value grad, const Ints &size, const Ints &shape, bool align_corners, double a,
                      double b, double c) {
  std::vector<double> scales = {a, b, c};
  return separable_backward(grad, shape, int(size.size()), [&](Value identity, int i) {
    Value batch =
        resize<mode>(unsqueeze(identity, 0), {size[i]}, align_corners, scales.at(i), 0, 0);
    return Value(lt_select(batch, 0, 0));
  });
}

template <lt_interpolation mode>
Value nearest(Value x, const Ints &size, double a, double b, double c) {
  return resize<mode>(x, size, false, a, b, c);
}

template <lt_interpolation mode>
Value nearest_backward(Value grad, const Ints &size, const Ints &shape, double a, double b,
                       double c) {
  return resize_backward<mode>(grad, size, shape, false, a, b, c);
}

constexpr lt_interpolation NEAREST = LT_INTERPOLATION_NEAREST, LINEAR = LT_INTERPOLATION_LINEAR,
                           EXACT = LT_INTERPOLATION_NEAREST_EXACT;

} // namespace

Table pooling_table() {
  return {
      {"max_pool2d_with_indices", max_pool<2>},
      {"max_pool3d_with_indices", max_pool<3>},
      {"max_pool2d_with_indices_backward", max_pool_backward<2>},
      {"max_pool3d_with_indices_backward", max_pool_backward<3>},
      {"avg_pool2d", average_pool<2>},
      {"avg_pool3d", average_pool<3>},
      {"avg_pool2d_backward", average_pool_backward<2>},
      {"avg_pool3d_backward", average_pool_backward<3>},
      {"_adaptive_avg_pool2d _adaptive_avg_pool3d", adaptive_pool},
      {"_adaptive_avg_pool2d_backward", adaptive_pool_backward<2>},
      {"_adaptive_avg_pool3d_backward", adaptive_pool_backward<3>},
      {"upsample_nearest1d upsample_nearest2d upsample_nearest3d", nearest<NEAREST>},
      {"_upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d",
       nearest<EXACT>},
      {"upsample_linear1d upsample_bilinear2d upsample_trilinear3d", resize<LINEAR>},
      {"upsample_nearest1d_backward upsample_nearest2d_backward upsample_nearest3d_backward",
       nearest_backward<NEAREST>},
      {"upsample_linear1d_backward upsample_bilinear2d_backward upsample_trilinear3d_backward",
       resize_backward<LINEAR>},
  };
}

} // namespace lt
