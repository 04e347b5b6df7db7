// The end of a step: by sync(), or by itself in a training loop that was written for a GPU.
// Otherwise a read of the loss would run the forward pass apart from the backward one, and a loop
// with no read would be cut anywhere. Call these under a Recording.
#pragma once

#include <cstdint>

namespace lt {

void end_step();

// Ends the step if an optimiser has stepped in it.
void end_step_before_read();

// Takes what it returned for that optimiser's step before, or -1. If no step has ended since, this
// one ends now.
int64_t note_optimizer_step(int64_t last_note);

} // namespace lt
