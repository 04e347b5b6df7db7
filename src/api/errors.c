/* The public view of the thread's error, and the version. */
#include "graph/thread.h"
#include "support/error.h"

const char *lt_version(void) {
  return LT_VERSION;
}

lt_status lt_last_status(void) {
  thread_note_failure(false);
  return error_status();
}

const char *lt_last_error(void) {
  thread_note_failure(false);
  return error_message();
}

void lt_clear_error(void) {
  thread_note_failure(false);
  error_clear();
}
