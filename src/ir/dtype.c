/* What is known about each dtype. */
#include "ir/dtype.h"

const DtypeInfo dtype_table[DTYPE_COUNT] = {
    [LT_DTYPE_DEFAULT] = {.name = "default"},
    [LT_BOOL] = {.name = "bool", .bytes = 1, .kind = KIND_BOOL, .rank = 1},
    [LT_INT8] = {.name = "int8", .bytes = 1, .kind = KIND_SIGNED, .rank = 2},
    [LT_INT16] = {.name = "int16", .bytes = 2, .kind = KIND_SIGNED, .rank = 4},
    [LT_INT32] = {.name = "int32", .bytes = 4, .kind = KIND_SIGNED, .rank = 6},
    [LT_INT64] = {.name = "int64", .bytes = 8, .kind = KIND_SIGNED, .rank = 8},
    [LT_UINT8] = {.name = "uint8", .bytes = 1, .kind = KIND_UNSIGNED, .rank = 3},
    [LT_UINT16] = {.name = "uint16", .bytes = 2, .kind = KIND_UNSIGNED, .rank = 5},
    [LT_UINT32] = {.name = "uint32", .bytes = 4, .kind = KIND_UNSIGNED, .rank = 7},
    [LT_UINT64] = {.name = "uint64", .bytes = 8, .kind = KIND_UNSIGNED, .rank = 9},
    [LT_FLOAT16] = {.name = "float16", .bytes = 2, .kind = KIND_FLOAT, .rank = 10},
    [LT_BFLOAT16] = {.name = "bfloat16", .bytes = 2, .kind = KIND_FLOAT, .rank = 11},
    [LT_FLOAT32] = {.name = "float32", .bytes = 4, .kind = KIND_FLOAT, .rank = 12},
    [LT_FLOAT64] = {.name = "float64", .bytes = 8, .kind = KIND_FLOAT, .rank = 13},
    [LT_COMPLEX64] = {.name = "complex64", .bytes = 8, .kind = KIND_COMPLEX, .rank = 14},
    [LT_COMPLEX128] = {.name = "complex128", .bytes = 16, .kind = KIND_COMPLEX, .rank = 15},
};
