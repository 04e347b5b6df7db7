/* What is known about each dtype. */
#pragma once

#include "lazytensor.h"

enum { DTYPE_COUNT = LT_COMPLEX128 + 1 };

/* Bits, so that a set of kinds is a mask. */
typedef enum DtypeKind {
  KIND_BOOL = 1,
  KIND_UNSIGNED = 2,
  KIND_SIGNED = 4,
  KIND_FLOAT = 8,
  KIND_COMPLEX = 16,
  KIND_INTEGER = KIND_UNSIGNED | KIND_SIGNED,
} DtypeKind;

typedef struct DtypeInfo {
  const char *name;
  uint8_t bytes;
  DtypeKind kind;
  /* The order of promotion: bool, the integers, the floats and the complex numbers, each from
   * narrow to wide. The order of lt_dtype is fixed by the ABI, and means nothing. */
  uint8_t rank;
} DtypeInfo;

extern const DtypeInfo dtype_table[DTYPE_COUNT];

static inline const char *dtype_name(lt_dtype dtype) {
  return dtype_table[dtype].name;
}

static inline int64_t dtype_bytes(lt_dtype dtype) {
  return dtype_table[dtype].bytes;
}

static inline bool dtype_is(lt_dtype dtype, unsigned kinds) {
  return dtype_table[dtype].kind & kinds;
}

static inline bool dtype_is_valid(lt_dtype dtype) {
  return (unsigned)dtype < DTYPE_COUNT && dtype_table[dtype].rank != 0;
}

/* The one that comes later in the order of promotion. LT_DTYPE_DEFAULT comes first. */
static inline lt_dtype dtype_higher(lt_dtype a, lt_dtype b) {
  return dtype_table[a].rank > dtype_table[b].rank ? a : b;
}

/* The dtype of each part of a complex number, and of any other number its own. */
static inline lt_dtype dtype_part(lt_dtype dtype) {
  return dtype == LT_COMPLEX64 ? LT_FLOAT32 : dtype == LT_COMPLEX128 ? LT_FLOAT64 : dtype;
}
