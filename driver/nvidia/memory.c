/* Device memory is CUDA's own, host memory is pinned, and shared memory is managed. */
#include "driver/nvidia/memory.h"

#include "driver/nvidia/gpu.h"

/* What CUDA promises. */
enum { CUDA_ALIGNMENT = 256 };

static ze_result_t allocate(ze_memory_type_t type, size_t bytes, void **block) {
  if (type == ZE_MEMORY_TYPE_HOST) {
    ze_result_t result = CUDA_CALL(MemHostAlloc, block, bytes, NV_HOST_PORTABLE | NV_HOST_MAPPED);
    return result == ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY ? ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY
                                                          : result;
  }
  CudaAddress address = 0;
  ze_result_t result = type == ZE_MEMORY_TYPE_DEVICE
                           ? CUDA_CALL(MemAlloc, &address, bytes)
                           : CUDA_CALL(MemAllocManaged, &address, bytes, NV_ATTACH_GLOBAL);
  memcpy(block, &address, sizeof address);
  return result;
}

ze_result_t nvidia_memory_allocate(Allocation *allocation, size_t alignment) {
  size_t slack = alignment > CUDA_ALIGNMENT ? alignment - 1 : 0;
  ze_result_t result = nvidia_enter(allocation->device);
  if (result != ZE_RESULT_SUCCESS) return result;
  result = allocate(allocation->type, allocation->bytes + slack, &allocation->native);
  if (result == ZE_RESULT_SUCCESS)
    allocation->address = (char *)allocation->native + (-(uintptr_t)allocation->native & slack);
  return nvidia_leave(allocation->context, result);
}

void nvidia_memory_release(const Allocation *allocation) {
  if (nvidia_enter(allocation->device) != ZE_RESULT_SUCCESS) return;
  if (allocation->type == ZE_MEMORY_TYPE_HOST)
    cuda.MemFreeHost(allocation->native);
  else
    cuda.MemFree((uintptr_t)allocation->native);
  nvidia_leave(NULL, ZE_RESULT_SUCCESS);
}
