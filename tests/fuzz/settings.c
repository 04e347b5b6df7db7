/* libFuzzer: any text for any setting is either refused by name, or taken and stable. */
#include "support/settings.h"

#include "support/error.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size == 0) return 0;
  Setting setting = data[0] % SETTING_COUNT;
  char *given = strndup((const char *)data + 1, size - 1), kept[SETTING_CAPACITY];
  if (settings_set(setting, given) == LT_OK) {
    int64_t number = settings_number(setting);
    settings_text(setting, kept);
    if (number < 0 || settings_set(setting, kept) != LT_OK || settings_number(setting) != number)
      abort();
  } else if (strncmp(error_message(), "LT_", 3) != 0) {
    abort();
  }
  settings_set(setting, NULL); /* or a report would be written at exit, wherever the text said */
  free(given);
  return 0;
}
