/* The strict device's streams. */
#pragma once

#include "driver/command.h"

typedef struct StrictDevice {
  Device device;
  bool is_doomed; /* these two are the schedule's */
  uint64_t commands_left;
} StrictDevice;

ze_result_t strict_open_stream(Stream *stream);
void strict_close_stream(Stream *stream);
ze_result_t strict_submit(Stream *stream, const Command *command);
ze_result_t strict_poll_stream(Stream *stream, uint64_t timeout);
ze_result_t strict_poll_event(Event *event, uint64_t timeout);

/* For CPU_EXTENSION_LOSE_DEVICE. */
ze_result_t strict_lose_device(Device *device, uint64_t commands);
