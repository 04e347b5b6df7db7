// Runs a lowering under PyTorch's rules, and stores its results.
#include "device/kernel.h"

#include "device/arguments.h"
#include "device/storage.h"
#include "device/transfer.h"

#include <ATen/MemoryOverlap.h>
#include <ATen/native/Resize.h>
#include <c10/core/GradMode.h>
#include <c10/util/ScopeExit.h>

namespace lt {
namespace {

c10::IntArrayRef shape_of(Value x) {
  return {lt_tensor_shape(x), size_t(x.rank())};
}

// Whether the CPU should have the op: it takes more dtypes and arguments, or has the usual error.
bool is_refusal(lt_status status) {
  return status >= LT_ERROR_ARGUMENT && status <= LT_ERROR_LIMIT;
}

// Whether an argument is on another device, or has a part in backward or forward differentiation.
bool needs_composition(const c10::IValue &argument) {
  if (!is_tensor(argument)) return false;
  const at::Tensor &tensor = argument.toTensor();
  return !is_on_device(tensor) || (c10::GradMode::is_enabled() && tensor.requires_grad()) ||
         tensor._fw_grad(0).defined();
}

// Whether there are indices, and each will be checked at once.
bool has_only_host_indices(Boxed arguments) {
  Recording recording;
  int host = 0, others = 0;
  for_each_tensor(arguments, [&](const at::Tensor &x) {
    if (isIntegralType(x.scalar_type(), false))
      (!is_on_device(x) || origin_of(x) ? host : others)++;
  });
  return host > 0 && others == 0;
}

// A lowering may make a NaN and then discard it, so only one in its results counts.
Values lower_despite_nan(auto lower) {
  Values results;
  {
    check(lt_setting_set("LT_CHECK_NAN", "0"));
    auto restore = c10::make_scope_exit([] { lt_setting_set("LT_CHECK_NAN", "1"); });
    results = lower();
  }
  for (Value result : results) {
    bool has_nan = false;
    if (result) check(lt_to_host(lt_any(lt_isnan(result), nullptr, 0, false), &has_nan, 1));
    if (has_nan) return lower(); // which fails again
  }
  return results;
}

void replace_arguments(c10::Stack &stack, size_t count, c10::Stack &results) {
  torch::jit::drop(stack, count);
  std::ranges::move(results, std::back_inserter(stack));
}

} // namespace

Kernel::Kernel(const Row &row, const c10::OperatorHandle &functional,
               const c10::FunctionSchema &variant)
    : lowering_(row.lowering), signature_(functional, row.traits),
      bounds_rule_(functional.schema()) {
  const std::vector<c10::Argument> &arguments = variant.arguments();
  for (const c10::Argument &result : variant.returns()) {
    absent_results_.push_back(result.type()->isSubtypeOf(c10::IntType::get())
                                  ? c10::IValue(0)
                                  : c10::IValue(at::Tensor()));
    std::optional<Destination> &destination = destinations_.emplace_back();
    for (size_t i = 0; result.alias_info() && i < arguments.size(); i++)
      if (arguments[i].alias_info() && *arguments[i].alias_info() == *result.alias_info())
        destination = {i, arguments[i].is_out()};
  }
}

Values Kernel::lower(Boxed arguments, const Expectation &expectation) const {
  auto attempt = [&] {
    BoxedArguments unboxed(arguments, signature_, expectation.common);
    Values results = lowering_(unboxed);
    for (Value &result : results)
      if (result) result = unboxed.finish(result);
    return results;
  };
  try {
    return attempt();
  } catch (const Failure &) {
    if (lt_last_status() != LT_ERROR_NAN) throw;
  }
  return lower_despite_nan(attempt);
}

// Only an elementwise op may write another dtype.
void Kernel::check_destination(Boxed arguments, const Destination &destination,
                               Value result) const {
  const at::Tensor &target = arguments[destination.argument].toTensor();
  c10::ScalarType type = to_scalar_type(result.dtype());
  TORCH_CHECK(is_on_device(target), "Expected the output on lt:0, not on ", target.device());
  require(type == target.scalar_type() ||
          (signature_.has(PROMOTES) && c10::canCast(type, target.scalar_type())));
  if (!signature_.has(FILLS)) at::assert_no_internal_overlap(target);
  auto is_target = [&](const c10::IValue &x) {
    return x.isTensor() && x.toTensor().is_same(target);
  };
  bool is_operand = std::ranges::any_of(arguments.slice(0, signature_.argument_count()), is_target);
  bool may_resize = destination.is_out && !(is_operand && signature_.has(PROMOTES));
  TORCH_CHECK(may_resize || shape_of(result) == target.sizes(), "output with shape ",
              target.sizes(), " doesn't match the broadcast shape ", shape_of(result));
}

// An elementwise op may read the very elements that it writes.
void Kernel::check_overlap(Boxed arguments, const Destination &destination) const {
  const at::Tensor &target = arguments[destination.argument].toTensor();
  for (size_t i = 0; i < arguments.size(); i++) {
    if (i == destination.argument) continue;
    for_each_tensor(arguments[i], [&](const at::Tensor &other) {
      TORCH_CHECK_VALUE(i < signature_.argument_count() ||
                            at::get_overlap_status(target, other) != at::MemOverlapStatus::Full,
                        signature_.name(), ": the out= tensors must not overlap");
      if (signature_.has(MOVES)) at::assert_no_overlap(target, other);
      if (signature_.has(PROMOTES)) at::assert_no_partial_overlap(target, other);
    });
  }
}

void Kernel::run(Boxed arguments, c10::Stack &results) const {
  Boxed operands = arguments.slice(0, signature_.argument_count());
  std::shared_ptr<const Expectation> expectation = signature_.expect(operands);
  Values values = lower(operands, *expectation);
  const auto &expected = expectation->results;
  for (size_t i = 0; i < values.size(); i++) {
    if (i < expected.size() && expectation->knows_shapes)
      require(to_scalar_type(values[i].dtype()) == expected[i].type &&
              shape_of(values[i]).equals(expected[i].sizes));
    if (destinations_[i]) check_destination(arguments, *destinations_[i], values[i]);
  }
  for (size_t i = 0; i < values.size(); i++) {
    Value value = values[i];
    if (!value) {
      results.push_back(absent_results_[i]);
      continue;
    }
    auto strides = [&] { return signature_.strides_of(operands, *expectation, i, value); };
    std::optional<Bounds> bounds = bounds_rule_.apply(operands, value);
    if (const std::optional<Destination> &destination = destinations_[i]) {
      const at::Tensor &target = results.emplace_back(arguments[destination->argument]).toTensor();
      if (at::native::resize_output_check(target, shape_of(value)))
        set_layout(target, shape_of(value),
                   signature_.has(TRANSFORMS) ? c10::DimVector() : strides());
      check_overlap(arguments, *destination);
      if (signature_.has(FILLS) && at::has_internal_overlap(target) == at::MemOverlap::Yes)
        write(unexpanded(target), lt_as_strided(value, nullptr, 0, nullptr, 0, 0), bounds);
      else
        write(target, value, bounds);
    } else {
      results.emplace_back(at::Tensor(wrap(value, strides(), bounds)));
    }
  }
}

bool Kernel::try_lowering(Boxed arguments, c10::Stack &results) const {
  bool needs_line =
      signature_.has(CHECKS_VALUES) ||
      (signature_.has(CHECKS_INDICES) && (device || !has_only_host_indices(arguments)));
  Label label(needs_line ? (signature_.name() + users_line()).c_str() : signature_.name().c_str());
  Recording recording;
  try {
    run(arguments, results);
    return true;
  } catch (const Unsupported &) {
    return false;
  } catch (const BadIndex &bad) {
    raise_bad_index(signature_.name(), bad.index, bad.extent);
  } catch (const Failure &) {
    if (is_refusal(lt_last_status())) return false;
    raise_failure();
  }
}

void Kernel::operator()(const c10::OperatorHandle &op, c10::DispatchKeySet, c10::Stack *stack) {
  if (skip_for_meta(op, *stack)) return;
  size_t count = op.schema().arguments().size();
  c10::Stack results;
  if (!try_lowering(torch::jit::last(*stack, count), results)) return fall_back(op, stack);
  replace_arguments(*stack, count, results);
}

void CompositeKernel::operator()(const c10::OperatorHandle &op, c10::DispatchKeySet keys,
                                 c10::Stack *stack) {
  size_t count = op.schema().arguments().size();
  Boxed arguments = torch::jit::last(*stack, count);
  // Modes, tensor subclasses and function transforms have keys between autograd and the device.
  bool is_device_next =
      (keys & c10::after_autograd_keyset).highestPriorityTypeId() == c10::DispatchKey::PrivateUse1;
  c10::Stack results;
  if (is_device_next && std::ranges::none_of(arguments, needs_composition) &&
      try_lowering(arguments, results))
    return replace_arguments(*stack, count, results);
  op.callBoxedForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd, *stack);
}

} // namespace lt
