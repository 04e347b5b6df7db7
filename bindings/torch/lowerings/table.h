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

class Arguments;

// The key that a torch.Generator gives a random op. There is none for the default generator. It is
// drawn on use, so that an op which is then left to the CPU draws only one.
struct Key {
  Arguments *arguments;
  size_t index;

  operator lt_tensor *() const;
};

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
  virtual Value draw_key(size_t index) = 0;
  virtual bool is_none(size_t index) = 0;

  void read(size_t, Ignored &) {}

  void read(size_t index, Key &key) {
    key = {this, index};
  }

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

inline Key::operator lt_tensor *() const {
  return arguments->draw_key(index);
}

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

// The rules that PyTorch shares among ops. They are applied around a lowering, and never inside
// one.
enum Trait : unsigned {
  // Operands arrive in their common dtype.
  PROMOTES = 1 << 0,
  // So too, but 16-bit floats arrive as float32, and the results are rounded once.
  WIDENS = 1 << 1 | PROMOTES,
  // Integers arrive in the default dtype. An op that has a meta kernel need not say so.
  TO_FLOAT = 1 << 2 | PROMOTES,
  // A second operand that is one number is not rounded to 16 bits first.
  SCALES = 1 << 3 | WIDENS,

  // The strides of results. Without one of these they are the meta kernel's, or else row-major.
  LIKE_OPERANDS = 1 << 4,   // as for any elementwise op
  LIKE_FIRST = 1 << 5,      // as for empty_like
  LIKE_QUERY = 1 << 6,      // so too, if the first three operands have their last axis innermost
  FORMAT_OF_FIRST = 1 << 7, // channels last if that operand is
  FORMAT_OF_SECOND = 1 << 8,
  FORMAT_OF_THIRD = 1 << 9,
  CONVOLVES = FORMAT_OF_FIRST | FORMAT_OF_SECOND,
  ROLLS = 1 << 15 | FORMAT_OF_FIRST, // but row-major after a whole turn, or with no axis
  TRANSFORMS = 1 << 16,              // the axes that its second argument lists are innermost
  AS_GIVEN = 1 << 10, // in the order of the lowering's own view, where no other rule applies

  // These may fail when a result is read, so the user's line is noted.
  CHECKS_VALUES = 1 << 11,
  CHECKS_INDICES = 1 << 12, // unless they came from the host

  // No operand may overlap the tensor that it writes.
  MOVES = 1 << 13,
  INDEXES = CHECKS_INDICES | MOVES,
  // It writes one value everywhere, so elements that overlap do no harm.
  FILLS = 1 << 14,
};

constexpr bool has(unsigned traits, Trait trait) {
  return (traits & trait) == trait;
}

struct Row {
  // Such as "eq.Tensor eq.Scalar". Their out= and in-place variants are found from the schemas.
  const char *overloads;
  Lowering lowering;
  unsigned traits = 0;
};

using Table = std::vector<Row>;

Table activation_table();
Table attention_table();
Table composite_table();
Table convolution_table();
Table creation_table();
Table elementwise_table();
Table filtering_table();
Table indexing_table();
Table linear_algebra_table();
Table loss_table();
Table normalization_table();
Table optimizer_table();
Table pooling_table();
Table product_table();
Table recurrent_table();
Table reduction_table();
Table resizing_table();
Table sampling_table();
Table shape_table();
Table windows_table();

} // namespace lt
