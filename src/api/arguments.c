/* The checks and errors that calls other than ops share. */
#include "api/arguments.h"

#include "graph/scope.h"

#include <string.h>

lt_status arguments_check(const char *name, lt_tensor *const *tensors, size_t count) {
  thread_note_failure(false);
  if (count && !tensors)
    return error_set(LT_ERROR_ARGUMENT, "%s: the list of tensors is NULL", name);
  for (size_t i = 0; i < count; i++)
    if (!tensors[i]) return error_null_handle(name, "a tensor");
  return LT_OK;
}

Node **arguments_nodes(lt_tensor *const *tensors, size_t *count) {
  Node **nodes = memory_resize(NULL, *count, sizeof *nodes);
  size_t kept = 0;
  for (size_t i = 0; nodes && i < *count; i++)
    if (tensors[i]->storage) nodes[kept++] = node_retain(tensors[i]->storage->node);
  *count = kept;
  return nodes;
}

lt_status arguments_name_error(const char *name, lt_status status) {
  return status == LT_OK || strncmp(error_message(), "lt_", 3) == 0 ? status : error_prefix(name);
}

lt_tensor *arguments_return(const char *name, lt_tensor *result) {
  thread_note_failure(!result);
  if (!result) arguments_name_error(name, error_status());
  return scope_adopt(result);
}
