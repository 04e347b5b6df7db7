/* Borrows the calling thread's CUDA context, and gives it back. */
#include "driver/nvidia/gpu.h"

/* A context takes hundreds of megabytes, so only a GPU that is used gets one. It is kept for good:
 * two threads that retain it at once get the same. */
ze_result_t nvidia_enter(const Device *device) {
  NvidiaGpu *gpu = (NvidiaGpu *)device;
  CudaContext context = gpu->context;
  if (!context) {
    ze_result_t result = CUDA_CALL(DevicePrimaryCtxRetain, &context, gpu->handle);
    if (result != ZE_RESULT_SUCCESS) return result;
    gpu->context = context;
  }
  return CUDA_CALL(CtxPushCurrent, context);
}

ze_result_t nvidia_leave(Context *context, ze_result_t result) {
  CudaContext ours;
  cuda.CtxPopCurrent(&ours);
  if (context && result == ZE_RESULT_ERROR_DEVICE_LOST) context->is_lost = true;
  return result;
}
