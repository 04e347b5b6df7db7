/* Copies, and conversions between dtypes. */
#include "ops/rule.h"

lt_tensor *lt_copy(lt_tensor *x) {
  TRACK_OP(copy, x);
  return op_return(detached(x));
}

lt_tensor *lt_stop_gradient(lt_tensor *x) {
  TRACK_OP(stop_gradient, x);
  return op_return(rule_attach(detached(x), (Rule){.is_firm = true}, 0, NULL, 0));
}

lt_tensor *lt_astype(lt_tensor *x, lt_dtype dtype) {
  TRACK_OP(astype, x);
  return check_dtype(&dtype, x->dtype, KINDS_ALL) ? op_return(record_cast(x, dtype)) : NULL;
}

lt_tensor *lt_bitcast(lt_tensor *x, lt_dtype dtype) {
  TRACK_OP(bitcast, x);
  if (!check_kind(x->dtype, KINDS_REAL) || !check_dtype(&dtype, x->dtype, KINDS_REAL)) return NULL;
  if (dtype_bytes(dtype) != dtype_bytes(x->dtype))
    return op_fail(LT_ERROR_DTYPE, "%s and %s differ in size", dtype_name(x->dtype),
                   dtype_name(dtype));
  return op_return(dtype == x->dtype ? detached(x) : record_bitcast(x, dtype));
}

lt_status lt_assign(lt_tensor *x, lt_tensor *values) {
  TRACK_OP_STATUS(assign, x, values);
  return op_return_status(record_write(x, values));
}
