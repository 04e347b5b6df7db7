/* Kernels round to nearest, keep subnormals and trap nothing, whatever mode the host is in. */
#pragma once

#include <xmmintrin.h>

/* Returns the mode to go back to. Writing the register is slow, so both avoid it if they can. */
static inline unsigned cpu_float_mode_enter(void) {
  unsigned host_mode = _mm_getcsr();
  if ((host_mode & ~_MM_EXCEPT_MASK) != _MM_MASK_MASK) _mm_setcsr(_MM_MASK_MASK);
  return host_mode;
}

static inline void cpu_float_mode_leave(unsigned host_mode) {
  if (_mm_getcsr() != host_mode) _mm_setcsr(host_mode);
}
