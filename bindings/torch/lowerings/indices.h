// Checks of indices and other values.
//
// Indices that came from the host are checked by the op that is given them. Any others are checked
// by the kernel that uses them, and the error comes when a result is read.
#pragma once

#include "lowerings/value.h"

#include <span>

namespace lt {

// Limits on some integers. Each end has two, so that an ignored label such as -100 hides nothing.
class Bounds {
public:
  static Bounds between(int64_t low, int64_t high);
  static Bounds unknown() {
    return between(INT64_MIN, INT64_MAX);
  }
  static Bounds of(std::span<const int64_t> numbers);

  void add(int64_t number);
  void add(const Bounds &other);

  int64_t low(std::optional<int64_t> ignored = {}) const {
    return lows_[lows_[0] == ignored];
  }
  int64_t high(std::optional<int64_t> ignored = {}) const {
    return highs_[highs_[0] == ignored];
  }

private:
  int64_t lows_[2] = {INT64_MAX, INT64_MAX}, highs_[2] = {INT64_MIN, INT64_MIN};
};

// What is known of a storage whose values came from the host, or follow from such values alone.
struct Origin {
  Bounds bounds;
  int64_t count; // of its elements
  bool is_exact = false;
};

// Thrown for an index from the host.
struct BadIndex {
  int64_t index, extent;
};

// Returns `indices`. Negative ones count from the end.
Value within(Value indices, int64_t extent);

// The same for classes, which cannot be negative. They become int64, and an ignored one 0.
Value classes_within(Value classes, int64_t count, std::optional<int64_t> ignored = {});

// Starts the label of a check that is not about indices.
constexpr char REQUIREMENT[] = "requires ";

// `x`, which is spoiled unless all of `condition` holds. The two broadcast.
Value provided(Value x, Value condition, const char *requirement);

} // namespace lt
