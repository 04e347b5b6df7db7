/* The primitives that graphs are made of.
 *
 * Every node is a dense, row-major array with at least one element, of a dtype that is not
 * complex. `i` below is a position in a node's shape, and layout(i) is the node's offset plus the
 * sum of its strides times `i`. x.flat[k] is element k of x in row-major order, whatever its shape.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum Prim {
  /* Sources. */
  PRIM_INPUT,    /* a buffer */
  PRIM_EMPTY,    /* unspecified values, to be overwritten by updates */
  PRIM_SCALAR,   /* one value in every element; it is a kernel argument, and in no key */
  PRIM_CONSTANT, /* the same, but compiled in: `attribute` holds its bits */
  PRIM_IOTA,     /* layout(i), as int64 */

  /* Elementwise. The operands have the node's shape, and its dtype unless a comment says more.
   * Integers wrap and never trap. Each float16 and bfloat16 step is done in float32 and rounded. */
  PRIM_CAST,    /* from any dtype; float to integer truncates, and is unspecified out of range */
  PRIM_BITCAST, /* from a dtype of the same size; neither is bool */
  PRIM_NEGATE,
  PRIM_ABS,
  PRIM_NOT, /* bool or integer */
  PRIM_FLOOR,
  PRIM_CEIL,
  PRIM_TRUNC,
  PRIM_ROUND, /* halves go to even */
  PRIM_SQRT,
  PRIM_MATH, /* `attribute` is a MathFunction of one operand; floats only */
  PRIM_ADD,
  PRIM_SUBTRACT,
  PRIM_MULTIPLY,
  PRIM_DIVIDE,       /* floats only */
  PRIM_FLOOR_DIVIDE, /* as in NumPy; an integer divided by zero is 0 */
  PRIM_REMAINDER,    /* as in NumPy: it has the divisor's sign */
  PRIM_FMOD,         /* as in C: it has the dividend's sign; 0 for an integer divisor of zero */
  PRIM_POW,          /* integers too: a negative exponent gives 0, unless the base is 1 or -1 */
  PRIM_MATH2,        /* `attribute` is a MathFunction of two operands; floats only */
  PRIM_MAXIMUM,      /* any dtype; a NaN wins */
  PRIM_MINIMUM,
  PRIM_AND, /* bool or integer */
  PRIM_OR,
  PRIM_XOR,
  PRIM_SHIFT_LEFT, /* a count that is negative or past the width shifts everything out */
  PRIM_SHIFT_RIGHT,
  PRIM_EQUAL, /* comparisons give bool, from two operands of any one dtype */
  PRIM_NOT_EQUAL,
  PRIM_LESS,
  PRIM_LESS_EQUAL,
  PRIM_WHERE,       /* (bool condition, a, b) */
  PRIM_RANDOM,      /* (key, counter): 64 random bits; all three are uint64 */
  PRIM_BIT_FIELD,   /* (word, place), int32: word >> place & attribute; 0 <= place < 32 */
  PRIM_DOT_BYTES,   /* (a, b), int32: the sum of the products of their four bytes. Those of `a` are
                       unsigned and of `attribute` bits, and those of `b` from -127 to 127. */
  PRIM_CHECK_INDEX, /* (index, extent), int64: one that is out of range is this node's fault, and
                       gives 0. The extent is > 0. `attribute` has CheckFlags. */

  /* Movement. A layout must stay inside the array that it addresses. */
  PRIM_VIEW,    /* (x): x.flat[layout(i)] */
  PRIM_GATHER,  /* (x, offsets): x.flat[layout(i) + offsets[i]]; offsets are int64. `attribute` has
                   GatherFlags. */
  PRIM_WORDS,   /* (x): each four 8-bit integers of x as an int32, the first in the lowest byte */
  PRIM_UPDATE,  /* (base, values): base, with flat[layout(i)] = values[i], for i in the shape of
                   `values`. No two positions share an element. */
  PRIM_SCATTER, /* (base, values, offsets): base, with values[i] combined into
                   flat[layout(i) + offsets[i]], in row-major order of i. Positions that differ
                   along an axis whose stride is not 0 never share an element. A position with
                   a negative offset is skipped. */

  /* Along the axes whose bits are set in `axes`. No float16 or bfloat16: cast first. */
  PRIM_REDUCE,   /* (x): combines those axes away; the node has any shape of the right size */
  PRIM_CONTRACT, /* (a, b), of one shape: the sum of a * b over those axes. Matrix products,
                    convolutions and einsums are contractions of broadcast and windowed views. */
  PRIM_SCAN,     /* (x): the running combination along one axis, each element included */
  PRIM_SORT,     /* (x): ascending along one axis, NaN last */
  PRIM_ARGSORT,  /* (x): the int64 positions that sort it; stable, and -0.0 equals 0.0 */
  PRIM_DFT,      /* (x), of floats [outer, n, inner, 2]: the Fourier transform of those pairs of
                    parts along axis 1, divided by nothing. `attribute` has DftFlags. */

  PRIM_COUNT
} Prim;

/* The `attribute` of a scatter, reduction or scan is how it combines: PRIM_ADD, PRIM_MULTIPLY,
 * PRIM_MAXIMUM or PRIM_MINIMUM (for bool, only the last two), or in a scatter COMBINE_REPLACE. */
enum { COMBINE_REPLACE = 0 };

typedef enum CheckFlags {
  NEGATIVE_FROM_END = 0,
  NEGATIVE_IS_FAULT = 1,
  FAULT_GIVES_MINUS_ONE = 2, /* and not 0, so that a scatter skips the position */
} CheckFlags;

typedef enum GatherFlags {
  GATHER_ANYWHERE = 0,
  /* If the layout is contiguous after its last broadcast axis, each offset is a whole number of
   * such slices. */
  GATHER_SLICES = 1,
} GatherFlags;

typedef enum DftFlags {
  DFT_INVERSE = 1,
  /* The signal is 2n real numbers, and `inner` is 1. Its frequency n is real, as frequency 0 is,
   * and takes the place of that one's imaginary part. */
  DFT_REAL = 2,
} DftFlags;

enum { DFT_MAX_LENGTH = 1 << 27, DFT_MAX_PRIME = 13 };

/* Whether n is a length for PRIM_DFT: from 2 up, with only small prime factors. */
bool prim_dft_takes(int64_t n);

typedef enum MathFunction {
  MATH_EXP,
  MATH_EXPM1,
  MATH_LOG,
  MATH_LOG1P,
  MATH_LOG2,
  MATH_LOG10,
  MATH_SIN,
  MATH_COS,
  MATH_TAN,
  MATH_ASIN,
  MATH_ACOS,
  MATH_ATAN,
  MATH_SINH,
  MATH_COSH,
  MATH_TANH,
  MATH_ASINH,
  MATH_ACOSH,
  MATH_ATANH,
  MATH_ERF,
  MATH_ERFC,
  MATH_LGAMMA,
  MATH_NORMAL_CDF, /* (1 + erf(x / sqrt(2))) / 2, with the absolute error of that sum */
  /* Of two operands. */
  MATH_ATAN2,
  MATH_HYPOT,
  MATH_COPYSIGN,
  MATH_NEXTAFTER,
  MATH_FUNCTION_COUNT,
  MATH_FIRST_OF_TWO = MATH_ATAN2
} MathFunction;

enum { PRIM_MAX_OPERANDS = 3 };

typedef enum PrimClass {
  CLASS_SOURCE,
  CLASS_ELEMENTWISE,
  CLASS_READ,  /* picks elements of its first operand */
  CLASS_WRITE, /* is its first operand, the base, with some elements changed */
  CLASS_ALONG_AXES,
} PrimClass;

typedef struct PrimInfo {
  const char *name;
  uint8_t prim_class; /* a PrimClass */
  uint8_t operand_count;
  uint8_t cost; /* of one element, in simple instructions */
  bool has_layout;
  bool compares;      /* it gives bool, whatever its operands' dtype */
  bool unpacks;       /* it takes words apart, so what is made from it is larger than they are */
  bool is_incidental; /* it comes and goes with dtypes and shapes, in the same program */
} PrimInfo;

extern const PrimInfo prim_table[PRIM_COUNT];
extern const char *const math_function_names[MATH_FUNCTION_COUNT];

static inline bool prim_is_elementwise(Prim prim) {
  return prim_table[prim].prim_class == CLASS_ELEMENTWISE;
}

static inline bool prim_is_source(Prim prim) {
  return prim_table[prim].prim_class == CLASS_SOURCE;
}

/* Whether every element has the same value, whatever the shape. */
static inline bool prim_is_fill(Prim prim) {
  return prim == PRIM_EMPTY || prim == PRIM_SCALAR || prim == PRIM_CONSTANT;
}

static inline bool prim_writes_into_base(Prim prim) {
  return prim_table[prim].prim_class == CLASS_WRITE;
}

static inline bool prim_works_along_axes(Prim prim) {
  return prim_table[prim].prim_class == CLASS_ALONG_AXES;
}

/* Whether an element costs a few instructions, wherever it is needed. */
static inline bool prim_is_cheap(Prim prim) {
  return prim_is_source(prim) || prim_is_elementwise(prim) || prim == PRIM_VIEW;
}

/* The primitive's name, or that of its math function. */
const char *prim_name(Prim prim, uint64_t attribute);
