/* Makes fork() safe among busy threads under AddressSanitizer. Only such builds link this file.
 *
 * The sanitizer of GCC 12 does not take its own locks around a fork. If another
 * thread is inside malloc, or is starting or ending, the child waits for that lock for ever. So
 * each fork waits until all other threads sleep. The library's locks are held by then, and a busy
 * thread soon sleeps on one of them: the tests and their threads run as they do in any other build.
 */
#include <dirent.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { AWAKE = -1, POLL_MICROSECONDS = 100 };

/* How many times a thread has gone to sleep, or AWAKE. */
static long sleeps_of(const char *thread) {
  static const char asleep[] = "State:\tS", switches[] = "voluntary_ctxt_switches:";
  char path[PATH_MAX], line[256];
  snprintf(path, sizeof path, "/proc/self/task/%s/status", thread);
  FILE *status = fopen(path, "r");
  if (!status) return AWAKE; /* it has just ended */
  bool is_asleep = false;
  long sleeps = 0;
  while (fgets(line, sizeof line, status)) {
    is_asleep |= strncmp(line, asleep, strlen(asleep)) == 0;
    if (strncmp(line, switches, strlen(switches)) == 0)
      sleeps = strtol(line + strlen(switches), NULL, 10);
  }
  fclose(status);
  return is_asleep ? sleeps : AWAKE;
}

/* The same for all the other threads together. */
static long sleeps_of_others(void) {
  DIR *threads = opendir("/proc/self/task");
  if (!threads) abort();
  long total = 0;
  for (struct dirent *entry; total != AWAKE && (entry = readdir(threads));) {
    long id = strtol(entry->d_name, NULL, 10);
    if (id == 0 || id == gettid()) continue;
    long sleeps = sleeps_of(entry->d_name);
    total = sleeps == AWAKE ? AWAKE : total + sleeps;
  }
  closedir(threads);
  return total;
}

/* Two equal counts show that no thread woke another while they were being read. */
static void wait_until_others_sleep(void) {
  for (long sleeps; (sleeps = sleeps_of_others()) == AWAKE || sleeps != sleeps_of_others();)
    usleep(POLL_MICROSECONDS);
}

/* The handler that registers last runs first. So this one runs after that of the library's locks,
 * and before that of its latches, on which a thread would spin and never sleep. */
__attribute__((constructor(102))) static void register_fork_handler(void) {
  pthread_atfork(wait_until_others_sleep, NULL, NULL);
}
