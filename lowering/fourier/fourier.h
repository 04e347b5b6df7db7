/* The schedule of a Fourier transform, on any device. */
#pragma once

#include "lowering/schedule/planner.h"

/* `schedule_map` is the device's own, for an operand that has to be stored first. */
void fourier_schedule(Planner *planner, const Fusion *fusion,
                      void (*schedule_map)(Planner *planner, const Fusion *fusion));
