/* The types and values of the loop IR. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The type of one lane. Signedness decides how values divide, shift, compare and convert. */
typedef enum ScalarType {
  TYPE_VOID,
  TYPE_BOOL, /* the result of a comparison: never in an array, a buffer or an argument */
  TYPE_U8,
  TYPE_U16,
  TYPE_U32,
  TYPE_U64,
  TYPE_I8,
  TYPE_I16,
  TYPE_I32,
  TYPE_I64,
  TYPE_F16, /* only to convert to and from TYPE_F32, and to bitcast */
  TYPE_F32,
  TYPE_F64,
  TYPE_COUNT
} ScalarType;

/* Where a pointer points. */
typedef enum Space { SPACE_NONE, SPACE_GLOBAL, SPACE_LOCAL, SPACE_PRIVATE, SPACE_GENERIC } Space;

enum { LOOP_MAX_LANES = 16 };

/* A scalar, a vector or a pointer, passed by value. All zeros is "no value". The result of an
 * instruction can be used until the end of the loop or the branch that holds it. */
typedef struct Value {
  uint8_t type;  /* a ScalarType: of each lane, or of what a pointer points to */
  uint8_t lanes; /* 1, 2, 4, 8 or 16 */
  uint8_t space; /* a Space; SPACE_NONE unless this is a pointer */
  bool is_constant;
  int32_t id;    /* the instruction that computes it, unless it is constant */
  uint64_t bits; /* a constant's every lane; a signed integer is sign-extended */
} Value;

static inline bool type_is_float(ScalarType type) {
  return type >= TYPE_F16;
}

static inline bool type_is_signed(ScalarType type) {
  return type >= TYPE_I8 && type <= TYPE_I64;
}

static inline bool type_is_integer(ScalarType type) {
  return type >= TYPE_U8 && type <= TYPE_I64;
}

static inline int type_bits(ScalarType type) {
  static const uint8_t bits[TYPE_COUNT] = {0, 1, 8, 16, 32, 64, 8, 16, 32, 64, 16, 32, 64};
  return bits[type];
}

/* The unsigned integer type of the same size. */
static inline ScalarType type_unsigned(ScalarType type) {
  int bits = type_bits(type);
  return bits == 64 ? TYPE_U64 : bits == 32 ? TYPE_U32 : bits == 16 ? TYPE_U16 : TYPE_U8;
}

static inline bool value_exists(Value value) {
  return value.type != TYPE_VOID;
}
