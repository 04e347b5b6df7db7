/* Makes exit() wait for the loading of drivers.
 *
 * Exit handlers run in reverse order, so a driver's own would come before any of ours. Only the
 * destructors of the exiting thread's variables come earlier still, so the main thread is given
 * one. An exit from another thread has to make do with a handler. */
#include "runtime/exit_gate.h"

#include "support/cancellation.h"
#include "support/clock.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* A driver that has to wake its GPU takes a second or two. */
static const int64_t longest_wait_nanoseconds = INT64_C(5000000000);
enum { POLL_MICROSECONDS = 500 };

static atomic_bool is_closed;
static _Atomic pid_t occupant; /* a thread, or 0 */
static _Thread_local bool is_exiting;

bool exit_gate_enter(void) {
  occupant = gettid();
  if (!is_closed || is_exiting) return true;
  exit_gate_leave();
  return false;
}

void exit_gate_leave(void) {
  occupant = 0;
}

static void close_gate(void) {
  DEFER_CANCELLATION();
  is_exiting = true;
  if (atomic_exchange(&is_closed, true)) return;
  int64_t deadline = clock_now() + longest_wait_nanoseconds;
  while (occupant && occupant != gettid() && clock_now() < deadline)
    usleep(POLL_MICROSECONDS);
}

/* The main thread's variables are destroyed only by exit(). */
static void close_gate_on_main_thread(void *unused) {
  (void)unused;
  close_gate();
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier): glibc's entry point for C++'s thread_local. */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *in_library);

__attribute__((constructor)) static void watch_for_exit(void) {
  atexit(close_gate);
  if (gettid() == getpid()) __cxa_thread_atexit_impl(close_gate_on_main_thread, NULL, &is_closed);
}
