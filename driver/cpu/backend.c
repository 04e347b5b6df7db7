/* The CPU device. A work-group is one item, which runs its own loops on explicit vectors. */
#include "driver/cpu/memory.h"
#include "driver/cpu/pool.h"
#include "driver/cpu/program.h"
#include "driver/cpu/submit.h"
#include "driver/driver.h"

#include <stdio.h>

enum { MAX_ARGUMENT_BYTES = 8192 };

static const ze_device_fp_flags_t ieee_floats =
    ZE_DEVICE_FP_FLAG_DENORM | ZE_DEVICE_FP_FLAG_INF_NAN | ZE_DEVICE_FP_FLAG_ROUND_TO_NEAREST |
    ZE_DEVICE_FP_FLAG_FMA | ZE_DEVICE_FP_FLAG_ROUNDED_DIVIDE_SQRT;

static Device cpu;
static CpuLevel level;
static CpuBfloat16 bfloat16;
static CpuExtensionProperties extension;

/* Binaries do not depend on the version of LLVM that made them, so that is no part of these. */
enum { IDENTITY_CAPACITY = 96 };
static char identities[CPU_LEVEL_COUNT + 1][IDENTITY_CAPACITY];
static const char *const level_identities[] = {identities[CPU_SSE], identities[CPU_AVX2],
                                               identities[CPU_AVX512]};
static char *const own_identity = identities[CPU_LEVEL_COUNT];

static void identify(char *identity, CpuLevel of, bool has_vnni, bool has_bfloat16) {
  snprintf(identity, IDENTITY_CAPACITY, "cpu %s%s%s %s", cpu_level_name(of),
           has_vnni ? "+vnni" : "", has_bfloat16 ? "+bf16" : "", compiler_sources_id);
}

static void fill_in_extension(void) {
  extension.vector_bytes = cpu_vector_bytes(level);
  extension.vector_registers = level == CPU_AVX512 ? 32 : 16;
  extension.has_mask_registers = level == CPU_AVX512;
  extension.has_byte_dots = cpu_host_has_vnni(level);
  extension.has_bfloat16_dots = bfloat16 != CPU_BFLOAT16_NONE;
  extension.has_spare_adders = cpu_host_has_spare_adders(level);
  extension.has_half_width_units = cpu_host_has_half_width_units(level);
  extension.is_intel = cpu_host_is_intel();
  for (int i = 0; i < 3; i++)
    extension.cache_bytes[i] = cpu_host_cache_bytes(i);
  extension.private_bytes = CPU_PRIVATE_BYTES;
  for (CpuLevel each = 0; each < CPU_LEVEL_COUNT; each++)
    identify(identities[each], each, false, false);
  identify(own_identity, level, extension.has_byte_dots, extension.has_bfloat16_dots);
  snprintf(extension.code_identity, sizeof extension.code_identity, "%s %s", own_identity,
           compiler_id);
}

static uint32_t discover(const char *kind, Device **devices, uint32_t capacity) {
  (void)kind;
  level = cpu_host_level();
  if (level == CPU_LEVEL_COUNT || capacity == 0) return 0;
  bfloat16 = cpu_host_bfloat16(level);
  fill_in_extension();
  uint64_t memory_bytes = cpu_host_memory_bytes();
  cpu = (Device){
      .backend = &cpu_backend,
      .properties = {.type = ZE_DEVICE_TYPE_CPU,
                     .flags = ZE_DEVICE_PROPERTY_FLAG_INTEGRATED,
                     .maxMemAllocSize = memory_bytes,
                     .maxHardwareContexts = UINT32_MAX,
                     .numThreadsPerEU = 1,
                     .physicalEUSimdWidth = extension.vector_bytes / sizeof(float),
                     .numSubslicesPerSlice = 1,
                     .numSlices = 1,
                     .timerResolution = 1,
                     .timestampValidBits = 64,
                     .uuid = {"lazytensor cpu"}},
      .compute = {.maxTotalGroupSize = 1,
                  .maxGroupSizeX = 1,
                  .maxGroupSizeY = 1,
                  .maxGroupSizeZ = 1,
                  .maxGroupCountX = UINT32_MAX,
                  .maxGroupCountY = UINT32_MAX,
                  .maxGroupCountZ = UINT32_MAX,
                  .maxSharedLocalMemory = CPU_PRIVATE_BYTES,
                  .numSubGroupSizes = 1,
                  .subGroupSizes = {1}},
      .module = {.spirvVersionSupported = ZE_MAKE_VERSION(1, 2),
                 .flags = ZE_DEVICE_MODULE_FLAG_FP16 | ZE_DEVICE_MODULE_FLAG_FP64 |
                          ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS,
                 .fp16flags = ieee_floats,
                 .fp32flags = ieee_floats,
                 .fp64flags = ieee_floats,
                 .maxArgumentsSize = MAX_ARGUMENT_BYTES},
      .memory_bytes = memory_bytes,
      .cache_bytes = extension.cache_bytes[2],
      .private_bytes = CPU_PRIVATE_BYTES,
      .code_identity = own_identity,
      .level_identities = level_identities,
      .loadable_levels = (int)level + 1,
      .takes_host_pointers = true,
  };
  cpu_host_name(cpu.properties.name, sizeof cpu.properties.name);
  devices[0] = &cpu;
  return 1;
}

static void describe(const Device *device, ze_device_properties_t *properties) {
  (void)device;
  properties->numEUsPerSubslice = cpu_pool_threads();
  void *wanted = driver_find_extension(properties->pNext, CPU_EXTENSION_STRUCTURE_TYPE);
  if (!wanted)
    wanted = driver_find_extension(properties->pNext, CPU_EXTENSION_FIRST_STRUCTURE_TYPE);
  if (wanted) driver_copy_properties(wanted, &extension, sizeof extension);
}

static ze_result_t compile(const Device *device, Bytes spirv, BuildOptions options, Text *body,
                           Text *log) {
  (void)device;
  CompileRequest request = {.spirv = spirv,
                            .options = options,
                            .kind = CODE_CPU,
                            .has_float64 = true,
                            .level =
                                options.other_level ? (CpuLevel)options.other_level - 1 : level,
                            .has_vnni = !options.other_level && extension.has_byte_dots,
                            .has_slow_gathers = !options.other_level && cpu_host_has_slow_gathers(),
                            .bfloat16 = options.other_level ? CPU_BFLOAT16_NONE : bfloat16};
  return compiler_run(&request, body, log);
}

const Backend cpu_backend = {
    .discover = discover,
    .describe = describe,
    .allocate = cpu_memory_allocate,
    .release = cpu_memory_release,
    .compile = compile,
    .load = cpu_program_load,
    .unload = cpu_program_unload,
    .open_stream = cpu_open_stream,
    .close_stream = cpu_close_stream,
    .submit = cpu_submit,
    .poll_stream = cpu_poll_stream,
    .poll_event = cpu_poll_event,
    .resume = cpu_resume,
};
