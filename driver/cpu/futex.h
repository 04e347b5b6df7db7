/* A word whose change one can wait for: first by spinning, and then asleep. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Two cache lines, because processors fetch lines in pairs. */
enum { CPU_APART = 128 };

typedef struct Signal {
  _Atomic uint32_t value;
  /* Sleepers wait on this, and make it odd first. Each waking raises it to the next even number, so
   * a late one cannot leave a sleeper unmarked. */
  _Atomic uint32_t sleep;
} Signal;

/* Until the value is another, or `deadline` (by clock_now). */
void signal_wait_until(Signal *signal, uint32_t value, int64_t deadline);

static inline void signal_wait_while(Signal *signal, uint32_t value) {
  signal_wait_until(signal, value, INT64_MAX);
}

void signal_wake_sleepers(Signal *signal);

/* Call it after a change of the value, with a full barrier between the two. */
static inline void signal_wake(Signal *signal) {
  if (signal->sleep % 2) signal_wake_sleepers(signal);
}
