/* Timestamps in host memory, taken by CUDA events, which unlike a kernel do not occupy the GPU.
 * The host writes each as it learns of its event, so commands on the device cannot read it.
 *
 * Call these under the streams' lock, with the stream's CUDA context current. */
#pragma once

#include "driver/nvidia/gpu.h"

typedef struct Stamp Stamp;

typedef struct Stamps {
  Stamp *first, *last; /* recorded and not yet written */
  Stamp *latest;       /* the last to be written, from which the next is measured */
  Stamp *spare;
  uint64_t time; /* of `latest`, in nanoseconds */
} Stamps;

bool nvidia_stamps_suit(const Command *command);

ze_result_t nvidia_stamps_record(Stamps *stamps, CudaStream stream, const Command *command);

/* Writes those whose events have happened. */
ze_result_t nvidia_stamps_write(Stamps *stamps);

/* This one may be called with no context, and then leaves the events to CUDA. */
void nvidia_stamps_free(Stamps *stamps, bool has_context);
