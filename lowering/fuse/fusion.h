/* A fusion: one loop nest's worth of work, with its extents and strides, for no device yet.
 *
 * Its axes are outer, whose positions are independent, or inner, which are reduced, scanned or
 * sorted along. A row is all the positions that share their outer indices. Every address is an
 * affine function of the position, so no kernel divides to find an element. */
#pragma once

#include "ir/graph.h"
#include "support/arena.h"
#include "support/text.h"

enum { NONE = -1 };

typedef struct Access {
  int32_t buffer; /* a graph node or a temporary; NONE for an iota, which is the address itself */
  lt_dtype dtype;
  int64_t offset;
  int64_t strides[LT_MAX_RANK]; /* in elements; 0 past the fusion's rank */
} Access;

/* One value for each position. Most primitives mean what they do in a graph. PRIM_INPUT loads
 * `access`; PRIM_GATHER does so further on by its one operand; PRIM_CHECK_INDEX notes its fault
 * there. Reductions, contractions, scans and sorts run along all the inner axes. */
typedef struct Expr {
  uint8_t prim, dtype;
  uint8_t operand_count;
  uint8_t depth; /* how many reductions lie beneath it, one upon another, itself included */
  int16_t operands[PRIM_MAX_OPERANDS];
  int16_t access;
  int32_t node; /* where in the graph it came from */
  uint64_t attribute;
} Expr;

/* The attribute of a product that others use too. They must all see it rounded alike, so it is not
 * fused into a sum. */
enum { PRODUCT_IS_SHARED = 1 };

/* A math function that only a schedule chooses: exp in float32, but 0 for results under 1.6e-38. */
enum { EXP_WITHOUT_SUBNORMALS = MATH_FUNCTION_COUNT };

/* It is made once for each row if its access does not move along the inner axes. */
typedef struct Store {
  int16_t access, value;
  int16_t offsets; /* a scatter's, else NONE */
  int16_t combine;
} Store;

typedef enum FusionKind {
  FUSION_MAP,      /* no inner axis */
  FUSION_REDUCE,   /* any number of reductions, which may use each other's results */
  FUSION_CONTRACT, /* one contraction, and stores for each row that use it */
  FUSION_SCAN,     /* one store, of a scan along the one inner axis */
  FUSION_SORT,     /* one store, of a sort or argsort along the one inner axis */
  FUSION_DFT,      /* one store, of a transform; its node has the flags and the shape */
  FUSION_SCATTER,  /* one store; positions of one row may collide, and go in row-major order */
} FusionKind;

/* A store may overwrite what a load with an equal access reads. So a schedule makes the stores of
 * a position only after every load of it. */
typedef struct Fusion {
  FusionKind kind;
  int rank;
  uint32_t inner; /* a bit for each inner axis */
  int64_t extents[LT_MAX_RANK];
  Expr *exprs; /* operands come first */
  Access *accesses;
  Store *stores;
  int expr_count, access_count, store_count;
} Fusion;

/* Longer rows are passed over only once, so that a schedule is free to split them. This many
 * floats fill half of a 1 MB second-level cache. */
enum { FUSION_LONGEST_REVISITED_ROW = 1 << 17 };

/* SPIR-V allows a kernel 255 arguments. The rest are left for the schedule. */
enum { FUSION_MOST_ARGUMENTS = 200 };

static inline bool axis_in(uint32_t axes, int axis) {
  return axes >> axis & 1;
}

static inline int axes_last(uint32_t axes) {
  return axes ? 31 - __builtin_clz(axes) : NONE;
}

static inline uint32_t fusion_all_axes(const Fusion *fusion) {
  return (1u << fusion->rank) - 1;
}

static inline uint32_t fusion_outer_axes(const Fusion *fusion) {
  return fusion_all_axes(fusion) & ~fusion->inner;
}

static inline bool expr_reduces(const Expr *expr) {
  return expr->prim == PRIM_REDUCE || expr->prim == PRIM_CONTRACT;
}

static inline bool expr_loads(const Expr *expr) {
  return expr->prim == PRIM_INPUT || expr->prim == PRIM_GATHER;
}

bool access_equal(const Access *a, const Access *b);

/* The axes along which the access moves. */
uint32_t access_axes(const Access *access);

/* Whether it stands still along the inner axes, as those of an epilogue do. */
static inline bool access_is_per_row(const Fusion *fusion, const Access *access) {
  return !(access_axes(access) & fusion->inner);
}

/* The first access with the same strides as this one, which may be itself. */
int fusion_first_alike(const Fusion *fusion, int access);

/* The product of the extents of these axes. */
int64_t fusion_size(const Fusion *fusion, uint32_t axes);

/* An access that is row-major over these axes, and does not move along the others. */
Access fusion_dense_access(const Fusion *fusion, uint32_t axes, int32_t buffer, lt_dtype dtype);

/* Of one position, in simple instructions. */
int64_t fusion_cost(const Fusion *fusion);

/* A bound on the arguments of its kernel, short of the extents and the schedule's own. */
int fusion_argument_bound(const Fusion *fusion);

/* The index of a FUSION_CONTRACT's contraction. */
int contraction_of(const Fusion *fusion);

/* Which factor of a contraction is more than casts of a source, or NONE. See decoding.c. */
int fusion_decoded_side(const Fusion *fusion);

/* For each expression, whether it is `expr` or lies beneath it. */
bool *fusion_needs(Arena *arena, const Fusion *fusion, int expr);

/* Of the plain loads among those, the access with the most elements, or NONE. */
int fusion_largest_load(const Fusion *fusion, const bool *needs);

/* Whether its stride is 1 along an inner axis, and along no outer one as a window's is. */
bool access_is_dense_in_depth(const Fusion *fusion, const Access *access);

bool fusion_stores_to(const Fusion *fusion, int access);
bool fusion_stores_per_row(const Fusion *fusion, const Store *store);

/* Whether it stores something at each position, and not only for each row. */
bool fusion_stores_positions(const Fusion *fusion);

/* Whether it is a reduction that takes words apart, as a product with a quantised weight is. */
bool fusion_unpacks(const Fusion *fusion);

/* Whether some row must be passed over again after one of its reductions is known. */
bool fusion_revisits_rows(const Fusion *fusion);

/* These two return the index of an equal entry if there is one. */
int16_t fusion_add_access(Arena *arena, Fusion *fusion, const Access *access);
int16_t fusion_add_expr(Arena *arena, Fusion *fusion, Expr expr);

/* Adds a last access, which nothing uses, and changes no array that another fusion may share. */
void fusion_append_access(Arena *arena, Fusion *fusion, const Access *access);

int16_t fusion_add_load(Arena *arena, Fusion *fusion, const Access *access);
void fusion_add_store(Arena *arena, Fusion *fusion, const Access *access, int16_t value);

/* Adds an expression of another fusion with the same axes, and all that lies beneath it. */
int16_t fusion_import(Arena *arena, Fusion *fusion, const Fusion *from, int16_t expr);

/* A copy that can grow, and that holds only what the stores need, in the order of their need. */
Fusion fusion_compact(Arena *arena, const Fusion *fusion);

/* Puts a new outer axis before `axis`, along which nothing moves. The rank must have room. */
void fusion_insert_axis(Fusion *fusion, int axis, int64_t extent);

/* Leaves only the first position of `axis`. */
void fusion_remove_axis(Fusion *fusion, int axis);

/* Makes `axis` two axes, the second of extent `factor`. Positions past the last whole multiple of
 * it are left out. The rank must have room. */
void fusion_split_axis(Fusion *fusion, int axis, int64_t factor);

/* Walks an outer axis from its end. */
void fusion_reverse_axis(Fusion *fusion, int axis);

/* Both are outer axes, or both inner. */
void fusion_swap_axes(Fusion *fusion, int first, int second);

/* Drops extents of 1, and joins the neighbours that every access walks as one axis. */
void fusion_coalesce(Fusion *fusion);

/* Appends the fusion as readable text. It must be one that fusion_verify accepts. */
void fusion_print(const Fusion *fusion, Text *text);

/* Unwinds with LT_ERROR_COMPILE if the fusion breaks a rule of this header. */
void fusion_verify(Arena *arena, const Fusion *fusion);
