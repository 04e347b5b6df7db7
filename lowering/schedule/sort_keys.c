/* Reduces every sort to one of signed integers. The maps to and from them are ordinary fusions. */
#include "lowering/schedule/sort_keys.h"

/* A key of 32 bits leaves room for a position in the low half of an int64. */
enum { POSITION_BITS = 32 };

typedef struct Map {
  Arena *arena;
  Fusion fusion;
} Map;

static lt_dtype dtype_of(const Map *map, int16_t x) {
  return map->fusion.exprs[x].dtype;
}

static int16_t add(Map *map, Expr expr) {
  expr.access = NONE;
  expr.node = NONE;
  return fusion_add_expr(map->arena, &map->fusion, expr);
}

static int16_t convert(Map *map, Prim prim, int16_t x, lt_dtype dtype) {
  if (dtype_of(map, x) == dtype) return x;
  return add(map, (Expr){prim, dtype, 1, .operands = {x}});
}

static int16_t apply(Map *map, Prim prim, int16_t x, int16_t y) {
  return add(map, (Expr){prim, dtype_of(map, x), 2, .operands = {x, y}});
}

static int16_t constant_like(Map *map, int16_t x, uint64_t bits) {
  return add(map, (Expr){PRIM_CONSTANT, dtype_of(map, x), .attribute = bits});
}

static int16_t apply_constant(Map *map, Prim prim, int16_t x, uint64_t bits) {
  return apply(map, prim, x, constant_like(map, x, bits));
}

static uint64_t sign_bit(lt_dtype dtype) {
  return UINT64_C(1) << (8 * dtype_bytes(dtype) - 1);
}

static lt_dtype key_dtype(lt_dtype dtype) {
  return dtype_bytes(dtype) == 8 ? LT_INT64 : LT_INT32;
}

/* Between the bits of `dtype` and signed integers in the same order. It is its own inverse. */
static int16_t reorder_bits(Map *map, int16_t bits, lt_dtype dtype) {
  if (dtype_is(dtype, KIND_SIGNED)) return bits;
  if (dtype_is(dtype, KIND_UNSIGNED)) return apply_constant(map, PRIM_XOR, bits, sign_bit(dtype));
  int16_t sign = apply_constant(map, PRIM_SHIFT_RIGHT, bits, 8 * dtype_bytes(dtype) - 1);
  return apply(map, PRIM_XOR, bits, apply_constant(map, PRIM_AND, sign, sign_bit(dtype) - 1));
}

static int16_t encode_key(Map *map, int16_t x, bool joins_zeros) {
  lt_dtype dtype = dtype_of(map, x);
  if (dtype_bytes(dtype) < 4) return convert(map, PRIM_CAST, x, LT_INT32);
  if (joins_zeros && dtype_is(dtype, KIND_FLOAT)) {
    int16_t zero = constant_like(map, x, 0);
    int16_t is_zero = add(map, (Expr){PRIM_EQUAL, LT_BOOL, 2, .operands = {x, zero}});
    x = add(map, (Expr){PRIM_WHERE, dtype, 3, .operands = {is_zero, zero, x}});
  }
  int16_t bits = convert(map, PRIM_BITCAST, x, key_dtype(dtype));
  if (dtype_is(dtype, KIND_FLOAT)) {
    int16_t is_nan = add(map, (Expr){PRIM_NOT_EQUAL, LT_BOOL, 2, .operands = {x, x}});
    int16_t last_nan = constant_like(map, bits, sign_bit(dtype) - 1);
    bits = add(map, (Expr){PRIM_WHERE, key_dtype(dtype), 3, .operands = {is_nan, last_nan, bits}});
  }
  return reorder_bits(map, bits, dtype);
}

static int16_t decode_key(Map *map, int16_t key, lt_dtype dtype) {
  if (dtype_bytes(dtype) < 4) return convert(map, PRIM_CAST, key, dtype);
  return convert(map, PRIM_BITCAST, reorder_bits(map, key, dtype), dtype);
}

static int16_t add_positions(Map *map, int axis) {
  Access access = {NONE, LT_INT64};
  access.strides[axis] = 1;
  Expr iota = {PRIM_IOTA, LT_INT64, .node = NONE};
  iota.access = fusion_add_access(map->arena, &map->fusion, &access);
  return fusion_add_expr(map->arena, &map->fusion, iota);
}

/* Stores `value` in a new buffer of rows, and returns the access to it in the sort's loop nest. */
static Access store_rows(Planner *planner, const Fusion *sort, Map *encode, int16_t value,
                         Fusion *keys) {
  lt_dtype dtype = dtype_of(encode, value);
  int32_t buffer = planner_temporary(planner, fusion_size(keys, 3) * dtype_bytes(dtype));
  Access rows = fusion_dense_access(keys, 3, buffer, dtype);
  fusion_add_access(planner->arena, keys, &rows);

  Access access = fusion_dense_access(sort, fusion_outer_axes(sort), buffer, dtype);
  for (int axis = 0; axis < sort->rank; axis++)
    access.strides[axis] = axis_in(sort->inner, axis)
                               ? 1
                               : access.strides[axis] * keys->extents[SORT_KEYS_SORTED_AXIS];
  fusion_add_store(planner->arena, &encode->fusion, &access, value);
  return access;
}

static Map begin_map(Arena *arena, const Fusion *sort) {
  Map map = {arena, fusion_compact(arena, sort)};
  map.fusion.store_count = 0;
  return map;
}

static Fusion finish_map(Map *map) {
  Fusion fusion = fusion_compact(map->arena, &map->fusion);
  fusion.kind = FUSION_MAP;
  fusion.inner = 0;
  fusion_coalesce(&fusion);
  return fusion;
}

SortKeys sort_keys_of(Planner *planner, const Fusion *sort) {
  Map encode = begin_map(planner->arena, sort), decode = begin_map(planner->arena, sort);
  Expr sorted = encode.fusion.exprs[encode.fusion.stores[0].value];
  int64_t length = fusion_size(sort, sort->inner);
  Fusion keys = {FUSION_SORT,
                 2,
                 1u << SORT_KEYS_SORTED_AXIS,
                 {fusion_size(sort, fusion_outer_axes(sort)), length}};

  int16_t key = encode_key(&encode, sorted.operands[0], sorted.prim == PRIM_ARGSORT);
  int16_t positions = add_positions(&encode, __builtin_ctz(sort->inner));
  bool packs = sorted.prim == PRIM_ARGSORT && dtype_of(&encode, key) == LT_INT32 &&
               length >> POSITION_BITS == 0;
  if (sorted.prim == PRIM_ARGSORT) key = convert(&encode, PRIM_CAST, key, LT_INT64);
  if (packs)
    key = apply(&encode, PRIM_OR, apply_constant(&encode, PRIM_SHIFT_LEFT, key, POSITION_BITS),
                positions);
  Access wanted = store_rows(planner, sort, &encode, key, &keys);
  if (sorted.prim == PRIM_ARGSORT && !packs)
    wanted = store_rows(planner, sort, &encode, positions, &keys);

  int16_t result = fusion_add_load(planner->arena, &decode.fusion, &wanted);
  if (packs) result = apply_constant(&decode, PRIM_AND, result, UINT32_MAX);
  if (sorted.prim == PRIM_SORT) result = decode_key(&decode, result, sorted.dtype);
  decode.fusion.exprs[result].node = sorted.node;
  fusion_add_store(planner->arena, &decode.fusion, &sort->accesses[sort->stores[0].access], result);
  return (SortKeys){finish_map(&encode), keys, finish_map(&decode)};
}
