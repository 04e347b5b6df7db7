/* The LT_* settings: how each is spelt, and what each holds now. */
#include "support/settings.h"

#include "support/error.h"
#include "support/integers.h"
#include "support/lock.h"
#include "support/path.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 256, DEFAULT_CACHE_BYTES = 256 << 20, NOT_UNDERSTOOD = -1 };

typedef struct Word {
  const char *text;
  int64_t number;
} Word;

enum { LOG_INFO = LOG_WARNING | LOG_DEVICE | LOG_COMPILE | LOG_CACHE };
enum { LOG_ALL = LOG_INFO | LOG_EXPLAIN | LOG_OPS };

static const Word switches[] = {{"0", 0}, {"off", 0}, {"false", 0}, {"no", 0},  {"none", 0},
                                {"1", 1}, {"on", 1},  {"true", 1},  {"yes", 1}, {NULL}};
static const Word topics[] = {{"warning", LOG_WARNING}, {"device", LOG_DEVICE},
                              {"compile", LOG_COMPILE}, {"cache", LOG_CACHE},
                              {"explain", LOG_EXPLAIN}, {"ops", LOG_OPS},
                              {"info", LOG_INFO},       {"debug", LOG_ALL},
                              {"all", LOG_ALL},         {NULL}};
static const Word stages[] = {{"graphs", 1 << DUMP_GRAPHS},
                              {"fusions", 1 << DUMP_FUSIONS},
                              {"loops", 1 << DUMP_LOOPS},
                              {"llvm", 1 << DUMP_LLVM},
                              {"spirv", 1 << DUMP_SPIRV},
                              {"assembly", 1 << DUMP_ASSEMBLY},
                              {NULL}};
/* The numbers are shifts. */
static const Word units[] = {{"", 0},     {"b", 0},   {"k", 10},   {"ki", 10},  {"kb", 10},
                             {"kib", 10}, {"m", 20},  {"mi", 20},  {"mb", 20},  {"mib", 20},
                             {"g", 30},   {"gi", 30}, {"gb", 30},  {"gib", 30}, {"t", 40},
                             {"ti", 40},  {"tb", 40}, {"tib", 40}, {NULL}};
/* As ulimit, cgroups and systemd spell it. */
static const Word boundless[] = {{"unlimited"}, {"max"}, {"infinity"}, {"inf"}, {NULL}};
static const Word automatic[] = {{"auto"}, {NULL}};

static const int64_t boundless_bytes = INT64_C(1) << 62;

static const char blanks[] = " \t\r\n";
static const char digits[] = "0123456789";

/* Ignores case without asking the locale, where I need not be the capital of i. */
static int64_t look_up(const Word *words, const char *text, size_t length) {
  for (; words->text; words++) {
    size_t i = 0;
    while (i < length &&
           words->text[i] == (text[i] >= 'A' && text[i] <= 'Z' ? text[i] | 32 : text[i]))
      i++;
    if (i == length && !words->text[i]) return words->number;
  }
  return NOT_UNDERSTOOD;
}

static bool is_among(const Word *words, const char *text) {
  return look_up(words, text, strlen(text)) != NOT_UNDERSTOOD;
}

static int64_t parse_switch(char *text) {
  return look_up(switches, text, strlen(text));
}

static int64_t parse_name(char *text) {
  (void)text; /* only the runtime knows the names */
  return 1;
}

static int64_t parse_threads(char *text) {
  if (is_among(automatic, text)) return 0;
  if (text[strspn(text, digits)]) return NOT_UNDERSTOOD;
  int64_t count = strtoll(text, NULL, 10);
  return count >= 1 && count <= MAX_THREADS ? count : NOT_UNDERSTOOD;
}

static int64_t parse_bytes(char *text) {
  if (is_among(boundless, text)) return boundless_bytes;
  size_t whole = strspn(text, digits);
  char *unit = text + whole;
  long double number = whole ? strtoull(text, NULL, 10) : 0;
  bool has_fraction = *unit == '.';
  if (has_fraction) {
    for (long double place = 10; *++unit >= '0' && *unit <= '9'; place *= 10)
      number += (*unit - '0') / place;
  }
  unit += strspn(unit, blanks);
  int64_t shift = look_up(units, unit, strlen(unit));
  if (shift == NOT_UNDERSTOOD || (has_fraction && !shift)) return NOT_UNDERSTOOD;
  number *= INT64_C(1) << shift;
  return number >= 1 && number < boundless_bytes ? (int64_t)number : NOT_UNDERSTOOD;
}

/* "0" is refused: to some it means no limit, and to others no memory. */
static int64_t parse_limit(char *text) {
  bool is_off = text[0] != '0' && parse_switch(text) == 0;
  return is_off || is_among(boundless, text) ? 0 : parse_bytes(text);
}

static int64_t parse_list(const Word *words, const char *text) {
  int64_t mask = 0;
  for (; *text; text += strspn(text, ", ")) {
    size_t length = strcspn(text, ", ");
    mask |= look_up(words, text, length); /* NOT_UNDERSTOOD has every bit set */
    text += length;
  }
  return mask;
}

static int64_t parse_topics(char *text) {
  int64_t as_switch = parse_switch(text);
  if (as_switch != NOT_UNDERSTOOD) return as_switch ? LOG_INFO : 0;
  return parse_list(topics, text);
}

static int64_t parse_stages(char *text) {
  return parse_list(stages, text);
}

static int64_t parse_path(char *text) {
  int64_t as_switch = parse_switch(text);
  if (as_switch != NOT_UNDERSTOOD) return as_switch ? NOT_UNDERSTOOD : 0;
  return path_resolve(text) ? 1 : NOT_UNDERSTOOD;
}

typedef struct Syntax {
  int64_t (*parse)(char *text); /* the number, or NOT_UNDERSTOOD; it may rewrite the text */
  const char *expected;
} Syntax;

static const Syntax a_name = {parse_name, "the name of a device"};
static const Syntax a_count = {parse_threads, "a whole number from 1 to 256"};
static const Syntax a_size = {parse_bytes,
                              "a size above 0, such as 65536, 512M or 1.5G, or unlimited"};
static const Syntax a_limit = {parse_limit, "a size above 0, such as 65536, 512M or 1.5G, or none"};
static const Syntax a_path = {parse_path, "a path (a leading $NAME must be set), or off"};
static const Syntax a_switch = {parse_switch, "on or off"};
static const Syntax some_stages = {parse_stages,
                                   "a list from graphs, fusions, loops, llvm, spirv, assembly"};
static const Syntax some_topics = {
    parse_topics, "off, info, all, or a list from warning, device, compile, cache, explain, ops"};

static const struct {
  const char *name;
  const Syntax *syntax;
  int64_t by_default;
} table[SETTING_COUNT] = {
    [SETTING_DEVICE] = {"LT_DEVICE", &a_name},
    [SETTING_NUM_THREADS] = {"LT_NUM_THREADS", &a_count},
    [SETTING_MEMORY_LIMIT] = {"LT_MEMORY_LIMIT", &a_limit},
    [SETTING_CACHE_DIR] = {"LT_CACHE_DIR", &a_path, 1},
    [SETTING_CACHE_SIZE] = {"LT_CACHE_SIZE", &a_size, DEFAULT_CACHE_BYTES},
    [SETTING_LOG] = {"LT_LOG", &some_topics},
    [SETTING_DUMP_DIR] = {"LT_DUMP_DIR", &a_path},
    [SETTING_DUMP_STAGES] = {"LT_DUMP_STAGES", &some_stages, (1 << DUMP_STAGE_COUNT) - 1},
    [SETTING_METRICS_FILE] = {"LT_METRICS_FILE", &a_path},
    [SETTING_TRACE_FILE] = {"LT_TRACE_FILE", &a_path},
    [SETTING_PROFILE] = {"LT_PROFILE", &a_switch},
    [SETTING_EAGER] = {"LT_EAGER", &a_switch},
    [SETTING_CHECK_NAN] = {"LT_CHECK_NAN", &a_switch},
    [SETTING_WINOGRAD] = {"LT_WINOGRAD", &a_switch, 1},
    [SETTING_BFLOAT16_DOTS] = {"LT_BFLOAT16_DOTS", &a_switch},
    [SETTING_HEAD_START] = {"LT_HEAD_START", &a_switch, 1},
    [SETTING_LAPACK] = {"LT_LAPACK", &a_path},
};

_Atomic int64_t settings_numbers[SETTING_COUNT] = {[0 ... SETTING_COUNT - 1] = SETTING_UNREAD};

static Lock lock;
static bool is_read;
static char texts[SETTING_COUNT][SETTING_CAPACITY];
static _Atomic unsigned senseless = ~0U; /* a bit for each bad variable, whose text is kept */

/* Drops the blanks around a value, and the quotes that an env file leaves. Returns its length. */
static size_t unwrap(const char **value) {
  const char *start = *value, *end = start + strlen(start);
  for (;; start++, end--) {
    while (start < end && strchr(blanks, *start))
      start++;
    while (start < end && strchr(blanks, end[-1]))
      end--;
    if (end - start < 2 || !strchr("\"'", *start) || end[-1] != *start) break;
  }
  *value = start;
  return (size_t)(end - start);
}

/* Copies `given`, unwrapped, and returns its number. */
static int64_t parse(Setting setting, const char *given, char text[SETTING_CAPACITY]) {
  if (!given) given = "";
  size_t length = unwrap(&given);
  snprintf(text, SETTING_CAPACITY, "%.*s", (int)min_i64((int64_t)length, SETTING_CAPACITY), given);
  if (length >= SETTING_CAPACITY) return NOT_UNDERSTOOD;
  return length ? table[setting].syntax->parse(text) : table[setting].by_default;
}

static lt_status refuse(Setting setting, const char *text) {
  return error_set(LT_ERROR_ARGUMENT, "%s: expected %s, but got \"%.200s\"", table[setting].name,
                   table[setting].syntax->expected, text);
}

static void acquire_settings(void) {
  lock_acquire(&lock);
  if (is_read) return;
  is_read = true;
  unsigned bad = 0;
  for (Setting setting = 0; setting < SETTING_COUNT; setting++) {
    int64_t number = parse(setting, secure_getenv(table[setting].name), texts[setting]);
    if (number == NOT_UNDERSTOOD) bad |= 1U << setting;
    settings_numbers[setting] = number == NOT_UNDERSTOOD ? table[setting].by_default : number;
  }
  senseless = bad;
}

int64_t settings_read_number(Setting setting) {
  acquire_settings();
  lock_release(&lock);
  return settings_numbers[setting];
}

bool settings_text(Setting setting, char text[SETTING_CAPACITY]) {
  acquire_settings();
  snprintf(text, SETTING_CAPACITY, "%s", senseless >> setting & 1 ? "" : texts[setting]);
  lock_release(&lock);
  return text[0] && settings_numbers[setting];
}

lt_status settings_check(void) {
  if (!senseless) return LT_OK;
  lt_status status = LT_OK;
  acquire_settings();
  if (senseless) {
    Setting setting = __builtin_ctz(senseless);
    status = refuse(setting, texts[setting]);
  }
  lock_release(&lock);
  return status;
}

lt_status settings_find(const char *name, Setting *setting) {
  for (*setting = 0; name && *setting < SETTING_COUNT; ++*setting)
    if (strcmp(name, table[*setting].name) == 0) return LT_OK;
  return error_set(LT_ERROR_ARGUMENT, "there is no setting \"%.200s\"; they are named like LT_LOG",
                   name ? name : "(NULL)");
}

lt_status settings_set(Setting setting, const char *text) {
  char parsed[SETTING_CAPACITY];
  int64_t number = parse(setting, text, parsed);
  if (number == NOT_UNDERSTOOD) return refuse(setting, parsed);
  acquire_settings();
  memcpy(texts[setting], parsed, strlen(parsed) + 1);
  settings_numbers[setting] = number;
  senseless &= ~(1U << setting);
  lock_release(&lock);
  return LT_OK;
}

const char *settings_topic_name(LogTopic topic) {
  return topics[__builtin_ctz(topic)].text;
}
