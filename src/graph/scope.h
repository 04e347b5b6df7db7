/* Scopes, which own the first reference of the handles that are made inside them. */
#pragma once

#include "graph/tensor.h"

/* Moves a handle from its scope, if it has one, to `scope`, or with NULL to the caller. */
static inline void scope_move(lt_tensor *tensor, Scope *scope) {
  if (tensor->scope) list_remove(&tensor->in_scope);
  if (scope) list_append(&scope->tensors, &tensor->in_scope);
  tensor->scope = scope;
}

/* Gives a new handle, which may be NULL, to the open op, or else to the caller or their scope. */
static inline lt_tensor *scope_adopt(lt_tensor *tensor) {
  if (!tensor) return NULL;
  Thread *thread = thread_current;
  scope_move(tensor, thread->op_depth ? &thread->temporaries : thread->scope);
  return tensor;
}

void scope_release_all(Scope *scope);

lt_status scope_begin(Thread *thread);
void scope_end(Thread *thread);
