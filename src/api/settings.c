/* The public functions for settings, the log and the disk cache. */
#include "api/text_output.h"
#include "metrics/log.h"
#include "runtime/kernel_store.h"
#include "support/error.h"

static lt_status set(const char *name, const char *value) {
  Setting setting;
  if (settings_find(name, &setting) != LT_OK) return error_status();
  if (setting == SETTING_DEVICE && value && *value && !device_find(value))
    return error_prefix(name);
  if (settings_set(setting, value) != LT_OK) return error_status();
  if (setting == SETTING_DEVICE || setting == SETTING_NUM_THREADS) device_apply_settings();
  return LT_OK;
}

lt_status lt_setting_set(const char *name, const char *value) {
  return set(name, value) == LT_OK ? LT_OK : error_prefix(__func__);
}

lt_status lt_setting_get(const char *name, char *buffer, size_t capacity, size_t *length) {
  Setting setting;
  if (settings_find(name, &setting) != LT_OK) return error_prefix(__func__);
  char value[SETTING_CAPACITY];
  settings_text(setting, value);
  Text text = {0};
  text_printf(&text, "%s", value);
  return text_output(__func__, &text, buffer, capacity, length);
}

void lt_log_set_callback(lt_log_callback callback, void *context) {
  log_set_callback(callback, context);
}

lt_status lt_cache_clear(void) {
  return settings_check() || kernel_store_clear() ? error_prefix(__func__) : LT_OK;
}
