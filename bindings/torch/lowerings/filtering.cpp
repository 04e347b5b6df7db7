// Bicubic and antialiased resizing, and their gradients. Along each axis in turn, a new pixel is a
// weighted sum of a few old ones.
#include "lowerings/cubic.h"
#include "lowerings/table.h"

#include <algorithm>

namespace lt {
namespace {

constexpr int64_t CUBIC_TAPS = 4;

struct Resizing {
  int64_t from, to;
  bool align_corners;
  double scale; // or 0
  lt_dtype dtype;

  // The old pixels for each new one.
  double ratio() const {
    if (align_corners) return to > 1 ? double(from - 1) / double(to - 1) : 0;
    return scale > 0 ? 1 / scale : double(from) / double(to);
  }

  Value positions() const {
    return cast(arange(to), dtype);
  }
};

// Both are [taps, new pixels]. A spare tap has the place -1.
struct Filter {
  Value places, weights;

  // Each tap's term, where `values` has the taps at `axis` and then the new pixels.
  Value weigh(Value values, int64_t axis) const {
    Ints shape = places.shape();
    shape.resize(values.rank() - axis, 1);
    return where(reshape(places, shape) >= 0, values, 0) * reshape(weights, shape);
  }

  Value apply(Value x, int64_t axis) const {
    if (places.extent(0) > CUBIC_TAPS) return sum(weigh(lt_take(x, places, axis), axis), {axis});
    Value stored = lt_copy(x), total = 0; // or each take would store a view again
    for (int64_t i = 0; i < places.extent(0); i++) {
      Filter tap = {lt_select(places, 0, i), lt_select(weights, 0, i)};
      total = total + tap.weigh(lt_take(stored, tap.places, axis), axis);
    }
    return total;
  }

  Value scatter(Value grad, int64_t axis, int64_t extent) const {
    Ints shape = grad.shape();
    shape[axis] = extent;
    return added_at(zeros(shape, grad.dtype()), axis, places, weigh(unsqueeze(grad, axis), axis));
  }
};

Filter cubic_filter(const Resizing &axis) {
  Value x = axis.align_corners ? axis.positions() * axis.ratio()
                               : (axis.positions() + 0.5) * axis.ratio() - 0.5;
  Value last = axis.from - 1, below = lt_minimum(lt_floor(x), last);
  Value offsets = unsqueeze(arange(CUBIC_TAPS), 1) - 1;
  Value share = lt_clip(x - below, Value(0), Value(1));
  return {lt_clip(cast(below, LT_INT64) + offsets, Value(0), last),
          Cubic()(lt_abs(share - cast(offsets, axis.dtype)))};
}

// When it shrinks, the kernel is stretched to cover every old pixel. It is cut off at the edges.
template <bool is_cubic> Filter antialiasing_filter(const Resizing &axis) {
  double stretch = std::max(axis.ratio(), 1.0), reach = (is_cubic ? 2 : 1) * stretch;
  int64_t taps = int64_t(std::min(2 * std::ceil(reach) + 1, double(axis.from)));
  Value centre = (axis.positions() + 0.5) * axis.ratio();
  Value first = cast(lt_relu(centre - reach + 0.5), LT_INT64);
  Value end = lt_minimum(cast(centre + reach + 0.5, LT_INT64), Value(axis.from));
  Value places = first + unsqueeze(arange(taps), 1);
  Value distance = lt_abs((cast(places, axis.dtype) - centre + 0.5) * (1 / stretch));
  Value weights = is_cubic ? Cubic{-0.5}(distance) : Value(lt_relu(1 - distance));
  weights = where(places < end, weights, 0);
  Value total = sum(weights, {0});
  return {where(places < end, places, -1), weights / where(total == 0, 1, total)};
}

using FilterMaker = Filter (*)(const Resizing &);

// Antialiasing leaves alone an axis that keeps its extent, whatever its scale.
template <FilterMaker make> bool changes(const Resizing &axis) {
  return axis.from != axis.to || (make == cubic_filter && axis.ratio() != 1);
}

template <FilterMaker make>
Value filter_image(Value x, const Ints &size, bool align_corners, double down, double across) {
  require(x.rank() == 4 && size.size() == 2 && x.size() > 0 && x.is_inexact() && !x.is_complex());
  // The last axis goes element by element, so it goes when there are fewest rows.
  for (int64_t axis : size[0] > x.extent(2) ? Ints{3, 2} : Ints{2, 3}) {
    Resizing resizing = {x.extent(axis), size[axis - 2], align_corners, axis == 2 ? down : across,
                         x.dtype()};
    if (changes<make>(resizing)) x = make(resizing).apply(x, axis);
  }
  return x;
}

template <FilterMaker make>
Value filter_image_backward(Value grad, const Ints &size, const Ints &shape, bool align_corners,
                            double down, double across) {
  require(grad.rank() == 4 && shape.size() == 4 && size.size() == 2 && grad.size() > 0 &&
          grad.is_inexact() && !grad.is_complex());
  for (int64_t axis : size[0] > shape[2] ? Ints{2, 3} : Ints{3, 2}) {
    Resizing resizing = {shape[axis], size[axis - 2], align_corners, axis == 2 ? down : across,
                         grad.dtype()};
    if (changes<make>(resizing)) grad = make(resizing).scatter(grad, axis, shape[axis]);
  }
  return grad;
}

} // namespace

Table filtering_table() {
  return {
      {"upsample_bicubic2d", filter_image<cubic_filter>, WIDENS},
      {"_upsample_bilinear2d_aa", filter_image<antialiasing_filter<false>>, WIDENS},
      {"_upsample_bicubic2d_aa", filter_image<antialiasing_filter<true>>, WIDENS},
      {"upsample_bicubic2d_backward", filter_image_backward<cubic_filter>, WIDENS},
      {"_upsample_bilinear2d_aa_backward", filter_image_backward<antialiasing_filter<false>>,
       WIDENS},
      {"_upsample_bicubic2d_aa_backward", filter_image_backward<antialiasing_filter<true>>, WIDENS},
  };
}

} // namespace lt
