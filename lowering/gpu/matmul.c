/* Emits the tiled contraction. A group copies a panel of each operand to local memory, and fetches
 * the next panels into registers while it multiplies those. */
#include "lowering/gpu/matmul.h"

#include "lowering/gpu/grid.h"

enum { MOST_VECTORS = 2, MOST_ROWS = MOST_VECTORS * MATMUL_LANES };

/* One element of a panel, which this item copies. */
typedef struct Fetch {
  Point line;  /* its row or column; past the edge, the last one again */
  Value depth; /* within the panel */
  Value place; /* in the panel's local memory */
  Value value;
} Fetch;

typedef struct Side {
  const MatmulSide *shape;
  Value size, tiles;
  Value first; /* the tile's first row or column */
  Value mine;  /* where this item's first vector is, along the tile */
  Value panels;
  Fetch fetches[MATMUL_MOST_FETCHES];
} Side;

typedef struct Product {
  Grid grid;
  const MatmulVariant *variant;
  ScalarType type;
  Point batch;
  Side sides[2];
  Variable sums[MOST_ROWS][MOST_VECTORS];
} Product;

/* An item's vectors are spread out, so that neighbouring items read neighbouring ones. */
static Value vector_start(const Product *p, int side, Value first, Value number) {
  return loop_fma(p->grid.b, number, loop_int(matmul_items_along(p->variant, side) * MATMUL_LANES),
                  first);
}

static void begin_side(Product *p, Side *side, const MatmulSide *shape, Value item) {
  LoopBuilder *b = p->grid.b;
  *side = (Side){shape, grid_size(&p->grid, shape->axes)};
  side->tiles = loop_div_up(b, side->size, loop_int(matmul_tile_side(p->variant)));
  side->mine = loop_mul(b, item, loop_int(MATMUL_LANES));
  side->panels = loop_local_array(b, p->type, matmul_panel_elements(p->variant));
}

/* Neighbouring items fetch neighbouring elements. */
static void assign_fetches(const Product *p, Side *side) {
  LoopBuilder *b = p->grid.b;
  bool in_depth = side->shape->is_dense_in_depth;
  int run = in_depth ? matmul_tile_depth(p->variant) : matmul_tile_side(p->variant);
  Value fast = loop_rem(b, p->grid.item, loop_int(run)),
        last = loop_sub(b, side->size, loop_int(1));
  for (int i = 0; i < p->variant->fetches; i++) {
    Value slow = loop_add(b, loop_div(b, p->grid.item, loop_int(run)),
                          loop_int(i * p->grid.group_size / run));
    Value line = in_depth ? slow : fast, depth = in_depth ? fast : slow;
    Value index = loop_min(b, loop_add(b, side->first, line), last);
    side->fetches[i] = (Fetch){grid_at(&p->grid, &p->batch, side->shape->axes, index), depth};
    side->fetches[i].place = loop_fma(b, depth, loop_int(matmul_panel_pitch(p->variant)), line);
  }
}

static void open_tiles(Product *p) {
  LoopBuilder *b = p->grid.b;
  uint32_t batch_axes = fusion_outer_axes(p->grid.body->fusion) &
                        ~(p->variant->sides[0].axes | p->variant->sides[1].axes);
  Value tiles = loop_mul(b, p->sides[0].tiles, p->sides[1].tiles);
  Value task = grid_for_tasks(&p->grid, loop_mul(b, tiles, grid_size(&p->grid, batch_axes)));
  for (int i = 1; i >= 0; i--) {
    Side *side = &p->sides[i];
    side->first =
        loop_mul(b, loop_rem(b, task, side->tiles), loop_int(matmul_tile_side(p->variant)));
    task = loop_div(b, task, side->tiles);
  }
  Point origin = body_origin(p->grid.body);
  p->batch = grid_at(&p->grid, &origin, batch_axes, task);
  for (int i = 0; i < 2; i++)
    assign_fetches(p, &p->sides[i]);
}

/* Past the depth it fetches the last element again, for fill_panels to replace. */
static void fetch_panels(Product *p, Value start) {
  LoopBuilder *b = p->grid.b;
  uint32_t inner = p->grid.body->fusion->inner;
  Value last = loop_sub(b, grid_size(&p->grid, inner), loop_int(1));
  for (Side *side = p->sides; side < p->sides + 2; side++)
    for (Fetch *fetch = side->fetches; fetch < side->fetches + p->variant->fetches; fetch++) {
      Value depth = loop_min(b, loop_add(b, start, fetch->depth), last);
      Point point = grid_at(&p->grid, &fetch->line, inner, depth);
      fetch->value = body_value(p->grid.body, &point, side->shape->expr);
    }
}

/* Of the two, the panel that holds the step from `start`. */
static Value panel_at(const Product *p, const Side *side, Value start) {
  LoopBuilder *b = p->grid.b;
  Value line = loop_and(b, start, loop_int(matmul_tile_depth(p->variant)));
  return loop_advance(b, side->panels, loop_mul(b, line, loop_int(matmul_panel_pitch(p->variant))));
}

static void fill_panels(const Product *p, Value start) {
  LoopBuilder *b = p->grid.b;
  Value depth = grid_size(&p->grid, p->grid.body->fusion->inner);
  for (const Side *side = p->sides; side < p->sides + 2; side++) {
    Value panel = panel_at(p, side, start);
    for (const Fetch *fetch = side->fetches; fetch < side->fetches + p->variant->fetches; fetch++) {
      Value counts = loop_less(b, loop_add(b, start, fetch->depth), depth);
      loop_store(b, panel, fetch->place, loop_select(b, counts, fetch->value, loop_int(0)));
    }
  }
  loop_barrier(b);
}

static void multiply_panels(const Product *p, Value start) {
  LoopBuilder *b = p->grid.b;
  const MatmulSide *shapes = p->variant->sides;
  Value mine[2], vectors[2][MOST_VECTORS] = {0};
  for (int i = 0; i < 2; i++)
    mine[i] = loop_advance(b, panel_at(p, &p->sides[i], start), p->sides[i].mine);
  for (int depth = 0; depth < matmul_tile_depth(p->variant); depth++) {
    Value line = loop_int(depth * matmul_panel_pitch(p->variant));
    for (int i = 0; i < 2; i++)
      for (int v = 0; v < shapes[i].vectors; v++)
        vectors[i][v] = loop_load(b, mine[i], vector_start(p, i, line, loop_int(v)), MATMUL_LANES);
    for (int row = 0; row < shapes[0].vectors * MATMUL_LANES; row++) {
      Value factor = loop_extract(b, vectors[0][row / MATMUL_LANES], loop_int(row % MATMUL_LANES));
      for (int v = 0; v < shapes[1].vectors; v++)
        loop_set(b, p->sums[row][v],
                 loop_fma(b, factor, vectors[1][v], loop_get(b, p->sums[row][v])));
    }
  }
}

static void sum_tile(Product *p) {
  LoopBuilder *b = p->grid.b;
  Value zero = grid_index(&p->grid, loop_int(0)), step = loop_int(matmul_tile_depth(p->variant));
  for (int row = 0; row < p->variant->sides[0].vectors * MATMUL_LANES; row++)
    for (int v = 0; v < p->variant->sides[1].vectors; v++)
      p->sums[row][v] = loop_variable(b, loop_splat(b, loop_number(p->type, 0), MATMUL_LANES));
  fetch_panels(p, zero);
  fill_panels(p, zero);
  Value start = loop_for(b, zero, grid_size(&p->grid, p->grid.body->fusion->inner), step);
  Value next = loop_add(b, start, step);
  fetch_panels(p, next);
  multiply_panels(p, start);
  fill_panels(p, next);
  loop_end(b);
}

/* Puts the first row of this item's sums in `staged`, and moves the other rows up. */
static void stage_first_row(const Product *p, Value staged) {
  LoopBuilder *b = p->grid.b;
  Value line = loop_div(b, p->grid.item, loop_int(MATMUL_ITEMS_ACROSS));
  Value mine = loop_fma(b, line, loop_int(matmul_tile_side(p->variant)), p->sides[1].mine);
  for (int v = 0; v < p->variant->sides[1].vectors; v++) {
    loop_store(b, staged, vector_start(p, 1, mine, loop_int(v)), loop_get(b, p->sums[0][v]));
    for (int row = 1; row < p->variant->sides[0].vectors * MATMUL_LANES; row++)
      loop_set(b, p->sums[row - 1][v], loop_get(b, p->sums[row][v]));
  }
}

/* The sums go through local memory, a row from each item at a time. So the stores coalesce, and
 * whatever is fused after the product is emitted only once. */
static void store_tile(const Product *p) {
  LoopBuilder *b = p->grid.b;
  const Side *rows = &p->sides[0], *columns = &p->sides[1];
  Value staged = rows->panels, lanes = loop_int(MATMUL_LANES);
  Value side = loop_int(matmul_tile_side(p->variant));
  Value turn = loop_for(b, grid_index(&p->grid, loop_int(0)),
                        loop_int(p->variant->sides[0].vectors * MATMUL_LANES), loop_int(1));
  stage_first_row(p, staged);
  loop_barrier(b);
  Value top = vector_start(p, 0, rows->first, loop_div(b, turn, lanes));
  top = loop_add(b, top, loop_rem(b, turn, lanes));
  Value place =
      loop_for(b, p->grid.item, loop_mul(b, side, loop_int(matmul_items_along(p->variant, 0))),
               loop_int(p->grid.group_size));
  Value row = loop_fma(b, loop_div(b, place, side), lanes, top);
  Value column = loop_add(b, columns->first, loop_rem(b, place, side));
  loop_if(b, loop_and(b, loop_less(b, row, rows->size), loop_less(b, column, columns->size)));
  Point line = grid_at(&p->grid, &p->batch, rows->shape->axes, row);
  Point point = grid_at(&p->grid, &line, columns->shape->axes, column);
  point.values[p->variant->contraction] = loop_load(b, staged, place, 1);
  body_emit_stores(p->grid.body, &point, true);
  loop_end(b);
  loop_end(b);
  loop_barrier(b);
  loop_end(b);
}

static void emit_matmul(Body *body, const void *bytes) {
  const MatmulVariant *variant = bytes;
  LoopBuilder *b = body->b;
  Product *p = arena_allocate(loop_arena(b), 1, sizeof *p);
  p->grid = grid_begin_sized(body, variant->is_small, matmul_group_size(variant));
  grid_require_most_registers(&p->grid);
  p->variant = variant;
  p->type = arithmetic_register_type(body->fusion->exprs[variant->contraction].dtype);
  Value across = loop_int(MATMUL_ITEMS_ACROSS);
  begin_side(p, &p->sides[0], &variant->sides[0], loop_div(b, p->grid.item, across));
  begin_side(p, &p->sides[1], &variant->sides[1], loop_rem(b, p->grid.item, across));
  open_tiles(p);
  sum_tile(p);
  store_tile(p);
  loop_end(b);
}

const Schedule gpu_matmul = {"matmul", emit_matmul};
