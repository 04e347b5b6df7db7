/* The files that LT_DUMP_DIR and LT_DUMP_STAGES ask for, one for each stage of a plan or a kernel.
 */
#pragma once

#include "support/settings.h"
#include "support/text.h"

/* Zero-initialise it. */
typedef struct Dump {
  Text stages[DUMP_STAGE_COUNT];
} Dump;

/* Where to put a stage, or NULL if it is not wanted. */
Text *dump_text(Dump *dump, DumpStage stage);

/* Whether a stage from `first` to `last` is wanted, and has no file yet. */
bool dump_is_missing(const char *name, DumpStage first, DumpStage last);

/* Writes the stages that are wanted and not empty, and frees all. Returns 0 or an errno value. */
int dump_finish(Dump *dump, const char *name);
