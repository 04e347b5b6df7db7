/* Runs a pass that needs an arena, and checks how it failed. */
#pragma once

#include "support/arena.h"
#include "support/error.h"
#include "tests/harness.h"

#include <string.h>

typedef void TrialWork(Arena *arena, const void *context);

typedef struct Trial {
  Arena arena;
  TrialWork *work;
  const void *context;
} Trial;

static inline void trial_enter(void *context) {
  Trial *trial = context;
  trial->work(&trial->arena, trial->context);
}

/* Calls `work` under an arena of its own, which is then freed. */
static inline lt_status trial_run(TrialWork *work, const void *context) {
  Trial trial = {.work = work, .context = context};
  lt_status status = arena_run(&trial.arena, trial_enter, &trial);
  arena_free(&trial.arena);
  return status;
}

static inline void trial_check_refusal(TrialWork *work, const void *context, const char *rule) {
  ck_assert_msg(trial_run(work, context) == LT_ERROR_COMPILE, "accepted, though %s", rule);
  ck_assert_msg(strstr(error_message(), rule), "\"%s\" lacks \"%s\"", error_message(), rule);
}
