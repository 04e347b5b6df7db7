/* The samples of each metric. */
#include "metrics/metric.h"

#include "support/clock.h"
#include "support/integers.h"
#include "support/lock.h"

const MetricInfo metric_table[METRIC_COUNT] = {
    [METRIC_COMPILE_TIME] = {"CompileTime", UNIT_NANOSECONDS},
    [METRIC_EXECUTE_TIME] = {"ExecuteTime", UNIT_NANOSECONDS},
    [METRIC_INBOUND_DATA] = {"InboundData", UNIT_BYTES},
    [METRIC_OUTBOUND_DATA] = {"OutboundData", UNIT_BYTES},
    [METRIC_TENSORS_GRAPH_SIZE] = {"TensorsGraphSize", UNIT_COUNT},
    [METRIC_TRANSFER_FROM_DEVICE_TIME] = {"TransferFromDeviceTime", UNIT_NANOSECONDS},
    [METRIC_TRANSFER_TO_DEVICE_TIME] = {"TransferToDeviceTime", UNIT_NANOSECONDS},
};

typedef struct Series {
  Lock lock;
  int64_t total_samples, accumulator;
  MetricSample ring[METRIC_SAMPLES_KEPT];
} Series;

static Series all_series[METRIC_COUNT];

void metric_record(Metric metric, int64_t value) {
  Series *series = &all_series[metric];
  lock_acquire(&series->lock);
  series->ring[series->total_samples++ % METRIC_SAMPLES_KEPT] = (MetricSample){clock_now(), value};
  series->accumulator += value;
  lock_release(&series->lock);
}

void metric_read(Metric metric, MetricData *data) {
  Series *series = &all_series[metric];
  lock_acquire(&series->lock);
  data->total_samples = series->total_samples;
  data->accumulator = series->accumulator;
  data->kept = (int32_t)min_i64(series->total_samples, METRIC_SAMPLES_KEPT);
  for (int32_t i = 0; i < data->kept; i++)
    data->samples[i] = series->ring[(data->total_samples - data->kept + i) % METRIC_SAMPLES_KEPT];
  lock_release(&series->lock);
}

void metric_clear_all(void) {
  for (Series *series = all_series; series < all_series + METRIC_COUNT; series++) {
    lock_acquire(&series->lock);
    series->total_samples = series->accumulator = 0;
    lock_release(&series->lock);
  }
}
