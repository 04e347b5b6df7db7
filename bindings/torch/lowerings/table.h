// The table of ATen ops, and how a boxed call reaches the lowering in each row.
//
// A lowering is a plain function. Its parameters are the first arguments of the op's schema, and it
// returns a value for each result. A result that the schema writes to an argument is written there.
#pragma once

#include "lowerings/value.h"

#include <string>
#include <tuple>

namespace lt {

// An argument that the lowering has no use for.
struct Ignored {};

// The key that a torch.Generator gives a random op. There is none for the default generator.
struct Key : Value {};

// The arguments of one call. One that is None, or past the last, leaves its destination empty or 0.
class Arguments {
public:
  virtual void read(size_t index, Value &value) = 0; // a tensor or a scalar
  virtual void read(size_t index, Values &values) = 0;
  virtual void read(size_t index, int64_t &number) = 0;
  virtual void read(size_t index, double &number) = 0;
  virtual void read(size_t index, bool &flag) = 0;
  virtual void read(size_t index, Ints &numbers) = 0; // also of bools, or a single int
  virtual void read(size_t index, std::string &text) = 0;
  virtual void read(size_t index, lt_dtype &dtype) = 0;
  virtual void read(size_t index, Key &key) = 0;
  virtual bool is_none(size_t index) = 0;

  void read(size_t, Ignored &) {}

  void read(size_t index, lt_tensor *&handle) {
    Value value;
    read(index, value);
    handle = value;
  }

  template <class T> void read(size_t index, std::optional<T> &option) {
    if (!is_none(index)) read(index, option.emplace());
  }

protected:
  ~Arguments() = default;
};

class Lowering {
public:
  template <class Result, class... Parameters>
  Lowering(Result (*function)(Parameters...))
      : function_(reinterpret_cast<Erased>(function)), call_(call<Result, Parameters...>) {}

  Values operator()(Arguments &arguments) const {
    return call_(function_, arguments);
  }

private:
  using Erased = void (*)();

  template <class Result, class... Parameters>
  static Values call(Erased function, Arguments &arguments) {
    std::tuple<std::decay_t<Parameters>...> values;
    size_t index = 0;
    std::apply([&](auto &...value) { (arguments.read(index++, value), ...); }, values);
    auto result = std::apply(reinterpret_cast<Result (*)(Parameters...)>(function), values);
    if constexpr (std::same_as<Result, Values>)
      return result;
    else
      return {Value(result)};
  }

  Erased function_;
  Values (*call_)(Erased, Arguments &);
};

struct Row {
  // Such as "add.Tensor add.Scalar". Their out= and in-place variants are found from the schemas.
  const char *overloads;
  Lowering lowering;
};

using Table = std::vector<Row>;

Table activation_table();
Table attention_table();
Table composite_table();
Table convolution_table();
Table creation_table();
Table elementwise_table();
Table indexing_table();
Table loss_table();
Table normalization_table();
Table optimizer_table();
Table pooling_table();
Table product_table();
Table recurrent_table();
Table reduction_table();
Table resizing_table();
Table shape_table();

} // namespace lt
