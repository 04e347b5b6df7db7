// Asks PyTorch's own rules, and remembers the answers.
//
// For a structured op, PyTorch has a kernel for every device that runs the op's meta function,
// allocates the results, and calls the out= variant. With that last call skipped, it is a meta
// kernel that takes microseconds. Those that the dispatcher has for the meta device are in Python.
#include "device/signature.h"

#include "device/storage.h"
#include "device/strides.h"

#include <ATen/native/TypeProperties.h>
#include <ATen/ops/empty.h>
#include <c10/core/DefaultDtype.h>
#include <c10/util/ScopeExit.h>

#include <bit>

namespace lt {
namespace {

constexpr auto STRUCTURED = c10::DispatchKey::CompositeExplicitAutogradNonFunctional;
// A model has a few hundred distinct calls, and a miss costs a few microseconds.
constexpr int CACHE_BITS = 12;

thread_local bool is_running_meta = false;

// All that a meta function can see of a call, as numbers.
using Call = c10::SmallVector<int64_t, 48>;

void describe(const c10::IValue &argument, Call &call) {
  if (is_tensor(argument)) {
    const c10::TensorImpl &tensor = *argument.unsafeToTensorImpl();
    call.push_back(tensor.dim() << 24 | int64_t(tensor.dtype().toScalarType()) << 16 |
                   int64_t(tensor.device_type()) << 8 | tensor.is_wrapped_number() << 4);
    call.append(tensor.sizes().begin(), tensor.sizes().end());
    call.append(tensor.strides().begin(), tensor.strides().end());
  } else if (argument.isInt()) {
    call.append({1, argument.toInt()});
  } else if (argument.isDouble()) {
    call.append({2, std::bit_cast<int64_t>(argument.toDouble())});
  } else if (argument.isBool()) {
    call.append({3, argument.toBool()});
  } else if (argument.isList()) {
    call.append({4, std::ssize(argument.toListRef())});
    for (const c10::IValue &item : argument.toListRef())
      describe(item, call);
  } else if (argument.isString()) {
    call.append({5, int64_t(std::hash<std::string>()(argument.toStringRef()))});
  } else {
    call.push_back(argument.isComplexDouble() ? 6 : 7);
  }
}

struct CacheEntry {
  Call call;
  std::shared_ptr<const Expectation> expectation;
};

// Guarded by the Recording. An entry replaces whatever had its place.
std::unique_ptr<CacheEntry> &cache_entry(const Call &call) {
  static auto *entries = new std::unique_ptr<CacheEntry>[1 << CACHE_BITS];
  uint64_t hash = 0;
  for (int64_t word : call)
    hash = (std::rotl(hash, 5) ^ uint64_t(word)) * 0x9e3779b97f4a7c15;
  return entries[hash >> (64 - CACHE_BITS)];
}

bool is_promoted(const c10::Argument &argument) {
  const std::string &name = argument.name();
  if (argument.type()->isSubtypeOf(*c10::OptionalType::ofTensor()))
    return name != "condition" && name != "mask";
  return name == "self" || name == "other" || name == "exponent" || name == "min" || name == "max";
}

// The device takes a 0-d CPU tensor anywhere, and meta functions only in some places.
c10::IValue for_meta(const c10::IValue &argument) {
  if (!is_tensor(argument)) return argument;
  const at::Tensor &x = argument.toTensor();
  bool is_moved = x.is_cpu() && x.dim() == 0 && !x.unsafeGetTensorImpl()->is_wrapped_number();
  return is_moved ? at::empty({}, x.options().device(DEVICE_TYPE)) : x;
}

// A meta function would count the elements of a mask, so it is given two positions for each axis.
// False if there is no mask.
bool replace_masks(c10::IValue &argument) {
  if (!argument.isOptionalTensorList()) return false;
  auto is_mask = [](const c10::IValue &x) { return is_tensor(x) && x.toTensor().itemsize() == 1; };
  if (std::ranges::none_of(argument.toListRef(), is_mask)) return false;
  c10::List<std::optional<at::Tensor>> indices;
  for (const c10::IValue &index : argument.toListRef()) {
    if (!is_tensor(index)) indices.push_back(std::nullopt);
    for (int64_t i = 0; is_tensor(index) && i < (is_mask(index) ? index.toTensor().dim() : 1); i++)
      indices.push_back(at::empty({2}, at::TensorOptions(DEVICE_TYPE).dtype(c10::kLong)));
  }
  argument = indices;
  return true;
}

} // namespace

Signature::Signature(const c10::OperatorHandle &op, unsigned traits)
    : op_(op), traits_(traits),
      has_meta_(!(traits & STRIDE_TRAITS) && op.hasKernelForDispatchKey(STRUCTURED)) {
  for (size_t i = 0; has(PROMOTES) && i < argument_count(); i++)
    promoted_ |= uint64_t(is_promoted(op.schema().arguments()[i])) << i;
}

std::shared_ptr<const Expectation> Signature::expect(Boxed arguments) const {
  static const auto &nothing = *new auto(std::make_shared<const Expectation>());
  if (!has_meta_ && !promoted_) return nothing;
  Call call = {reinterpret_cast<intptr_t>(this), int64_t(c10::get_default_dtype_as_scalartype())};
  for (const c10::IValue &argument : arguments)
    describe(argument, call);
  std::unique_ptr<CacheEntry> &entry = cache_entry(call);
  if (!entry || entry->call != call)
    entry.reset(new CacheEntry{call, std::make_shared<const Expectation>(work_out(arguments))});
  return entry->expectation;
}

Expectation Signature::work_out(Boxed arguments) const {
  Expectation expectation;
  if (has_meta_) {
    c10::Stack stack;
    std::ranges::transform(arguments, std::back_inserter(stack), for_meta);
    expectation.knows_shapes = !replace_masks(stack.back());
    if (!expectation.knows_shapes && stack[0].toTensor().is_contiguous()) return expectation;
    auto restore = c10::make_scope_exit(
        [was = std::exchange(is_running_meta, true)] { is_running_meta = was; });
    op_.callBoxedForDispatchKey(STRUCTURED, stack);
    for (const c10::IValue &result : stack) {
      const at::Tensor &x = result.toTensor();
      expectation.results.push_back(
          {x.scalar_type(), c10::DimVector(x.sizes()), c10::DimVector(x.strides())});
    }
  }
  if (!promoted_) return expectation;
  expectation.common = common_type(arguments);
  bool gives_float = has(TO_FLOAT) || (has_meta_ && isFloatingType(expectation.results[0].type));
  if (gives_float && isIntegralType(expectation.common, true))
    expectation.common = c10::get_default_dtype_as_scalartype();
  return expectation;
}

c10::ScalarType Signature::common_type(Boxed arguments) const {
  at::native::ResultTypeState state;
  for (size_t i = 0; i < arguments.size(); i++) {
    if (!promotes(i)) continue;
    if (is_tensor(arguments[i]))
      state = at::native::update_result_type_state(arguments[i].toTensor(), state);
    else if (arguments[i].isScalar())
      state = at::native::update_result_type_state(arguments[i].toScalar(), state);
  }
  return at::native::result_type(state);
}

c10::DimVector Signature::strides_of(Boxed arguments, const Expectation &expectation, size_t index,
                                     Value result) const {
  if (expectation.results.empty()) return strides_by_traits(traits_, arguments, result);
  const c10::DimVector &strides = expectation.results[index].strides;
  return expectation.knows_shapes ? strides : dense_strides(result.shape(), strides);
}

bool skip_for_meta(const c10::OperatorHandle &op, c10::Stack &stack) {
  if (!is_running_meta || !op.schema().arguments().back().is_out()) return false;
  size_t count = op.schema().arguments().size(), results = op.schema().returns().size();
  stack.erase(stack.end() - count, stack.end() - results);
  return true;
}

} // namespace lt
