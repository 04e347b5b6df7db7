/* The public view of the thread's error, and the version. */
#include "support/error.h"

const char *lt_version(void) {
  return LT_VERSION;
}

lt_status lt_last_status(void) {
  return error_status();
}

const char *lt_last_error(void) {
  return error_message();
}

void lt_clear_error(void) {
  error_clear();
}
