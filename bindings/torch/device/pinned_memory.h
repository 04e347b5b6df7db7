// Pinned memory. The library copies what it is given at once, so this is the CPU's ordinary memory,
// with a record of which blocks were asked for as pinned.
#pragma once

#include <ATen/core/CachingHostAllocator.h>

namespace lt {

at::HostAllocator *pinned_allocator();

// Whether the address lies anywhere in a block of that allocator.
bool is_pinned(const void *address);

} // namespace lt
