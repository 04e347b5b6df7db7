// Interval arithmetic on integer ops. Bounds only ever spare a read: one that is too wide costs
// that read, and one that is too narrow leaves the check to the kernel.
#include "device/origins.h"

#include "device/storage.h"

#include <map>

namespace lt {
namespace {

// Up to here, an upload is scanned, and indices of unknown bounds are worth computing on their own.
constexpr int64_t MOST_INDICES = 1 << 18;

using Result = std::optional<Bounds>;

Bounds scan(const at::Tensor &host) {
  if (host.scalar_type() == c10::kBool) return Bounds::between(0, 1);
  if (host.numel() > MOST_INDICES ||
      (host.scalar_type() != c10::kLong && host.scalar_type() != c10::kInt))
    return Bounds::unknown();
  at::Tensor wide = host.to(c10::kLong).contiguous();
  return Bounds::of({wide.const_data_ptr<int64_t>(), size_t(wide.numel())});
}

Bounds covering(std::initializer_list<double> numbers) {
  auto [low, high] = std::minmax(numbers);
  return low > -0x1p53 && high < 0x1p53 ? Bounds::between(int64_t(low), int64_t(high))
                                        : Bounds::unknown();
}

// None if it is, or holds, a tensor of floats or one that did not come from the host.
Result bounds_in(const c10::IValue &argument) {
  if (argument.isInt() || argument.isBool()) return Bounds::of(Ints{argument.toScalar().toLong()});
  if (is_tensor(argument)) {
    const at::Tensor &tensor = argument.toTensor();
    return isIntegralType(tensor.scalar_type(), true) ? bounds_of(tensor) : std::nullopt;
  }
  Bounds all = argument.isDouble() ? covering({argument.toDouble()}) : Bounds();
  for (const c10::IValue &item : argument.isList() ? argument.toListRef() : Boxed()) {
    Result bounds = bounds_in(item);
    if (!bounds) return {};
    all.add(*bounds);
  }
  return all;
}

Result unknown(Boxed) {
  return Bounds::unknown();
}

Result never(Boxed) {
  return {};
}

Result zero(Boxed) {
  return Bounds::between(0, 0);
}

// For an op that only moves the values of these arguments.
template <size_t... places> Result among(Boxed arguments) {
  Bounds all;
  for (size_t place : {places...}) {
    Result bounds = bounds_in(arguments[place]);
    if (!bounds) return {};
    all.add(*bounds);
  }
  return all;
}

Result progression(Boxed arguments) {
  auto at = [&](size_t place) { return arguments[place].toScalar().toDouble(); };
  return covering({at(0), at(1) - std::copysign(1, at(2))});
}

template <class Op> Result arithmetic(Boxed arguments) {
  Bounds a = *bounds_in(arguments[0]), b = *bounds_in(arguments[1]);
  double alpha = arguments.size() > 2 ? arguments[2].toScalar().toDouble() : 1;
  auto corner = [&](int64_t x, int64_t y) { return Op()(double(x), alpha * double(y)); };
  return covering({corner(a.low(), b.low()), corner(a.low(), b.high()), corner(a.high(), b.low()),
                   corner(a.high(), b.high())});
}

Result clamped(Boxed arguments) {
  Bounds x = *bounds_in(arguments[0]), least = *bounds_in(arguments[1]),
         most = *bounds_in(arguments[2]);
  int64_t low = arguments[1].isNone() ? x.low() : std::max(x.low(), least.low());
  int64_t high = arguments[2].isNone() ? x.high() : std::min(x.high(), most.high());
  return covering({double(low), double(high)});
}

Result remainder_of(Boxed arguments) {
  Bounds divisor = *bounds_in(arguments[1]);
  return divisor.low() > 0 ? Bounds::between(0, divisor.high() - 1) : Bounds::unknown();
}

Result running_sum(Boxed arguments) {
  Bounds terms = *bounds_in(arguments[0]);
  const at::Tensor &x = arguments[0].toTensor();
  double count = double(x.dim() ? x.size(arguments[1].toInt()) : 1);
  return covering({0, double(terms.low()) * count, double(terms.high()) * count});
}

} // namespace

std::optional<Bounds> bounds_of(const at::Tensor &tensor) {
  if (device) return {}; // A compiled graph waits for its results, and so has no late errors.
  if (!is_on_device(tensor)) return scan(tensor);
  Origin *origin = origin_of(tensor);
  return origin ? Result(origin->bounds) : std::nullopt;
}

BoundsRule::BoundsRule(const c10::FunctionSchema &schema) : function_(unknown) {
  static const std::map<std::string, Function *> creating = {
      {"aten::fill_", among<1>}, {"aten::zero_", zero}, {"aten::arange", progression}};
  static const std::map<std::string, Function *> computing = {
      {"aten::cat", among<0>},
      {"aten::flip", among<0>},
      {"aten::roll", among<0>},
      {"aten::repeat", among<0>},
      {"aten::index", among<0>},
      {"aten::index_select", among<0>},
      {"aten::gather", among<0>},
      {"aten::masked_select", among<0>},
      {"aten::constant_pad_nd", among<0, 2>},
      {"aten::masked_fill", among<0, 2>},
      {"aten::_index_put_impl_", among<0, 2>},
      {"aten::where", among<1, 2>},
      {"aten::add", arithmetic<std::plus<>>},
      {"aten::sub", arithmetic<std::minus<>>},
      {"aten::mul", arithmetic<std::multiplies<>>},
      {"aten::clamp", clamped},
      {"aten::remainder", remainder_of},
      {"aten::cumsum", running_sum},
      {"aten::random_", never},
      {"aten::bernoulli_", never},
      {"aten::randperm", never},
  };
  reads_operands_ = !creating.contains(schema.name());
  const auto &table = reads_operands_ ? computing : creating;
  if (auto row = table.find(schema.name()); row != table.end()) function_ = row->second;
}

std::optional<Bounds> BoundsRule::apply(Boxed arguments, Value result) const {
  if (result.is_inexact() || device) return {};
  if (reads_operands_ && !std::ranges::all_of(arguments, &Result::has_value, bounds_in)) return {};
  Result bounds = function_(arguments);
  if (bounds && result.dtype() == LT_BOOL) return Bounds::between(0, 1);
  bool is_unknown = bounds && bounds->low() == INT64_MIN;
  return is_unknown && result.size() > MOST_INDICES ? std::nullopt : bounds;
}

} // namespace lt
