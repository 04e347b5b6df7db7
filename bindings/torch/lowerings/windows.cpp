// Cutting an axis into windows, and adding windows back together.
#include "lowerings/table.h"

namespace lt {
namespace {

Value moved(Value x, int64_t source, int64_t destination) {
  return lt_moveaxis(x, &source, 1, &destination, 1);
}

// Windows along one axis.
struct Sliding {
  int64_t axis, size, step, dilation = 1;

  int64_t span() const {
    return (size - 1) * dilation + 1;
  }

  // A view, with each window on a new last axis.
  Value cut(Value x) const {
    return lt_slice(lt_unfold(x, axis, span(), step), -1, 0, INT64_MAX, dilation);
  }

  // The gradient of that.
  Value overlap_and_add(Value windows, int64_t extent) const {
    Ints shape = windows.shape();
    shape.pop_back();
    shape.at(axis) = extent;
    Value result = zeros(shape, windows.dtype());
    // A step's worth of every window is a view with no overlap. A few of those beat a scatter.
    constexpr int64_t MOST_PASSES = 8;
    int64_t width = (step - 1) / dilation + 1;
    if ((size - 1) / MOST_PASSES < width) {
      for (int64_t first = 0; first < size; first += width) {
        Value sums = lt_slice(cut(result), -1, first, first + width, 1);
        Value part = lt_slice(windows, -1, first, first + width, 1);
        check(lt_assign(sums, first ? sums + part : part));
      }
      return result;
    }
    Value places = Sliding{0, size, step, dilation}.cut(arange(extent));
    return added_at(result, axis, places, moved(windows, -1, axis + 1));
  }
};

Value unfold_backward(Value grad, const Ints &shape, int64_t dim, int64_t size, int64_t step) {
  require(!shape.empty() && grad.rank() == std::ssize(shape) + 1 && step > 0);
  int64_t axis = zeros(shape, grad.dtype()).axis(dim);
  return Sliding{axis, size, step}.overlap_and_add(grad, shape[axis]);
}

// The windows of an image, whose last two axes are its pixels.
struct Patches {
  Ints size, dilation, padding, stride;

  void check_for(Value x, int64_t batched_rank) const {
    require(x.rank() == batched_rank || x.rank() == batched_rank - 1);
    for (int64_t axis = 1 - batched_rank; axis < 0; axis++)
      require(x.extent(axis) > 0);
    for (const Ints &list : {size, dilation, padding, stride})
      require(list.size() == 2);
    for (size_t i = 0; i < 2; i++)
      require(size[i] > 0 && dilation[i] > 0 && padding[i] >= 0 && stride[i] > 0);
  }

  Sliding along(int64_t first_axis, size_t i) const {
    return {first_axis + int64_t(i), size[i], stride[i], dilation[i]};
  }
};

// From [..., channels, height, width] to [..., channels * taps, windows].
Value image_to_columns(Value x, const Ints &size, const Ints &dilation, const Ints &padding,
                       const Ints &stride) {
  Patches patches = {size, dilation, padding, stride};
  patches.check_for(x, 4);
  int64_t first = x.rank() - 2;
  Ints widths = {padding[0], padding[0], padding[1], padding[1]}, shape = x.shape();
  Value windows = lt_pad(x, LIST(widths), LT_PAD_MODE_CONSTANT, nullptr);
  for (size_t i = 0; i < 2; i++)
    windows = patches.along(first, i).cut(windows);
  shape.pop_back();
  shape[first - 1] *= size[0] * size[1];
  shape[first] = windows.extent(first) * windows.extent(first + 1);
  return reshape(lt_copy(moved(moved(windows, -1, first), -1, first)), shape);
}

Value columns_to_image(Value x, const Ints &extents, const Ints &size, const Ints &dilation,
                       const Ints &padding, const Ints &stride) {
  Patches patches = {size, dilation, padding, stride};
  patches.check_for(x, 3);
  require(extents.size() == 2 && extents[0] > 0 && extents[1] > 0);
  int64_t first = x.rank() - 1;
  Ints shape = x.shape(), padded;
  shape.resize(first - 1);
  shape.insert(shape.end(), {x.extent(-2) / size[0] / size[1], size[0], size[1]});
  for (size_t i = 0; i < 2; i++) {
    padded.push_back(extents[i] + 2 * padding[i]);
    require(padded[i] >= patches.along(first, i).span());
    shape.push_back((padded[i] - patches.along(first, i).span()) / stride[i] + 1);
  }
  require(shape[first + 2] * shape[first + 3] == x.extent(-1));
  // The rows go first, while the taps across them are still an outer axis.
  Value sums =
      patches.along(first + 1, 0).overlap_and_add(moved(reshape(x, shape), first, -1), padded[0]);
  sums = patches.along(first, 1).overlap_and_add(moved(sums, first, -1), padded[1]);
  for (size_t i : {0, 1})
    sums = lt_slice(sums, first + int64_t(i), padding[i], padding[i] + extents[i], 1);
  return sums;
}

} // namespace

Table windows_table() {
  return {{"unfold_backward", unfold_backward, WIDENS},
          {"im2col", image_to_columns},
          {"col2im", columns_to_image, WIDENS}};
}

} // namespace lt
