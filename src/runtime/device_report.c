/* Describes the devices, for people. */
#include "runtime/discovery.h"
#include "support/error.h"

static void write_limits(Text *text, const Target *target) {
  if (target->kind == TARGET_CPU)
    text_printf(text, "  %" PRId64 " vector registers of %" PRId64 " bits",
                target->vector_registers, 8 * target->vector_bytes);
  else
    text_printf(text,
                "  %" PRId64 " compute units, work-groups of %" PRId64 ", %" PRId64
                " KB of local memory",
                target->compute_units, target->max_group_size, target->local_bytes >> 10);
  text_printf(text, ", %s\n", target->has_float64 ? "float64" : "no float64");
}

static void write_device(Text *text, const lt_device *device, bool is_default) {
  static const char *const healths[] = {
      [DEVICE_WELL] = "", [DEVICE_LOST] = " (lost)", [DEVICE_FORKED] = " (the parent process's)"};
  const Driver *driver = device->driver;
  text_printf(text, "%s%s%s: %s\n", device->name, is_default ? " (default)" : "",
              healths[device->health], device->properties.name);
  text_printf(text, "  %s driver, version %#x, %s\n",
              driver->enable_devices ? "bundled" : "vendor's", driver->properties.driverVersion,
              driver->api->is_loader ? "through the loader" : "opened directly");
  write_limits(text, &device->target);
}

void device_write_report(Text *text) {
  device_usable_at(SIZE_MAX); /* tries them all */
  const lt_device *chosen = device_default();
  if (!chosen) text_printf(text, "no default device: %s\n", error_message());
  for (size_t i = 0; device_at(i); i++)
    write_device(text, device_at(i), device_at(i) == chosen);
  for (size_t i = 0; discovery_note(i); i++)
    text_printf(text, "%s\n", discovery_note(i));
}
