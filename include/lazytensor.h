/* lazytensor: lazy tensors and a tensor compiler behind a stable C ABI. */
#ifndef LAZYTENSOR_H
#define LAZYTENSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LT_API __attribute__((visibility("default")))

/* The most axes that a tensor can have. */
#define LT_MAX_RANK 16

typedef enum lt_status {
  LT_OK = 0,
  LT_ERROR_ARGUMENT = 1,    /* a NULL, a value out of its range, a bad setting */
  LT_ERROR_SHAPE = 2,       /* shapes that do not fit together */
  LT_ERROR_DTYPE = 3,       /* a dtype that the op does not take */
  LT_ERROR_INDEX = 4,       /* an index out of range */
  LT_ERROR_AXIS = 5,        /* an axis out of range */
  LT_ERROR_OVERFLOW = 6,    /* a scalar that does not fit its dtype */
  LT_ERROR_LIMIT = 7,       /* past a stated limit on rank or size */
  LT_ERROR_MEMORY = 8,      /* the host or the device has no memory left */
  LT_ERROR_DEVICE = 9,      /* the device or its driver failed */
  LT_ERROR_COMPILE = 10,    /* a kernel could not be built */
  LT_ERROR_STATE = 11,      /* a call that is not allowed at this moment */
  LT_ERROR_UNSUPPORTED = 12 /* a valid request that this device or build cannot serve */
} lt_status;

typedef enum lt_dtype {
  LT_DTYPE_DEFAULT = 0, /* as an argument: let the op choose */
  LT_BOOL = 1,
  LT_INT8 = 2,
  LT_INT16 = 3,
  LT_INT32 = 4,
  LT_INT64 = 5,
  LT_UINT8 = 6,
  LT_UINT16 = 7,
  LT_UINT32 = 8,
  LT_UINT64 = 9,
  LT_FLOAT16 = 10,
  LT_BFLOAT16 = 11,
  LT_FLOAT32 = 12,
  LT_FLOAT64 = 13,
  LT_COMPLEX64 = 14,
  LT_COMPLEX128 = 15
} lt_dtype;

#ifdef __cplusplus
}
#endif

#endif
