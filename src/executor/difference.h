/* How two graphs differ, in a user's terms. */
#pragma once

#include "executor/plan_cache.h"

/* From 0, for graphs with nothing in common, to 1. */
double difference_likeness(const CompiledPlan *old, const CompiledPlan *new);

/* Appends the first difference that matters: "input 2 was float32 [32,128], is now ...". */
void difference_describe(const CompiledPlan *old, const CompiledPlan *new, Text *text);
