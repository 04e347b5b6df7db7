/* Files and folders. These return 0 or an errno value, and leave the thread's error alone. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Makes a folder and those above it. It is fine if they exist. */
int file_make_folders(const char *path, mode_t mode);

/* Exactly `count` bytes from `offset`; EIO if the file is shorter. */
int file_read_at(int file, void *bytes, size_t count, off_t offset);

/* All of `bytes`. Past the process's limit on file size it gives EFBIG, and raises no signal. */
int file_write(int file, const void *bytes, size_t count);

/* Creates the file if need be, and writes to it. `flags` is O_TRUNC or O_APPEND. */
int file_save(const char *path, int flags, const void *bytes, size_t count);

/* The numbers that <root><folder>/<name> begins with. Those that are missing come out as 0. */
void file_read_numbers(const char *root, const char *folder, const char *name, int64_t *numbers,
                       int count);
