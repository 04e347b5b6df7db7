/* Build logs: why a module did not build, or its assembly. */
#include "driver/build_log.h"

#include "driver/driver.h"
#include "support/memory.h"

struct _ze_module_build_log_handle_t {
  Text text;
};

BuildLog *build_log_create(Text *text) {
  BuildLog *log = memory_allocate(sizeof *log);
  if (!log) return NULL;
  log->text = *text;
  *text = (Text){0};
  return log;
}

static ze_result_t destroy(BuildLog *log) {
  text_free(&log->text);
  memory_free(log);
  return ZE_RESULT_SUCCESS;
}

static ze_result_t get_string(BuildLog *log, size_t *size, char *string) {
  driver_string_query(size, string, text_string(&log->text));
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetModuleBuildLogProcAddrTable(ze_api_version_t version,
                                             ze_module_build_log_dditable_t *pDdiTable) {
  if (!driver_serves(version)) return ZE_RESULT_ERROR_UNSUPPORTED_VERSION;
  pDdiTable->pfnDestroy = destroy;
  pDdiTable->pfnGetString = get_string;
  return ZE_RESULT_SUCCESS;
}
