/* The explain mode: one line for each compile, new plan, forced sync and fallback. */
#pragma once

#include "executor/plan_cache.h"
#include "graph/tensor.h"

/* Says how `made` differs from the nearest of the cached plans. */
void explain_new_plan(MemoryCache *plans, const CompiledPlan *made, int32_t kernels_compiled,
                      const char *cause);
void explain_forced_sync(const lt_tensor *tensor, const char *cause);
void explain_fallback(const char *op, const lt_device *device);
void explain_aten_fallback(const char *op);

void explain_set_location_callback(lt_location_callback callback, void *context);
