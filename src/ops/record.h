/* The primitives of ir/prim.h on handles, for use inside an op's frame, which owns the results.
 *
 * Each returns NULL, keeping the error, if a tensor is NULL. They check limits on rank and size,
 * that layouts stay in bounds, and nothing else. Weak scalars, views and empty tensors are fine
 * anywhere. Complex tensors are fine only where a comment says so; elsewhere use record_as_real.
 * A `layout` argument is over the row-major order of its tensor, except in record_view. */
#pragma once

#include "graph/tensor.h"
#include "ir/prim.h"

/* Sources, on op_device(). */

/* A weak scalar, as lt_scalar_* make. */
lt_tensor *record_weak(Scalar value);

/* Any dtype, complex too. The value of the first is a kernel argument; that of the second is
 * compiled in, so use it only for a number that is written in the lowering. */
lt_tensor *record_full(Scalar value, lt_dtype dtype, const int64_t *shape, int rank);
lt_tensor *record_constant(Scalar value, lt_dtype dtype, const int64_t *shape, int rank);
lt_tensor *record_empty(lt_dtype dtype, const int64_t *shape, int rank);

/* A weak scalar that is compiled in, whatever dtype it meets. */
lt_tensor *record_weak_constant(Scalar value);

/* layout(i), as int64. */
lt_tensor *record_iota(const Layout *layout);

/* A 0-d uint64 from random_next_key(). A program draws it again on each run. */
lt_tensor *record_random_key(void);

/* Elementwise. */

/* Broadcasts the operands together, and casts each to `dtype` (the condition of PRIM_WHERE to
 * bool). The result has that dtype, or bool for a comparison. Operands that `prim` does not take
 * are ignored. It fails on shapes that do not broadcast, and on a weak integer that does not fit.
 */
lt_tensor *record_elementwise(Prim prim, uint64_t attribute, lt_dtype dtype, lt_tensor *a,
                              lt_tensor *b, lt_tensor *c);

/* A PRIM_CHECK_INDEX, which remembers the op and the thread's labels. */
lt_tensor *record_check(lt_tensor *indices, int64_t extent, unsigned flags);

/* Between any two dtypes, as NumPy does. The result never aliases `x`, so with the same dtype this
 * is a copy, which costs nothing until one of the two is written to. */
lt_tensor *record_cast(lt_tensor *x, lt_dtype dtype);
lt_tensor *record_bitcast(lt_tensor *x, lt_dtype dtype);

/* A vector of int32 with the bytes of an 8-bit tensor, whose size is a multiple of 4. */
lt_tensor *record_words(lt_tensor *x);

/* Views, which alias `x`. Complex is fine. */

/* `layout` maps into the storage of `x`: start from a copy of x->layout. */
lt_tensor *record_view(lt_tensor *x, const Layout *layout);

/* Fails with LT_ERROR_SHAPE unless `x` broadcasts to the shape. */
lt_tensor *record_broadcast(lt_tensor *x, const int64_t *shape, int rank);

/* A view where strides allow, and else a copy. Fails unless the sizes agree. */
lt_tensor *record_reshape(lt_tensor *x, const int64_t *shape, int rank);

/* A complex tensor as real, with a last axis of 2, and back. The second copies if it has to. */
lt_tensor *record_as_real(lt_tensor *x);
lt_tensor *record_as_complex(lt_tensor *x);

/* Writing. Complex is fine. */

/* Broadcasts `values` to the shape of `target`, casts them as record_cast does, and writes them to
 * its storage. Fails if `target` is weak or overlaps itself. Make it the op's last step that can
 * fail, unless `target` is a temporary. */
lt_status record_write(lt_tensor *target, lt_tensor *values);

/* The rest give new tensors. The result of a gather has the layout's shape; `offsets` are int64,
 * and they and `values` are broadcast to that shape. `values` are cast to the dtype of `base`. */
lt_tensor *record_gather(lt_tensor *x, const Layout *layout, lt_tensor *offsets, GatherFlags flags);
lt_tensor *record_scatter(lt_tensor *base, const Layout *layout, lt_tensor *values,
                          lt_tensor *offsets, unsigned combine);

/* The combined axes are dropped, or with `keep_axes` become 1. Over no elements, a sum is 0 and a
 * product 1; a maximum or minimum is false or true for bool, and otherwise an error. The operands
 * of a contraction have one dtype, and are broadcast together. */
lt_tensor *record_reduce(Prim combine, lt_tensor *x, unsigned axes, bool keep_axes);
lt_tensor *record_contract(lt_tensor *a, lt_tensor *b, unsigned axes, bool keep_axes);
lt_tensor *record_scan(Prim combine, lt_tensor *x, int axis);

/* `prim` is PRIM_SORT or PRIM_ARGSORT. */
lt_tensor *record_sort(Prim prim, lt_tensor *x, int axis);
lt_tensor *record_dft(lt_tensor *x, unsigned flags);
