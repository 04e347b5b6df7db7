/* The metrics and counters as text and as JSON. */
#include "metrics/report.h"

#include "metrics/counter.h"
#include "metrics/json.h"
#include "metrics/metric.h"
#include "support/clock.h"
#include "support/integers.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Such as 01s002ms003.000us. */
static void write_time(Text *text, double nanoseconds) {
  static const struct {
    const char *suffix;
    double nanoseconds;
    int digits;
  } parts[] = {{"d", 86400e9, 2}, {"h", 3600e9, 2}, {"m", 60e9, 2}, {"s", 1e9, 2}, {"ms", 1e6, 3}};
  double left = round(nanoseconds);
  for (size_t i = 0; i < COUNT_OF(parts); i++) {
    if (round(nanoseconds) < parts[i].nanoseconds) continue;
    text_printf(text, "%0*.0f%s", parts[i].digits, floor(left / parts[i].nanoseconds),
                parts[i].suffix);
    left = fmod(left, parts[i].nanoseconds);
  }
  text_printf(text, "%07.3fus", left / 1000);
}

static void write_bytes(Text *text, double bytes) {
  static const char *const suffixes[] = {"B", "KB", "MB", "GB", "TB", "PB"};
  size_t i = 0;
  while (bytes >= 1024 && i + 1 < COUNT_OF(suffixes)) {
    bytes /= 1024;
    i++;
  }
  text_printf(text, "%.2f%s", bytes, suffixes[i]);
}

static void write_count(Text *text, double count) {
  text_printf(text, "%.2f", count);
}

static const struct {
  const char *name;
  void (*write)(Text *text, double value);
} units[] = {[UNIT_NANOSECONDS] = {"ns", write_time},
             [UNIT_BYTES] = {"bytes", write_bytes},
             [UNIT_COUNT] = {"count", write_count}};

static int by_value(const void *a, const void *b) {
  int64_t first = ((const MetricSample *)a)->value, second = ((const MetricSample *)b)->value;
  return (first > second) - (first < second);
}

static void write_metric(Text *text, const MetricInfo *info, MetricData *data) {
  static const int percentiles[] = {1, 5, 10, 20, 50, 80, 90, 95, 99};
  void (*write_value)(Text *, double) = units[info->unit].write;
  text_printf(text, "Metric: %s\n  TotalSamples: %" PRId64 "\n  Accumulator: ", info->name,
              data->total_samples);
  write_value(text, (double)data->accumulator);
  double seconds = (double)(data->samples[data->kept - 1].time - data->samples[0].time) / 1e9;
  if (seconds > 0) {
    double sum = 0;
    for (int32_t i = 0; i < data->kept; i++)
      sum += (double)data->samples[i].value;
    text_printf(text, "\n  ValueRate: ");
    write_value(text, sum / seconds);
    text_printf(text, " / second\n  Rate: %g / second", data->kept / seconds);
  }
  qsort(data->samples, (size_t)data->kept, sizeof *data->samples, by_value);
  for (size_t i = 0; i < COUNT_OF(percentiles); i++) {
    text_printf(text, "%s%d%%=", i ? "; " : "\n  Percentiles: ", percentiles[i]);
    int32_t rank = percentiles[i] * data->kept / 100;
    write_value(text, (double)data->samples[rank].value);
  }
  text_printf(text, "\n");
}

static void write_counter(void *text, const char *name, int64_t value) {
  text_printf(text, "Counter: %s\n  Value: %" PRId64 "\n", name, value);
}

static void write_counter_if_telling(void *text, const char *name, int64_t value) {
  static const char *const prefixes[] = {"CachedCompile", "UncachedCompile", "MarkStep",
                                         "fallback::", COUNTER_ATEN_PREFIX};
  for (size_t i = 0; i < COUNT_OF(prefixes); i++)
    if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0) write_counter(text, name, value);
}

/* As counters, which scripts for this layout can already read. */
static void write_memory(Text *text, const MemoryFigures *memory) {
  const char *kinds[] = {"Live", "Cached", "Peak"};
  int64_t values[] = {memory->live, memory->cached, memory->peak};
  for (size_t i = 0; i < COUNT_OF(kinds); i++)
    text_printf(text, "Counter: Memory%s::%s\n  Value: %" PRId64 "\n", kinds[i], memory->device,
                values[i]);
}

static void write_text(Text *text, bool is_short, const MemoryFigures *memory, size_t devices) {
  for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
    MetricData data;
    metric_read(metric, &data);
    if (data.kept && (!is_short || metric_table[metric].unit == UNIT_NANOSECONDS))
      write_metric(text, &metric_table[metric], &data);
  }
  counter_visit(is_short ? write_counter_if_telling : write_counter, text);
  for (size_t i = 0; i < devices && !is_short; i++)
    write_memory(text, &memory[i]);
}

static void write_json_metric(Text *text, const MetricInfo *info, const MetricData *data) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  int64_t epoch = now.tv_sec * INT64_C(1000000000) + now.tv_nsec - clock_now();
  json_key(text, info->name);
  text_printf(text,
              "{\"unit\":\"%s\",\"total_samples\":%" PRId64 ",\"accumulator\":%" PRId64
              ",\"samples\":[",
              units[info->unit].name, data->total_samples, data->accumulator);
  for (int32_t i = 0; i < data->kept; i++)
    text_printf(text, "%s[%" PRId64 ",%" PRId64 "]", i ? "," : "", epoch + data->samples[i].time,
                data->samples[i].value);
  text_printf(text, "]}");
}

static void write_json_counter(void *text, const char *name, int64_t value) {
  json_key(text, name);
  text_printf(text, "%" PRId64, value);
}

static void write_json(Text *text, const MemoryFigures *memory, size_t devices) {
  text_printf(text, "{\"metrics\":{");
  for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
    MetricData data;
    metric_read(metric, &data);
    if (data.kept) write_json_metric(text, &metric_table[metric], &data);
  }
  text_printf(text, "},\"counters\":{");
  counter_visit(write_json_counter, text);
  text_printf(text, "},\"memory\":{");
  for (size_t i = 0; i < devices; i++) {
    json_key(text, memory[i].device);
    text_printf(text, "{\"live\":%" PRId64 ",\"cached\":%" PRId64 ",\"peak\":%" PRId64 "}",
                memory[i].live, memory[i].cached, memory[i].peak);
  }
  text_printf(text, "}}\n");
}

void report_write(Text *text, ReportFormat format, const MemoryFigures *memory, size_t devices) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
  if (!plain) {
    text->failed = true;
    return;
  }
  locale_t hosts = uselocale(plain); /* for this thread alone */
  if (format == REPORT_JSON)
    write_json(text, memory, devices);
  else
    write_text(text, format == REPORT_SHORT, memory, devices);
  uselocale(hosts);
  freelocale(plain);
}
