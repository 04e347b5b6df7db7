/* A Level Zero driver that is slow to load. It raises SIGUSR1 when it begins, and ends the process
 * with 0 unless its destructor has run meanwhile. */
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_bool is_destroyed;

static void destroy(void) {
  is_destroyed = 1;
}

__attribute__((constructor)) static void load(void) {
  atexit(destroy);
  kill(getpid(), SIGUSR1);
  usleep(100000);
  _exit(is_destroyed);
}
