// Runs an op that has no lowering on the CPU.
#include "device/generator.h"
#include "device/host_step.h"
#include "device/kernel.h"
#include "device/transfer.h"

#include <ATen/native/CPUFallback.h>
#include <c10/util/ScopeExit.h>

#include <span>

namespace lt {
namespace {

// A random op draws one key from the device's generator, and none from the CPU's.
void seed_generators(const c10::FunctionSchema &schema, c10::Stack &stack) {
  for (size_t i = 0; c10::IValue & argument : std::span(stack).last(schema.arguments().size())) {
    if (schema.arguments()[i++].name() != "generator") continue;
    argument = to_cpu_generator(argument.isNone() ? default_generator() : argument.toGenerator());
  }
}

struct StandIn {
  at::Tensor given, plain;
};

// The copy back from the CPU is lost on a conjugated or negated view, and some of the CPU's kernels
// ignore the gaps in an `out`. So plain tensors stand in for those.
std::vector<StandIn> resolve_written(const c10::FunctionSchema &schema, c10::Stack &stack) {
  std::vector<StandIn> stand_ins;
  for (size_t i = 0; c10::IValue & argument : std::span(stack).last(schema.arguments().size())) {
    const c10::Argument &formal = schema.arguments()[i++];
    const c10::AliasInfo *alias = formal.alias_info();
    if (!alias || !alias->isWrite() || !argument.isTensor()) continue;
    at::Tensor given = argument.toTensor();
    bool has_gaps = formal.is_out() && !given.is_non_overlapping_and_dense();
    if (has_gaps || given.is_conj() || given.is_neg())
      argument = stand_ins.emplace_back(StandIn{given, given.clone()}).plain;
  }
  return stand_ins;
}

void write_back(const StandIn &stand_in, std::span<c10::IValue> results) {
  if (stand_in.given.sizes() != stand_in.plain.sizes())
    stand_in.given.resize_(stand_in.plain.sizes());
  stand_in.given.copy_(stand_in.plain);
  for (c10::IValue &result : results)
    if (result.isTensor() && result.toTensor().is_same(stand_in.plain)) result = stand_in.given;
}

} // namespace

// An op that raises there, as one with bad arguments does, is not counted.
void fall_back(const c10::OperatorHandle &op, c10::Stack *stack) {
  if (skip_for_meta(op, *stack) || (is_capturing_graph && record_as_host_step(op, *stack))) return;
  const std::string &name = op.schema().name();
  seed_generators(op.schema(), *stack);
  {
    Label label(name.c_str());
    std::vector<StandIn> stand_ins = resolve_written(op.schema(), *stack);
    bool lent_before = std::exchange(lends_operands, !op.schema().hasAnyAliasInfo());
    auto restore = c10::make_scope_exit([&] { lends_operands = lent_before; });
    at::native::cpu_fallback(op, stack);
    for (const StandIn &stand_in : stand_ins)
      write_back(stand_in, std::span(*stack).last(op.schema().returns().size()));
  }
  lt_counter_add(name.c_str(), 1);
}

} // namespace lt
