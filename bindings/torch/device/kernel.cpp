// Unboxes the arguments of a lowering, and stores its results.
#include "device/kernel.h"

#include "device/generator.h"
#include "device/transfer.h"

#include <ATen/native/CPUFallback.h>
#include <c10/core/GradMode.h>

#include <span>

namespace lt {
namespace {

class BoxedArguments final : public Arguments {
public:
  explicit BoxedArguments(c10::ArrayRef<c10::IValue> boxed) : boxed_(boxed) {}

  bool is_none(size_t index) override {
    return index >= boxed_.size() || boxed_[index].isNone();
  }
  void read(size_t index, Value &value) override {
    if (is_none(index)) return;
    const c10::IValue &boxed = boxed_[index];
    value = boxed.isTensor() ? operand(boxed.toTensor(), false) : to_value(boxed.toScalar());
  }
  void read(size_t index, Values &values) override {
    bool are_indices = boxed_[index].isOptionalTensorList();
    for (const c10::IValue &item : boxed_[index].toListRef())
      values.push_back(item.isNone() ? Value() : operand(item.toTensor(), are_indices));
  }
  void read(size_t index, int64_t &number) override {
    if (!is_none(index)) number = boxed_[index].toInt();
  }
  void read(size_t index, double &number) override {
    if (!is_none(index)) number = boxed_[index].toScalar().toDouble();
  }
  void read(size_t index, bool &flag) override {
    flag = !is_none(index) && boxed_[index].toBool();
  }
  void read(size_t index, Ints &numbers) override {
    if (is_none(index)) return;
    const c10::IValue &boxed = boxed_[index];
    c10::ArrayRef<c10::IValue> items = boxed.isList() ? boxed.toListRef() : c10::ArrayRef(boxed);
    numbers.reserve(items.size());
    for (const c10::IValue &item : items)
      numbers.push_back(item.isInt() ? item.toInt() : item.toScalar().toLong());
  }
  void read(size_t index, std::string &text) override {
    if (!is_none(index)) text = boxed_[index].toStringRef();
  }
  void read(size_t index, lt_dtype &dtype) override {
    if (!is_none(index)) dtype = to_dtype(boxed_[index].toScalarType());
  }
  void read(size_t index, Key &key) override {
    if (!is_none(index)) key = {next_key(boxed_[index].toGenerator())};
  }

  // A result that is an argument, an earlier result or a view of one is copied, at no cost.
  Value unshared(Value result) {
    for (Value earlier : seen_)
      if (lt_tensor_shares_storage(result, earlier)) return lt_copy(result);
    return seen_.emplace_back(result);
  }

private:
  // As on other devices, numbers and indices may come from the CPU.
  Value operand(const at::Tensor &tensor, bool is_index) {
    if (!tensor.defined()) return {};
    // The lowerings know nothing of these bits, which a few ops leave to the device.
    require(!tensor.is_conj() && !tensor.is_neg());
    if (is_on_device(tensor)) return seen_.emplace_back(lt::read(tensor));
    TORCH_CHECK(tensor.is_cpu() && (tensor.dim() == 0 || is_index),
                "Expected all tensors to be on the same device, but found lt:0 and ",
                tensor.device());
    if (tensor.dim() > 0) return upload(tensor);
    Value number = to_value(tensor.item());
    bool is_weak = tensor.unsafeGetTensorImpl()->is_wrapped_number();
    return is_weak ? number : cast(number, to_dtype(tensor.scalar_type()));
  }

  c10::ArrayRef<c10::IValue> boxed_;
  c10::SmallVector<Value, 8> seen_;
};

void store(Value result, const at::Tensor &destination, bool may_resize) {
  c10::IntArrayRef shape(lt_tensor_shape(result), result.rank());
  TORCH_CHECK(is_on_device(destination), "Expected the output on lt:0, not on ",
              destination.device());
  TORCH_CHECK(c10::canCast(to_scalar_type(result.dtype()), destination.scalar_type()),
              "result type ", to_scalar_type(result.dtype()),
              " can't be cast to the desired output type ", destination.scalar_type());
  if (shape != destination.sizes()) {
    TORCH_CHECK(may_resize, "output with shape ", destination.sizes(),
                " doesn't match the broadcast shape ", shape);
    set_layout(destination, shape);
  }
  write(destination, result);
}

// Whether an argument is on another device, or has a part in backward or forward differentiation.
bool needs_composition(const c10::IValue &argument) {
  if (!argument.isTensor() || !argument.toTensor().defined()) return false;
  const at::Tensor &tensor = argument.toTensor();
  return !is_on_device(tensor) || (c10::GradMode::is_enabled() && tensor.requires_grad()) ||
         tensor._fw_grad(0).defined();
}

} // namespace

void fall_back(const c10::OperatorHandle &op, c10::Stack *stack) {
  lt_counter_add(op.schema().name().c_str(), 1);
  for (c10::IValue &argument : std::span(*stack).last(op.schema().arguments().size()))
    if (argument.isGenerator()) argument = to_cpu_generator(argument.toGenerator());
  at::native::cpu_fallback(op, stack);
}

Kernel::Kernel(Lowering lowering, const c10::FunctionSchema &schema, size_t argument_count)
    : lowering_(lowering), argument_count_(argument_count) {
  const std::vector<c10::Argument> &arguments = schema.arguments();
  for (const c10::Argument &result : schema.returns()) {
    absent_results_.push_back(result.type()->isSubtypeOf(c10::IntType::get())
                                  ? c10::IValue(0)
                                  : c10::IValue(at::Tensor()));
    std::optional<Destination> &destination = destinations_.emplace_back();
    for (size_t i = 0; result.alias_info() && i < arguments.size(); i++)
      if (arguments[i].alias_info() && *arguments[i].alias_info() == *result.alias_info())
        destination = {i, arguments[i].is_out()};
  }
}

bool Kernel::try_lowering(c10::ArrayRef<c10::IValue> arguments, c10::Stack &results) const {
  Recording recording;
  try {
    BoxedArguments unboxed(arguments.slice(0, argument_count_));
    Values values = lowering_(unboxed);
    for (Value &value : values)
      if (value) value = unboxed.unshared(value);
    for (size_t i = 0; i < values.size(); i++) {
      if (const std::optional<Destination> &destination = destinations_[i]) {
        results.push_back(arguments[destination->argument]);
        store(values[i], results.back().toTensor(), destination->is_out);
      } else {
        results.push_back(values[i] ? c10::IValue(at::Tensor(wrap(values[i])))
                                    : absent_results_[i]);
      }
    }
    return true;
  } catch (const Unsupported &) {
    return false;
  } catch (const Failure &) {
    // The CPU takes more dtypes and wider scalars, or else has the usual message.
    if (lt_last_status() == LT_ERROR_DTYPE || lt_last_status() == LT_ERROR_OVERFLOW) return false;
    raise_failure();
  }
}

void Kernel::operator()(const c10::OperatorHandle &op, c10::DispatchKeySet, c10::Stack *stack) {
  size_t count = op.schema().arguments().size();
  c10::Stack results;
  if (!try_lowering(torch::jit::last(*stack, count), results)) return fall_back(op, stack);
  torch::jit::drop(*stack, count);
  std::ranges::move(results, std::back_inserter(*stack));
}

at::Tensor CompositeKernel::try_lowering(c10::ArrayRef<c10::IValue> arguments) const {
  if (std::ranges::any_of(arguments, needs_composition)) return {};
  Recording recording;
  try {
    BoxedArguments unboxed(arguments);
    return at::Tensor(wrap(unboxed.unshared(lowering_(unboxed)[0])));
  } catch (const Unsupported &) {
    return {};
  } catch (const Failure &) {
    return {};
  }
}

void CompositeKernel::operator()(const c10::OperatorHandle &op, c10::DispatchKeySet keys,
                                 c10::Stack *stack) {
  size_t count = op.schema().arguments().size();
  // Modes, tensor subclasses and function transforms have keys between autograd and the device.
  bool is_device_next =
      (keys & c10::after_autograd_keyset).highestPriorityTypeId() == c10::DispatchKey::PrivateUse1;
  at::Tensor result = is_device_next ? try_lowering(torch::jit::last(*stack, count)) : at::Tensor();
  if (!result.defined())
    return op.callBoxedForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd, *stack);
  torch::jit::drop(*stack, count);
  stack->emplace_back(std::move(result));
}

} // namespace lt
