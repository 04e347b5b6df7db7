/* Files and folders. */
#include "support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

int file_make_folders(const char *path, mode_t mode) {
  char prefix[PATH_MAX];
  if (snprintf(prefix, sizeof prefix, "%s/", path) >= PATH_MAX) return ENAMETOOLONG;
  for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    if (mkdir(prefix, mode) != 0 && errno != EEXIST) return errno;
    *slash = '/';
  }
  return 0;
}

int file_read_at(int file, void *bytes, size_t count, off_t offset) {
  for (size_t done = 0; done < count;) {
    ssize_t step = pread(file, (char *)bytes + done, count - done, offset + (off_t)done);
    if (step == 0) return EIO;
    if (step < 0 && errno != EINTR) return errno;
    if (step > 0) done += (size_t)step;
  }
  return 0;
}

int file_write(int file, const void *bytes, size_t count) {
  struct rlimit limit;
  struct stat status;
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && fstat(file, &status) == 0 &&
      S_ISREG(status.st_mode) && (rlim_t)status.st_size + count > limit.rlim_cur)
    return EFBIG;
  for (size_t done = 0; done < count;) {
    ssize_t step = write(file, (const char *)bytes + done, count - done);
    if (step < 0 && errno != EINTR) return errno;
    if (step > 0) done += (size_t)step;
  }
  return 0;
}

int file_save(const char *path, int flags, const void *bytes, size_t count) {
  int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666);
  if (file < 0) return errno;
  int error = file_write(file, bytes, count);
  if (close(file) != 0 && !error) error = errno;
  return error;
}

void file_read_numbers(const char *root, const char *folder, const char *name, int64_t *numbers,
                       int count) {
  char path[PATH_MAX], line[64] = "";
  snprintf(path, sizeof path, "%s%s/%s", root, folder, name);
  FILE *file = fopen(path, "re");
  if (file && !fgets(line, sizeof line, file)) line[0] = '\0';
  if (file) fclose(file);
  char *next = line;
  for (int i = 0; i < count; i++)
    numbers[i] = strtoll(next, &next, 10);
}
