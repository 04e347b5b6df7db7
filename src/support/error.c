/* The calling thread's last status and message. */
#include "support/error.h"

#include <stdio.h>
#include <string.h>

static _Thread_local struct {
  lt_status status;
  char message[ERROR_MESSAGE_CAPACITY];
} last;

lt_status error_set_list(lt_status status, const char *format, va_list arguments) {
  char message[ERROR_MESSAGE_CAPACITY];
  vsnprintf(message, sizeof message, format, arguments);
  memcpy(last.message, message, strlen(message) + 1);
  last.status = status;
  return status;
}

lt_status error_set(lt_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  error_set_list(status, format, arguments);
  va_end(arguments);
  return status;
}

lt_status error_prefix(const char *context) {
  return error_set(last.status, "%s: %s", context, last.message);
}

lt_status error_null_handle(const char *function, const char *what) {
  if (error_status() != LT_OK) return error_status();
  return error_set(LT_ERROR_ARGUMENT, "%s: %s is NULL", function, what);
}

lt_status error_status(void) {
  return last.status;
}

const char *error_message(void) {
  return last.message;
}

void error_clear(void) {
  last.status = LT_OK;
  last.message[0] = '\0';
}

void error_save(SavedError *saved) {
  saved->status = last.status;
  memcpy(saved->message, last.message, strlen(last.message) + 1);
}

void error_restore(const SavedError *saved) {
  error_set(saved->status, "%s", saved->message);
}
