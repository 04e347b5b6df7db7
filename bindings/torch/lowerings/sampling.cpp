// grid_sample: an image's values at any points, in two or three dimensions.
#include "lowerings/cubic.h"
#include "lowerings/table.h"

namespace lt {
namespace {

enum { GRID_LINEAR, GRID_NEAREST, GRID_CUBIC };
enum { PAD_ZEROS, PAD_BORDER, PAD_REFLECTION };

// One of the positions along an axis that a point is interpolated from.
struct Tap {
  Value position, weight;
};

struct Axis {
  int64_t extent, padding;
  bool align_corners;

  // From -1 to 1, to positions.
  Value unnormalized(Value x) const {
    return (x + 1) * (double(extent - align_corners) / 2) - (align_corners ? 0 : 0.5);
  }

  Value reflected(Value x) const {
    double low = align_corners ? 0 : -0.5, span = double(extent - align_corners);
    if (span == 0) return lt_zeros_like(x, LT_DTYPE_DEFAULT, nullptr);
    Value within_two = lt_fmod(lt_abs(x - low), Value(2 * span));
    return Value(lt_minimum(within_two, 2 * span - within_two)) + low;
  }

  // NaN goes to the first position.
  Value padded(Value x) const {
    if (padding == PAD_ZEROS) return x;
    if (padding == PAD_REFLECTION) x = reflected(x);
    return lt_minimum(where(x > 0, x, 0), Value(extent - 1));
  }

  std::vector<Tap> taps(Value coordinate, int64_t mode) const {
    Value x = unnormalized(coordinate);
    if (mode != GRID_CUBIC) x = padded(x);
    if (mode == GRID_NEAREST) return {{lt_round(x), 1}};
    Value below = lt_floor(x), t = x - below;
    if (mode == GRID_LINEAR) return {{below, 1 - t}, {below + 1, t}};
    Cubic cubic;
    return {{padded(below - 1), cubic.far(t + 1)},
            {padded(below), cubic.near(t)},
            {padded(below + 1), cubic.near(1 - t)},
            {padded(below + 2), cubic.far(2 - t)}};
  }
};

// A tap on every axis so far.
struct Corner {
  Value place, is_inside, weight;
};

// The axes of their parts are the batch and the points.
std::vector<Corner> corners_of(Value image, Value grid, int64_t mode, int64_t padding,
                               bool align_corners) {
  int64_t rank = grid.extent(-1);
  Value points = reshape(grid, {grid.extent(0), -1, rank});
  std::vector<Corner> corners = {
      {cast(0, LT_INT64), cast(1, LT_BOOL), reshape(cast(1, image.dtype()), {1, 1})}};
  for (int64_t i = 0; i < rank; i++) {
    Axis axis = {image.extent(2 + i), padding, align_corners};
    std::vector<Corner> grown;
    for (const Tap &tap : axis.taps(lt_select(points, -1, rank - 1 - i), mode)) {
      Value is_inside = (tap.position >= 0) & (tap.position < axis.extent);
      Value position = cast(where(is_inside, tap.position, 0), LT_INT64);
      for (const Corner &corner : corners)
        grown.push_back({corner.place * axis.extent + position, corner.is_inside & is_inside,
                         corner.weight * tap.weight});
    }
    corners = grown;
  }
  return corners;
}

Value weighted(Value values, const Corner &corner, int64_t channel_axis) {
  return where(unsqueeze(corner.is_inside, channel_axis), values, 0) *
         unsqueeze(corner.weight, channel_axis);
}

// Gathers each element by itself.
Value sample_planes(Value planes, const std::vector<Corner> &corners) {
  Value stored = lt_copy(planes), total = 0;
  for (const Corner &corner : corners)
    total = total + weighted(lt_take_along_axis(stored, unsqueeze(corner.place, 1), -1), corner, 1);
  return total;
}

// Puts the channels last, so that a corner's are loaded in whole vectors.
Value sample_pixels(Value planes, const std::vector<Corner> &corners) {
  Value pixels = reshape(lt_copy(lt_matrix_transpose(planes)), {-1, planes.extent(1)}), total = 0;
  Value firsts = unsqueeze(arange(planes.extent(0)) * planes.extent(2), 1);
  for (const Corner &corner : corners)
    total = total + weighted(lt_take(pixels, firsts + corner.place, 0), corner, 2);
  return lt_matrix_transpose(total);
}

template <int rank>
Value sample(Value image, Value grid, int64_t mode, int64_t padding, bool align_corners) {
  constexpr int64_t MANY_CHANNELS = 8;
  require(image.rank() == rank + 2 && grid.rank() == rank + 2 && grid.extent(-1) == rank &&
          image.extent(0) == grid.extent(0) && image.size() > 0 && grid.size() > 0 &&
          image.is_inexact() && !image.is_complex() && (rank == 2 || mode != GRID_CUBIC));
  std::vector<Corner> corners = corners_of(image, grid, mode, padding, align_corners);
  Value planes = reshape(image, {image.extent(0), image.extent(1), -1});
  auto sampler = image.extent(1) >= MANY_CHANNELS ? sample_pixels : sample_planes;
  Ints shape = grid.shape();
  shape.pop_back();
  shape.insert(shape.begin() + 1, image.extent(1));
  return reshape(sampler(planes, corners), shape);
}

} // namespace

Table sampling_table() {
  return {{"grid_sampler_2d", sample<2>, WIDENS}, {"grid_sampler_3d", sample<3>, WIDENS}};
}

} // namespace lt
