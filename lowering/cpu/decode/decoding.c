/* Finds the lines of a decoded factor, or else stores that factor. */
#include "lowering/cpu/decode/decoding.h"

#include "lowering/cpu/contract/blocks.h"
#include "lowering/cpu/cpu.h"
#include "lowering/cpu/decode/source.h"

enum {
  /* For each element of a factor that is stored and read again. */
  STORING_CYCLES = 1,
  /* The tiles do not cut the depth into parts, which a product that wants more needs for speed. */
  MOST_PARTS_FORGONE = 8,
  FEWEST_COLUMNS = 32,
};

static uint32_t without_last(uint32_t axes) {
  return axes & ~axes_only_last(axes);
}

/* The extent of the last of these axes, if it picks among at most `most` fields of a word. */
static int32_t count_fields(const Fusion *fusion, const Access *codes, uint32_t axes, int most) {
  int last = axes_last(axes);
  if (last <= 0 || !without_last(axes) || codes->strides[last] != 0) return 1;
  return most % fusion->extents[last] == 0 ? (int32_t)fusion->extents[last] : 1;
}

/* The elements of a line up to the end of a group, or of the whole line if it has no groups. */
static int64_t run_length(const Fusion *fusion, uint32_t axes, int32_t fields) {
  return fusion_size(fusion, axes_only_last(fields > 1 ? without_last(axes) : axes)) * fields;
}

/* Whether every operand of a vector is one load, or is the same for all vectors. */
static bool loads_are_whole(const Source *source, uint32_t along, int32_t fields) {
  const Fusion *fusion = source->fusion;
  int last = axes_last(along), word_axis = fields > 1 ? axes_last(without_last(along)) : last;
  for (int i = 0; i < fusion->expr_count; i++) {
    if (!source->needs[i] || fusion->exprs[i].access == NONE) continue;
    const Access *access = &fusion->accesses[fusion->exprs[i].access];
    int64_t word = access->strides[word_axis], field = fields > 1 ? access->strides[last] : 0;
    bool is_load = fusion->exprs[i].prim == PRIM_INPUT;
    bool is_whole = field ? word == fields && field == 1 : word == 1;
    if (word == 0 ? field != 0 && access_axes(access) != 1u << last
                  : !(is_load ? is_whole : fields == 1))
      return false;
  }
  return true;
}

/* The gather of a take from a small table. Its offset is a checked index times a stride. */
static int32_t find_lookup(const Planner *planner, const Source *source) {
  const Fusion *fusion = source->fusion;
  for (int i = 0; i < fusion->expr_count; i++) {
    const Expr *expr = &fusion->exprs[i];
    if (!source->needs[i] || expr->prim != PRIM_GATHER) continue;
    const Access *table = &fusion->accesses[expr->access];
    const Expr *offset = &fusion->exprs[expr->operands[0]];
    if (offset->prim == PRIM_MULTIPLY &&
        fusion->exprs[offset->operands[0]].prim == PRIM_CHECK_INDEX &&
        prim_is_fill(fusion->exprs[offset->operands[1]].prim) && !access_axes(table) &&
        arithmetic_register_type(expr->dtype) == TYPE_F32 &&
        planner->buffers[table->buffer].bytes <= DECODING_TABLE_SIZE * dtype_bytes(expr->dtype))
      return i;
  }
  return NONE;
}

static int32_t largest_divisor(int64_t length, int32_t most) {
  while (length % most != 0)
    most /= 2;
  return most;
}

/* The last of the factor's own axes, as far as the epilogue walks them with a single stride. */
static uint32_t find_columns(Arena *arena, const Source *source) {
  Fusion epilogue = fusion_compact(arena, source->fusion);
  const Access *other = &epilogue.accesses[factor_of(&epilogue, !source->side).access];
  uint32_t own = source->axes & fusion_outer_axes(&epilogue) & ~access_axes(other), axes = own;
  epilogue.exprs[contraction_of(&epilogue)].operand_count = 0;
  epilogue = fusion_compact(arena, &epilogue);
  for (int i = 0; i < epilogue.access_count; i++)
    while (axes && !access_is_even(&epilogue, &epilogue.accesses[i], axes))
      axes &= axes - 1;
  return axes == own || fusion_size(&epilogue, axes) >= FEWEST_COLUMNS ? axes : 0;
}

static bool find_lines(const Planner *planner, const Source *source, Decoding *decoding) {
  const Fusion *fusion = source->fusion;
  uint32_t columns = find_columns(planner->arena, source);
  *decoding = (Decoding){columns, fusion_largest_load(fusion, source->needs),
                         .lookup = find_lookup(planner, source)};
  if (!columns || decoding->codes == NONE) return false;
  const Access *codes = &fusion->accesses[decoding->codes];
  decoding->runs_along_depth = access_is_dense_in_depth(fusion, codes);

  int lanes = tile_shape(planner->target, sizeof(float), 1).lanes;
  uint32_t along = decoding->runs_along_depth ? fusion->inner : columns;
  decoding->fields = count_fields(fusion, codes, along, lanes);
  int64_t run = run_length(fusion, along, decoding->fields);
  bool has_groups = run < fusion_size(fusion, along);
  decoding->unroll =
      has_groups ? largest_divisor(run / lanes, DECODING_MOST_UNROLL) : DECODING_MOST_UNROLL;
  if (!decoding->runs_along_depth) {
    decoding->line_fields = count_fields(fusion, codes, fusion->inner, DECODING_MOST_LINES);
    decoding->lines = largest_divisor(run_length(fusion, fusion->inner, decoding->line_fields),
                                      DECODING_MOST_LINES);
  }
  decoding->unrolls_groups = has_groups && run == (int64_t)decoding->unroll * lanes;
  return (!has_groups || run % lanes == 0) && loads_are_whole(source, along, decoding->fields);
}

/* A decoded factor has to be the columns, which may not be the faster role for it. */
static bool storing_is_faster(Planner *planner, const Source *source, const Tiling *tiling) {
  if (blocks_depth_parts(tiling) > MOST_PARTS_FORGONE) return true;
  Access stored = source_dense_access(source, planner->buffer_count);
  Fusion plain = source_loading_product(planner->arena, source, &stored);
  double storing = STORING_CYCLES * (double)fusion_size(source->fusion, source->axes);
  Tiling other;
  return tile_packs(&tiling->variant) && tiling_choose(planner->target, &plain, &other) &&
         other.cycles + storing < tiling->cycles;
}

static bool launch_tiles(Planner *planner, const Fusion *given) {
  Fusion fusion = fusion_compact(planner->arena, given);
  Source source = source_of(planner->arena, &fusion);
  int other = factor_of(&fusion, !source.side).access;
  if (other == NONE) return false;
  uint32_t rows = access_axes(&fusion.accesses[other]) & fusion_outer_axes(&fusion) & ~source.axes;
  if (!rows) {
    if (fusion.rank == LT_MAX_RANK) return false;
    fusion_insert_axis(&fusion, 0, 1);
    source.axes <<= 1;
    rows = 1;
  }
  Decoding decoding;
  if (!find_lines(planner, &source, &decoding)) return false;
  Tiling tiling = tiling_for_decoding(planner->target, &fusion, !source.side, rows, &decoding);
  if (storing_is_faster(planner, &source, &tiling)) return false;
  LaunchShape shape = blocks_shape(planner->target, &fusion, &tiling, true);
  uint32_t along = decoding.runs_along_depth ? fusion.inner : decoding.column_axes;
  if (decoding.fields > 1) shape.literal_axes |= axes_only_last(without_last(along));
  planner_launch(planner, &fusion, &shape);
  return true;
}

bool decoding_schedule(Planner *planner, Fusion *fusion) {
  if (launch_tiles(planner, fusion)) return true;
  Source source = source_of(planner->arena, fusion);
  int64_t bytes = fusion_size(fusion, source.axes) * dtype_bytes(fusion->exprs[source.expr].dtype);
  Access stored = source_dense_access(&source, planner_temporary(planner, bytes));
  Fusion map = source_storing_map(planner->arena, &source, &stored);
  cpu_schedule_loops(planner, &map);
  *fusion = source_loading_product(planner->arena, &source, &stored);
  return false;
}
