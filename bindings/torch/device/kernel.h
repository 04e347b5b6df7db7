// The boxed kernels through which the dispatcher reaches this device.
#pragma once

#include "lowerings/table.h"

#include <ATen/core/dispatch/Dispatcher.h>

namespace lt {

// Runs an op on the CPU, and counts it as aten::<op>.
void fall_back(const c10::OperatorHandle &op, c10::Stack *stack);

// Serves a functional op, or any variant of it: the schema says where each result goes.
class Kernel : public c10::OperatorKernel {
public:
  // The lowering sees only the first `argument_count` arguments, which leaves out= out.
  Kernel(Lowering lowering, const c10::FunctionSchema &schema, size_t argument_count);

  void operator()(const c10::OperatorHandle &op, c10::DispatchKeySet, c10::Stack *stack);

private:
  struct Destination {
    size_t argument;
    bool is_out; // and so may be resized
  };

  // False if the op is left to the CPU.
  bool try_lowering(c10::ArrayRef<c10::IValue> arguments, c10::Stack &results) const;

  Lowering lowering_;
  size_t argument_count_;
  std::vector<std::optional<Destination>> destinations_; // for each result
  c10::Stack absent_results_; // what each is if the lowering gives no value
};

// Serves an op that PyTorch composes of others, above autograd as well as below it. The lowering
// runs if nothing else needs to see the parts, and otherwise the composition does.
class CompositeKernel : public c10::OperatorKernel {
public:
  explicit CompositeKernel(Lowering lowering) : lowering_(lowering) {}

  void operator()(const c10::OperatorHandle &op, c10::DispatchKeySet keys, c10::Stack *stack);

private:
  // Undefined if the op is left to the composition.
  at::Tensor try_lowering(c10::ArrayRef<c10::IValue> arguments) const;

  Lowering lowering_;
};

} // namespace lt
