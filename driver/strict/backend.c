/* The strict device: for tests, a GPU with Tiger Lake's limits that forgives nothing. */
#include "driver/cpu/program.h"
#include "driver/driver.h"
#include "driver/strict/execute.h"
#include "driver/strict/memory.h"
#include "driver/strict/submit.h"

#include <stdio.h>

enum {
  DEVICES_OF_A_KIND = 2,
  MAX_GROUP_SIZE = 512,
  MAX_ARGUMENT_BYTES = 2048,
  LOCAL_BYTES = 64 << 10,
  PRIVATE_BYTES = 256 << 10,
};

/* Intel's driver keeps two pages of the 4 GB to itself. */
static const uint64_t max_allocation_bytes = (UINT64_C(4) << 30) - 8192;

static const ze_device_fp_flags_t floats = ZE_DEVICE_FP_FLAG_DENORM | ZE_DEVICE_FP_FLAG_INF_NAN |
                                           ZE_DEVICE_FP_FLAG_ROUND_TO_NEAREST |
                                           ZE_DEVICE_FP_FLAG_FMA;

typedef struct Variant {
  StrictDevice devices[DEVICES_OF_A_KIND];
  char code_identity[128];
} Variant;

static CpuLevel level;

static Device describe(bool has_float64, const char *code_identity) {
  return (Device){
      .backend = &strict_backend,
      .properties = {.type = ZE_DEVICE_TYPE_GPU,
                     .maxMemAllocSize = max_allocation_bytes,
                     .maxHardwareContexts = UINT16_MAX,
                     .numThreadsPerEU = 7,
                     .physicalEUSimdWidth = 8,
                     .numEUsPerSubslice = 16,
                     .numSubslicesPerSlice = 6,
                     .numSlices = 1,
                     .timerResolution = 1,
                     .timestampValidBits = 64},
      .compute = {.maxTotalGroupSize = MAX_GROUP_SIZE,
                  .maxGroupSizeX = MAX_GROUP_SIZE,
                  .maxGroupSizeY = MAX_GROUP_SIZE,
                  .maxGroupSizeZ = MAX_GROUP_SIZE,
                  .maxGroupCountX = UINT32_MAX,
                  .maxGroupCountY = UINT32_MAX,
                  .maxGroupCountZ = UINT32_MAX,
                  .maxSharedLocalMemory = LOCAL_BYTES,
                  .numSubGroupSizes = 3,
                  .subGroupSizes = {8, 16, 32}},
      .module = {.spirvVersionSupported = ZE_MAKE_VERSION(1, 2),
                 .flags = ZE_DEVICE_MODULE_FLAG_FP16 | ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS |
                          (has_float64 ? ZE_DEVICE_MODULE_FLAG_FP64 : 0),
                 .fp16flags = floats,
                 .fp32flags = floats | ZE_DEVICE_FP_FLAG_ROUNDED_DIVIDE_SQRT,
                 .fp64flags = has_float64 ? floats : 0,
                 .maxArgumentsSize = MAX_ARGUMENT_BYTES},
      .memory_bytes = cpu_host_memory_bytes(),
      .cache_bytes = 3840 << 10,
      .private_bytes = PRIVATE_BYTES,
      .code_identity = code_identity,
  };
}

static uint32_t discover(const char *kind, Device **devices, uint32_t capacity) {
  static Variant variants[2];
  static bool has_level;
  if (!has_level) level = cpu_host_level();
  has_level = true;
  if (level == CPU_LEVEL_COUNT || capacity < DEVICES_OF_A_KIND) return 0;
  bool has_float64 = strstr(kind, "fp64");
  Variant *variant = &variants[has_float64];
  snprintf(variant->code_identity, sizeof variant->code_identity, "%s %s %s", kind,
           cpu_level_name(level), compiler_id);
  for (int i = 0; i < DEVICES_OF_A_KIND; i++) {
    Device *device = devices[i] = &variant->devices[i].device;
    *device = describe(has_float64, variant->code_identity);
    device->properties.deviceId = has_float64;
    snprintf(device->properties.name, sizeof device->properties.name, "%s %d", kind, i);
    memcpy(device->properties.uuid.id, device->properties.name, sizeof device->properties.uuid.id);
  }
  return DEVICES_OF_A_KIND;
}

static ze_result_t compile(const Device *device, Bytes spirv, BuildOptions options, Text *body,
                           Text *log) {
  CompileRequest request = {.spirv = spirv,
                            .options = options,
                            .kind = CODE_STRICT,
                            .has_float64 = device->module.flags & ZE_DEVICE_MODULE_FLAG_FP64,
                            .level = level};
  return compiler_run(&request, body, log);
}

const Backend strict_backend = {
    .discover = discover,
    .allocate = strict_memory_allocate,
    .release = strict_memory_release,
    .compile = compile,
    .load = cpu_program_load,
    .unload = cpu_program_unload,
    .open_stream = strict_open_stream,
    .close_stream = strict_close_stream,
    .check = strict_check,
    .submit = strict_submit,
    .poll_stream = strict_poll_stream,
    .poll_event = strict_poll_event,
};
