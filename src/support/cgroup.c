/* Reads the CPU quota of cgroups of either version. */
#include "support/cgroup.h"

#include "support/file.h"
#include "support/integers.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* The tightest quota, in whole processors, from `group` up to the root. */
static int64_t group_quota(char *group, bool is_version_2) {
  int64_t processors = INT64_MAX;
  for (;;) {
    int64_t share[2]; /* run time, and the period in which it is granted */
    if (is_version_2) {
      file_read_numbers("/sys/fs/cgroup", group, "cpu.max", share, 2);
    } else {
      file_read_numbers("/sys/fs/cgroup/cpu", group, "cpu.cfs_quota_us", &share[0], 1);
      file_read_numbers("/sys/fs/cgroup/cpu", group, "cpu.cfs_period_us", &share[1], 1);
    }
    if (share[0] > 0 && share[1] > 0)
      processors = min_i64(processors, divide_up(share[0], share[1]));
    char *slash = strrchr(group, '/');
    if (!slash) return processors;
    *slash = '\0';
  }
}

/* Each line of the file is "id:controllers:group", with no controllers in version 2. */
int64_t cgroup_quota(void) {
  int64_t processors = INT64_MAX;
  FILE *file = fopen("/proc/self/cgroup", "re");
  if (!file) return processors;
  for (char line[1024]; fgets(line, sizeof line, file);) {
    line[strcspn(line, "\n")] = '\0';
    char *group = strstr(line, ":/");
    bool is_version_2 = strncmp(line, "0::", 3) == 0;
    if (group && (is_version_2 || strstr(line, ":cpu:") || strstr(line, ":cpu,")))
      processors = min_i64(processors, group_quota(group + 1, is_version_2));
  }
  fclose(file);
  return processors;
}
