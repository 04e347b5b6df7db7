/* The functions that we use and glibc 2.28 lacks. The build includes this first where it must. */
#pragma once

#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* The same, but in the user's language. */
#define strerrordesc_np strerror

#if !__GLIBC_PREREQ(2, 30)
static inline pid_t gettid(void) {
  return (pid_t)syscall(SYS_gettid);
}

/* It is there if the program runs on a later glibc. */
__attribute__((weak)) int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                                 clockid_t clock, const struct timespec *deadline);

/* Without it, the deadline moves if the system's date is set meanwhile. */
static inline int wait_by_any_clock(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                    clockid_t clock, const struct timespec *deadline) {
  if (pthread_cond_clockwait) return pthread_cond_clockwait(condition, mutex, clock, deadline);
  const long second = 1000000000;
  struct timespec now, date;
  clock_gettime(clock, &now);
  clock_gettime(CLOCK_REALTIME, &date);
  long nanoseconds = date.tv_nsec + deadline->tv_nsec - now.tv_nsec + second;
  date.tv_sec += deadline->tv_sec - now.tv_sec + nanoseconds / second - 1;
  date.tv_nsec = nanoseconds % second;
  return pthread_cond_timedwait(condition, mutex, &date);
}
#define pthread_cond_clockwait wait_by_any_clock
#endif
