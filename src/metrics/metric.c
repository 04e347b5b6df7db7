/* The samples of each metric. */
#include "metrics/metric.h"

#include "support/clock.h"
#include "support/integers.h"
#include "support/lock.h"
#include "support/shard.h"

#include <string.h>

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
  int64_t total_samples, accumulator;
  MetricSample ring[METRIC_SAMPLES_KEPT];
} Series;

typedef struct Shard {
  _Alignas(SHARD_BYTES) Lock lock;
  Series series[METRIC_COUNT];
} Shard;

static Shard shards[SHARD_COUNT];

void metric_record(Metric metric, int64_t value) {
  metric_record_at(metric, value, clock_now());
}

void metric_record_at(Metric metric, int64_t value, int64_t time) {
  Shard *shard = &shards[shard_of_thread()];
  Series *series = &shard->series[metric];
  lock_acquire(&shard->lock);
  series->ring[series->total_samples++ % METRIC_SAMPLES_KEPT] = (MetricSample){time, value};
  series->accumulator += value;
  lock_release(&shard->lock);
}

/* Keeps the latest samples of the two. It merges from the end, and so in place. */
static void merge(MetricData *data, const Series *series) {
  int64_t ours = data->kept, theirs = min_i64(series->total_samples, METRIC_SAMPLES_KEPT);
  int64_t their_first = series->total_samples - theirs, our_first = 0;
  const MetricSample *ring = series->ring;
  while (ours + theirs > METRIC_SAMPLES_KEPT) {
    bool is_ours_older =
        data->samples[our_first].time <= ring[their_first % METRIC_SAMPLES_KEPT].time;
    ++*(is_ours_older ? &our_first : &their_first);
    --*(is_ours_older ? &ours : &theirs);
  }
  memmove(data->samples, data->samples + our_first, (size_t)ours * sizeof *ring);
  data->kept = (int32_t)(ours + theirs);
  while (theirs) {
    const MetricSample *last = &ring[(their_first + theirs - 1) % METRIC_SAMPLES_KEPT];
    bool is_ours_later = ours && data->samples[ours - 1].time > last->time;
    data->samples[ours + theirs - 1] = is_ours_later ? data->samples[ours - 1] : *last;
    --*(is_ours_later ? &ours : &theirs);
  }
  data->total_samples += series->total_samples;
  data->accumulator += series->accumulator;
}

void metric_read(Metric metric, MetricData *data) {
  data->total_samples = data->accumulator = data->kept = 0;
  for (Shard *shard = shards; shard < shards + SHARD_COUNT; shard++) {
    lock_acquire(&shard->lock);
    merge(data, &shard->series[metric]);
    lock_release(&shard->lock);
  }
}

void metric_clear_all(void) {
  for (Shard *shard = shards; shard < shards + SHARD_COUNT; shard++) {
    lock_acquire(&shard->lock);
    for (Series *series = shard->series; series < shard->series + METRIC_COUNT; series++)
      if (series->total_samples) series->total_samples = series->accumulator = 0;
    lock_release(&shard->lock);
  }
}
