// Applies the traits that name a rule for strides.
#include "device/strides.h"

#include "device/device.h"

#include <ATen/ExpandUtils.h>
#include <ATen/TensorIterator.h>

namespace lt {
namespace {

bool is_contiguous(const c10::IValue &argument) {
  return !is_tensor(argument) || argument.toTensor().is_contiguous();
}

c10::DimVector elementwise_strides(Boxed arguments) {
  if (std::ranges::all_of(arguments, is_contiguous)) return {};
  at::Tensor result;
  at::TensorIteratorConfig config;
  config.check_all_same_dtype(false).check_all_same_device(false).set_check_mem_overlap(false);
  config.declare_static_dtype(c10::kByte).declare_static_device(DEVICE_TYPE).add_output(result);
  for (const c10::IValue &argument : arguments)
    if (is_tensor(argument)) config.add_const_input(argument.toTensor());
  return c10::DimVector(config.build().output().strides());
}

c10::DimVector strides_like(const at::Tensor &x) {
  return x.is_non_overlapping_and_dense() ? c10::DimVector(x.strides())
                                          : dense_strides(x.sizes(), x.strides());
}

bool has_last_axis_innermost(const c10::IValue &argument) {
  return argument.toTensor().stride(-1) == 1;
}

bool is_channels_last(const c10::IValue &argument, size_t rank) {
  const at::Tensor &x = argument.toTensor();
  return size_t(x.dim()) == rank && x.suggest_memory_format() != c10::MemoryFormat::Contiguous;
}

// PyTorch convolves a signal as an image of one row, and makes only its input contiguous first.
bool is_channels_last_as_image(const at::Tensor &x) {
  return c10::is_channels_last_strides_2d(
      {x.size(0), x.size(1), 1, x.size(2)},
      {x.stride(0), x.stride(1), x.size(2) * x.stride(2), x.stride(2)});
}

// The CPU joins two pieces along each axis, and an empty piece counts as row-major.
bool rolls_in_two_pieces(Boxed arguments) {
  const at::Tensor &x = arguments[0].toTensor();
  c10::DimVector shifts = arguments[1].toDimVector(), axes = arguments[2].toDimVector();
  for (size_t i = 0; i < axes.size(); i++)
    if (x.numel() == 0 || x.dim() == 0 || shifts[i] % x.size(axes[i]) == 0) return false;
  return !axes.empty();
}

bool keeps_channels_last(unsigned traits, Boxed arguments, size_t rank) {
  if (has(traits, ROLLS) && !rolls_in_two_pieces(arguments)) return false;
  if (has(traits, CONVOLVES) && rank == 3) {
    const at::Tensor &input = arguments[0].toTensor();
    return is_channels_last_as_image(arguments[1].toTensor()) ||
           (input.dim() == 3 && input.is_contiguous() && is_channels_last_as_image(input));
  }
  return (has(traits, FORMAT_OF_FIRST) && is_channels_last(arguments[0], rank)) ||
         (has(traits, FORMAT_OF_SECOND) && is_channels_last(arguments[1], rank)) ||
         (has(traits, FORMAT_OF_THIRD) && is_channels_last(arguments[2], rank));
}

c10::DimVector channels_last_strides(c10::IntArrayRef shape) {
  c10::DimVector strides(shape.size(), 1);
  strides[0] = shape[1];
  for (size_t axis = shape.size() - 1; axis > 1; axis--) {
    strides[axis] = strides[0];
    strides[0] *= shape[axis];
  }
  return strides;
}

// The other axes and then the transformed ones, each in the order of the signal's strides. An axis
// between real and complex numbers is the very last.
c10::DimVector transform_strides(Boxed arguments, Value result) {
  const at::Tensor &x = arguments[0].toTensor();
  c10::DimVector dims = arguments[1].toDimVector(), strides(x.dim());
  bool is_real = x.is_complex() != result.is_complex();
  Ints order = range(0, x.dim());
  std::ranges::stable_sort(order, {}, [&](int64_t axis) {
    return std::pair(std::ranges::count(dims, axis) + (is_real && axis == dims.back()),
                     -x.stride(axis));
  });
  for (int64_t i = x.dim() - 1, stride = 1; i >= 0; stride *= result.extent(order[i--]))
    strides[order[i]] = stride;
  return strides;
}

} // namespace

c10::DimVector strides_by_traits(unsigned traits, Boxed arguments, Value result) {
  c10::IntArrayRef shape(lt_tensor_shape(result), result.rank());
  if (!(traits & STRIDE_TRAITS) || shape.empty()) return {};
  if (has(traits, LIKE_OPERANDS)) return elementwise_strides(arguments);
  if (has(traits, TRANSFORMS)) return transform_strides(arguments, result);
  bool is_like_first = has(traits, LIKE_FIRST) ||
                       (has(traits, LIKE_QUERY) &&
                        std::ranges::all_of(arguments.slice(0, 3), has_last_axis_innermost));
  if (is_like_first && arguments[0].toTensor().sizes() == shape)
    return strides_like(arguments[0].toTensor());
  if (has(traits, AS_GIVEN) && result.size() > 0)
    return dense_strides(shape, {lt_tensor_strides(result), shape.size()});
  if (keeps_channels_last(traits, arguments, shape.size())) return channels_last_strides(shape);
  return {};
}

c10::DimVector dense_strides(c10::IntArrayRef shape, c10::IntArrayRef strides) {
  if (shape.size() != strides.size()) return {};
  std::vector<int64_t> dense = at::infer_dense_strides(shape, strides);
  return {dense.begin(), dense.end()};
}

} // namespace lt
