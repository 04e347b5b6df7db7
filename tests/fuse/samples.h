/* Small valid fusions, which a test may then change. */
#pragma once

#include "lowering/fuse/fusion.h"

typedef enum SampleName { ROW_SUMS, PRODUCT, MASKED, RUNNING_PEAK, HISTOGRAM } SampleName;

/* The arrays of the result are static, and last until the next call. */
Fusion sample_fusion(SampleName name);
