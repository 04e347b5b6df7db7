/* The metrics and counters as text, in PyTorch/XLA's layout, and as JSON. */
#pragma once

#include "lazytensor.h"
#include "support/text.h"

/* One device's memory, in bytes. */
typedef struct MemoryFigures {
  const char *device;
  int64_t live, cached, peak;
} MemoryFigures;

typedef enum ReportFormat { REPORT_FULL, REPORT_SHORT, REPORT_JSON } ReportFormat;

/* The output is the same in every locale. */
void report_write(Text *text, ReportFormat format, const MemoryFigures *memory, size_t devices);
