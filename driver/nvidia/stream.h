/* The streams of NVIDIA GPUs, and the events that they signal. */
#pragma once

#include "driver/command.h"

ze_result_t nvidia_open_stream(Stream *stream);
void nvidia_close_stream(Stream *stream);
ze_result_t nvidia_submit(Stream *stream, const Command *command);
ze_result_t nvidia_poll_stream(Stream *stream, uint64_t timeout);
ze_result_t nvidia_poll_event(Event *event, uint64_t timeout);
void nvidia_resume(void);
ze_result_t nvidia_system_barrier(Context *context, const Device *device);

/* Frees the graphs that use it. The GPU's context must be current. */
void nvidia_forget_module(const Module *module);
