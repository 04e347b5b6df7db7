/* The CPU's streams. */
#pragma once

#include "driver/command.h"

ze_result_t cpu_open_stream(Stream *stream);
void cpu_close_stream(Stream *stream);
ze_result_t cpu_submit(Stream *stream, const Command *command);
ze_result_t cpu_poll_stream(Stream *stream, uint64_t timeout);
ze_result_t cpu_poll_event(Event *event, uint64_t timeout);
void cpu_resume(void);
