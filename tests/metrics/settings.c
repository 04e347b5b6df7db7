/* The settings, and the log that they turn on. */
#include "metrics/log.h"
#include "support/integers.h"
#include "tests/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { REFUSED = -1 };

static const struct {
  const char *name, *text;
  int64_t number;
} values[] = {
    {"LT_NUM_THREADS", "4", 4},
    {"LT_NUM_THREADS", " 4\r\n", 4},
    {"LT_NUM_THREADS", "", 0},
    {"LT_NUM_THREADS", "0", REFUSED},
    {"LT_NUM_THREADS", "-1", REFUSED},
    {"LT_NUM_THREADS", "4x", REFUSED},
    {"LT_NUM_THREADS", "99999999999999999999", REFUSED},
    {"LT_MEMORY_LIMIT", "65536", 65536},
    {"LT_MEMORY_LIMIT", "1.5G", INT64_C(3) << 29},
    {"LT_MEMORY_LIMIT", "512 MiB", 512 << 20},
    {"LT_MEMORY_LIMIT", "512Mi", 512 << 20},
    {"LT_MEMORY_LIMIT", "2gi", INT64_C(2) << 30},
    {"LT_MEMORY_LIMIT", ".5G", 512 << 20},
    {"LT_MEMORY_LIMIT", "\"512M\"", 512 << 20},
    {"LT_MEMORY_LIMIT", "None", 0},
    {"LT_MEMORY_LIMIT", "off", 0},
    {"LT_MEMORY_LIMIT", "unlimited", 0},
    {"LT_MEMORY_LIMIT", "0", REFUSED},
    {"LT_MEMORY_LIMIT", ".G", REFUSED},
    {"LT_CACHE_SIZE", "max", INT64_C(1) << 62},
    {"LT_CACHE_SIZE", "none", REFUSED}, /* no limit, or no cache? */
    {"LT_NUM_THREADS", "auto", 0},
    {"LT_CACHE_DIR", "'off'", 0},
    {"LT_CACHE_DIR", "$LT_TEST_UNSET/cache", REFUSED},
    {"LT_MEMORY_LIMIT", "1,5G", REFUSED},
    {"LT_MEMORY_LIMIT", "1.000", REFUSED},
    {"LT_MEMORY_LIMIT", "1e9", REFUSED},
    {"LT_MEMORY_LIMIT", "G", REFUSED},
    {"LT_MEMORY_LIMIT", "99999999999T", REFUSED},
    {"LT_LOG", "ops, Explain", LOG_OPS | LOG_EXPLAIN},
    {"LT_LOG", "1", LOG_WARNING | LOG_DEVICE | LOG_COMPILE | LOG_CACHE},
    {"LT_LOG", "off", 0},
    {"LT_LOG", "ops,opps", REFUSED},
    {"LT_CACHE_DIR", "OFF", 0},
    {"LT_CACHE_DIR", "/some where", 1},
    {"LT_DUMP_DIR", "1", REFUSED},
    {"LT_DUMP_STAGES", "SPIRV,assembly", 1 << DUMP_SPIRV | 1 << DUMP_ASSEMBLY},
    {"LT_DUMP_STAGES", "ptx", REFUSED},
    {"LT_EAGER", "True", 1},
    {"LT_EAGER", "2", REFUSED},
};

TEST_EACH(a_variable_and_the_api_take_and_refuse_the_same_values, COUNT_OF(values)) {
  const char *name = values[_i].name;
  lt_status expected = values[_i].number == REFUSED ? LT_ERROR_ARGUMENT : LT_OK;
  Setting setting;
  ck_assert_int_eq(settings_find(name, &setting), LT_OK);
  setenv(name, values[_i].text, 1);
  ck_assert_int_eq(settings_check(), expected);
  if (expected == LT_OK)
    ck_assert_int_eq(settings_number(setting), values[_i].number);
  else
    ck_assert(!lt_device_get(NULL) && strstr(lt_last_error(), name));

  ck_assert_int_eq(lt_setting_set(name, NULL), LT_OK);
  ck_assert_int_eq(lt_setting_set(name, values[_i].text), expected);
  if (expected == LT_OK) ck_assert_int_eq(settings_number(setting), values[_i].number);
  ck_assert_int_eq(settings_check(), LT_OK);
}

TEST(a_refused_value_changes_nothing) {
  char text[8];
  lt_setting_set("LT_NUM_THREADS", "3");
  lt_setting_set("LT_NUM_THREADS", "many");
  ck_assert_str_eq(
      lt_last_error(),
      "lt_setting_set: LT_NUM_THREADS: expected a whole number from 1 to 256, but got \"many\"");
  lt_setting_get("LT_NUM_THREADS", text, sizeof text, NULL);
  ck_assert_str_eq(text, "3");
}

TEST(unknown_names_and_endless_values_are_refused) {
  static char endless[2 * SETTING_CAPACITY];
  memset(endless, '/', sizeof endless - 1);
  ck_assert_int_eq(lt_setting_set("LT_CACHE_DIR", endless), LT_ERROR_ARGUMENT);
  ck_assert_int_eq(lt_setting_set("LT_THREADS", "1"), LT_ERROR_ARGUMENT);
  ck_assert_int_eq(lt_setting_set(NULL, "1"), LT_ERROR_ARGUMENT);
}

static const struct {
  const char *typed, *meant;
} paths[] = {
    {"dump", "/usr/dump"},
    {"~", "/home/someone"},
    {"~/dump", "/home/someone/dump"},
    {"\"~/my dump\"", "/home/someone/my dump"},
    {"~root/dump", "/root/dump"},
    {"~no-such-user", "/usr/~no-such-user"},
    {"$HOME/dump", "/home/someone/dump"},
    {"${HOME}/dump", "/home/someone/dump"},
    {"/a/~/$HOME", "/a/~/$HOME"},
};

TEST_EACH(paths_are_expanded_and_made_absolute, COUNT_OF(paths)) {
  char text[SETTING_CAPACITY];
  ck_assert_int_eq(chdir("/usr"), 0);
  setenv("HOME", "/home/someone", 1);
  ck_assert_int_eq(lt_setting_set("LT_DUMP_DIR", paths[_i].typed), LT_OK);
  ck_assert(settings_text(SETTING_DUMP_DIR, text));
  ck_assert_str_eq(text, paths[_i].meant);
}

static void keep_line(const char *topic, const char *message, void *lines) {
  sprintf(strchr(lines, '\0'), "[%s: %s]", topic, message);
}

TEST(the_callback_gets_whole_lines_of_the_chosen_topics) {
  char lines[100] = "";
  unsetenv("LT_LOG");
  lt_log_set_callback(keep_line, lines);
  log_line(LOG_OPS, "before");
  lt_setting_set("LT_LOG", "ops");
  log_line(LOG_OPS, "one\nline %d", 1);
  log_line(LOG_CACHE, "another topic");
  ck_assert_str_eq(lines, "[ops: one line 1]");
}
