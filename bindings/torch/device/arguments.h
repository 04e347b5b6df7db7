// The arguments of one boxed call, as its lowering takes them.
#pragma once

#include "device/signature.h"
#include "lowerings/indices.h"

#include <forward_list>

namespace lt {

class BoxedArguments final : public Arguments {
public:
  // The operands that the signature promotes are cast to `common`.
  BoxedArguments(Boxed boxed, const Signature &signature, c10::ScalarType common);

  bool is_none(size_t index) override {
    return index >= boxed_.size() || boxed_[index].isNone();
  }
  void read(size_t index, Value &value) override;
  void read(size_t index, Values &values) override;
  void read(size_t index, int64_t &number) override;
  void read(size_t index, double &number) override;
  void read(size_t index, bool &flag) override;
  void read(size_t index, Ints &numbers) override;
  void read(size_t index, std::string &text) override;
  void read(size_t index, lt_dtype &dtype) override;
  Value draw_key(size_t index) override;

  // A result as it is stored: rounded if the operands were widened, and with a storage of its own.
  Value finish(Value result);

private:
  Value operand(const at::Tensor &tensor, bool is_index);
  Value parameter(const c10::Scalar &number) const;
  Value promoted(size_t index);

  Boxed boxed_;
  const Signature &signature_;
  c10::ScalarType common_;
  bool widens_;
  c10::SmallVector<Value, 8> seen_;
  std::forward_list<Origin> origins_; // of indices that are on the CPU
};

} // namespace lt
