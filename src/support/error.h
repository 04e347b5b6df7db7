/* The calling thread's last status and message. Setting one never allocates. */
#pragma once

#include "lazytensor.h"

#include <stdarg.h>

enum { ERROR_MESSAGE_CAPACITY = 512 };

/* Both return `status`. The arguments may include error_message(). */
lt_status error_set(lt_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
lt_status error_set_list(lt_status status, const char *format, va_list arguments);

/* Puts "<context>: " before the current message, and returns the current status. */
lt_status error_prefix(const char *context);

/* Fails with "`function`: `what` is NULL". An earlier error is kept, as the likely cause. */
lt_status error_null_handle(const char *function, const char *what);

lt_status error_status(void);
const char *error_message(void);
void error_clear(void);

/* For work whose failure is not the caller's to see. */
typedef struct SavedError {
  lt_status status;
  char message[ERROR_MESSAGE_CAPACITY];
} SavedError;

void error_save(SavedError *saved);
void error_restore(const SavedError *saved);
