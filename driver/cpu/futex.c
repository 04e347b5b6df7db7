/* Spinning and sleeping on a word. */
#include "driver/cpu/futex.h"

#include "support/clock.h"

#include <immintrin.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
  /* Waking a sleeper costs its waker microseconds and takes tens of them, so a thread stays awake
   * across the gaps between the kernels of one step. */
  SPIN_NANOSECONDS = 250000,
  /* A few microseconds of spinning, after which a thread that shares the core gets a turn. */
  PAUSES_PER_YIELD = 256,
  SECOND = 1000000000,
};

void signal_wake_sleepers(Signal *signal) {
  uint32_t sleep = signal->sleep | 1;
  if (atomic_compare_exchange_strong(&signal->sleep, &sleep, sleep + 1))
    syscall(SYS_futex, &signal->sleep, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

void signal_wait_until(Signal *signal, uint32_t value, int64_t deadline) {
  for (int64_t end_of_spin = 0;; sched_yield()) {
    for (int i = 0; i < PAUSES_PER_YIELD; i++) {
      if (signal->value != value) return;
      _mm_pause();
    }
    int64_t now = clock_now();
    if (!end_of_spin) end_of_spin = now + SPIN_NANOSECONDS;
    if (now > end_of_spin) break;
  }
  for (int64_t left; signal->value == value && (left = deadline - clock_now()) > 0;) {
    struct timespec timeout = {left / SECOND, left % SECOND};
    uint32_t sleep = atomic_fetch_or(&signal->sleep, 1) | 1;
    if (signal->value != value) return;
    syscall(SYS_futex, &signal->sleep, FUTEX_WAIT_PRIVATE, sleep,
            deadline == INT64_MAX ? NULL : &timeout, NULL, 0);
  }
}
