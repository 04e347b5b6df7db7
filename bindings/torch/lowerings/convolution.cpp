// Convolutions and their gradients.
#include "lowerings/table.h"

namespace lt {
namespace {

Value convolution(Value x, Value weight, Value bias, const Ints &stride, const Ints &padding,
                  const Ints &dilation, bool is_transposed, const Ints &extra, int64_t groups) {
  require(x.dtype() == weight.dtype() && weight.size() > 0);
  if (!is_transposed)
    return lt_conv(x, weight, bias, LIST(stride), LIST(padding), LIST(dilation), groups);
  return lt_conv_transpose(x, weight, bias, LIST(stride), LIST(padding), LIST(extra),
                           LIST(dilation), groups);
}

// Of the plain convolution that takes a `wide` tensor to a `narrow` one.
struct Geometry {
  Ints stride, padding, dilation;
  int64_t groups;
  Value weight;

  static int64_t at(const Ints &list, int64_t axis) {
    return list.at(list.size() == 1 ? 0 : axis);
  }
  int64_t rank() const {
    return weight.rank() - 2;
  }
  int64_t span(int64_t axis) const {
    return (weight.extent(2 + axis) - 1) * at(dilation, axis) + 1;
  }
};

// With output padding, more windows can fit than `like` has positions.
Value cropped(Value x, Value like) {
  for (int64_t axis = 2; axis < like.rank(); axis++)
    x = narrow(x, axis, like.extent(axis));
  return x;
}

Value to_wide(const Geometry &geometry, Value narrow, Value like) {
  Ints extra;
  for (int64_t i = 0; i < geometry.rank(); i++)
    extra.push_back(like.extent(2 + i) + 2 * Geometry::at(geometry.padding, i) - geometry.span(i) -
                    (narrow.extent(2 + i) - 1) * Geometry::at(geometry.stride, i));
  return convolution(narrow, geometry.weight, {}, geometry.stride, geometry.padding,
                     geometry.dilation, true, extra, geometry.groups);
}

Value to_narrow(const Geometry &geometry, Value wide, Value like) {
  return cropped(convolution(wide, geometry.weight, {}, geometry.stride, geometry.padding,
                             geometry.dilation, false, {}, geometry.groups),
                 like);
}

Value split_channels(Value x, int64_t groups) {
  Ints shape = x.shape();
  shape[1] /= groups;
  shape.insert(shape.begin() + 1, groups);
  return reshape(x, shape);
}

Value weight_gradient(const Geometry &geometry, Value wide, Value narrow) {
  Ints widths;
  for (int64_t i = 0; i < geometry.rank(); i++)
    widths.insert(widths.end(), 2, Geometry::at(geometry.padding, i));
  Value windows = lt_pad(wide, LIST(widths), LT_PAD_MODE_CONSTANT, nullptr);
  for (int64_t i = 0; i < geometry.rank(); i++) {
    windows = lt_unfold(windows, 2 + i, geometry.span(i), Geometry::at(geometry.stride, i));
    windows = lt_slice(windows, -1, 0, INT64_MAX, Geometry::at(geometry.dilation, i));
  }
  static const char *const equations[] = {"ngox,ngcxi->goci", "ngoxy,ngcxyij->gocij",
                                          "ngoxyz,ngcxyzijk->gocijk"};
  lt_tensor *operands[] = {split_channels(narrow, geometry.groups),
                           split_channels(cropped(windows, narrow), geometry.groups)};
  return reshape(lt_einsum(equations[geometry.rank() - 1], LIST(operands)),
                 geometry.weight.shape());
}

Values convolution_backward(Value grad, Value x, Value weight, Ignored, const Ints &stride,
                            const Ints &padding, const Ints &dilation, bool is_transposed, Ignored,
                            int64_t groups, const Ints &mask) {
  Geometry geometry = {stride, padding, dilation, groups, weight};
  require(geometry.rank() >= 1 && geometry.rank() <= 3 && groups > 0 && x.size() > 0);
  Values results(3);
  if (mask[0]) results[0] = (is_transposed ? to_narrow : to_wide)(geometry, grad, x);
  if (mask[1])
    results[1] =
        is_transposed ? weight_gradient(geometry, grad, x) : weight_gradient(geometry, x, grad);
  if (mask[2]) results[2] = sum(lt_swapaxes(grad, 0, 1), range(1, grad.rank()));
  return results;
}

} // namespace

Table convolution_table() {
  return {{"convolution _convolution", convolution, CONVOLVES},
          {"convolution_backward", convolution_backward, FORMAT_OF_SECOND | FORMAT_OF_THIRD}};
}

} // namespace lt
