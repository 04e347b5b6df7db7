/* NVIDIA GPUs, through the CUDA driver API. Their numbers are CUDA's. */
#include "driver/compiler/compiler.h"
#include "driver/nvidia/event.h"
#include "driver/nvidia/limits.h"
#include "driver/nvidia/memory.h"
#include "driver/nvidia/module.h"
#include "driver/nvidia/stream.h"
#include "support/integers.h"

#include <stdio.h>

enum {
  MAX_GPUS = 16,
  VENDOR_ID = 0x10de,
  SCHEDULERS_PER_MULTIPROCESSOR = 4,
  WARPS_PER_SCHEDULER = 16
};

static const ze_device_fp_flags_t ieee_floats =
    ZE_DEVICE_FP_FLAG_DENORM | ZE_DEVICE_FP_FLAG_INF_NAN | ZE_DEVICE_FP_FLAG_ROUND_TO_NEAREST |
    ZE_DEVICE_FP_FLAG_FMA | ZE_DEVICE_FP_FLAG_ROUNDED_DIVIDE_SQRT;

static const Device common = {
    .backend = &nvidia_backend,
    .properties = {.type = ZE_DEVICE_TYPE_GPU,
                   .vendorId = VENDOR_ID,
                   .maxHardwareContexts = UINT16_MAX,
                   .numThreadsPerEU = WARPS_PER_SCHEDULER,
                   .physicalEUSimdWidth = NVIDIA_WARP_SIZE,
                   .numEUsPerSubslice = SCHEDULERS_PER_MULTIPROCESSOR,
                   .numSlices = 1,
                   .timerResolution = 1,
                   .timestampValidBits = 64},
    .compute = {.maxTotalGroupSize = NVIDIA_MAX_GROUP_SIZE,
                .numSubGroupSizes = 1,
                .subGroupSizes = {NVIDIA_WARP_SIZE}},
    .module = {.spirvVersionSupported = ZE_MAKE_VERSION(1, 2),
               .flags = ZE_DEVICE_MODULE_FLAG_FP16 | ZE_DEVICE_MODULE_FLAG_FP64 |
                        ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS,
               .fp16flags = ieee_floats,
               .fp32flags = ieee_floats,
               .fp64flags = ieee_floats,
               .maxArgumentsSize = NVIDIA_MAX_ARGUMENT_BYTES},
    .private_bytes = NVIDIA_PRIVATE_BYTES,
    .pins_host_memory = true,
};

static bool read_attributes(NvidiaGpu *gpu) {
  Device *device = &gpu->device;
  ze_device_compute_properties_t *compute = &device->compute;
  uint32_t cache_bytes, major, minor;
  const struct {
    unsigned attribute;
    uint32_t *field;
  } attributes[] = {
      {NV_MAX_BLOCK_X, &compute->maxGroupSizeX},
      {NV_MAX_BLOCK_Y, &compute->maxGroupSizeY},
      {NV_MAX_BLOCK_Z, &compute->maxGroupSizeZ},
      {NV_MAX_GRID_X, &compute->maxGroupCountX},
      {NV_MAX_GRID_Y, &compute->maxGroupCountY},
      {NV_MAX_GRID_Z, &compute->maxGroupCountZ},
      {NV_SHARED_BYTES, &compute->maxSharedLocalMemory},
      {NV_MULTIPROCESSORS, &device->properties.numSubslicesPerSlice},
      {NV_L2_BYTES, &cache_bytes},
      {NV_CAPABILITY_MAJOR, &major},
      {NV_CAPABILITY_MINOR, &minor},
  };
  for (size_t i = 0; i < COUNT_OF(attributes); i++)
    if (CUDA_CALL(DeviceGetAttribute, (int *)attributes[i].field, attributes[i].attribute,
                  gpu->handle))
      return false;
  device->cache_bytes = cache_bytes;
  device->properties.deviceId = 10 * major + minor;
  return true;
}

static bool describe_gpu(NvidiaGpu *gpu, const char *kind, int ordinal) {
  Device *device = &gpu->device;
  char card[128];
  size_t memory_bytes;
  *device = common;
  if (CUDA_CALL(DeviceGet, &gpu->handle, ordinal) ||
      CUDA_CALL(DeviceGetName, card, sizeof card, gpu->handle) ||
      CUDA_CALL(DeviceTotalMem, &memory_bytes, gpu->handle) || !read_attributes(gpu))
    return false;
  device->memory_bytes = device->properties.maxMemAllocSize = memory_bytes;
  snprintf(device->properties.name, sizeof device->properties.name, "%s %d %s", kind, ordinal,
           card);
  memcpy(device->properties.uuid.id, device->properties.name, sizeof device->properties.uuid.id);
  snprintf(gpu->code_identity, sizeof gpu->code_identity, "cuda %d sm_%u %s", cuda.version,
           device->properties.deviceId, compiler_id);
  device->code_identity = gpu->code_identity;
  return true;
}

static uint32_t discover(const char *kind, Device **devices, uint32_t capacity) {
  static NvidiaGpu gpus[MAX_GPUS];
  int count = 0;
  if (!nvidia_library_open() || CUDA_CALL(DeviceGetCount, &count)) return 0;
  count = (int)clamp_i64(count, 0, min_i64(MAX_GPUS, capacity));
  if (count == 0) error_set(LT_ERROR_DEVICE, "NVIDIA's driver has no GPU");
  for (int i = 0; i < count; i++) {
    if (!describe_gpu(&gpus[i], kind, i)) return 0;
    devices[i] = &gpus[i].device;
  }
  return (uint32_t)count;
}

const Backend nvidia_backend = {
    .discover = discover,
    .allocate = nvidia_memory_allocate,
    .release = nvidia_memory_release,
    .compile = nvidia_module_compile,
    .load = nvidia_module_load,
    .unload = nvidia_module_unload,
    .open_stream = nvidia_open_stream,
    .close_stream = nvidia_close_stream,
    .submit = nvidia_submit,
    .poll_stream = nvidia_poll_stream,
    .poll_event = nvidia_poll_event,
    .system_barrier = nvidia_system_barrier,
    .resume = nvidia_resume,
    .release_event = nvidia_event_release,
};
