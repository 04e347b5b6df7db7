/* Contexts. */
#pragma once

#include "driver/driver.h"

/* Success, unless the context is lost. */
static inline ze_result_t context_status(Context *context) {
  if (!context->is_lost) return ZE_RESULT_SUCCESS;
  return driver_fail(ZE_RESULT_ERROR_DEVICE_LOST, "the device was lost%s%s",
                     context->fault[0] ? ": " : "", context->fault);
}
