// The terms in which lowerings are written. Nothing under lowerings/ includes PyTorch.
#pragma once

#include <lazytensor.h>

#include <cmath>
#include <concepts>
#include <optional>
#include <vector>

namespace lt {

// Thrown when the library has set the thread's error.
struct Failure {};

// Thrown by a lowering for arguments that it leaves to the CPU.
struct Unsupported {};

// Where this thread's new tensors go. It is the default device, but for a graph of torch.compile,
// which runs where its inputs are.
inline thread_local lt_device *device = nullptr;

using Ints = std::vector<int64_t>;

struct Origin;

// A tensor that the open scope owns, or none. It converts both ways with the C API's handles.
class Value {
public:
  Value() = default;
  Value(lt_tensor *handle) : handle_(handle) {
    if (!handle) throw Failure();
  }
  // A number is a weak scalar.
  template <std::integral T> Value(T value) : Value(lt_scalar_i64(value), double(value)) {}
  template <std::floating_point T> Value(T value) : Value(lt_scalar_f64(value), value) {}

  operator lt_tensor *() const {
    return handle_;
  }
  lt_dtype dtype() const {
    return lt_tensor_dtype(handle_);
  }
  int64_t rank() const {
    return int64_t(lt_tensor_rank(handle_));
  }
  int64_t size() const {
    return lt_tensor_size(handle_);
  }
  Ints shape() const {
    return {lt_tensor_shape(handle_), lt_tensor_shape(handle_) + rank()};
  }
  // An axis that is out of range is left to the CPU, which has the message for it.
  int64_t axis(int64_t dim) const {
    if (dim < -rank() || dim >= rank()) throw Unsupported();
    return dim < 0 ? dim + rank() : dim;
  }
  int64_t extent(int64_t dim) const {
    return lt_tensor_shape(handle_)[axis(dim)];
  }
  bool is_weak() const {
    return !lt_tensor_device(handle_);
  }
  bool is_number(double number) const {
    return number_ == number;
  }
  bool is_positive_zero() const {
    return number_ == 0 && !std::signbit(number_);
  }
  bool is_complex() const {
    return dtype() >= LT_COMPLEX64;
  }
  bool is_inexact() const {
    return dtype() >= LT_FLOAT16;
  }
  // Null but for an argument that came from the host.
  Origin *origin() const {
    return origin_;
  }
  Value from(Origin *origin) const {
    Value copy = *this;
    copy.origin_ = origin;
    return copy;
  }

private:
  Value(lt_tensor *handle, double number) : Value(handle) {
    number_ = number;
  }

  lt_tensor *handle_ = nullptr;
  double number_ = NAN;
  Origin *origin_ = nullptr;
};

using Values = std::vector<Value>;

template <class T>
concept Operand = std::same_as<T, Value> || std::is_arithmetic_v<T>;

#define LT_OPERATOR(symbol, function)                                                              \
  template <Operand A, Operand B>                                                                  \
  requires(std::same_as<A, Value> || std::same_as<B, Value>) Value operator symbol(A a, B b) {     \
    return function(Value(a), Value(b));                                                           \
  }

LT_OPERATOR(+, lt_add)
LT_OPERATOR(-, lt_subtract)
LT_OPERATOR(*, lt_multiply)
LT_OPERATOR(/, lt_divide)
LT_OPERATOR(<, lt_less)
LT_OPERATOR(<=, lt_less_equal)
LT_OPERATOR(>, lt_greater)
LT_OPERATOR(>=, lt_greater_equal)
LT_OPERATOR(==, lt_equal)
LT_OPERATOR(!=, lt_not_equal)
LT_OPERATOR(&, lt_bitwise_and)
LT_OPERATOR(|, lt_bitwise_or)
#undef LT_OPERATOR

inline Value operator-(Value x) {
  return lt_negative(x);
}

inline void check(lt_status status) {
  if (status != LT_OK) throw Failure();
}

// Names what this thread records while it lives, in errors and in explanations.
class Label {
public:
  explicit Label(const char *text) : is_pushed_(lt_label_push(text) == LT_OK) {}
  Label(const Label &) = delete;
  ~Label() {
    if (is_pushed_) lt_label_pop();
  }

private:
  bool is_pushed_;
};

// Leaves the op to the CPU unless the condition holds.
inline void require(bool condition) {
  if (!condition) throw Unsupported();
}

// A list as the C API takes it.
#define LIST(items) std::data(items), std::size(items)

inline Value where(Value condition, Value a, Value b) {
  return lt_where(condition, a, b);
}

inline Value cast(Value x, lt_dtype dtype) {
  if (!x || dtype == LT_DTYPE_DEFAULT) return x;
  if (x.is_weak()) return lt_full(nullptr, 0, x, dtype, device);
  return x.dtype() == dtype ? x : Value(lt_astype(x, dtype));
}

// 16-bit floats are computed in float32.
inline Value widened(Value x) {
  return x.dtype() == LT_FLOAT16 || x.dtype() == LT_BFLOAT16 ? cast(x, LT_FLOAT32) : x;
}

inline Value reshape(Value x, const Ints &shape) {
  return lt_reshape(x, LIST(shape));
}

inline Value unsqueeze(Value x, int64_t axis) {
  return lt_expand_dims(x, &axis, 1);
}

// PyTorch lets a 0-d tensor pass for a vector wherever an op takes a dimension.
inline Value at_least_1d(Value x) {
  return x.rank() ? x : reshape(x, {1});
}

// The result of such an op, for the `x` that it was given.
inline Value back_to_0d(Value result, Value x) {
  return x.rank() ? result : reshape(result, {});
}

inline Value narrow(Value x, int64_t axis, int64_t count) {
  return x.extent(axis) == count ? x : Value(lt_slice(x, axis, 0, count, 1));
}

inline Value zeros(const Ints &shape, lt_dtype dtype) {
  return lt_zeros(LIST(shape), dtype, device);
}

inline Value arange(int64_t count) {
  return lt_arange(0, count, 1, LT_INT64, device);
}

inline Ints range(int64_t first, int64_t end) {
  Ints axes;
  for (int64_t axis = first; axis < end; axis++)
    axes.push_back(axis);
  return axes;
}

// An empty list of axes means none here, unlike in PyTorch's own signatures.
inline Value sum(Value x, const Ints &axes, bool keepdim = false) {
  return axes.empty() ? x : Value(lt_sum(x, LIST(axes), keepdim, LT_DTYPE_DEFAULT));
}

inline Value mean(Value x, const Ints &axes) {
  return axes.empty() ? x : Value(lt_mean(x, LIST(axes), true));
}

// A vector with an element for each position along `axis`, lined up with a tensor of `rank`.
inline Value along(Value vector, int64_t axis, int64_t rank) {
  Ints shape(rank - axis, 1);
  shape.at(0) = vector.size();
  return reshape(vector, shape);
}

// Adds each slice of `values` to the one of `totals` along an axis that `places` names. The axes of
// `places` take the place of that axis in `values`.
inline Value added_at(Value totals, int64_t axis, Value places, Value values) {
  std::vector<lt_subscript> subscripts(axis, {LT_SUBSCRIPT_SLICE, 0, INT64_MAX, 1});
  subscripts.push_back({LT_SUBSCRIPT_TENSOR, 0, 0, 0, places});
  return lt_index_put(totals, LIST(subscripts), values, true);
}

} // namespace lt
