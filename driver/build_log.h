/* Build logs. */
#pragma once

#include "driver/objects.h"

/* Takes the text, leaving it empty. NULL without memory. */
BuildLog *build_log_create(Text *text);
