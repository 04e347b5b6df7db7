/* Valid arguments for any op of the table. Open a scope first, to own the tensors. */
#pragma once

#include "calls.h"

bool parameter_is(const Parameter *parameter, const char *type);

/* Whether the table says that the op takes this dtype. */
bool sample_is_accepted(const OpEntry *op, lt_dtype dtype);

/* A dtype in which every variant of the op succeeds. */
lt_dtype sample_dtype(const OpEntry *op);

lt_tensor *sample_tensor(const int64_t *shape, size_t rank, lt_dtype dtype);

/* The op's data are of `dtype`. */
void sample_call(Call *call, const OpEntry *op, lt_dtype dtype, Variant variant);
