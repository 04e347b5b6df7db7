// Values from PyTorch's numbers and CPU tensors.
#pragma once

#include "device/storage.h"

#include <ATen/core/Tensor.h>

namespace lt {

// A weak scalar.
Value to_value(const c10::Scalar &number);

// Copies a CPU tensor of any layout.
Value upload(const at::Tensor &tensor);

// Set while a fallback's op writes to no operand. Large ones are then lent to it, and not copied.
inline thread_local bool lends_operands = false;

// A view with one element along each axis that was expanded.
at::Tensor unexpanded(const at::Tensor &tensor);

} // namespace lt
