/* The devices that the Level Zero drivers offer, and the choice among them. */
#pragma once

#include "lazytensor.h"
#include "lowering/target.h"

/* Devices live as long as the process, so compare them by address. */
typedef struct lt_device lt_device;

/* Each returns a device that is ready for work, or NULL with the thread's error set. */
lt_device *device_default(void);
lt_device *device_find(const char *name); /* "cpu", "gpu", "gpu:1" */
lt_device *device_cpu(void);

const char *device_name(const lt_device *device);
const Target *device_target(const lt_device *device);

/* Whether the host can touch the device's buffers, and the device any memory of the host. */
bool device_is_host(const lt_device *device);

/* The devices found so far, without looking for more. NULL past the last. */
lt_device *device_at(size_t index);
