/* What a queue needs of a command list. */
#pragma once

#include "driver/stream.h"

ze_result_t command_list_check_executable(const CommandList *list, const Stream *stream);
ze_result_t command_list_execute(const CommandList *list, Stream *stream);
