/* Writes dumps. */
#include "runtime/dump.h"

#include "support/cancellation.h"
#include "support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static const char *const suffixes[DUMP_STAGE_COUNT] = {
    [DUMP_GRAPHS] = "graphs", [DUMP_FUSIONS] = "fusions", [DUMP_LOOPS] = "loops",
    [DUMP_LLVM] = "ll",       [DUMP_SPIRV] = "spv",       [DUMP_ASSEMBLY] = "s"};

static bool is_wanted(DumpStage stage) {
  return settings_number(SETTING_DUMP_DIR) && settings_number(SETTING_DUMP_STAGES) >> stage & 1;
}

Text *dump_text(Dump *dump, DumpStage stage) {
  return is_wanted(stage) ? &dump->stages[stage] : NULL;
}

static bool stage_path(const char *folder, const char *name, DumpStage stage, char path[PATH_MAX]) {
  return snprintf(path, PATH_MAX, "%s/%s.%s", folder, name, suffixes[stage]) < PATH_MAX;
}

bool dump_is_missing(const char *name, DumpStage first, DumpStage last) {
  char folder[SETTING_CAPACITY], path[PATH_MAX];
  if (!settings_text(SETTING_DUMP_DIR, folder)) return false;
  for (DumpStage stage = first; stage <= last; stage++)
    if (is_wanted(stage) && !(stage_path(folder, name, stage, path) && access(path, F_OK) == 0))
      return true;
  return false;
}

/* Renamed into place, as several processes may be dumping the same thing. */
static int write_stage(const char *name, DumpStage stage, const Text *text) {
  char folder[SETTING_CAPACITY], path[PATH_MAX], partial[PATH_MAX];
  if (!settings_text(SETTING_DUMP_DIR, folder)) return 0;
  int error = file_make_folders(folder, 0777);
  if (error) return error;
  if (!stage_path(folder, name, stage, path) ||
      snprintf(partial, sizeof partial, "%s.%d", path, gettid()) >= PATH_MAX)
    return ENAMETOOLONG;
  error = text->failed ? ENOMEM : file_save(partial, O_TRUNC, text->data, text->length);
  if (!error && rename(partial, path) != 0) error = errno;
  if (error) unlink(partial);
  return error;
}

int dump_finish(Dump *dump, const char *name) {
  DEFER_CANCELLATION();
  int error = 0;
  for (DumpStage stage = 0; stage < DUMP_STAGE_COUNT; stage++) {
    Text *text = &dump->stages[stage];
    if (!error && is_wanted(stage) && text->length) error = write_stage(name, stage, text);
    text_free(text);
  }
  return error;
}
