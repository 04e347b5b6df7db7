/* The Level Zero functions that the runtime calls, from the loader or straight from a driver. */
#pragma once

#include "extension/init_drivers.h"
#include "lazytensor.h"
#include "support/cancellation.h"

#include <level_zero/ze_ddi.h>
#include <stdatomic.h>

/* X(the dispatch table's name, its type's name, the slot, the function without "ze") */
#define LEVEL_ZERO_FUNCTIONS(X)                                                                    \
  X(Global, global, Init, Init)                                                                    \
  X(Driver, driver, Get, DriverGet)                                                                \
  X(Driver, driver, GetProperties, DriverGetProperties)                                            \
  X(Driver, driver, GetExtensionProperties, DriverGetExtensionProperties)                          \
  X(Driver, driver, GetExtensionFunctionAddress, DriverGetExtensionFunctionAddress)                \
  X(Device, device, Get, DeviceGet)                                                                \
  X(Device, device, GetProperties, DeviceGetProperties)                                            \
  X(Device, device, GetComputeProperties, DeviceGetComputeProperties)                              \
  X(Device, device, GetModuleProperties, DeviceGetModuleProperties)                                \
  X(Device, device, GetCommandQueueGroupProperties, DeviceGetCommandQueueGroupProperties)          \
  X(Context, context, CreateEx, ContextCreateEx)                                                   \
  X(Context, context, SystemBarrier, ContextSystemBarrier)                                         \
  X(Context, context, Destroy, ContextDestroy)                                                     \
  X(Mem, mem, AllocHost, MemAllocHost)                                                             \
  X(Mem, mem, AllocDevice, MemAllocDevice)                                                         \
  X(Mem, mem, Free, MemFree)                                                                       \
  X(CommandList, command_list, CreateImmediate, CommandListCreateImmediate)                        \
  X(CommandList, command_list, Reset, CommandListReset)                                            \
  X(CommandList, command_list, Destroy, CommandListDestroy)                                        \
  X(CommandList, command_list, AppendBarrier, CommandListAppendBarrier)                            \
  X(CommandList, command_list, AppendMemoryCopy, CommandListAppendMemoryCopy)                      \
  X(CommandList, command_list, AppendMemoryFill, CommandListAppendMemoryFill)                      \
  X(CommandList, command_list, AppendLaunchKernel, CommandListAppendLaunchKernel)                  \
  X(CommandList, command_list, AppendWriteGlobalTimestamp, CommandListAppendWriteGlobalTimestamp)  \
  X(EventPool, event_pool, Create, EventPoolCreate)                                                \
  X(EventPool, event_pool, Destroy, EventPoolDestroy)                                              \
  X(Event, event, Create, EventCreate)                                                             \
  X(Event, event, Destroy, EventDestroy)                                                           \
  X(Event, event, HostReset, EventHostReset)                                                       \
  X(Event, event, HostSignal, EventHostSignal)                                                     \
  X(Event, event, HostSynchronize, EventHostSynchronize)                                           \
  X(Event, event, QueryStatus, EventQueryStatus)                                                   \
  X(Module, module, Create, ModuleCreate)                                                          \
  X(Module, module, Destroy, ModuleDestroy)                                                        \
  X(Module, module, GetNativeBinary, ModuleGetNativeBinary)                                        \
  X(ModuleBuildLog, module_build_log, GetString, ModuleBuildLogGetString)                          \
  X(ModuleBuildLog, module_build_log, Destroy, ModuleBuildLogDestroy)                              \
  X(Kernel, kernel, Create, KernelCreate)                                                          \
  X(Kernel, kernel, Destroy, KernelDestroy)                                                        \
  X(Kernel, kernel, SetGroupSize, KernelSetGroupSize)                                              \
  X(Kernel, kernel, SetArgumentValue, KernelSetArgumentValue)

/* Handles that came through one table must never go through another. */
typedef struct LevelZero {
#define DECLARE(Table, table, slot, name) ze_pfn##name##_t name;
  LEVEL_ZERO_FUNCTIONS(DECLARE)
#undef DECLARE
  InitDrivers InitDrivers; /* NULL but in a loader of API 1.10 or later */
  bool is_loader;
} LevelZero;

/* Each fills the table. */
lt_status level_zero_open_loader(LevelZero *api);
lt_status level_zero_open_bundled(LevelZero *api);

/* Initialises what is behind the table. `count` is the room in `handles`, and then how many drivers
 * there are, at least one. On failure, call nothing more in the table. */
lt_status level_zero_list_drivers(const LevelZero *api, uint32_t *count,
                                  ze_driver_handle_t *handles);

/* Sets the thread's error for a failed call, and returns its status. `detail` may be empty. */
lt_status level_zero_error(ze_result_t result, const char *function, const char *detail);

/* For tests: the call that follows `count` more successes gives `result` without reaching the
 * driver; -1 disarms. Returns what was left of the previous count, as memory_fail_after does. */
int64_t level_zero_fail_after(int64_t count, ze_result_t result);

extern _Atomic int64_t level_zero_successes_left;
extern _Atomic ze_result_t level_zero_planned_failure;

static inline bool level_zero_failure_is_due(void) {
  return atomic_load_explicit(&level_zero_successes_left, memory_order_relaxed) >= 0 &&
         atomic_fetch_sub(&level_zero_successes_left, 1) == 0;
}

/* Every call that can fail goes through this. Those that destroy an object need not. */
#define LEVEL_ZERO_CALL(api, name, ...)                                                            \
  ({                                                                                               \
    DEFER_CANCELLATION();                                                                          \
    level_zero_failure_is_due() ? level_zero_planned_failure : (api)->name(__VA_ARGS__);           \
  })
