/* Turns the properties that a driver reports into a device's kind, target and code identity. */
#include "runtime/device_state.h"
#include "support/error.h"
#include "support/integers.h"
#include "support/settings.h"

#include <string.h>

enum { MAX_QUEUE_GROUPS = 16 };

static Target cpu_target(const ze_device_properties_t *general, const CpuExtensionProperties *cpu) {
  /* The setting reaches the driver only later. */
  int64_t threads = settings_number(SETTING_NUM_THREADS);
  Target target = {.kind = TARGET_CPU,
                   .local_bytes = (int64_t)cpu->private_bytes,
                   .vector_bytes = cpu->vector_bytes,
                   .vector_registers = cpu->vector_registers,
                   .has_mask_registers = cpu->has_mask_registers,
                   .has_byte_dots = cpu->has_byte_dots,
                   .has_bfloat16_dots = cpu->has_bfloat16_dots,
                   .has_spare_adders = cpu->has_spare_adders,
                   .has_half_width_units = cpu->has_half_width_units,
                   .is_intel = cpu->is_intel,
                   .thread_hint = max_i64(threads, general->numEUsPerSubslice)};
  for (size_t level = 0; level < COUNT_OF(target.cache_bytes); level++)
    target.cache_bytes[level] = (int64_t)cpu->cache_bytes[level];
  return target;
}

static Target gpu_target(const ze_device_properties_t *general,
                         const ze_device_compute_properties_t *compute) {
  Target target = {.kind = TARGET_GPU,
                   .local_bytes = compute->maxSharedLocalMemory,
                   .max_group_size = min_i64(compute->maxTotalGroupSize, compute->maxGroupSizeX),
                   .max_group_count = {compute->maxGroupCountX, compute->maxGroupCountY,
                                       compute->maxGroupCountZ},
                   .subgroup_size = 1,
                   .compute_units =
                       max_i64(1, (int64_t)general->numSlices * general->numSubslicesPerSlice)};
  for (uint32_t i = 0; i < min_i64(compute->numSubGroupSizes, ZE_SUBGROUPSIZE_COUNT); i++)
    if (i == 0 || compute->subGroupSizes[i] < target.subgroup_size)
      target.subgroup_size = compute->subGroupSizes[i];
  return target;
}

static lt_status find_compute_queues(lt_device *device) {
  ze_command_queue_group_properties_t groups[MAX_QUEUE_GROUPS] = {0};
  for (size_t i = 0; i < MAX_QUEUE_GROUPS; i++)
    groups[i].stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES;
  uint32_t count = MAX_QUEUE_GROUPS;
  if (DEVICE_CALL(device, DeviceGetCommandQueueGroupProperties, device->handle, &count, groups))
    return error_status();
  for (uint32_t i = 0; i < min_i64(count, MAX_QUEUE_GROUPS); i++) {
    device->compute_ordinal = i;
    if (groups[i].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE) return LT_OK;
  }
  return error_set(LT_ERROR_UNSUPPORTED, "it has no compute queue");
}

/* The bundled driver begins the names of its other devices with their kind. */
static void choose_kind(lt_device *device) {
  const char *name = device->properties.name;
  if (device->target.kind == TARGET_CPU)
    name = "cpu";
  else if (!device->driver->enable_devices)
    name = "gpu";
  snprintf(device->kind, sizeof device->kind, "%.*s", (int)strcspn(name, " :"), name);
}

static Hash code_identity(const lt_device *device, const ze_device_module_properties_t *module,
                          const CpuExtensionProperties *cpu) {
  const ze_driver_properties_t *driver = &device->driver->properties;
  uint32_t numbers[] = {driver->driverVersion, device->properties.vendorId,
                        device->properties.deviceId};
  Hash parts[] = {
      hash_bytes(numbers, sizeof numbers),
      hash_bytes(&module->nativeKernelSupported, sizeof module->nativeKernelSupported),
      hash_bytes(cpu->code_identity, strnlen(cpu->code_identity, sizeof cpu->code_identity)),
      hash_bytes(device->kind, strlen(device->kind)),
      hash_bytes(&device->target, TARGET_HASHED_BYTES),
  };
  return hash_bytes(parts, sizeof parts);
}

lt_status device_read_properties(lt_device *device) {
  CpuExtensionProperties cpu = {CPU_EXTENSION_STRUCTURE_TYPE};
  ze_device_compute_properties_t compute = {ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES};
  ze_device_module_properties_t module = {ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES};
  ze_device_properties_t *general = &device->properties;
  *general = (ze_device_properties_t){ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES,
                                      device->driver->enable_devices ? &cpu : NULL};
  lt_status status = DEVICE_CALL(device, DeviceGetProperties, device->handle, general);
  general->pNext = NULL;
  general->name[sizeof general->name - 1] = '\0';
  if (status != LT_OK) return status;
  if (!cpu.vector_bytes && general->type != ZE_DEVICE_TYPE_GPU)
    return error_set(LT_ERROR_UNSUPPORTED, "it is not a GPU");
  if (DEVICE_CALL(device, DeviceGetComputeProperties, device->handle, &compute) ||
      DEVICE_CALL(device, DeviceGetModuleProperties, device->handle, &module) ||
      find_compute_queues(device))
    return error_status();
  if (!module.spirvVersionSupported)
    return error_set(LT_ERROR_UNSUPPORTED, "it does not take SPIR-V");

  device->target = cpu.vector_bytes ? cpu_target(general, &cpu) : gpu_target(general, &compute);
  device->target.has_float64 = (module.flags & ZE_DEVICE_MODULE_FLAG_FP64) != 0;
  device->target.max_argument_bytes = module.maxArgumentsSize;
  choose_kind(device);
  device->code_identity = code_identity(device, &module, &cpu);
  return LT_OK;
}
