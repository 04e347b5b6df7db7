/* Builds modules, and frees them once their launches are done. */
#include "runtime/executable.h"

#include "runtime/portable.h"
#include "support/cancellation.h"
#include "support/error.h"
#include "support/memory.h"

#include <string.h>

const char *executable_build_flags(const lt_device *device) {
  /* Sizes are not in a kernel's key, so any kernel may meet a buffer of over 4 GB. */
  return device_is_host(device)
             ? ""
             : "-ze-opt-greater-than-4GB-buffer-required -ze-fp32-correctly-rounded-divide-sqrt";
}

static Instance *create_instance(const Executable *executable) {
  Instance *instance = memory_allocate_zeroed(
      1, sizeof *instance + (size_t)executable->argument_count * sizeof *instance->arguments);
  ze_kernel_desc_t kernel = {ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = KERNEL_ENTRY_POINT};
  if (!instance || DEVICE_CALL(executable->device, KernelCreate, executable->module, &kernel,
                               &instance->kernel) == LT_OK)
    return instance;
  memory_free(instance);
  return NULL;
}

static void free_instance(const LevelZero *api, Instance *instance) {
  if (api && instance) api->KernelDestroy(instance->kernel);
  memory_free(instance);
}

lt_status executable_prepare(Executable *executable, int32_t queue) {
  if (!executable->others) {
    Instance **made = memory_allocate_zeroed(WORK_MAX_QUEUES, sizeof *made), **none = NULL;
    if (!made) return LT_ERROR_MEMORY;
    if (!atomic_compare_exchange_strong(&executable->others, &none, made)) memory_free(made);
  }
  Instance **instance = &executable->others[queue];
  return *instance || (*instance = create_instance(executable)) ? LT_OK : error_status();
}

static void free_executable(Deferred *deferred) {
  DEFER_CANCELLATION();
  Executable *executable = (Executable *)((char *)deferred - offsetof(Executable, deferred));
  const LevelZero *api = device_api_for_freeing(executable->device);
  free_instance(api, executable->first);
  for (int i = 0; executable->others && i < WORK_MAX_QUEUES; i++)
    free_instance(api, executable->others[i]);
  memory_free(executable->others);
  if (api && executable->module) api->ModuleDestroy(executable->module);
  memory_free(executable);
}

static void destroy(CacheEntry *entry) {
  Executable *executable = (Executable *)entry;
  executable->deferred.ticket = ticket_load(&executable->last_use);
  work_defer(executable->device, &executable->deferred);
}

static void read_log(const LevelZero *api, ze_module_build_log_handle_t log, Text *text) {
  size_t bytes = 0;
  if (api->ModuleBuildLogGetString(log, &bytes, NULL) != ZE_RESULT_SUCCESS) return;
  char *string = memory_allocate_zeroed(bytes + 1, 1);
  if (string && api->ModuleBuildLogGetString(log, &bytes, string) == ZE_RESULT_SUCCESS)
    text_append(text, string, strlen(string));
  memory_free(string);
}

static lt_status build_module(Executable *executable, const Code *code, Text *assembly) {
  lt_device *device = executable->device;
  const LevelZero *api = device->driver->api;
  if (!device->driver->enable_devices) assembly = NULL; /* only the bundled driver has the flag */
  char flags[256];
  snprintf(flags, sizeof flags, "%s%s%s%s", executable_build_flags(device),
           assembly ? " " CPU_EXTENSION_ASSEMBLY_FLAG : "",
           code->other_target ? " " CPU_EXTENSION_LEVEL_FLAG : "",
           code->other_target ? portable_name(code->other_target).text : "");
  ze_module_desc_t description = {ZE_STRUCTURE_TYPE_MODULE_DESC, .format = code->format,
                                  .inputSize = code->count, .pInputModule = code->bytes,
                                  .pBuildFlags = flags};
  ze_module_build_log_handle_t log = NULL;
  lt_status status = DEVICE_CALL(device, ModuleCreate, device->context, device->handle,
                                 &description, &executable->module, &log);
  if (status != LT_OK) executable->module = NULL;
  if (!log) return status;
  Text complaint = {0};
  if (status == LT_OK && assembly) read_log(api, log, assembly);
  if (status != LT_OK && !device->driver->last_error) read_log(api, log, &complaint);
  if (complaint.length) error_set(status, "%s: %s", error_message(), text_string(&complaint));
  text_free(&complaint);
  api->ModuleBuildLogDestroy(log);
  return status;
}

/* A CPU's work may be another thread's, and take long, so only a GPU's is waited for. */
static bool make_room(lt_device *device) {
  return device_is_host(device) ? pool_reclaim(device) : device_trim(device) == LT_OK;
}

/* After a failure it can be called again. */
static lt_status load(Executable *executable, const Code *code, Text *assembly) {
  if (!executable->module && build_module(executable, code, assembly) != LT_OK)
    return error_status();
  return code->other_target || (executable->first = create_instance(executable)) ? LT_OK
                                                                                 : error_status();
}

Executable *executable_create(lt_device *device, const Code *code, const char *name,
                              int32_t argument_count, Text *assembly) {
  Executable *executable = memory_allocate_zeroed(1, sizeof *executable);
  if (!executable) return NULL;
  executable->entry.destroy = destroy;
  executable->entry.bytes = (int64_t)code->count;
  executable->deferred.run = free_executable;
  executable->device = device;
  executable->argument_count = argument_count;
  snprintf(executable->name, sizeof executable->name, "%s", name);
  lt_status status = load(executable, code, assembly);
  if (status == LT_ERROR_MEMORY && make_room(device)) status = load(executable, code, assembly);
  if (status == LT_OK) return executable;
  free_executable(&executable->deferred);
  return NULL;
}

void *executable_binary(const Executable *executable, size_t *bytes) {
  lt_device *device = executable->device;
  *bytes = 0;
  if (DEVICE_CALL(device, ModuleGetNativeBinary, executable->module, bytes, NULL)) return NULL;
  uint8_t *binary = memory_allocate(*bytes);
  if (binary &&
      DEVICE_CALL(device, ModuleGetNativeBinary, executable->module, bytes, binary) == LT_OK)
    return binary;
  memory_free(binary);
  return NULL;
}
