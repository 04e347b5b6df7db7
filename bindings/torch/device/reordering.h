// The layout of a dense tensor whose axes lie in another order than row-major.
//
// The library computes row-major results, whatever strides PyTorch gives them. Most views of such a
// result are views of its row-major form too, and so need no copy.
#pragma once

#include "lowerings/value.h"

#include <ATen/core/TensorBase.h>

namespace lt {

struct View {
  c10::DimVector strides;
  int64_t offset = 0;
};

class Reordering {
public:
  explicit Reordering(const at::TensorBase &dense)
      : sizes_(dense.sizes()), strides_(dense.strides()), type_(dense.scalar_type()) {}

  c10::ScalarType type() const {
    return type_;
  }
  bool describes(const at::TensorBase &tensor) const;

  // Where the elements of a tensor on this storage are in the row-major form, if strides can say.
  std::optional<View> in_row_major(const at::TensorBase &tensor) const;

  // The whole storage, from one form to the other.
  Value to_storage_order(Value row_major) const;
  Value to_row_major(Value stored) const;

private:
  c10::DimVector sizes_, strides_;
  c10::ScalarType type_;
};

// The axes from the outermost to the innermost.
Ints order_of(c10::IntArrayRef strides);

} // namespace lt
