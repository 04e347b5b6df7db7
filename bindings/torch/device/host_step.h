// A fallback as a host step, so that a graph of torch.compile that has one is still one program.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

namespace lt {

// Whether this thread is capturing such a graph.
inline thread_local bool is_capturing_graph = false;

// Replaces the op's arguments with its results. False, with nothing done, for an op that writes
// to an input, aliases or draws numbers, or whose results are not tensors that its meta function
// can describe. A run fails with LT_ERROR_ARGUMENT if the op raises, or gives results of another
// kind.
bool record_as_host_step(const c10::OperatorHandle &op, c10::Stack &stack);

} // namespace lt
