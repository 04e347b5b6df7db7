// Follows values that came from the host through the ops that prepare tokens, labels and positions,
// so that an index can be checked when it is given, and mostly without being read.
#pragma once

#include "device/signature.h"
#include "lowerings/indices.h"

namespace lt {

// Of a tensor on any device. None if its values did not come from the host.
std::optional<Bounds> bounds_of(const at::Tensor &tensor);

// How the bounds of an op's result follow from its arguments.
class BoundsRule {
public:
  explicit BoundsRule(const c10::FunctionSchema &schema);

  std::optional<Bounds> apply(Boxed arguments, Value result) const;

private:
  using Function = std::optional<Bounds>(Boxed);

  Function *function_;
  bool reads_operands_;
};

} // namespace lt
