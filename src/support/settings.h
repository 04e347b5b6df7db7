/* The LT_* settings. The environment is read once, on first use, and the API can override it. */
#pragma once

#include "lazytensor.h"

#include <limits.h>
#include <stdatomic.h>

/* Each has a text and a number. The number of a path or a name is 1 if it is set. */
typedef enum Setting {
  SETTING_DEVICE,
  SETTING_NUM_THREADS,  /* 0: as many as the process may use */
  SETTING_MEMORY_LIMIT, /* bytes for each device; 0: none */
  SETTING_CACHE_DIR,
  SETTING_CACHE_SIZE, /* bytes */
  SETTING_LOG,        /* a mask of LogTopic */
  SETTING_DUMP_DIR,
  SETTING_DUMP_STAGES, /* a bit for each DumpStage */
  SETTING_METRICS_FILE,
  SETTING_TRACE_FILE,
  SETTING_PROFILE,       /* time each kernel */
  SETTING_EAGER,         /* run each op at once, unfused */
  SETTING_CHECK_NAN,     /* report the first op to produce a NaN */
  SETTING_WINOGRAD,      /* products may take fewer multiplications, and round differently */
  SETTING_BFLOAT16_DOTS, /* products of bfloat16 may use the CPU's dot products */
  SETTING_HEAD_START,    /* a CPU may start a graph that repeats while it is being recorded */
  SETTING_LAPACK,
  SETTING_COUNT
} Setting;

typedef enum LogTopic {
  LOG_WARNING = 1, /* something costs speed, or a file that was asked for could not be written */
  LOG_DEVICE = 2,
  LOG_COMPILE = 4,
  LOG_CACHE = 8,
  LOG_EXPLAIN = 16,
  LOG_OPS = 32,
} LogTopic;

typedef enum DumpStage {
  DUMP_GRAPHS, /* these two are of a plan, and the rest of a kernel */
  DUMP_FUSIONS,
  DUMP_LOOPS,
  DUMP_LLVM,
  DUMP_SPIRV,
  DUMP_ASSEMBLY,
  DUMP_STAGE_COUNT
} DumpStage;

enum { SETTING_CAPACITY = PATH_MAX, SETTING_UNREAD = -1 };

extern _Atomic int64_t settings_numbers[SETTING_COUNT];

/* Reads the environment, if that is still to do, and returns the setting's number. */
int64_t settings_read_number(Setting setting);

/* Cheap enough for every op. A senseless variable reads as the default. */
static inline int64_t settings_number(Setting setting) {
  int64_t number = atomic_load_explicit(&settings_numbers[setting], memory_order_relaxed);
  return number == SETTING_UNREAD ? settings_read_number(setting) : number;
}

/* Copies the text. Returns false if it is empty, or turns the setting off. */
bool settings_text(Setting setting, char text[SETTING_CAPACITY]);

/* Fails, naming the variable, while one holds a senseless value. Choosing a device calls it. */
lt_status settings_check(void);

/* By the variable's name, such as "LT_LOG". */
lt_status settings_find(const char *name, Setting *setting);

/* NULL or an empty text restores the default. On failure nothing changes. */
lt_status settings_set(Setting setting, const char *text);

const char *settings_topic_name(LogTopic topic);
