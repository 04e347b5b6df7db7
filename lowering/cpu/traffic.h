/* Whether a loop nest's data comes from a cache or from memory. */
#pragma once

#include "lowering/cpu/nest.h"
#include "lowering/schedule/planner.h"

/* A variant with only `exceeds_caches` and `streams` filled in. */
NestVariant traffic_weigh(const Planner *planner, const Fusion *fusion);

/* The value of NEST_LOOKAHEAD. */
int64_t traffic_lookahead(const Target *target, const Fusion *fusion, int vector_axis);
