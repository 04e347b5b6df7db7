/* Finds a folder that nobody else can put an entry in.
 *
 * To check each entry's owner would not do: whoever can write to a folder can move any file of ours
 * into it. They cannot add to a subfolder of ours, and one of theirs in its place is refused. */
#include "cache/disk_folder.h"

#include "support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_CLOEXEC, NAME_CAPACITY = 32 };

bool disk_folder_trusts(const struct stat *status) {
  return (status->st_uid == geteuid() || status->st_uid == 0) &&
         !(status->st_mode & (S_IWGRP | S_IWOTH));
}

/* Only root's entries are of use to other users. */
static mode_t new_folder_mode(void) {
  return geteuid() == 0 ? 0755 : 0700;
}

/* -1 if it is missing, or not to be trusted. */
static int open_subfolder(int parent, uid_t user) {
  char name[NAME_CAPACITY];
  snprintf(name, sizeof name, "user-%u", user);
  if (user == geteuid()) mkdirat(parent, name, new_folder_mode());
  int folder = openat(parent, name, FOLDER_FLAGS | O_NOFOLLOW);
  struct stat status;
  if (folder < 0 || (fstat(folder, &status) == 0 && disk_folder_trusts(&status))) return folder;
  close(folder);
  return -1;
}

/* Takes over `top`. */
static const char *choose(int top, int *own, int *roots) {
  struct stat status;
  if (fstat(top, &status) != 0 || status.st_mode & S_IWOTH) {
    close(top);
    return "other users can write to it, and it would hold machine code";
  }
  if (geteuid() != 0) *roots = open_subfolder(top, 0);
  if (disk_folder_trusts(&status)) {
    *own = top;
    return NULL;
  }
  *own = open_subfolder(top, geteuid());
  close(top);
  if (*own < 0) { /* root's can still be read */
    *own = *roots;
    *roots = -1;
  }
  return *own >= 0 ? NULL : "other users can write to it, and no private subfolder can be made";
}

const char *disk_folder_open(const char *path, int *own, int *roots) {
  *own = *roots = -1;
  int top = open(path, FOLDER_FLAGS);
  if (top < 0 && errno == ENOENT) {
    int error = file_make_folders(path, new_folder_mode());
    if (error) return strerrordesc_np(error);
    top = open(path, FOLDER_FLAGS);
  }
  return top < 0 ? strerrordesc_np(errno) : choose(top, own, roots);
}
