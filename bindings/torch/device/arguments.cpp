// Unboxes arguments, and applies PyTorch's rules of promotion to them.
#include "device/arguments.h"

#include "device/generator.h"
#include "device/origins.h"
#include "device/transfer.h"

namespace lt {
namespace {

// As a cast would give it: integers wrap, and 16-bit floats round.
c10::Scalar converted(const c10::Scalar &number, c10::ScalarType type) {
  switch (type) {
  case c10::kHalf: return double(c10::Half(float(number.toDouble())));
  case c10::kBFloat16: return double(c10::BFloat16(float(number.toDouble())));
  case c10::kByte: return int64_t(uint8_t(number.toLong()));
  case c10::kChar: return int64_t(int8_t(number.toLong()));
  case c10::kShort: return int64_t(int16_t(number.toLong()));
  case c10::kInt: return int64_t(int32_t(number.toLong()));
  default: return number;
  }
}

bool overflows(const c10::Scalar &number, c10::ScalarType type) {
  if (number.isComplex() || number.isBoolean()) return false;
  switch (type) {
  case c10::kHalf: return c10::overflows<c10::Half>(number.toDouble());
  case c10::kBFloat16: return c10::overflows<c10::BFloat16>(number.toDouble());
  case c10::kFloat: return c10::overflows<float>(number.toDouble());
  default: return number.isIntegral(false) && !converted(number, type).equal(number.toLong());
  }
}

bool is_one_number(const at::Tensor &tensor) {
  for (int64_t axis = 0; axis < tensor.dim(); axis++)
    if (tensor.size(axis) != 1 && tensor.stride(axis) != 0) return false;
  return true;
}

} // namespace

BoxedArguments::BoxedArguments(Boxed boxed, const Signature &signature, c10::ScalarType common)
    : boxed_(boxed), signature_(signature), common_(common),
      widens_(signature.has(WIDENS) && c10::isReducedFloatingType(common)) {}

void BoxedArguments::read(size_t index, Value &value) {
  if (is_none(index)) return;
  const c10::IValue &boxed = boxed_[index];
  if (signature_.promotes(index))
    value = promoted(index);
  else
    value = boxed.isTensor() ? operand(boxed.toTensor(), false) : parameter(boxed.toScalar());
}

void BoxedArguments::read(size_t index, Values &values) {
  bool are_indices = boxed_[index].isOptionalTensorList();
  for (const c10::IValue &item : boxed_[index].toListRef())
    values.push_back(item.isNone() ? Value() : operand(item.toTensor(), are_indices));
}

void BoxedArguments::read(size_t index, int64_t &number) {
  if (!is_none(index)) number = boxed_[index].toInt();
}

void BoxedArguments::read(size_t index, double &number) {
  if (!is_none(index)) number = boxed_[index].toScalar().toDouble();
}

void BoxedArguments::read(size_t index, bool &flag) {
  flag = !is_none(index) && boxed_[index].toBool();
}

void BoxedArguments::read(size_t index, Ints &numbers) {
  if (is_none(index)) return;
  const c10::IValue &boxed = boxed_[index];
  Boxed items = boxed.isList() ? boxed.toListRef() : c10::ArrayRef(boxed);
  numbers.reserve(items.size());
  for (const c10::IValue &item : items)
    numbers.push_back(item.isInt() ? item.toInt() : item.toScalar().toLong());
}

void BoxedArguments::read(size_t index, std::string &text) {
  if (!is_none(index)) text = boxed_[index].toStringRef();
}

void BoxedArguments::read(size_t index, lt_dtype &dtype) {
  if (!is_none(index)) dtype = to_dtype(boxed_[index].toScalarType());
}

Value BoxedArguments::draw_key(size_t index) {
  return is_none(index) ? Value() : next_key(boxed_[index].toGenerator());
}

// A result that is an argument, an earlier result or a view of one is copied, at no cost.
Value BoxedArguments::finish(Value result) {
  if (widens_ && result.dtype() == LT_FLOAT32) return cast(result, to_dtype(common_));
  for (Value earlier : seen_)
    if (lt_tensor_shares_storage(result, earlier)) return lt_copy(result);
  return seen_.emplace_back(result);
}

// As on other devices, numbers and indices may come from the CPU.
Value BoxedArguments::operand(const at::Tensor &tensor, bool is_index) {
  if (!tensor.defined()) return {};
  // The lowerings know nothing of these bits, which a few ops leave to the device.
  require(!tensor.is_conj() && !tensor.is_neg());
  if (is_on_device(tensor)) return seen_.emplace_back(lt::read(tensor));
  TORCH_CHECK(tensor.is_cpu() && (tensor.dim() == 0 || is_index),
              "Expected all tensors to be on the same device, but found lt:0 and ",
              tensor.device());
  if (tensor.unsafeGetTensorImpl()->is_wrapped_number()) return to_value(tensor.item());
  Value values = tensor.dim() > 0 ? upload(tensor)
                                  : cast(to_value(tensor.item()), to_dtype(tensor.scalar_type()));
  std::optional<Bounds> bounds = bounds_of(tensor);
  return bounds ? values.from(&origins_.emplace_front(Origin{*bounds, tensor.numel()})) : values;
}

// A number that is no operand, such as a value to fill with. The CPU refuses most that overflow.
Value BoxedArguments::parameter(const c10::Scalar &number) const {
  if (!widens_ && boxed_[0].isTensor())
    require(!overflows(number,
                       signature_.has(PROMOTES) ? common_ : boxed_[0].toTensor().scalar_type()));
  return to_value(number);
}

Value BoxedArguments::promoted(size_t index) {
  const c10::IValue &boxed = boxed_[index];
  bool is_exact = widens_ && signature_.has(SCALES) && index == 1 &&
                  (!boxed.isTensor() || is_one_number(boxed.toTensor()));
  if (!boxed.isTensor() || boxed.unsafeToTensorImpl()->is_wrapped_number()) {
    c10::Scalar number = boxed.isTensor() ? boxed.toTensor().item() : boxed.toScalar();
    if (!boxed.isTensor() && signature_.name_of(index) != "other")
      require(!overflows(number, common_));
    return to_value(is_exact ? number : converted(number, common_));
  }
  Value value = operand(boxed.toTensor(), false);
  if (!is_exact) value = cast(value, to_dtype(common_));
  return widens_ ? cast(value, LT_FLOAT32) : value;
}

} // namespace lt
