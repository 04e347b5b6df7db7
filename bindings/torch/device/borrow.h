// Tensors of the library over the memory of PyTorch's CPU and CUDA tensors.
#pragma once

#include <ATen/core/List.h>
#include <ATen/core/Tensor.h>
#include <lazytensor.h>

namespace lt {

// The memory from a tensor's first element to its last, copied only if it is not aligned. The open
// scope owns the result, which is null on failure.
lt_tensor *borrow(const at::Tensor &tensor, lt_device *place);

// How to notice that a frozen tensor was written.
enum class ChangeCheck { VERSION, VERSION_AND_CONTENTS };

struct FrozenInput {
  size_t index;
  ChangeCheck check;
};

// A list as the dispatcher boxed it. An at::TensorList would be a copy.
using Inputs = c10::List<at::Tensor>;

// The arguments of one run, made inside a scope. A frozen input has the same handle from call to
// call, until it changes. Another thread may then drop that handle, so this holds references.
class BorrowedInputs {
public:
  BorrowedInputs(const Inputs &inputs, c10::ArrayRef<FrozenInput> frozen, lt_device *place);
  BorrowedInputs(const BorrowedInputs &) = delete;
  ~BorrowedInputs();

  const std::vector<lt_tensor *> &handles() const {
    return handles_;
  }

private:
  explicit BorrowedInputs(size_t count) : handles_(count) {}

  void add_frozen(const Inputs &inputs, c10::ArrayRef<FrozenInput> frozen, lt_device *place);

  std::vector<lt_tensor *> handles_;
};

// Makes the next run freeze the tensor anew, after a write that no check would notice.
void thaw(const at::Tensor &tensor);

} // namespace lt
