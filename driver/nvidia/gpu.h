/* One NVIDIA GPU, and the scope in which CUDA may be called for it. */
#pragma once

#include "driver/nvidia/library.h"

typedef struct NvidiaGpu {
  Device device;
  int handle;
  char code_identity[128];
  _Atomic(CudaContext) context; /* the primary one, which the host's CUDA code uses too */
} NvidiaGpu;

/* Makes the GPU's context current. If that succeeds, call nvidia_leave. */
ze_result_t nvidia_enter(const Device *device);

/* Makes current again what was before. Returns `result`, and notes a loss in `context`, if not
 * NULL. */
ze_result_t nvidia_leave(Context *context, ze_result_t result);
