// Runs an op that has no lowering on the CPU.
#include "device/generator.h"
#include "device/kernel.h"

#include <ATen/native/CPUFallback.h>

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

} // namespace

// An op that raises there, as one with bad arguments does, is not counted.
void fall_back(const c10::OperatorHandle &op, c10::Stack *stack) {
  if (skip_for_meta(op, *stack)) return;
  const std::string &name = op.schema().name();
  seed_generators(op.schema(), *stack);
  {
    Label label(name.c_str());
    at::native::cpu_fallback(op, stack);
  }
  lt_counter_add(name.c_str(), 1);
}

} // namespace lt
