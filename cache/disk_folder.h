/* Decides which folders may hold machine code: those that only this user, or root, can write to. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* For a folder or a file. */
bool disk_folder_trusts(const struct stat *status);

/* Opens the folder in which this user keeps entries, and makes it if need be. That is `path`, or a
 * subfolder if a group or another owner can write to `path`. `*roots` is root's such subfolder, or
 * -1. Returns NULL, or why `path` cannot be used, and then both are -1. */
const char *disk_folder_open(const char *path, int *own, int *roots);
