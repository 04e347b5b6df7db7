/* Two realistic programs, for checks of the calls that the runtime makes. */
#pragma once

#include "lazytensor.h"

/* Each runs twice, reads its result, releases everything, and returns the status. */
lt_status workload_mlp_step(lt_device *device);
lt_status workload_gpt2_layer(lt_device *device, int64_t width);
