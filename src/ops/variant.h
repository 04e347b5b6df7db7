/* The second half of each generated wrapper: storing what the functional lowering gave. */
#pragma once

#include "lazytensor.h"

/* Both release `result`, which is NULL if the op failed. `function` names the wrapper in errors. */
lt_status variant_finish_out(const char *function, lt_tensor *result, lt_tensor *out);
lt_status variant_finish_inplace(const char *function, lt_tensor *result, lt_tensor *target);
