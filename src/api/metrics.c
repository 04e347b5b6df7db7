/* The public functions for counters and reports, and the reports that are written at exit. */
#include "api/text_output.h"
#include "executor/explain.h"
#include "metrics/counter.h"
#include "metrics/log.h"
#include "metrics/metric.h"
#include "metrics/profile.h"
#include "runtime/buffer.h"
#include "runtime/kernel_store.h"
#include "support/cancellation.h"
#include "support/error.h"
#include "support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

int64_t lt_counter_value(const char *name) {
  if (name) return counter_value(name);
  error_set(LT_ERROR_ARGUMENT, "%s: the name is NULL", __func__);
  return 0;
}

lt_status lt_counter_add(const char *name, int64_t amount) {
  if (!name) return error_set(LT_ERROR_ARGUMENT, "%s: the name is NULL", __func__);
  Counter *counter = counter_named(name);
  if (!counter) return error_prefix(__func__);
  counter_add(counter, amount);
  if (strncmp(name, COUNTER_ATEN_PREFIX, strlen(COUNTER_ATEN_PREFIX)) == 0)
    explain_aten_fallback(name);
  return LT_OK;
}

void lt_counters_clear(void) {
  counter_clear_all();
}

void lt_metrics_clear(void) {
  metric_clear_all();
  profile_clear();
  for (size_t i = 0; device_at(i); i++)
    buffer_reset_peak(device_at(i));
}

static void write_metrics(Text *text, ReportFormat format) {
  MemoryFigures memory[DEVICE_MAX_COUNT];
  size_t count = 0;
  for (size_t i = 0; device_at(i); i++) {
    memory[count] = buffer_figures(device_at(i));
    count += memory[count].peak || memory[count].cached;
  }
  report_write(text, format, memory, count);
}

static lt_status report(const char *function, lt_report_kind kind, char *buffer, size_t capacity,
                        size_t *length) {
  Text text = {0};
  switch (kind) {
  case LT_REPORT_METRICS: write_metrics(&text, REPORT_FULL); break;
  case LT_REPORT_METRICS_SHORT: write_metrics(&text, REPORT_SHORT); break;
  case LT_REPORT_METRICS_JSON: write_metrics(&text, REPORT_JSON); break;
  case LT_REPORT_KERNELS: profile_write_table(&text); break;
  case LT_REPORT_TRACE: profile_write_trace(&text); break;
  case LT_REPORT_DEVICES: device_write_report(&text); break;
  case LT_REPORT_CACHE:
    if (settings_check() != LT_OK) return error_prefix(function);
    kernel_store_write_report(&text);
    break;
  default: return error_set(LT_ERROR_ARGUMENT, "%s: there is no report %d", function, (int)kind);
  }
  return text_output(function, &text, buffer, capacity, length);
}

lt_status lt_metrics_report(char *buffer, size_t capacity, size_t *length) {
  return report(__func__, LT_REPORT_METRICS, buffer, capacity, length);
}

lt_status lt_report(lt_report_kind kind, char *buffer, size_t capacity, size_t *length) {
  return report(__func__, kind, buffer, capacity, length);
}

static void save(const char *variable, const char *path, int flags, Text *text) {
  DEFER_CANCELLATION();
  int error = text->failed ? ENOMEM : file_save(path, flags, text->data, text->length);
  if (error) {
    log_set_callback(NULL, NULL); /* the host may be gone by now */
    log_line(LOG_WARNING, "%s: cannot write \"%s\": %s", variable, path, strerrordesc_np(error));
  }
  text_free(text);
}

static bool is_json_path(const char *path) {
  const char *extension = strrchr(path, '.');
  return extension && (strcmp(extension, ".json") == 0 || strcmp(extension, ".jsonl") == 0);
}

/* Every process appends its metrics. Only the one that began a trace writes it. */
__attribute__((destructor)) static void save_reports(void) {
  char path[SETTING_CAPACITY];
  Text text = {0};
  if (settings_text(SETTING_METRICS_FILE, path)) {
    if (!is_json_path(path)) text_printf(&text, "[MetricsData; pid=%d]\n", getpid());
    write_metrics(&text, is_json_path(path) ? REPORT_JSON : REPORT_FULL);
    save("LT_METRICS_FILE", path, O_APPEND, &text);
  }
  if (settings_text(SETTING_TRACE_FILE, path) && profile_began_here()) {
    profile_write_trace(&text);
    save("LT_TRACE_FILE", path, O_TRUNC, &text);
  }
}
