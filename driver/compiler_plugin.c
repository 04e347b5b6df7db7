/* The driver's side of the compiler plug-in. */
#include "driver/compiler/compiler.h"
#include "driver/driver.h"
#include "support/lock.h"
#include "support/plugin.h"

const char compiler_id[] = COMPILER_ID, compiler_sources_id[] = COMPILER_SOURCES_ID;

ze_result_t compiler_run(const CompileRequest *request, Text *body, Text *log) {
  static _Atomic CompileFunction compile;
  fork_postpone(); /* LLVM has locks of its own */
  if (!compile) compile = (CompileFunction)plugin_open(COMPILER_LIBRARY, COMPILER_FUNCTION);
  CompileFunction function = compile;
  char message[ERROR_MESSAGE_CAPACITY];
  lt_status status = function ? function(request, body, log, message) : LT_OK;
  fork_allow();
  if (!function) return ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE;
  if (status == LT_OK) return ZE_RESULT_SUCCESS;
  return driver_fail(status == LT_ERROR_MEMORY ? ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY
                                               : ZE_RESULT_ERROR_MODULE_BUILD_FAILURE,
                     "%s", message);
}
