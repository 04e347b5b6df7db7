/* Finds drivers through the official loader, and the bundled one directly. */
#include "runtime/discovery.h"

#include "runtime/exit_gate.h"
#include "support/error.h"
#include "support/integers.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_DRIVERS = 8, MAX_EXTENSIONS = 64, MAX_NOTES = 16 };

static lt_device devices[DEVICE_MAX_COUNT];
static _Atomic size_t device_count;
static char notes[MAX_NOTES][ERROR_MESSAGE_CAPACITY + ZE_MAX_DEVICE_NAME];
static _Atomic size_t note_count;
static Driver bundled; /* its `api` is NULL until it is found, by either way */

lt_device *device_at(size_t index) {
  return index < device_count ? &devices[index] : NULL;
}

const char *discovery_note(size_t index) {
  return index < note_count ? notes[index] : NULL;
}

const Driver *discovery_bundled_driver(void) {
  return bundled.api ? &bundled : NULL;
}

void discovery_pass_over(const char *subject) {
  if (note_count == MAX_NOTES) return;
  char *note = notes[note_count];
  snprintf(note, sizeof *notes, "passed over %s: %s", subject, error_message());
  for (size_t i = 0; i < note_count; i++)
    if (strcmp(notes[i], note) == 0) return;
  note_count++;
}

static lt_status checked(ze_result_t result, const char *function) {
  return result == ZE_RESULT_SUCCESS ? LT_OK : level_zero_error(result, function, "");
}

#define CALL(api, name, ...) checked(LEVEL_ZERO_CALL(api, name, __VA_ARGS__), "ze" #name)

static lt_status read_extension(Driver *driver) {
  ze_driver_extension_properties_t extensions[MAX_EXTENSIONS] = {0};
  uint32_t count = 0;
  if (CALL(driver->api, DriverGetExtensionProperties, driver->handle, &count, NULL))
    return error_status();
  count = (uint32_t)min_i64(count, MAX_EXTENSIONS);
  if (count && CALL(driver->api, DriverGetExtensionProperties, driver->handle, &count, extensions))
    return error_status();
  bool is_ours = false;
  for (size_t i = 0; i < MAX_EXTENSIONS; i++)
    is_ours |= strncmp(extensions[i].name, CPU_EXTENSION_NAME, sizeof extensions[i].name) == 0;

  const char *names[] = {CPU_EXTENSION_SET_THREADS, CPU_EXTENSION_ENABLE_DEVICES,
                         CPU_EXTENSION_LAST_ERROR};
  void *found[COUNT_OF(names)] = {0};
  for (size_t i = 0; is_ours && i < COUNT_OF(names); i++)
    if (CALL(driver->api, DriverGetExtensionFunctionAddress, driver->handle, names[i], &found[i]))
      return error_status();
  driver->set_threads = (CpuExtensionSetThreads)found[0];
  driver->enable_devices = (CpuExtensionEnableDevices)found[1];
  driver->last_error = (CpuExtensionLastError)found[2];
  return LT_OK;
}

static lt_status read_driver(const LevelZero *api, ze_driver_handle_t handle, Driver *driver) {
  *driver = (Driver){api, handle, {ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES}};
  if (CALL(api, DriverGetProperties, handle, &driver->properties)) return error_status();
  return read_extension(driver);
}

static void give_name(lt_device *device) {
  int number = 0;
  for (size_t i = 0; i < device_count; i++)
    number += strcmp(devices[i].kind, device->kind) == 0;
  char *end = stpcpy(device->name, device->kind);
  if (!device_is_host(device)) snprintf(end, DEVICE_NAME_CAPACITY, ":%d", number);
}

static lt_status add_device(const Driver *driver, ze_device_handle_t handle) {
  for (size_t i = 0; i < device_count; i++)
    if (devices[i].driver == driver && devices[i].handle == handle) return LT_OK;
  if (device_count == DEVICE_MAX_COUNT) return LT_OK;
  lt_device *device = &devices[device_count];
  *device = (lt_device){
      .number = device_count, .driver = driver, .handle = handle, .name = "a new device"};
  if (device_read_properties(device) != LT_OK) {
    discovery_pass_over(device->properties.name[0] ? device->properties.name : "a device");
    return error_status();
  }
  give_name(device);
  device_count++;
  return LT_OK;
}

static lt_status add_devices(const Driver *driver) {
  ze_device_handle_t handles[DEVICE_MAX_COUNT] = {0};
  uint32_t count = 0;
  if (CALL(driver->api, DeviceGet, driver->handle, &count, NULL)) return error_status();
  if (!count) return error_set(LT_ERROR_DEVICE, "it has no device");
  count = (uint32_t)min_i64(count, DEVICE_MAX_COUNT);
  if (CALL(driver->api, DeviceGet, driver->handle, &count, handles)) return error_status();
  /* A vendor's bad device must not hide its others. Ours keep their numbers, and are tried again.
   */
  for (uint32_t i = 0; i < count; i++)
    if (add_device(driver, handles[i]) != LT_OK && driver == &bundled) return error_status();
  return LT_OK;
}

static lt_status add_driver(const LevelZero *api, ze_driver_handle_t handle, Driver *driver) {
  if (read_driver(api, handle, driver) != LT_OK) return error_status();
  if (!driver->enable_devices) return add_devices(driver);
  if (!bundled.api) bundled = *driver;
  return add_devices(&bundled);
}

static void ask_loader(void) {
  static LevelZero api;
  static Driver drivers[MAX_DRIVERS];
  ze_driver_handle_t handles[MAX_DRIVERS] = {0};
  uint32_t count = MAX_DRIVERS;
  if (level_zero_open_loader(&api) || level_zero_list_drivers(&api, &count, handles)) {
    discovery_pass_over("the Level Zero loader");
    return;
  }
  for (uint32_t i = 0; i < count; i++) {
    char subject[sizeof "driver 4294967295 of the loader"];
    snprintf(subject, sizeof subject, "driver %u of the loader", i);
    if (add_driver(&api, handles[i], &drivers[i]) != LT_OK) discovery_pass_over(subject);
  }
}

void discovery_ask_loader(void) {
  static bool was_asked; /* a failed zeInit is final */
  if (was_asked || !exit_gate_enter()) return;
  was_asked = true;
  ask_loader();
  exit_gate_leave();
}

/* The bundled driver says why it did not start, though it has given no handle. */
static lt_status explain_failed_start(const LevelZero *api) {
  void *found = NULL;
  if (CALL(api, DriverGetExtensionFunctionAddress, NULL, CPU_EXTENSION_LAST_ERROR, &found))
    return error_status();
  const char *reason = ((CpuExtensionLastError)found)();
  return *reason ? error_set(LT_ERROR_DEVICE, "%s", reason) : error_status();
}

static lt_status open_bundled(void) {
  static LevelZero api;
  ze_driver_handle_t handles[MAX_DRIVERS] = {0};
  uint32_t count = MAX_DRIVERS;
  Driver driver;
  if (level_zero_open_bundled(&api)) return error_status();
  if (level_zero_list_drivers(&api, &count, handles)) return explain_failed_start(&api);
  if (read_driver(&api, handles[0], &driver)) return error_status();
  if (!driver.enable_devices) return error_set(LT_ERROR_DEVICE, "it lacks " CPU_EXTENSION_NAME);
  bundled = driver;
  return LT_OK;
}

lt_status discovery_ask_bundled(const char *kind) {
  /* The loader only offers it when told to. Otherwise a vendor's driver is left unloaded. */
  if (getenv("ZE_ENABLE_ALT_DRIVERS")) discovery_ask_loader();
  if (!bundled.api && open_bundled() != LT_OK) {
    discovery_pass_over("the bundled driver");
    return error_prefix("the bundled driver");
  }
  if (kind && bundled.enable_devices(kind) != ZE_RESULT_SUCCESS)
    return error_set(LT_ERROR_ARGUMENT, "%s", bundled.last_error());
  return add_devices(&bundled);
}
