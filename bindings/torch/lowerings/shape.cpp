// Ops that move elements about. True views need no lowering: they only change a tensor's strides.
#include "lowerings/indices.h"
#include "lowerings/table.h"

namespace lt {
namespace {

Value concatenate(const Values &tensors, int64_t dim) {
  std::vector<lt_tensor *> all(tensors.begin(), tensors.end()), pieces;
  lt_dtype dtype;
  check(lt_result_type(LIST(all), nullptr, 0, &dtype));
  // An empty vector may stand beside tensors of any shape.
  for (Value tensor : tensors)
    if (tensor.rank() != 1 || tensor.size() > 0) pieces.push_back(tensor);
  return pieces.empty() ? zeros({0}, dtype) : cast(lt_concat(LIST(pieces), dim), dtype);
}

Value flip(Value x, const Ints &dims) {
  return dims.empty() ? x : back_to_0d(lt_flip(at_least_1d(x), LIST(dims)), x);
}

Value roll(Value x, const Ints &shifts, const Ints &dims) {
  require(dims.empty() || dims.size() == shifts.size());
  return lt_roll(x, LIST(shifts), dims.empty() ? nullptr : dims.data(), dims.size());
}

Value repeat(Value x, const Ints &repetitions) {
  require(std::ssize(repetitions) >= x.rank());
  return lt_tile(x, LIST(repetitions));
}

// Given the count, it reads nothing: a place belongs to the first element that ends after it.
Value repeat_positions(Value repeats, std::optional<int64_t> count) {
  require(repeats.rank() == 1 && (repeats.dtype() == LT_INT64 || repeats.dtype() == LT_INT32));
  if (!count) return lt_repeat(cast(arange(repeats.size()), repeats.dtype()), repeats, 0);
  require(*count > 0 && repeats.size() > 0);
  Value ends = lt_cumulative_sum(repeats, 0, false, LT_INT64);
  Value fits =
      (Value(lt_select(ends, 0, -1)) == *count) & Value(lt_all(repeats >= 0, nullptr, 0, false));
  return provided(cast(lt_searchsorted(ends, arange(*count), true, nullptr), repeats.dtype()), fits,
                  "repeats that are not negative, and that add up to output_size");
}

// PyTorch lists the pairs from the last axis.
Ints in_axis_order(const Ints &pairs) {
  require(pairs.size() % 2 == 0);
  Ints widths;
  for (size_t end = pairs.size(); end > 0; end -= 2)
    widths.insert(widths.end(), {pairs[end - 2], pairs[end - 1]});
  return widths;
}

// The library can share its own zeros with the padding of a convolution.
Value pad_with_constant(Value x, const Ints &pairs, Value value) {
  Ints widths = in_axis_order(pairs);
  if (value.is_positive_zero()) value = {};
  return lt_pad(x, LIST(widths), LT_PAD_MODE_CONSTANT, value);
}

template <lt_pad_mode mode> Value pad(Value x, const Ints &pairs) {
  Ints widths = in_axis_order(pairs);
  return lt_pad(x, LIST(widths), mode, nullptr);
}

// Padding the positions of an axis shows where each element of the gradient came from. Only the
// margins are scattered, unless the axis was also cut.
template <lt_pad_mode mode> Value pad_backward(Value grad, Value x, const Ints &pairs) {
  for (int64_t i = std::ssize(pairs) / 2 - 1; i >= 0; i--) {
    int64_t axis = x.axis(-1 - i), before = pairs[2 * i], after = before + x.extent(axis);
    Value sources = lt_pad(arange(x.extent(axis)), &pairs[2 * i], 2, mode, nullptr);
    require(sources.size() == grad.extent(axis));
    auto add = [&](Value sums, int64_t begin, int64_t end) -> Value {
      Value part = lt_slice(grad, axis, begin, end, 1);
      Value places = along(lt_slice(sources, 0, begin, end, 1), axis, grad.rank());
      Ints shape = part.shape();
      return lt_scatter_add(sums, lt_broadcast_to(places, LIST(shape)), part, axis);
    };
    Ints shape = grad.shape();
    shape.at(axis) = x.extent(axis);
    grad = before < 0 || after > sources.size()
               ? add(zeros(shape, grad.dtype()), 0, sources.size())
               : add(add(lt_slice(grad, axis, before, after, 1), 0, before), after, sources.size());
  }
  return grad;
}

} // namespace

Table shape_table() {
  return {
      {"cat", concatenate, MOVES},
      {"flip", flip, LIKE_FIRST},
      {"roll", roll, ROLLS},
      {"repeat", repeat},
      {"repeat_interleave.Tensor", repeat_positions, CHECKS_VALUES},
      {"tril", lt_tril},
      {"triu", lt_triu},
      {"constant_pad_nd", pad_with_constant, FORMAT_OF_FIRST},
      {"reflection_pad1d reflection_pad2d reflection_pad3d", pad<LT_PAD_MODE_REFLECT>,
       FORMAT_OF_FIRST},
      {"replication_pad1d replication_pad2d replication_pad3d", pad<LT_PAD_MODE_REPLICATE>,
       FORMAT_OF_FIRST},
      {"reflection_pad1d_backward reflection_pad2d_backward reflection_pad3d_backward",
       pad_backward<LT_PAD_MODE_REFLECT>, WIDENS | FORMAT_OF_SECOND},
      {"replication_pad1d_backward replication_pad2d_backward replication_pad3d_backward",
       pad_backward<LT_PAD_MODE_REPLICATE>, WIDENS | FORMAT_OF_SECOND},
  };
}

} // namespace lt
