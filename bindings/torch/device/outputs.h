// Hands the outputs of a compiled graph to PyTorch.
//
// What is handed over are whole storages, so outputs keep their strides and offsets, and those that
// are views of one another, or of an input, stay so.
#pragma once

#include "device/borrow.h"
#include "lowerings/value.h"

namespace lt {

struct TensorLayout {
  c10::ScalarType type;
  Ints sizes, strides;
  bool is_conj, is_neg;

  explicit TensorLayout(const at::Tensor &tensor)
      : type(tensor.scalar_type()), sizes(tensor.sizes().vec()), strides(tensor.strides().vec()),
        is_conj(tensor.is_conj()), is_neg(tensor.is_neg()) {}

  bool describes(const at::Tensor &tensor) const {
    return type == tensor.scalar_type() && tensor.sizes().equals(sizes) &&
           tensor.strides().equals(strides) && is_conj == tensor.is_conj() &&
           is_neg == tensor.is_neg();
  }
};

class Outputs {
public:
  // Notes where each output lies, and gives the storages that are not inputs: the results. Call it
  // under a Recording.
  std::vector<lt_tensor *> locate(at::TensorList stand_ins, at::TensorList outputs);

  size_t result_count() const {
    return result_count_;
  }

  // The outputs, with those that lie in results left undefined.
  std::vector<at::Tensor> views_of_inputs(const Inputs &inputs) const;

  // Waits for the results, and fills in the rest.
  void add_results(c10::ArrayRef<lt_tensor *> results, std::vector<at::Tensor> &outputs) const;

private:
  struct Place {
    TensorLayout layout;
    int64_t offset;
    size_t storage; // counting the inputs first, and then the results
  };

  std::vector<Place> places_;
  size_t input_count_ = 0, result_count_ = 0;
};

} // namespace lt
