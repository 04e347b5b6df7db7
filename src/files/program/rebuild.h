/* Makes a program from a saved graph, by recording its nodes again inside a capture. */
#pragma once

#include "files/program/graph.h"

/* `weights` has a tensor on the device for each input that is a weight. NULL on failure. */
lt_program *rebuild_program(Thread *thread, const SavedGraph *saved, lt_tensor *const *weights,
                            lt_device *device, PlanSource *source);
