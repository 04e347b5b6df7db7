/* What fences share with events. */
#pragma once

#include "driver/objects.h"

ze_result_t event_wait(Event *event, uint64_t timeout);
ze_result_t event_reset(Event *event);

/* Frees the block that begins with the event, unless a command in flight uses it. */
ze_result_t event_destroy(Event *event);
