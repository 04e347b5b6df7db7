/* The checks and errors that calls other than ops share. `name` is the call's, such as "lt_eval".
 */
#pragma once

#include "graph/tensor.h"
#include "support/error.h"

/* Fails if the list or a tensor in it is NULL. The latter keeps any earlier error. */
lt_status arguments_check(const char *name, lt_tensor *const *tensors, size_t count);

/* A new array with a reference to the node of each tensor that has a storage. NULL on failure. */
Node **arguments_nodes(lt_tensor *const *tensors, size_t *count);

/* Puts the call's name before the message of a failure, unless that already names an op. */
lt_status arguments_name_error(const char *name, lt_status status);

/* The same for a call that returns a tensor. It gives a new tensor to the open scope. */
lt_tensor *arguments_return(const char *name, lt_tensor *result);
