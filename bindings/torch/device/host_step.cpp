// Runs an op on the CPU from inside a program.
#include "device/host_step.h"

#include "device/boxed.h"
#include "device/storage.h"

#include <ATen/ATen.h>
#include <ATen/core/LegacyTypeDispatch.h>

namespace lt {
namespace {

// The arguments with `replace` applied to each tensor of the device, in a fixed order.
c10::Stack map_tensors(Boxed arguments, c10::DeviceType from, c10::Device to, auto replace) {
  auto map = [&](const c10::IValue &x) -> c10::IValue {
    if (is_tensor(x) && x.toTensor().device().type() == from) return replace(x.toTensor());
    return x.isDevice() && x.toDevice().type() == from ? to : x;
  };
  c10::Stack mapped;
  for (const c10::IValue &argument : arguments) {
    mapped.push_back(argument.isList() ? argument.toList().copy() : map(argument));
    for (size_t i = 0; argument.isList() && i < argument.toListRef().size(); i++)
      mapped.back().toList().set(i, map(argument.toListRef()[i]));
  }
  return mapped;
}

struct Step {
  c10::OperatorHandle op;
  c10::Stack arguments; // with meta tensors in place of the inputs, and then of any `out`
  size_t input_count;
};

at::Tensor on_cpu(const lt_host_array &array) {
  c10::IntArrayRef shape(array.shape, array.rank);
  at::TensorOptions options(to_scalar_type(array.dtype));
  return array.data ? at::from_blob(array.data, shape, options) : at::empty(shape, options);
}

lt_status compute(void *context, const lt_host_array *inputs, const lt_host_array *outputs) {
  const Step &step = *static_cast<const Step *>(context);
  try {
    at::AutoDispatchBelowADInplaceOrView guard;
    size_t seen = 0;
    c10::Stack stack = map_tensors(step.arguments, c10::kMeta, c10::kCPU, [&](const at::Tensor &) {
      size_t i = seen++;
      return on_cpu(i < step.input_count ? inputs[i] : outputs[i - step.input_count]);
    });
    c10::Stack owners = stack; // PyTorch 2.11 drops several `out` tensors before it returns them
    step.op.callBoxed(stack);
    for (const c10::IValue &result : stack) {
      at::Tensor output = on_cpu(*outputs++);
      if (!is_tensor(result) || result.toTensor().sizes() != output.sizes() ||
          result.toTensor().dtype() != output.dtype())
        return LT_ERROR_ARGUMENT;
      output.copy_(result.toTensor());
    }
    return LT_OK;
  } catch (const std::exception &) {
    return LT_ERROR_ARGUMENT;
  }
}

// Whether its results are tensors, which are either all new or all `out` arguments.
bool is_pure(const c10::OperatorHandle &op, size_t out_count) {
  const c10::FunctionSchema &schema = op.schema();
  auto is_result = [&](const c10::Argument &result) {
    return bool(result.alias_info()) == (out_count > 0) && result.type() == c10::TensorType::get();
  };
  auto is_only_read = [](const c10::Argument &x) { return x.is_out() || !x.alias_info(); };
  return !op.hasTag(at::Tag::nondeterministic_seeded) && !schema.returns().empty() &&
         std::ranges::all_of(schema.returns(), is_result) &&
         std::ranges::all_of(schema.arguments(), is_only_read);
}

// Empty unless each is a plain tensor.
c10::Stack describe_results(const Step &step) {
  c10::Stack results = step.arguments;
  try {
    step.op.callBoxed(results);
  } catch (const std::exception &) {
    return {};
  }
  auto is_plain = [](const c10::IValue &x) {
    return is_tensor(x) && x.toTensor().is_meta() && x.toTensor().layout() == c10::kStrided &&
           x.toTensor().is_non_overlapping_and_dense();
  };
  return std::ranges::all_of(results, is_plain) ? results : c10::Stack();
}

} // namespace

bool record_as_host_step(const c10::OperatorHandle &op, c10::Stack &stack) {
  size_t count = op.schema().arguments().size();
  size_t out_count = std::ranges::count_if(op.schema().arguments(), &c10::Argument::is_out);
  if (!is_pure(op, out_count)) return false;
  c10::Stack outs = torch::jit::last(stack, out_count).vec();
  std::vector<at::Tensor> operands;
  auto to_meta = [&](const at::Tensor &x) {
    operands.push_back(x.resolve_conj().resolve_neg());
    return at::empty_strided(x.sizes(), x.strides(), x.options().device(c10::kMeta));
  };
  auto step = std::make_unique<Step>(
      Step{op, map_tensors(torch::jit::last(stack, count), DEVICE_TYPE, c10::kMeta, to_meta)});
  c10::Stack described = describe_results(*step);
  if (described.empty()) return false;
  step->input_count = operands.size() - out_count;
  operands.resize(step->input_count);
  record([&] {
    std::vector<lt_tensor *> inputs, results;
    for (const at::Tensor &operand : operands)
      inputs.push_back(read(operand));
    for (const c10::IValue &result : described)
      results.push_back(
          zeros(result.toTensor().sizes().vec(), to_dtype(result.toTensor().scalar_type())));
    lt_custom_op custom = {.size = sizeof custom,
                           .name = op.schema().name().c_str(),
                           .compute = compute,
                           .context = step.release(),
                           .release = [](void *context) { delete static_cast<Step *>(context); }};
    check(lt_host_step(&custom, LIST(inputs), LIST(results), results.data()));
    torch::jit::drop(stack, count);
    for (size_t i = 0; i < results.size(); i++)
      stack.emplace_back(at::Tensor(wrap(results[i], described[i].toTensor().strides())));
  });
  for (size_t i = 0; i < out_count; i++) {
    c10::IValue &result = stack[stack.size() - out_count + i];
    result = outs[i].toTensor().resize_(result.toTensor().sizes()).copy_(result.toTensor());
  }
  return true;
}

} // namespace lt
