/* Metrics: a total, and the latest samples, of times, sizes and counts. */
#pragma once

#include "lazytensor.h"

/* In order of name. The executor records METRIC_TENSORS_GRAPH_SIZE, and the runtime the rest. */
typedef enum Metric {
  METRIC_COMPILE_TIME,
  METRIC_EXECUTE_TIME,
  METRIC_INBOUND_DATA,
  METRIC_OUTBOUND_DATA,
  METRIC_TENSORS_GRAPH_SIZE,
  METRIC_TRANSFER_FROM_DEVICE_TIME,
  METRIC_TRANSFER_TO_DEVICE_TIME,
  METRIC_COUNT
} Metric;

typedef enum MetricUnit { UNIT_NANOSECONDS, UNIT_BYTES, UNIT_COUNT } MetricUnit;

typedef struct MetricInfo {
  const char *name;
  MetricUnit unit;
} MetricInfo;

extern const MetricInfo metric_table[METRIC_COUNT];

enum { METRIC_SAMPLES_KEPT = 1024 };

typedef struct MetricSample {
  int64_t time; /* by clock_now */
  int64_t value;
} MetricSample;

typedef struct MetricData {
  int64_t total_samples, accumulator;
  int32_t kept;
  MetricSample samples[METRIC_SAMPLES_KEPT]; /* the oldest first */
} MetricData;

void metric_record(Metric metric, int64_t value);
void metric_record_at(Metric metric, int64_t value, int64_t time);
void metric_read(Metric metric, MetricData *data);
void metric_clear_all(void);
