/* Opens a device for a test. Check runs each test in a process of its own. */
#include "tests/driver/rig.h"

#include "support/plugin.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_EVENTS = 64, MAX_OWNED = 1024 };

Rig rig;
ze_dditable_t ze;

static void fill_table(void *library, const char *name, void *table) {
  char symbol[64];
  snprintf(symbol, sizeof symbol, "zeGet%sProcAddrTable", name);
  ze_result_t (*get)(ze_api_version_t, void *) = dlsym(library, symbol);
  ck_assert_ptr_nonnull(get);
  ck_assert_int_eq(get(ZE_API_VERSION_CURRENT, table), ZE_RESULT_SUCCESS);
}

/* A newer loader fills in longer tables than our headers declare. */
#define FILL_TABLE(library, name)                                                                  \
  do {                                                                                             \
    void *slots[256] = {0};                                                                        \
    fill_table(library, #name, slots);                                                             \
    memcpy(&ze.name, slots, sizeof ze.name);                                                       \
  } while (0)

void rig_load(bool through_loader) {
  char path[PATH_MAX];
  ck_assert_int_eq(plugin_path("libze_lazytensor.so", path), LT_OK);
  setenv("ZE_ENABLE_ALT_DRIVERS", path, true);
  setenv("ZE_ENABLE_VALIDATION_LAYER", "1", true);
  setenv("ZE_ENABLE_PARAMETER_VALIDATION", "1", true);
  void *library = dlopen(through_loader ? "libze_loader.so.1" : path, RTLD_NOW);
  ck_assert_msg(library, "%s", dlerror());
  if (through_loader) {
    ze_pfnInit_t initialize = (ze_pfnInit_t)dlsym(library, "zeInit");
    ck_assert_int_eq(initialize(0), ZE_RESULT_SUCCESS);
  }
  FILL_TABLE(library, Global);
  FILL_TABLE(library, Driver);
  FILL_TABLE(library, Device);
  FILL_TABLE(library, Context);
  FILL_TABLE(library, CommandQueue);
  FILL_TABLE(library, CommandList);
  FILL_TABLE(library, Fence);
  FILL_TABLE(library, EventPool);
  FILL_TABLE(library, Event);
  FILL_TABLE(library, Module);
  FILL_TABLE(library, ModuleBuildLog);
  FILL_TABLE(library, Kernel);
  FILL_TABLE(library, Mem);
}

void *rig_extension(const char *name) {
  void *address = NULL;
  ck_assert_int_eq(ze.Driver.pfnGetExtensionFunctionAddress(rig.driver, name, &address), 0);
  return address;
}

ze_device_handle_t rig_find_device(const char *kind, int index) {
  OK(((CpuExtensionEnableDevices)rig_extension(CPU_EXTENSION_ENABLE_DEVICES))(kind));
  ze_device_handle_t devices[32];
  uint32_t count = COUNT_OF(devices);
  char name[64];
  snprintf(name, sizeof name, "%s %d", kind, index);
  OK(ze.Device.pfnGet(rig.driver, &count, devices));
  for (uint32_t i = 0; i < count; i++) {
    ze_device_properties_t properties = {ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
    OK(ze.Device.pfnGetProperties(devices[i], &properties));
    if (strcmp(kind, "cpu") == 0 ? properties.type == ZE_DEVICE_TYPE_CPU
                                 : strncmp(properties.name, name, strlen(name)) == 0)
      return devices[i];
  }
  ck_abort_msg("there is no device %s", name);
}

static struct {
  ze_result_t (*destroy)(void *object);
  void *object;
} owned[MAX_OWNED];
static int owned_count;

static void *own(void *destroy, void *object) {
  ck_assert_int_lt(owned_count, MAX_OWNED);
  owned[owned_count].destroy = destroy;
  return owned[owned_count++].object = object;
}

static void destroy_owned(void) {
  while (owned_count--)
    owned[owned_count].destroy(owned[owned_count].object);
}

ze_command_list_handle_t rig_immediate_list(void) {
  return rig_immediate_list_of(ZE_COMMAND_QUEUE_PRIORITY_NORMAL);
}

ze_command_list_handle_t rig_immediate_list_of(ze_command_queue_priority_t priority) {
  ze_command_queue_desc_t description = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                         .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
                                         .priority = priority};
  ze_command_list_handle_t list;
  OK(ze.CommandList.pfnCreateImmediate(rig.context, rig.device, &description, &list));
  return own(ze.CommandList.pfnDestroy, list);
}

ze_command_list_handle_t rig_regular_list(void) {
  ze_command_list_desc_t description = {ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC};
  ze_command_list_handle_t list;
  OK(ze.CommandList.pfnCreate(rig.context, rig.device, &description, &list));
  return own(ze.CommandList.pfnDestroy, list);
}

void rig_open(const char *kind, bool through_loader) {
  uint32_t one = 1;
  rig_load(through_loader);
  ck_assert_int_eq(ze.Global.pfnInit(0), ZE_RESULT_SUCCESS);
  ck_assert_int_eq(ze.Driver.pfnGet(&one, &rig.driver), ZE_RESULT_SUCCESS);
  rig.last_error = (CpuExtensionLastError)rig_extension(CPU_EXTENSION_LAST_ERROR);
  rig.device = rig_find_device(kind, 0);
  atexit(destroy_owned);

  ze_context_desc_t context = {ZE_STRUCTURE_TYPE_CONTEXT_DESC};
  OK(ze.Context.pfnCreate(rig.driver, &context, &rig.context));
  own(ze.Context.pfnDestroy, rig.context);
  ze_event_pool_desc_t pool = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
                               .flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE, MAX_EVENTS};
  OK(ze.EventPool.pfnCreate(rig.context, &pool, 0, NULL, &rig.events));
  own(ze.EventPool.pfnDestroy, rig.events);
  ze_command_queue_desc_t queue = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC};
  OK(ze.CommandQueue.pfnCreate(rig.context, rig.device, &queue, &rig.queue));
  own(ze.CommandQueue.pfnDestroy, rig.queue);
  rig.list = rig_immediate_list();
}

void rig_open_setup(int setup) {
  static const char *const kinds[RIG_SETUPS / 2] = {"cpu", "strict", "strict-fp64"};
  rig_open(kinds[setup / 2], setup % 2);
}

static ze_result_t free_memory(void *address) {
  return ze.Mem.pfnFree(rig.context, address);
}

static const ze_device_mem_alloc_desc_t on_device = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};

void *rig_shared(size_t bytes) {
  ze_host_mem_alloc_desc_t on_host = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
  void *address;
  OK(ze.Mem.pfnAllocShared(rig.context, &on_device, &on_host, bytes, 0, rig.device, &address));
  return own(free_memory, memset(address, 0, bytes));
}

void *rig_device_memory(size_t bytes) {
  void *address;
  OK(ze.Mem.pfnAllocDevice(rig.context, &on_device, bytes, 0, rig.device, &address));
  return own(free_memory, address);
}

ze_event_handle_t rig_event(void) {
  ze_event_desc_t description = {ZE_STRUCTURE_TYPE_EVENT_DESC, .index = rig.event_count++,
                                 ZE_EVENT_SCOPE_FLAG_HOST, ZE_EVENT_SCOPE_FLAG_HOST};
  ze_event_handle_t event;
  OK(ze.Event.pfnCreate(rig.events, &description, &event));
  return own(ze.Event.pfnDestroy, event);
}

ze_kernel_handle_t rig_kernel_of(ze_module_handle_t module) {
  ze_kernel_desc_t description = {ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "k"};
  ze_kernel_handle_t kernel;
  OK(ze.Kernel.pfnCreate(own(ze.Module.pfnDestroy, module), &description, &kernel));
  return own(ze.Kernel.pfnDestroy, kernel);
}

void rig_launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel, uint32_t groups) {
  ze_group_count_t count = {groups, 1, 1};
  OK(ze.CommandList.pfnAppendLaunchKernel(list, kernel, &count, NULL, 0, NULL));
}

void rig_barrier(ze_command_list_handle_t list) {
  OK(ze.CommandList.pfnAppendBarrier(list, NULL, 0, NULL));
}

void rig_copy(ze_command_list_handle_t list, void *to, const void *from, size_t bytes) {
  OK(ze.CommandList.pfnAppendMemoryCopy(list, to, from, bytes, NULL, 0, NULL));
}

ze_result_t rig_finish(void) {
  static ze_event_handle_t done;
  if (!done) done = rig_event();
  OK(ze.Event.pfnHostReset(done));
  ze_result_t result = ze.CommandList.pfnAppendBarrier(rig.list, done, 0, NULL);
  return result == ZE_RESULT_SUCCESS ? ze.Event.pfnHostSynchronize(done, UINT64_MAX) : result;
}

ze_result_t rig_run(ze_kernel_handle_t kernel, uint32_t groups, void *const *pointers, int count) {
  for (int i = 0; i < count; i++)
    SET_ARGUMENT(kernel, i, pointers[i]);
  rig_launch(rig.list, kernel, groups);
  return rig_finish();
}
