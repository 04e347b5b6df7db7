/* Counters, metrics and their reports. */
#include "metrics/counter.h"
#include "metrics/metric.h"
#include "metrics/profile.h"
#include "support/clock.h"
#include "support/file.h"
#include "support/integers.h"
#include "tests/scratch.h"

#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <regex.h>
#include <string.h>

static const char *report(lt_report_kind kind) {
  static char text[1 << 16];
  ck_assert_int_eq(lt_report(kind, text, sizeof text, NULL), LT_OK);
  return text;
}

static void assert_matches(const char *text, const char *pattern) {
  regex_t expression;
  ck_assert_int_eq(regcomp(&expression, pattern, REG_EXTENDED | REG_NOSUB), 0);
  ck_assert_msg(regexec(&expression, text, 0, NULL, 0) == 0, "%s\nis not\n%s", text, pattern);
  regfree(&expression);
}

TEST(the_report_has_metrics_and_then_counters_in_order_of_name) {
  for (int64_t value = 100; value >= 1; value--)
    metric_record(METRIC_TENSORS_GRAPH_SIZE, value);
  lt_counter_add("b", 2);
  lt_counter_add("a", 1);
  assert_matches(report(LT_REPORT_METRICS),
                 "^Metric: TensorsGraphSize\n"
                 "  TotalSamples: 100\n"
                 "  Accumulator: 5050.00\n"
                 "  ValueRate: [0-9]+\\.[0-9]{2} / second\n"
                 "  Rate: [0-9.e+]+ / second\n"
                 "  Percentiles: 1%=2.00; 5%=6.00; 10%=11.00; 20%=21.00; 50%=51.00; 80%=81.00; "
                 "90%=91.00; 95%=96.00; 99%=100.00\n"
                 "Counter: a\n  Value: 1\nCounter: b\n  Value: 2\n$");
}

static const struct {
  Metric metric;
  int64_t value;
  const char *text;
} spellings[] = {
    {METRIC_COMPILE_TIME, 0, "000.000us"},
    {METRIC_COMPILE_TIME, 12345, "012.345us"},
    {METRIC_COMPILE_TIME, 1999999, "001ms999.999us"},
    {METRIC_COMPILE_TIME, 61000002000, "01m01s000ms002.000us"},
    {METRIC_COMPILE_TIME, 90000000000000, "01d01h00m00s000ms000.000us"},
    {METRIC_INBOUND_DATA, 1023, "1023.00B"},
    {METRIC_INBOUND_DATA, 3 << 19, "1.50MB"},
};

TEST_EACH(times_and_sizes_are_spelt_as_in_pytorch_xla, COUNT_OF(spellings)) {
  metric_record(spellings[_i].metric, spellings[_i].value);
  char line[80];
  snprintf(line, sizeof line, "  Accumulator: %s\n  Percentiles: ", spellings[_i].text);
  assert_matches(report(LT_REPORT_METRICS), line);
}

TEST(percentiles_cover_the_last_1024_samples_and_totals_all) {
  for (int i = 0; i < 3000; i++)
    metric_record(METRIC_TENSORS_GRAPH_SIZE, i < 3000 - 1024 ? 1000 : 1);
  assert_matches(report(LT_REPORT_METRICS),
                 "TotalSamples: 3000\n  Accumulator: 1977024.00.*99%=1.00\n");
}

TEST(counters_and_metrics_are_cleared_apart) {
  metric_record(METRIC_COMPILE_TIME, 1);
  lt_counter_add("a", 1);
  lt_metrics_clear();
  ck_assert_str_eq(report(LT_REPORT_METRICS), "Counter: a\n  Value: 1\n");
  lt_counters_clear();
  ck_assert_str_eq(report(LT_REPORT_METRICS), "");
}

TEST(the_short_report_keeps_times_compiles_and_fallbacks) {
  metric_record(METRIC_INBOUND_DATA, 1);
  metric_record(METRIC_EXECUTE_TIME, 1);
  lt_counter_add("lt::add", 1);
  lt_counter_add("fallback::sort", 1);
  assert_matches(report(LT_REPORT_METRICS_SHORT),
                 "^Metric: ExecuteTime\n(  [^\n]*\n)+Counter: fallback::sort\n  Value: 1\n$");
}

TEST(json_escapes_names) {
  metric_record(METRIC_INBOUND_DATA, 5);
  lt_counter_add("say \"a\\b\" {", 3);
  lt_counter_add("z", 4);
  assert_matches(
      report(LT_REPORT_METRICS_JSON),
      "^\\{\"metrics\":\\{\"InboundData\":\\{\"unit\":\"bytes\",\"total_samples\":1,"
      "\"accumulator\":5,\"samples\":\\[\\[[0-9]{19},5]]}},"
      "\"counters\":\\{\"say \\\\\"a\\\\\\\\b\\\\\" \\{\":3,\"z\":4},\"memory\":\\{}}\n$");
}

/* Builds a locale of its own, as a bare system has none with a decimal comma. */
static void use_decimal_commas(void) {
  static const char numbers[] = "LC_NUMERIC\ndecimal_point \"<U002C>\"\nthousands_sep \"\"\n"
                                "grouping -1\nEND LC_NUMERIC\n";
  static const char letters[] = "<code_set_name> ASCII\n<escape_char> /\nCHARMAP\n"
                                "<U0000>..<U007F> /x00\nEND CHARMAP\n";
  ck_assert_int_eq(chdir(scratch_path("")), 0);
  file_save("numbers", O_TRUNC, numbers, strlen(numbers));
  file_save("letters", O_TRUNC, letters, strlen(letters));
  pid_t child = fork();
  if (!child)
    _exit(execlp("localedef", "localedef", "--quiet", "-c", "-f./letters", "-i./numbers", "./comma",
                 NULL));
  exit_code_of(child); /* it complains of the missing categories */
  setenv("LOCPATH", scratch_path(""), 1);
  ck_assert_ptr_nonnull(setlocale(LC_NUMERIC, "comma"));
}

TEST(the_hosts_locale_changes_nothing_and_is_left_as_it_was) {
  use_decimal_commas();
  metric_record(METRIC_INBOUND_DATA, 1536);
  assert_matches(report(LT_REPORT_METRICS), "Accumulator: 1\\.50KB");
  ck_assert_int_eq(lt_setting_set("LT_MEMORY_LIMIT", "1.5K"), LT_OK);
  ck_assert_int_eq(settings_number(SETTING_MEMORY_LIMIT), 1536);
  ck_assert_str_eq(localeconv()->decimal_point, ",");
}

static void *count_a_lot(void *unused) {
  static Counter shared = {"Shared"};
  for (int i = 0; i < 20000; i++) {
    counter_add(&shared, 1);
    lt_counter_add("Shared", 1);
  }
  return unused;
}

TEST(no_count_is_lost_between_threads_or_between_counters_of_one_name) {
  pthread_t threads[4];
  for (int i = 0; i < 4; i++)
    pthread_create(&threads[i], NULL, count_a_lot, NULL);
  for (int i = 0; i < 4; i++)
    pthread_join(threads[i], NULL);
  ck_assert_int_eq(lt_counter_value("Shared"), 160000);
  ck_assert_str_eq(report(LT_REPORT_METRICS), "Counter: Shared\n  Value: 160000\n");
}

enum { SAMPLERS = 3, SAMPLES_EACH = 700 };

static void *sample_in_turn(void *first) {
  for (int64_t i = 0, time = *(int *)first; i < SAMPLES_EACH; i++, time += SAMPLERS)
    metric_record_at(METRIC_INBOUND_DATA, time, time);
  return NULL;
}

TEST(a_metric_keeps_the_latest_samples_of_all_threads_in_order) {
  enum { TOTAL = SAMPLERS * SAMPLES_EACH };
  for (int first = 0; first < SAMPLERS; first++) {
    pthread_t thread;
    pthread_create(&thread, NULL, sample_in_turn, &first);
    pthread_join(thread, NULL);
  }
  static MetricData data;
  metric_read(METRIC_INBOUND_DATA, &data);
  ck_assert_int_eq(data.total_samples, TOTAL);
  ck_assert_int_eq(data.accumulator, TOTAL * (TOTAL - 1) / 2);
  ck_assert_int_eq(data.kept, METRIC_SAMPLES_KEPT);
  for (int i = 0; i < METRIC_SAMPLES_KEPT; i++)
    ck_assert_int_eq(data.samples[i].value, TOTAL - METRIC_SAMPLES_KEPT + i);
}

TEST(a_name_that_would_break_the_report_is_refused) {
  ck_assert_int_eq(lt_counter_add("a\nCounter: b", 1), LT_ERROR_ARGUMENT);
  ck_assert_int_eq(lt_counter_add("", 1), LT_ERROR_ARGUMENT);
  ck_assert_int_eq(lt_counter_add(NULL, 1), LT_ERROR_ARGUMENT);
  ck_assert_int_eq(lt_counter_value("never raised"), 0);
}

TEST(a_short_buffer_gets_what_fits_and_an_error) {
  lt_counter_add("a", 1);
  char text[8];
  size_t length;
  ck_assert_int_eq(lt_metrics_report(NULL, 0, &length), LT_OK);
  ck_assert_uint_eq(length, strlen("Counter: a\n  Value: 1\n"));
  ck_assert_int_eq(lt_metrics_report(text, sizeof text, &length), LT_ERROR_ARGUMENT);
  ck_assert_str_eq(text, "Counter");
  ck_assert_str_eq(lt_last_error(),
                   "lt_metrics_report: the text needs 23 bytes, but the buffer has 8");
}

TEST(the_kernel_table_adds_up_calls_and_puts_the_slowest_first) {
  profile_kernel("quick", "add", clock_now());
  profile_kernel("slow", "matmul, add", clock_now() - 100000000000);
  profile_kernel("quick", "add", clock_now());
  assert_matches(report(LT_REPORT_KERNELS),
                 "^kernel [^\n]*\nslow +1 [^\n]*  matmul, add\nquick +2 [^\n]*  add\n$");
}

static const char *contents_of(const char *path) {
  static char text[4096];
  FILE *file = fopen(path, "r");
  ck_assert_ptr_nonnull(file);
  text[fread(text, 1, sizeof text - 1, file)] = '\0';
  fclose(file);
  return text;
}

TEST(at_exit_each_process_appends_its_metrics_and_the_trace_is_written) {
  const char *metrics = scratch_path("metrics.txt"), *trace = scratch_path("trace.json");
  for (int count = 1; count <= 2; count++) {
    pid_t child = fork();
    if (!child) {
      setenv("LT_METRICS_FILE", metrics, 1);
      setenv("LT_TRACE_FILE", trace, 1);
      lt_counter_add("a", count);
      if (count == 1) profile_span("compile", "a \"name\"", NULL, clock_now());
      exit(0);
    }
    ck_assert_int_eq(exit_code_of(child), 0);
  }
  assert_matches(contents_of(metrics), "^\\[MetricsData; pid=[0-9]+]\nCounter: a\n  Value: 1\n"
                                       "\\[MetricsData; pid=[0-9]+]\nCounter: a\n  Value: 2\n$");
  assert_matches(contents_of(trace),
                 "\"traceEvents\":\\[\n\\{\"ph\":\"X\".*\"name\":\"a \\\\\"name\\\\\"\"");
}
