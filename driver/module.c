/* Modules. SPIR-V is compiled to a native binary, so fresh and cached code load the same way. */
#include "driver/build_log.h"
#include "driver/context.h"
#include "driver/cpu/host.h"
#include "support/integers.h"
#include "support/memory.h"

/* One more than CPU_LEVEL_COUNT if the flag names no level. */
static int parse_level(const char *flags) {
  const char *name = strstr(flags, CPU_EXTENSION_LEVEL_FLAG);
  if (!name) return 0;
  name += strlen(CPU_EXTENSION_LEVEL_FLAG);
  size_t length = strcspn(name, " ");
  int level = 0;
  while (level < CPU_LEVEL_COUNT && (strlen(cpu_level_name(level)) != length ||
                                     strncmp(name, cpu_level_name(level), length) != 0))
    level++;
  return level + 1;
}

static BuildOptions parse_flags(const char *flags) {
  if (!flags) return (BuildOptions){0};
  return (BuildOptions){
      .wants_assembly = strstr(flags, CPU_EXTENSION_ASSEMBLY_FLAG),
      .wants_gpu_math = strstr(flags, CPU_EXTENSION_GPU_MATH_FLAG),
      .has_exact_division = strstr(flags, "-ze-fp32-correctly-rounded-divide-sqrt"),
      .has_large_buffers = strstr(flags, "-ze-opt-greater-than-4GB-buffer-required"),
      .other_level = parse_level(flags),
  };
}

static ze_result_t obtain_binary(Module *module, const ze_module_desc_t *description, Text *log) {
  const Device *device = module->device;
  Bytes input = {(const char *)description->pInputModule, description->inputSize};
  if (input.size == 0) return driver_fail(ZE_RESULT_ERROR_INVALID_SIZE, "the module is empty");
  if (description->format == ZE_MODULE_FORMAT_NATIVE) {
    text_append(&module->binary.sealed, input.data, input.size);
    return ZE_RESULT_SUCCESS;
  }
  if (description->pConstants && description->pConstants->numConstants)
    return driver_fail(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE, "constants cannot be specialized");
  BuildOptions options = parse_flags(description->pBuildFlags);
  if (options.other_level && (!device->level_identities || options.other_level > CPU_LEVEL_COUNT))
    return driver_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "the device has no such level");
  const char *identity = options.other_level ? device->level_identities[options.other_level - 1]
                                             : device->code_identity;
  Text body = {0};
  ze_result_t result = device->backend->compile(device, input, options, &body, log);
  if (body.failed) result = ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  if (result == ZE_RESULT_SUCCESS)
    binary_seal(&module->binary.sealed, identity, options.has_large_buffers,
                (Bytes){body.data, body.length});
  text_free(&body);
  return result;
}

static ze_result_t check_limits(const Device *device, const KernelInfo *kernel) {
  const uint32_t *group = kernel->required_group_size;
  uint64_t items = (uint64_t)group[0] * group[1];
  const struct {
    const char *what;
    uint64_t needed, limit;
  } limits[] = {
      {"bytes of arguments", kernel->argument_bytes, device->module.maxArgumentsSize},
      {"bytes of local memory", kernel->local_bytes, device->compute.maxSharedLocalMemory},
      {"bytes of private memory", kernel->private_bytes, device->private_bytes},
      {"items in a work-group", items > UINT32_MAX ? items : items * group[2],
       device->compute.maxTotalGroupSize},
  };
  for (size_t i = 0; i < COUNT_OF(limits); i++)
    if (limits[i].needed > limits[i].limit)
      return driver_fail(ZE_RESULT_ERROR_MODULE_BUILD_FAILURE,
                         "kernel %s needs %lu %s, and the device allows %lu", kernel->name,
                         limits[i].needed, limits[i].what, limits[i].limit);
  return ZE_RESULT_SUCCESS;
}

static const char *identity_for(const Device *device, const Binary *binary) {
  for (int level = 0; level < device->loadable_levels; level++)
    if (binary_has_identity(binary, device->level_identities[level]))
      return device->level_identities[level];
  return device->code_identity;
}

static ze_result_t build(Module *module, const ze_module_desc_t *description, Text *log) {
  ze_result_t result = context_status(module->context);
  if (result == ZE_RESULT_SUCCESS) result = obtain_binary(module, description, log);
  if (result != ZE_RESULT_SUCCESS) return result;
  if (module->binary.sealed.failed) return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  if (parse_flags(description->pBuildFlags).other_level) return ZE_RESULT_SUCCESS;
  result = binary_parse(&module->binary, identity_for(module->device, &module->binary));
  for (uint32_t i = 0; result == ZE_RESULT_SUCCESS && i < module->binary.kernel_count; i++)
    result = check_limits(module->device, &module->binary.kernels[i]);
  if (result == ZE_RESULT_SUCCESS) result = module->device->backend->load(module);
  module->is_loaded = result == ZE_RESULT_SUCCESS;
  return result;
}

static void free_unloaded(Module *module) {
  if (module) binary_free(&module->binary);
  memory_free(module);
}

static ze_result_t destroy(Module *module) {
  if (module->users)
    return driver_fail(ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE, "a launch in flight uses the module");
  if (module->is_loaded) module->device->backend->unload(module);
  free_unloaded(module);
  return ZE_RESULT_SUCCESS;
}

static ze_result_t create(Context *context, Device *device, const ze_module_desc_t *description,
                          Module **created, BuildLog **build_log) {
  Text log = {0};
  ze_result_t result = ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  Module *module = memory_allocate(sizeof *module);
  if (module) {
    *module = (Module){context, device};
    result = build(module, description, &log);
  }
  if (result == ZE_RESULT_SUCCESS) {
    *created = module;
  } else {
    text_printf(&log, "%s", error_message());
    free_unloaded(module);
  }
  if (build_log && !(*build_log = build_log_create(&log)) && result == ZE_RESULT_SUCCESS) {
    destroy(module);
    *created = NULL;
    result = ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  }
  text_free(&log);
  return result;
}

static ze_result_t get_native_binary(Module *module, size_t *size, uint8_t *bytes) {
  const Text *sealed = &module->binary.sealed;
  driver_bytes_query(size, bytes, (Bytes){sealed->data, sealed->length});
  return ZE_RESULT_SUCCESS;
}

static ze_result_t get_kernel_names(Module *module, uint32_t *count, const char **names) {
  uint32_t wanted = driver_count_query(count, names, module->binary.kernel_count);
  for (uint32_t i = 0; i < wanted; i++)
    names[i] = module->binary.kernels[i].name;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t get_properties(Module *module, ze_module_properties_t *properties) {
  (void)module;
  properties->flags = 0;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetModuleProcAddrTable(ze_api_version_t version, ze_module_dditable_t *pDdiTable) {
  if (!driver_serves(version)) return ZE_RESULT_ERROR_UNSUPPORTED_VERSION;
  pDdiTable->pfnCreate = create;
  pDdiTable->pfnDestroy = destroy;
  pDdiTable->pfnGetNativeBinary = get_native_binary;
  pDdiTable->pfnGetKernelNames = get_kernel_names;
  pDdiTable->pfnGetProperties = get_properties;
  return ZE_RESULT_SUCCESS;
}
