/* What is known about each dtype. */
#include "graph/dtype.h"

const DtypeInfo dtype_table[DTYPE_COUNT] = {
    [LT_DTYPE_DEFAULT] = {"default", 0, 0},
    [LT_BOOL] = {"bool", 1, KIND_BOOL},
    [LT_INT8] = {"int8", 1, KIND_SIGNED},
    [LT_INT16] = {"int16", 2, KIND_SIGNED},
    [LT_INT32] = {"int32", 4, KIND_SIGNED},
    [LT_INT64] = {"int64", 8, KIND_SIGNED},
    [LT_UINT8] = {"uint8", 1, KIND_UNSIGNED},
    [LT_UINT16] = {"uint16", 2, KIND_UNSIGNED},
    [LT_UINT32] = {"uint32", 4, KIND_UNSIGNED},
    [LT_UINT64] = {"uint64", 8, KIND_UNSIGNED},
    [LT_FLOAT16] = {"float16", 2, KIND_FLOAT},
    [LT_BFLOAT16] = {"bfloat16", 2, KIND_FLOAT},
    [LT_FLOAT32] = {"float32", 4, KIND_FLOAT},
    [LT_FLOAT64] = {"float64", 8, KIND_FLOAT},
    [LT_COMPLEX64] = {"complex64", 8, KIND_COMPLEX},
    [LT_COMPLEX128] = {"complex128", 16, KIND_COMPLEX},
};
