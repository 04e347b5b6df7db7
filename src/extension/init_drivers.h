/* zeInitDrivers, of API 1.10, for the runtime and the driver. The oldest headers that they build
 * with lack it. */
#pragma once

#include <level_zero/ze_api.h>

enum { INIT_DRIVERS_STRUCTURE_TYPE = 0x00020021, INIT_DRIVERS_GPU = 1 };

#define INIT_DRIVERS_VERSION ZE_MAKE_VERSION(1, 10)
#define INIT_DRIVERS_ALL UINT32_MAX

typedef struct InitDriversDescription {
  uint32_t stype;
  const void *pNext;
  uint32_t flags;
} InitDriversDescription;

typedef ze_result_t (*InitDrivers)(uint32_t *count, ze_driver_handle_t *drivers,
                                   InitDriversDescription *description);

/* ze_global_dditable_t from that version on. */
typedef struct InitDriversTable {
  ze_result_t (*init)(ze_init_flags_t flags);
  InitDrivers init_drivers;
} InitDriversTable;
