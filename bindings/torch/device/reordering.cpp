// Maps views from the order of a storage to row-major order.
#include "device/reordering.h"

#include <algorithm>

namespace lt {
namespace {

// Axes that are neighbours in both orders count as one run.
struct Run {
  int64_t extent, stride, row_major_stride;
  int64_t reach = 0; // the last position that a view touches
};

using Runs = c10::SmallVector<Run, 6>;

Runs runs_of(c10::IntArrayRef sizes, c10::IntArrayRef strides) {
  Runs runs;
  int64_t row_major_stride = 1;
  for (size_t axis = sizes.size(); axis-- > 0; row_major_stride *= sizes[axis]) {
    if (sizes[axis] == 1) continue;
    if (!runs.empty() && strides[axis] == runs.back().stride * runs.back().extent)
      runs.back().extent *= sizes[axis];
    else
      runs.push_back({sizes[axis], strides[axis], row_major_stride});
  }
  std::ranges::sort(runs, std::greater(), &Run::stride);
  return runs;
}

// A distance in the storage, as one in row-major order. A view takes it `steps` times.
int64_t convert(Runs &runs, int64_t distance, int64_t steps) {
  int64_t converted = 0;
  for (Run &run : runs) {
    int64_t positions = distance / run.stride;
    distance %= run.stride;
    run.reach += positions * steps;
    converted += positions * run.row_major_stride;
  }
  return converted;
}

} // namespace

bool Reordering::describes(const at::TensorBase &tensor) const {
  return tensor.scalar_type() == type_ && tensor.storage_offset() == 0 &&
         tensor.sizes().equals(sizes_) && tensor.strides().equals(strides_);
}

// The map is linear as long as no run carries into the next.
std::optional<View> Reordering::in_row_major(const at::TensorBase &tensor) const {
  if (tensor.scalar_type() != type_) return {};
  Runs runs = runs_of(sizes_, strides_);
  View view;
  for (int64_t axis = 0; axis < tensor.dim(); axis++)
    view.strides.push_back(
        convert(runs, tensor.stride(axis), std::max<int64_t>(tensor.size(axis) - 1, 0)));
  view.offset = convert(runs, tensor.storage_offset(), 1);
  if (std::ranges::any_of(runs, [](const Run &run) { return run.reach >= run.extent; })) return {};
  return view;
}

Value Reordering::to_storage_order(Value row_major) const {
  Ints order = order_of(strides_);
  return lt_copy(lt_permute_dims(lt_reshape(row_major, LIST(sizes_)), LIST(order)));
}

Value Reordering::to_row_major(Value stored) const {
  return lt_copy(lt_as_strided(stored, LIST(sizes_), LIST(strides_), 0));
}

Ints order_of(c10::IntArrayRef strides) {
  Ints axes = range(0, std::ssize(strides));
  std::ranges::stable_sort(axes, std::greater(), [&](int64_t axis) { return strides[axis]; });
  return axes;
}

} // namespace lt
