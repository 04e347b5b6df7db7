/* Chooses a device by name or by default, opens it on first use, and minds its health. */
#include "metrics/log.h"
#include "runtime/discovery.h"
#include "support/cancellation.h"
#include "support/error.h"

#include <stdlib.h>
#include <string.h>

static Lock lock; /* serialises discovery and opening */
static lt_device *_Atomic default_device;

const char *device_name(const lt_device *device) {
  return device->name;
}

const Target *device_target(const lt_device *device) {
  return &device->target;
}

bool device_is_host(const lt_device *device) {
  return device->target.kind == TARGET_CPU;
}

lt_status device_fail(lt_device *device, ze_result_t result, const char *function) {
  if (result == ZE_RESULT_ERROR_DEVICE_LOST || result == ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET)
    device->health = DEVICE_LOST;
  CpuExtensionLastError last_error = device->driver->last_error;
  level_zero_error(result, function, last_error ? last_error() : "");
  return error_prefix(device->name);
}

lt_status device_check_health(const lt_device *device) {
  if (device->health == DEVICE_WELL) return LT_OK;
  if (device->health == DEVICE_LOST)
    return error_set(LT_ERROR_DEVICE, "%s: the device was lost, and its tensors with it",
                     device->name);
  return error_set(LT_ERROR_STATE,
                   "%s cannot be used in the child of a fork: use the device \"cpu\" there, or "
                   "start the child with spawn",
                   device->name);
}

/* The child gets a copy of the host's buffers, so nothing may be writing them. */
static void finish_host_work(void) {
  lt_device *device;
  for (size_t i = 0; (device = device_at(i)); i++)
    if (device->is_open && device_is_host(device)) work_finish(device);
}

static void disown_gpus(void) {
  lt_device *device;
  for (size_t i = 0; (device = device_at(i)); i++)
    if (!device_is_host(device)) device->health = DEVICE_FORKED;
}

__attribute__((constructor)) static void set_fork_hooks(void) {
  fork_set_hooks(finish_host_work, disown_gpus);
}

static void close_device(lt_device *device) {
  const LevelZero *api = device_api_for_freeing(device);
  work_close(device);
  if (api && device->context) api->ContextDestroy(device->context);
  device->context = NULL;
  device->is_open = false;
}

/* It takes nothing of the device yet, so listing is cheap: a CUDA context, which takes hundreds of
 * megabytes, comes with the first queue or allocation. */
static lt_status open_device(lt_device *device) {
  if (device_check_health(device) != LT_OK) return error_status();
  if (device->is_open) return LT_OK;
  ze_context_desc_t description = {ZE_STRUCTURE_TYPE_CONTEXT_DESC};
  /* In a context of all devices, a driver would have to pin host memory for each of them. */
  if (DEVICE_CALL(device, ContextCreateEx, device->driver->handle, &description, 1, &device->handle,
                  &device->context)) {
    close_device(device);
    return error_status();
  }
  device->staging.is_staging = true;
  /* The strict devices guard the ends of allocations, which rounding up would defeat. */
  device->memory.is_exact = strncmp(device->kind, "strict", strlen("strict")) == 0;
  device->is_open = true;
  return LT_OK;
}

static lt_device *listed(const char *kind, long number) {
  lt_device *device;
  for (size_t i = 0; (device = device_at(i)); i++)
    if (strcmp(device->kind, kind) == 0 && number-- == 0) return device;
  return NULL;
}

/* `reason` may be empty, or the thread's error. */
static lt_device *refuse_name(const char *name, const char *reason) {
  char why[ERROR_MESSAGE_CAPACITY];
  snprintf(why, sizeof why, "%s", *reason ? reason : "`lazytensor devices` tells more");
  discovery_ask_loader();
  discovery_ask_bundled(NULL);
  error_set(LT_ERROR_ARGUMENT, "there is no device \"%.64s\"; found:", name);
  for (size_t i = 0; device_at(i); i++)
    error_set(LT_ERROR_ARGUMENT, "%s %s", error_message(), device_at(i)->name);
  error_set(LT_ERROR_ARGUMENT, "%s (%s)", error_message(), why);
  return NULL;
}

/* A name is a kind, in any case, and perhaps a colon and a number. */
static bool split_name(const char *name, char kind[DEVICE_NAME_CAPACITY], long *number) {
  size_t length = strcspn(name, ":");
  if (!length || length >= DEVICE_NAME_CAPACITY) return false;
  for (size_t i = 0; i < length; i++)
    kind[i] = (char)(name[i] >= 'A' && name[i] <= 'Z' ? name[i] - 'A' + 'a' : name[i]);
  kind[length] = '\0';
  const char *digits = name[length] ? name + length + 1 : "0";
  *number = strtol(digits, NULL, 10);
  return *digits && !digits[strspn(digits, "0123456789")];
}

static lt_device *open_named(const char *name) {
  char kind[DEVICE_NAME_CAPACITY];
  long number;
  if (!split_name(name, kind, &number)) return refuse_name(name, "");
  lt_status status = LT_OK;
  if (strcmp(kind, "gpu") == 0)
    discovery_ask_loader();
  else if (!listed(kind, number))
    status = discovery_ask_bundled(strcmp(kind, "cpu") == 0 ? NULL : kind);
  if (status != LT_OK)
    return status == LT_ERROR_ARGUMENT ? refuse_name(name, error_message()) : NULL;
  lt_device *device = listed(kind, number);
  if (!device) return refuse_name(name, "");
  return open_device(device) == LT_OK ? device : NULL;
}

static lt_device *open_default(void) {
  char name[SETTING_CAPACITY];
  lt_device *device;
  if (settings_text(SETTING_DEVICE, name)) {
    device = open_named(name);
    if (!device) error_prefix("LT_DEVICE");
    return device;
  }
  discovery_ask_loader();
  for (long number = 0; (device = listed("gpu", number)); number++) {
    if (open_device(device) == LT_OK && work_open(device) == LT_OK) return device;
    discovery_pass_over(device->name);
  }
  return open_named("cpu");
}

static void apply_thread_count(void) {
  const Driver *bundled = discovery_bundled_driver();
  if (bundled) bundled->set_threads((uint32_t)settings_number(SETTING_NUM_THREADS));
}

/* A search that succeeds leaves the thread's error as it was, whatever it passed over. */
typedef struct Search {
  lt_status status;
  char message[ERROR_MESSAGE_CAPACITY];
  size_t devices, notes; /* how many were known before */
} Search;

static void begin_search(Search *search) {
  *search = (Search){error_status()};
  snprintf(search->message, sizeof search->message, "%s", error_message());
  fork_postpone();
  lock_acquire(&lock);
  while (device_at(search->devices))
    search->devices++;
  while (discovery_note(search->notes))
    search->notes++;
}

static void end_search(const Search *search, bool succeeded) {
  bool found_more = device_at(search->devices);
  if (found_more) apply_thread_count();
  lock_release(&lock);
  fork_allow();
  if (found_more) set_fork_hooks(); /* again, to come before the new driver's */
  if (succeeded) error_set(search->status, "%s", search->message);
  for (size_t i = search->notes; discovery_note(i); i++)
    log_line(LOG_DEVICE, "%s", discovery_note(i));
  for (size_t i = search->devices; device_at(i); i++)
    log_line(LOG_DEVICE, "found %s: %s", device_at(i)->name, device_at(i)->properties.name);
}

lt_device *device_find(const char *name) {
  if (settings_check() != LT_OK) return NULL;
  lt_device *device;
  for (size_t i = 0; (device = device_at(i)); i++)
    if (device->is_open && strcmp(device->name, name) == 0)
      return device_check_health(device) == LT_OK ? device : NULL;
  Search search;
  begin_search(&search);
  device = open_named(name);
  end_search(&search, device);
  return device;
}

lt_device *device_cpu(void) {
  return device_find("cpu");
}

lt_device *device_default(void) {
  lt_device *device = default_device;
  if (device) return device_check_health(device) == LT_OK ? device : NULL;
  if (settings_check() != LT_OK) return NULL;
  Search search;
  begin_search(&search);
  default_device = device = open_default();
  end_search(&search, device);
  if (device) log_line(LOG_DEVICE, "the default is %s", device->name);
  return device;
}

lt_device *device_usable_at(size_t index) {
  Search search;
  begin_search(&search);
  discovery_ask_loader();
  if (!listed("cpu", 0)) discovery_ask_bundled(NULL);
  if (!default_device) open_default(); /* it may be of a hidden kind */
  lt_device *device;
  for (size_t i = 0; (device = device_at(i)); i++) {
    if (open_device(device) != LT_OK)
      discovery_pass_over(device->name);
    else if (index-- == 0)
      break;
  }
  end_search(&search, true);
  return device;
}

void device_apply_settings(void) {
  DEFER_CANCELLATION();
  lock_acquire(&lock);
  default_device = NULL;
  apply_thread_count();
  lock_release(&lock);
}

lt_status device_trim(lt_device *device) {
  lt_status status = work_wait(device, work_latest(device));
  pool_trim(device, &device->memory);
  pool_trim(device, &device->staging);
  return status;
}

void device_close_all(void) {
  lt_device *device;
  default_device = NULL;
  for (size_t i = 0; (device = device_at(i)); i++) {
    if (!device->is_open) continue;
    device_trim(device);
    close_device(device);
  }
}
