/* Scopes, which own the first reference of the handles that are made inside them. */
#include "graph/scope.h"

void scope_release_all(Scope *scope) {
  while (!list_is_empty(&scope->tensors)) {
    lt_tensor *tensor = CONTAINER_OF(scope->tensors.previous, lt_tensor, in_scope);
    scope_move(tensor, NULL);
    tensor_release(tensor);
  }
}

lt_status scope_begin(Thread *thread) {
  Scope *scope = memory_allocate(sizeof *scope);
  if (!scope) return LT_ERROR_MEMORY;
  list_init(&scope->tensors);
  scope->outer = thread->scope;
  thread->scope = scope;
  return LT_OK;
}

void scope_end(Thread *thread) {
  Scope *scope = thread->scope;
  thread->scope = scope->outer;
  scope_release_all(scope);
  memory_free(scope);
}
