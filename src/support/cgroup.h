/* What the process's control group allows it. */
#pragma once

#include <stdint.h>

/* The CPU quota, rounded up to whole processors. INT64_MAX if there is none. */
int64_t cgroup_quota(void);
