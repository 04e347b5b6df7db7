/* The debugging switches that look at each op as it is recorded: LT_EAGER and LT_CHECK_NAN. */
#pragma once

#include "graph/tensor.h"
#include "support/settings.h"

static inline bool watch_is_on(void) {
  return __builtin_expect(settings_number(SETTING_EAGER) | settings_number(SETTING_CHECK_NAN), 0);
}

/* Notes whether the op was given a NaN. */
lt_status watch_arguments(Thread *thread, lt_tensor *const *tensors, size_t count);

/* Runs the op and waits. Fails on a fault, and on a NaN that the op was not given. */
lt_status watch_results(Thread *thread, lt_tensor *const *results, size_t count);

/* The same after an op that only writes. */
lt_status watch_writes(Thread *thread);
