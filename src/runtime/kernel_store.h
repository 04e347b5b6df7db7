/* Native binaries on disk: where the store is, and what its keys cover. */
#pragma once

#include "cache/disk_store.h"
#include "runtime/device.h"

/* Opens the store that the settings name. Returns false if it is off or cannot be used, and logs
 * why. Close it either way. */
bool kernel_store_open(DiskStore *store);

/* `structure` is the hash of a kernel_key. */
Hash kernel_store_key(const lt_device *device, Hash structure);

/* The store's folder and size, or why it is not used. */
void kernel_store_write_report(Text *text);
lt_status kernel_store_clear(void);
