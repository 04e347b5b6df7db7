/* Kernels: the arguments and the group size that the next launch captures. */
#include "driver/driver.h"
#include "support/integers.h"
#include "support/memory.h"

/* That of the widest type, a vector of 16 doubles. */
enum { LOCAL_ARGUMENT_ALIGNMENT = 128 };

static const KernelInfo *find_kernel(const Binary *binary, const char *name) {
  for (uint32_t i = 0; i < binary->kernel_count; i++)
    if (strcmp(binary->kernels[i].name, name) == 0) return &binary->kernels[i];
  return NULL;
}

static ze_result_t create(Module *module, const ze_kernel_desc_t *description, Kernel **created) {
  const KernelInfo *info = find_kernel(&module->binary, description->pKernelName);
  if (!info)
    return driver_fail(ZE_RESULT_ERROR_INVALID_KERNEL_NAME, "the module has no kernel %s",
                       description->pKernelName);
  size_t head =
      (size_t)round_up((int64_t)(sizeof(Kernel) + info->argument_count * sizeof(GivenArgument)),
                       sizeof(max_align_t));
  Kernel *kernel = memory_allocate_zeroed(1, head + info->argument_bytes);
  if (!kernel) return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  kernel->module = module;
  kernel->info = info;
  kernel->arguments = (char *)kernel + head;
  kernel->unset_count = kernel->argument_count = info->argument_count;
  for (uint32_t i = 0; i < info->argument_count; i++) {
    const ArgumentInfo *argument = &info->arguments[i];
    kernel->given[i].offset =
        argument->kind == ARGUMENT_LOCAL ? ARGUMENT_HAS_NO_VALUE : argument->offset;
  }
  kernel->local_bytes = info->local_bytes;
  for (int axis = 0; axis < 3; axis++)
    kernel->group_size[axis] = (uint32_t)max_i64(info->required_group_size[axis], 1);
  *created = kernel;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy(Kernel *kernel) {
  memory_free(kernel);
  return ZE_RESULT_SUCCESS;
}

static void mark_as_set(Kernel *kernel, uint32_t index, size_t size) {
  kernel->unset_count -= kernel->given[index].size == 0;
  kernel->given[index].size = (uint32_t)size;
}

/* Local arguments lie one after another, behind the kernel's own local arrays. */
static void place_local_arguments(Kernel *kernel) {
  const KernelInfo *info = kernel->info;
  int64_t end = info->local_bytes;
  for (uint32_t i = 0; i < info->argument_count; i++) {
    if (info->arguments[i].kind != ARGUMENT_LOCAL) continue;
    int64_t offset = round_up(end, LOCAL_ARGUMENT_ALIGNMENT);
    memcpy(kernel->arguments + info->arguments[i].offset, &offset, sizeof offset);
    end = offset + kernel->given[i].size;
  }
  kernel->local_bytes = (uint32_t)min_i64(end, UINT32_MAX);
}

__attribute__((noinline)) static ze_result_t set_any_argument(Kernel *kernel, uint32_t index,
                                                              size_t size, const void *value) {
  const KernelInfo *info = kernel->info;
  if (index >= info->argument_count)
    return driver_fail(ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX,
                       "kernel %s has no argument %u", info->name, index);
  const ArgumentInfo *argument = &info->arguments[index];
  bool is_local = argument->kind == ARGUMENT_LOCAL;
  if (is_local ? value || size == 0 || size > UINT32_MAX : size != argument->size)
    return driver_fail(ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
                       "argument %u of kernel %s cannot be these %zu bytes", index, info->name,
                       size);
  mark_as_set(kernel, index, size);
  if (is_local)
    place_local_arguments(kernel);
  else if (value)
    memcpy(kernel->arguments + argument->offset, value, size);
  else
    memset(kernel->arguments + argument->offset, 0, size);
  return ZE_RESULT_SUCCESS;
}

/* A launch may follow a hundred of these, nearly all of which replace 4 or 8 bytes. That case
 * reads only the kernel's own block, since earlier launches push all else out of the cache. */
static ze_result_t set_argument(Kernel *kernel, uint32_t index, size_t size, const void *value) {
  if (index < kernel->argument_count && value && size == kernel->given[index].size &&
      kernel->given[index].offset != ARGUMENT_HAS_NO_VALUE) {
    char *slot = kernel->arguments + kernel->given[index].offset;
    if (size == sizeof(uint64_t)) {
      memcpy(slot, value, sizeof(uint64_t));
      return ZE_RESULT_SUCCESS;
    }
    if (size == sizeof(uint32_t)) {
      memcpy(slot, value, sizeof(uint32_t));
      return ZE_RESULT_SUCCESS;
    }
  }
  return set_any_argument(kernel, index, size, value);
}

static ze_result_t set_group_size(Kernel *kernel, uint32_t x, uint32_t y, uint32_t z) {
  const ze_device_compute_properties_t *limits = &kernel->module->device->compute;
  const uint32_t size[3] = {x, y, z}, *required = kernel->info->required_group_size;
  bool fits = x && y && z && x <= limits->maxGroupSizeX && y <= limits->maxGroupSizeY &&
              z <= limits->maxGroupSizeZ && (uint64_t)x * y * z <= limits->maxTotalGroupSize;
  if (!fits || (required[0] && memcmp(size, required, sizeof size) != 0))
    return driver_fail(ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION,
                       "kernel %s cannot run in groups of %u x %u x %u", kernel->info->name, x, y,
                       z);
  memcpy(kernel->group_size, size, sizeof size);
  return ZE_RESULT_SUCCESS;
}

static uint32_t largest_divisor(uint32_t number, uint32_t limit) {
  while (number % limit)
    limit--;
  return limit;
}

static ze_result_t suggest_group_size(Kernel *kernel, uint32_t global_x, uint32_t global_y,
                                      uint32_t global_z, uint32_t *x, uint32_t *y, uint32_t *z) {
  const uint32_t *required = kernel->info->required_group_size;
  if (!global_x || !global_y || !global_z)
    return driver_fail(ZE_RESULT_ERROR_INVALID_GLOBAL_WIDTH_DIMENSION, "the global size is 0");
  uint32_t limit = kernel->module->device->compute.maxGroupSizeX;
  *x = required[0] ? required[0] : largest_divisor(global_x, limit);
  *y = required[0] ? required[1] : 1;
  *z = required[0] ? required[2] : 1;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t set_indirect_access(Kernel *kernel, ze_kernel_indirect_access_flags_t flags) {
  kernel->indirect_access = flags;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t get_indirect_access(Kernel *kernel, ze_kernel_indirect_access_flags_t *flags) {
  *flags = kernel->indirect_access;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t get_properties(Kernel *kernel, ze_kernel_properties_t *properties) {
  const KernelInfo *info = kernel->info;
  const ze_device_compute_properties_t *limits = &kernel->module->device->compute;
  ze_kernel_properties_t ours = {
      .numKernelArgs = info->argument_count,
      .requiredGroupSizeX = info->required_group_size[0],
      .requiredGroupSizeY = info->required_group_size[1],
      .requiredGroupSizeZ = info->required_group_size[2],
      .maxSubgroupSize = limits->subGroupSizes[0],
      .maxNumSubgroups = limits->maxTotalGroupSize / limits->subGroupSizes[0],
      .localMemSize = kernel->local_bytes,
      .privateMemSize = info->private_bytes,
  };
  driver_copy_properties(properties, &ours, sizeof ours);
  return ZE_RESULT_SUCCESS;
}

static ze_result_t get_name(Kernel *kernel, size_t *size, char *name) {
  driver_string_query(size, name, kernel->info->name);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetKernelProcAddrTable(ze_api_version_t version, ze_kernel_dditable_t *pDdiTable) {
  if (!driver_serves(version)) return ZE_RESULT_ERROR_UNSUPPORTED_VERSION;
  pDdiTable->pfnCreate = create;
  pDdiTable->pfnDestroy = destroy;
  pDdiTable->pfnSetArgumentValue = set_argument;
  pDdiTable->pfnSetGroupSize = set_group_size;
  pDdiTable->pfnSuggestGroupSize = suggest_group_size;
  pDdiTable->pfnSetIndirectAccess = set_indirect_access;
  pDdiTable->pfnGetIndirectAccess = get_indirect_access;
  pDdiTable->pfnGetProperties = get_properties;
  pDdiTable->pfnGetName = get_name;
  return ZE_RESULT_SUCCESS;
}
