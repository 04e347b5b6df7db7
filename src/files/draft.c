/* Writes a file beside its path, and renames it over that.
 *
 * Where the system allows, the file has no name until it is whole, so that a process that is killed
 * leaves nothing behind. What had the path is never written to, so its mappings stay good. */
#include "files/draft.h"

#include "files/failure.h"
#include "files/paths.h"
#include "support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define DESCRIPTORS "/proc/self/fd"

static bool create_named(Draft *draft) {
  draft->file = openat(draft->folder, draft->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  return draft->file >= 0;
}

static bool link_unnamed(Draft *draft) {
  char source[sizeof DESCRIPTORS + 16];
  snprintf(source, sizeof source, DESCRIPTORS "/%d", draft->file);
  return linkat(AT_FDCWD, source, draft->folder, draft->name, AT_SYMLINK_FOLLOW) == 0;
}

/* Tries hidden names until one is free. */
static lt_status take_name(Draft *draft, bool (*take)(Draft *draft)) {
  static atomic_uint serial;
  do {
    snprintf(draft->name, sizeof draft->name, ".lazytensor-%d-%u.tmp", (int)getpid(), serial++);
    if (take(draft)) return LT_OK;
  } while (errno == EEXIST);
  draft->name[0] = '\0';
  return failure_of_system("create it", errno);
}

static lt_status open_folder(Draft *draft) {
  char folder[PATH_MAX];
  int length = (int)(paths_name(draft->path) - draft->path);
  if (snprintf(folder, sizeof folder, "%.*s.", length, draft->path) >= PATH_MAX)
    return failure_of_system("open its folder", ENAMETOOLONG);
  draft->folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
  return draft->folder >= 0 ? LT_OK : failure_of_system("open its folder", errno);
}

lt_status draft_begin(Draft *draft, const char *path) {
  *draft = (Draft){path, -1, -1};
  struct stat old;
  bool exists = stat(path, &old) == 0;
  if (!exists && (errno != ENOENT || !*path)) return failure_of_system("create it", errno);
  if (exists && !S_ISREG(old.st_mode))
    return failure_of_system("replace what is not a regular file",
                             S_ISDIR(old.st_mode) ? EISDIR : EINVAL);
  lt_status status = open_folder(draft);
  if (status == LT_OK && access(DESCRIPTORS, X_OK) == 0)
    draft->file = openat(draft->folder, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
  if (status == LT_OK && draft->file < 0) status = take_name(draft, create_named);
  if (status == LT_OK && exists) fchmod(draft->file, old.st_mode & 0777); /* FAT refuses */
  return status;
}

lt_status draft_write(Draft *draft, const void *bytes, size_t count) {
  int cause = file_write(draft->file, bytes, count);
  return cause ? failure_of_system("write it", cause) : LT_OK;
}

/* The rename has happened, so a failure here is not the caller's to see. */
static void flush_folder(const Draft *draft) {
  int folder = openat(draft->folder, ".", O_RDONLY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

static lt_status put_in_place(Draft *draft) {
  if (fsync(draft->file) != 0) return failure_of_system("write it", errno);
  lt_status status = draft->name[0] ? LT_OK : take_name(draft, link_unnamed);
  if (status != LT_OK) return status;
  if (renameat(draft->folder, draft->name, draft->folder, paths_name(draft->path)) != 0)
    return failure_of_system("replace it", errno);
  flush_folder(draft);
  return LT_OK;
}

lt_status draft_end(Draft *draft, lt_status status) {
  if (status == LT_OK) status = put_in_place(draft);
  if (status != LT_OK && draft->name[0]) unlinkat(draft->folder, draft->name, 0);
  if (draft->file >= 0) close(draft->file);
  if (draft->folder >= 0) close(draft->folder);
  return status;
}
