/* A private folder for one test, removed when the test's process exits. */
#pragma once

#include "tests/harness.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static char scratch_root[PATH_MAX / 2];
static pid_t scratch_owner;

static inline int scratch_remove_one(const char *path, const struct stat *status, int kind,
                                     struct FTW *place) {
  (void)status, (void)kind, (void)place;
  return remove(path);
}

static inline void scratch_remove(void) {
  if (getpid() == scratch_owner) nftw(scratch_root, scratch_remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

/* The path of `name` in the folder. It stays valid for the next seven calls. */
static inline const char *scratch_path(const char *name) {
  static char paths[8][PATH_MAX];
  static size_t calls;
  if (!scratch_owner) {
    const char *temporary = getenv("TMPDIR");
    snprintf(scratch_root, sizeof scratch_root, "%s/lt-test-XXXXXX",
             temporary ? temporary : "/tmp");
    ck_assert_ptr_nonnull(mkdtemp(scratch_root));
    scratch_owner = getpid();
    atexit(scratch_remove);
  }
  char *path = paths[calls++ % 8];
  snprintf(path, PATH_MAX, "%s/%s", scratch_root, name);
  return path;
}

/* The child's exit code, or minus the signal that ended it. */
static inline int exit_code_of(pid_t child) {
  int status;
  ck_assert_int_eq(waitpid(child, &status, 0), child);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}
