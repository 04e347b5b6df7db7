/* Labels and places for errors and the explain mode, and the graph as text. */
#include "api/arguments.h"
#include "api/text_output.h"
#include "executor/describe.h"
#include "executor/explain.h"

lt_status lt_label_push(const char *label) {
  if (!label) return error_set(LT_ERROR_ARGUMENT, "lt_label_push: the label is NULL");
  Thread *thread = thread_get();
  if (!thread) return error_prefix(__func__);
  return labels_push(&thread->labels, label) == LT_OK ? LT_OK : error_prefix(__func__);
}

lt_status lt_label_pop(void) {
  if (thread_current && labels_pop(&thread_current->labels)) return LT_OK;
  return error_set(LT_ERROR_STATE, "lt_label_pop: there is no label");
}

void lt_location_set_callback(lt_location_callback callback, void *context) {
  explain_set_location_callback(callback, context);
}

lt_status lt_graph_describe(lt_tensor *const *tensors, size_t count, lt_graph_format format,
                            char *buffer, size_t capacity, size_t *length) {
  if (arguments_check(__func__, tensors, count) != LT_OK) return error_status();
  if (format != LT_GRAPH_TEXT && format != LT_GRAPH_DOT)
    return error_set(LT_ERROR_ARGUMENT, "lt_graph_describe: %d is not a format", (int)format);
  Text text = {0};
  Node **roots = arguments_nodes(tensors, &count);
  lt_status status = roots ? describe_graph(roots, count, format, &text) : LT_ERROR_MEMORY;
  node_release_array(roots, count);
  if (status == LT_OK) return text_output(__func__, &text, buffer, capacity, length);
  text_free(&text);
  return error_prefix(__func__);
}
