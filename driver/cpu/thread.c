/* Starts the driver's own threads. */
#include "driver/cpu/thread.h"

#include "support/processors.h"

#include <pthread.h>
#include <signal.h>

/* Kernels keep only spilt registers on it, but the host's thread-local variables come out of it. */
enum { STACK_BYTES = 8 << 20 };

/* A new thread would inherit its creator's affinity, which may be a single processor. */
static void use_affinity_of_process(pthread_attr_t *attributes) {
  cpu_set_t mask;
  if (processors_of_process(&mask)) pthread_attr_setaffinity_np(attributes, sizeof mask, &mask);
}

bool cpu_thread_start(void *(*body)(void *argument), void *argument) {
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0) return false;
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  use_affinity_of_process(&attributes);
  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  pthread_t thread;
  bool started = pthread_create(&thread, &attributes, body, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  pthread_attr_destroy(&attributes);
  if (!started) return false;
  pthread_setname_np(thread, "lazytensor");
  pthread_detach(thread);
  return true;
}
