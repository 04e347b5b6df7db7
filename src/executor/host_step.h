/* Host steps: calls whose results a function on the host computes. */
#pragma once

#include "graph/call.h"

/* Fills in the outputs of `nodes`, which has one for each port, with new references, and tapes the
 * call. It computes the inputs, waits, and runs the function. During a capture the outputs are
 * placeholders, and each run of the program does that. */
lt_status host_step_record(Thread *thread, Call *call, Node **nodes, lt_device *device);
