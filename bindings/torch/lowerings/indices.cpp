// Proves indices good from their bounds, or else reads them.
#include "lowerings/indices.h"

#include <functional>
#include <string>

namespace lt {
namespace {

// A storage of up to this many elements is read whole, which then serves each view of it.
constexpr int64_t MOST_MEASURED = 1 << 22;

void keep_two(int64_t (&ends)[2], int64_t number, auto is_beyond) {
  if (!is_beyond(number, ends[1]) || number == ends[0]) return;
  ends[1] = number;
  if (is_beyond(ends[1], ends[0])) std::swap(ends[0], ends[1]);
}

// Reading computes only what the indices depend on, and all of that came from the host.
Bounds measure(Value indices) {
  Ints numbers(indices.size());
  check(lt_to_host(cast(indices, LT_INT64), numbers.data(), numbers.size() * sizeof(int64_t)));
  return Bounds::of(numbers);
}

void check_range(Value indices, int64_t lowest, int64_t extent, std::optional<int64_t> ignored) {
  Origin *origin = indices.origin();
  if (!origin || indices.size() == 0 || indices.is_inexact()) return;
  auto fits = [&](const Bounds &all) {
    return all.low(ignored) >= lowest && all.high(ignored) < extent;
  };
  if (fits(origin->bounds)) return;
  if (!origin->is_exact && origin->count <= std::max(indices.size(), MOST_MEASURED)) {
    int64_t stride = 1;
    origin->bounds = measure(lt_as_strided(indices, &origin->count, 1, &stride, 1, 0));
    origin->is_exact = true;
    if (fits(origin->bounds)) return;
  }
  Bounds exact = measure(indices);
  if (exact.high(ignored) >= extent) throw BadIndex{exact.high(ignored), extent};
  if (exact.low(ignored) < lowest) throw BadIndex{exact.low(ignored), extent};
}

} // namespace

Bounds Bounds::between(int64_t low, int64_t high) {
  int64_t inward = low < high;
  return of(Ints{low, low + inward, high - inward, high});
}

Bounds Bounds::of(std::span<const int64_t> numbers) {
  Bounds bounds;
  for (int64_t number : numbers)
    bounds.add(number);
  return bounds;
}

void Bounds::add(int64_t number) {
  keep_two(lows_, number, std::less());
  keep_two(highs_, number, std::greater());
}

void Bounds::add(const Bounds &other) {
  for (int i = 0; i < 2; i++) {
    keep_two(lows_, other.lows_[i], std::less());
    keep_two(highs_, other.highs_[i], std::greater());
  }
}

Value within(Value indices, int64_t extent) {
  check_range(indices, -extent, extent, {});
  return indices;
}

Value classes_within(Value classes, int64_t count, std::optional<int64_t> ignored) {
  check_range(classes, 0, count, ignored);
  Value wide = cast(classes, LT_INT64);
  if (ignored) wide = where(wide == *ignored, 0, wide);
  if (classes.origin() || classes.size() == 0) return wide;
  // Of the library's ops, only this one does not count a negative index from the end.
  Value least = reshape(lt_min(wide, nullptr, 0, false), {1});
  Value loss = lt_cross_entropy(zeros({1, count}, LT_FLOAT32), least, nullptr, INT64_MIN, 0,
                                LT_LOSS_REDUCTION_SUM);
  return where(loss >= 0, wide, 0);
}

// A failed condition is an index out of range, under a label that says what it means.
Value provided(Value x, Value condition, const char *requirement) {
  Value truth = lt_ones(Ints{1}.data(), 1, LT_BOOL, device), place = where(condition, 0, 1);
  Label label((REQUIREMENT + std::string(requirement)).c_str());
  return where(lt_take(truth, place, 0), x, cast(0, x.dtype()));
}

} // namespace lt
