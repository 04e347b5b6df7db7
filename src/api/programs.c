/* Capturing and running programs. */
#include "api/arguments.h"
#include "executor/program.h"
#include "graph/capture.h"
#include "graph/scope.h"
#include "metrics/counter.h"

#include <pthread.h>

static lt_status adopt_all(lt_status status, lt_tensor **tensors, size_t count) {
  for (size_t i = 0; status == LT_OK && i < count; i++)
    scope_adopt(tensors[i]);
  return status;
}

static lt_status begin(lt_tensor *const *arguments, size_t count, lt_tensor **stand_ins) {
  if (count && !stand_ins)
    return error_set(LT_ERROR_ARGUMENT, "the list for the stand-ins is NULL");
  Thread *thread = thread_get();
  if (!thread) return error_status();
  if (thread->capture) return error_set(LT_ERROR_STATE, "this thread is already capturing");
  return adopt_all(program_begin(thread, arguments, count, stand_ins), stand_ins, count);
}

lt_status lt_capture_begin(lt_tensor *const *arguments, size_t count, lt_tensor **stand_ins) {
  if (arguments_check(__func__, arguments, count) != LT_OK) return error_status();
  return arguments_name_error(__func__, begin(arguments, count, stand_ins));
}

lt_program *lt_capture_end(lt_tensor *const *results, size_t count) {
  Thread *thread = thread_current;
  lt_program *program = NULL;
  if (arguments_check(__func__, results, count) == LT_OK) {
    if (thread && thread->capture)
      program = program_make(thread, results, count, NULL);
    else
      error_set(LT_ERROR_STATE, "this thread is not capturing");
    if (!program) arguments_name_error(__func__, error_status());
  }
  lt_capture_cancel();
  return program;
}

void lt_capture_cancel(void) {
  if (thread_current) capture_free(capture_stop(thread_current));
}

static lt_status run(const lt_program *program, lt_tensor *const *arguments, size_t argument_count,
                     lt_tensor **results, size_t result_count) {
  static Counter runs = {"ProgramRuns"};
  if (argument_count != (size_t)program->parameter_count ||
      result_count != (size_t)program->result_count)
    return error_set(LT_ERROR_MISMATCH,
                     "the program takes %d arguments and gives %d results, not %zu and %zu",
                     program->parameter_count, program->result_count, argument_count, result_count);
  if (result_count && !results)
    return error_set(LT_ERROR_ARGUMENT, "the list for the results is NULL");
  Thread *thread = thread_get();
  if (!thread) return error_status();
  if (program_check(program, arguments) != LT_OK) return error_status();
  counter_add(&runs, 1);
  return adopt_all(program_run(program, thread, arguments, results), results, result_count);
}

lt_status lt_program_run(lt_program *program, lt_tensor *const *arguments, size_t argument_count,
                         lt_tensor **results, size_t result_count) {
  pthread_testcancel();
  if (!program) return error_null_handle(__func__, "the program");
  if (arguments_check(__func__, arguments, argument_count) != LT_OK) return error_status();
  return arguments_name_error(__func__,
                              run(program, arguments, argument_count, results, result_count));
}

static lt_dtype describe(const Form *form, const int64_t **shape, size_t *rank) {
  if (shape) *shape = form ? form->layout.shape : NULL;
  if (rank) *rank = form ? (size_t)form->layout.rank : 0;
  return form ? form->dtype : LT_DTYPE_DEFAULT;
}

lt_dtype lt_program_argument(const lt_program *program, size_t index, const int64_t **shape,
                             size_t *rank) {
  bool exists = program && index < (size_t)program->parameter_count;
  return describe(exists ? &program->parameters[index].form : NULL, shape, rank);
}

lt_dtype lt_program_result(const lt_program *program, size_t index, const int64_t **shape,
                           size_t *rank) {
  bool exists = program && index < (size_t)program->result_count;
  return describe(exists ? &program->results[index].form : NULL, shape, rank);
}

void lt_program_trim(lt_program *program) {
  if (!program || program->has_host_steps) return;
  trace_free(program->trace);
  program->trace = NULL;
}

void lt_program_release(lt_program *program) {
  program_free(program);
}
