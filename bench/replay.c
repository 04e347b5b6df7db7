/* The timed loop of the benchmark's `c` engine: what a host written in C does for each call. */
#include "lazytensor.h"

LT_API lt_status bench_replay(lt_program *program, lt_tensor *const *arguments,
                              size_t argument_count, lt_tensor **results, size_t result_count,
                              int calls) {
  lt_status status = LT_OK;
  for (int call = 0; call < calls && status == LT_OK; call++) {
    status = lt_program_run(program, arguments, argument_count, results, result_count);
    if (status != LT_OK) break;
    status = lt_wait();
    for (size_t i = 0; i < result_count; i++)
      lt_release(results[i]);
  }
  return status;
}
