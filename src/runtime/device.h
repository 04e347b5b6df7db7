/* The devices that the Level Zero drivers offer, and the choice among them. */
#pragma once

#include "lazytensor.h"
#include "lowering/target.h"
#include "support/text.h"

/* Devices live as long as the process, so compare them by address. */
typedef struct lt_device lt_device;

enum { DEVICE_MAX_COUNT = 32 };

/* Each returns a device that is ready for work, or NULL with the thread's error set. */
lt_device *device_default(void);
lt_device *device_find(const char *name); /* "cpu", "gpu", "gpu:1" */
lt_device *device_cpu(void);

const char *device_name(const lt_device *device);
const Target *device_target(const lt_device *device);

/* Whether the host can touch the device's buffers, and the device any memory of the host. */
bool device_is_host(const lt_device *device);

/* Fails if the device is lost, or belongs to the parent process. */
lt_status device_check_health(const lt_device *device);

/* The devices found so far, without looking for more. NULL past the last. */
lt_device *device_at(size_t index);

/* The devices that can be opened, after looking for all that are not hidden. NULL past the last.
 * It cannot fail: see device_write_report. */
lt_device *device_usable_at(size_t index);

/* Each device, and why any driver was passed over. */
void device_write_report(Text *text);

/* Takes up new values of SETTING_DEVICE and SETTING_NUM_THREADS. */
void device_apply_settings(void);

/* Waits for the device's work, and frees the memory that it keeps for reuse. */
lt_status device_trim(lt_device *device);

/* Gives back every Level Zero object of the devices, so that a leak checker has none to count.
 * Nothing may be using them, and every buffer and kernel must have been released. */
void device_close_all(void);
