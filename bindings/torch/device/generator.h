// torch.Generator on this device.
#pragma once

#include "lowerings/value.h"

#include <ATen/core/Generator.h>

namespace lt {

const at::Generator &default_generator();
at::Generator new_generator();

// The key for one random op. The default generator gives none, as it is the library's own stream.
Value next_key(const at::Generator &generator);

// A generator for one op that falls back, seeded by the next key.
at::Generator to_cpu_generator(const at::Generator &generator);

} // namespace lt
