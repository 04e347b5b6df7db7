// The boxed kernels through which the dispatcher reaches this device.
#pragma once

#include "device/origins.h"
#include "device/signature.h"

namespace lt {

// Runs an op on the CPU, and counts it as aten::<op>.
void fall_back(const c10::OperatorHandle &op, c10::Stack *stack);

// Serves a functional op, or any variant of it: the variant's schema says where each result goes.
// The lowering sees only the functional op's arguments, which leaves out= out.
class Kernel : public c10::OperatorKernel {
public:
  Kernel(const Row &row, const c10::OperatorHandle &functional, const c10::FunctionSchema &variant);

  void operator()(const c10::OperatorHandle &op, c10::DispatchKeySet, c10::Stack *stack);

protected:
  // False if the op is left to the CPU.
  bool try_lowering(Boxed arguments, c10::Stack &results) const;

private:
  struct Destination {
    size_t argument;
    bool is_out; // and so may be resized
  };

  Values lower(Boxed arguments, const Expectation &expectation) const;
  void run(Boxed arguments, c10::Stack &results) const;
  void check_destination(Boxed arguments, const Destination &destination, Value result) const;
  void check_overlap(Boxed arguments, const Destination &destination) const;

  Lowering lowering_;
  Signature signature_;
  BoundsRule bounds_rule_;
  std::vector<std::optional<Destination>> destinations_; // for each result
  c10::Stack absent_results_; // what each is if the lowering gives no value
};

// Serves an op that PyTorch composes of others, above autograd as well as below it. The lowering
// runs if nothing else needs to see the parts, and otherwise the composition does.
class CompositeKernel : public Kernel {
public:
  CompositeKernel(const Row &row, const c10::OperatorHandle &op) : Kernel(row, op, op.schema()) {}

  void operator()(const c10::OperatorHandle &op, c10::DispatchKeySet keys, c10::Stack *stack);
};

} // namespace lt
