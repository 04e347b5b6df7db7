// Pooling over the last `rank` axes, and their gradients.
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
  require(x.size() > 0 || (x.rank() == rank + 2 && x.extent(1) > 0));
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

// Only where the parts are of one size.
template <int rank> Values adaptive_max_pool(Value x, const Ints &size) {
  require(size.size() == rank && x.rank() > rank && x.rank() <= rank + 2 && x.size() > 0);
  Ints window;
  for (int64_t axis = x.rank() - rank; int64_t parts : size) {
    require(parts > 0 && x.extent(axis) % parts == 0);
    window.push_back(x.extent(axis++) / parts);
  }
  return max_pool<rank>(x, window, {}, {}, {}, false);
}

template <int rank> Value spread_to_maxima(Value grad, Value x, Value indices) {
  Value planes = as_planes<rank>(zeros(x.shape(), grad.dtype()));
  return reshape(lt_scatter_add(planes, as_planes<rank>(indices), as_planes<rank>(grad), -1),
                 x.shape());
}

template <int rank>
Value max_pool_backward(Value grad, Value x, Ignored, Ignored, Ignored, Ignored, Ignored,
                        Value indices) {
  return spread_to_maxima<rank>(grad, x, indices);
}

template <int rank>
Value average_pool(Value x, const Ints &size, const Ints &stride, const Ints &padding,
                   bool ceil_mode, bool count_padding, std::optional<int64_t> divisor) {
  require(!divisor);
  Ints window = for_each_axis(size, rank);
  return lt_avg_pool(x, LIST(window), LIST(stride), LIST(padding), ceil_mode, count_padding);
}

// The gradient of averages over windows that tile the last axes.
Value spread_over_tiles(Value grad, const Ints &window) {
  int64_t first = grad.rank() - std::ssize(window), count = 1;
  Ints shape = grad.shape(), split(shape.begin(), shape.begin() + first), spread = split;
  for (int64_t axis = first; int64_t size : window) {
    split.insert(split.end(), {shape[axis], 1});
    spread.insert(spread.end(), {shape[axis], size});
    shape[axis++] *= size;
    count *= size;
  }
  return reshape(lt_broadcast_to(reshape(grad / count, split), LIST(spread)), shape);
}

// Adds each element to all the places of its window, as a depthwise transposed convolution.
Value spread_over_windows(Value shares, const Ints &window, const Ints &stride) {
  bool is_batched = shares.rank() == std::ssize(window) + 2;
  if (!is_batched) shares = unsqueeze(shares, 0);
  Ints taps = {shares.extent(1), 1};
  taps.insert(taps.end(), window.begin(), window.end());
  Value ones = lt_ones(LIST(taps), shares.dtype(), device);
  Value sums = lt_conv_transpose(shares, ones, nullptr, LIST(stride), nullptr, 0, nullptr, 0,
                                 nullptr, 0, shares.extent(1));
  return is_batched ? sums : Value(lt_select(sums, 0, 0));
}

template <int rank>
Value average_pool_backward(Value grad, Value x, const Ints &size, const Ints &stride,
                            const Ints &padding, bool ceil_mode, bool count_padding,
                            std::optional<int64_t> divisor) {
  Value pooled = average_pool<rank>(x, size, stride, padding, ceil_mode, count_padding, divisor);
  require(grad.shape() == pooled.shape());
  if (x.size() == 0) return zeros(x.shape(), grad.dtype());
  Ints window = for_each_axis(size, rank), margin = for_each_axis(padding, rank), widths;
  Ints step = stride.empty() ? window : for_each_axis(stride, rank);
  Value counts = 1;
  bool tiles = step == window;
  for (int64_t i = 0, axis = x.rank() - rank; i < rank; i++, axis++) {
    int64_t extent = x.extent(axis), counted = count_padding ? margin[i] : 0;
    Value start = arange(grad.extent(axis)) * step[i] - margin[i];
    Value end = lt_minimum(start + window[i], Value(extent + counted));
    counts = counts * along(end - Value(lt_maximum(start, Value(-counted))), axis, x.rank());
    int64_t reach = (grad.extent(axis) - 1) * step[i] + window[i] - margin[i];
    widths.insert(widths.end(), {-margin[i], extent - reach});
    tiles &= margin[i] == 0 && reach <= extent;
  }
  Value wide = widened(grad);
  Value sums = tiles ? spread_over_tiles(wide, window)
                     : spread_over_windows(wide / cast(counts, wide.dtype()), window, step);
  return cast(lt_pad(sums, LIST(widths), LT_PAD_MODE_CONSTANT, nullptr), grad.dtype());
}

Value adaptive_pool(Value x, const Ints &size) {
  require(std::ranges::count(size, 0) == 0);
  return lt_adaptive_avg_pool(x, LIST(size));
}

// How many elements each of the parts of an axis has.
Value part_lengths(int64_t extent, int64_t parts) {
  Value scaled = arange(parts) * extent;
  return Value(lt_floor_divide(scaled + (extent + parts - 1), Value(parts))) -
         Value(lt_floor_divide(scaled, Value(parts)));
}

// Element i is in part j if the two overlap when both axes are scaled to one length. That is
// symmetric, so the gradient is the same pooling in the other direction.
template <int rank> Value adaptive_pool_backward(Value grad, Value x) {
  require(grad.rank() == x.rank() && x.rank() > rank);
  if (x.size() == 0 || grad.size() == 0) return zeros(x.shape(), grad.dtype());
  Value wide = widened(grad), lengths = 1, parts = 1;
  Ints size, window;
  for (int64_t axis = x.rank() - rank; axis < x.rank(); axis++) {
    int64_t extent = x.extent(axis), count = grad.extent(axis);
    size.push_back(extent);
    if (extent % count == 0) window.push_back(extent / count);
    lengths = lengths * along(part_lengths(extent, count), axis, x.rank());
    parts = parts * along(part_lengths(count, extent), axis, x.rank());
  }
  if (window.size() == rank) return cast(spread_over_tiles(wide, window), grad.dtype());
  Value means = adaptive_pool(wide / cast(lengths, wide.dtype()), size);
  return cast(means * cast(parts, wide.dtype()), grad.dtype());
}

} // namespace

Table pooling_table() {
  return {
      {"max_pool2d_with_indices", max_pool<2>},
      {"max_pool3d_with_indices", max_pool<3>, FORMAT_OF_FIRST},
      {"max_pool2d_with_indices_backward", max_pool_backward<2>},
      {"max_pool3d_with_indices_backward", max_pool_backward<3>, FORMAT_OF_SECOND},
      {"adaptive_max_pool2d", adaptive_max_pool<2>},
      {"adaptive_max_pool3d", adaptive_max_pool<3>},
      {"adaptive_max_pool2d_backward", spread_to_maxima<2>},
      {"adaptive_max_pool3d_backward", spread_to_maxima<3>},
      {"avg_pool2d", average_pool<2>},
      {"avg_pool3d", average_pool<3>},
      {"avg_pool2d_backward", average_pool_backward<2>},
      {"avg_pool3d_backward", average_pool_backward<3>},
      {"_adaptive_avg_pool2d", adaptive_pool, FORMAT_OF_FIRST},
      {"_adaptive_avg_pool3d", adaptive_pool},
      {"_adaptive_avg_pool2d_backward", adaptive_pool_backward<2>, FORMAT_OF_SECOND},
      {"_adaptive_avg_pool3d_backward", adaptive_pool_backward<3>},
  };
}

} // namespace lt
