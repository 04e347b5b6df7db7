/* The CUDA event behind a Level Zero event. All but the last need the streams' lock. */
#pragma once

#include "driver/nvidia/gpu.h"

/* Notes that a command of that device, whose context is current, is going to signal it. */
ze_result_t nvidia_event_expect(Event *event, Device *device);
ze_result_t nvidia_event_record(Event *event, CudaStream stream);

/* Whether a CUDA stream can be made to wait for it, and the call that does so. */
bool nvidia_event_is_awaitable(const Event *event);
ze_result_t nvidia_event_await(const Event *event, CudaStream stream);

/* NULL unless it has been recorded. */
CudaEvent nvidia_event_handle(const Event *event);

void nvidia_event_release(Event *event);
