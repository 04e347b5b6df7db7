/* Emits the multiplications of a tile, through panels in local memory. */
#include "lowering/gpu/attention/tiles.h"

enum { FETCHES = TILE_SIDE * TILE_PANEL_DEPTH / GPU_GROUP_SIZE };

/* What an item copies of one factor. */
typedef struct Fetches {
  Value memory, places[FETCHES], values[FETCHES];
} Fetches;

Value tiles_is_inside(const Tiles *tiles, Span span, Value offset) {
  LoopBuilder *b = tiles->grid.b;
  return loop_less(b, loop_add(b, span.first, offset), tiles->grid.extents[span.axis]);
}

Point tiles_at(const Tiles *tiles, const Point *parent, Span span, Value offset) {
  LoopBuilder *b = tiles->grid.b;
  Value last = loop_sub(b, tiles->grid.extents[span.axis], loop_int(1));
  return grid_at(&tiles->grid, parent, 1U << span.axis,
                 loop_min(b, loop_add(b, span.first, offset), last));
}

static bool is_dense_along(const Body *body, int expr, int axis) {
  const Fusion *fusion = body->fusion;
  const bool *needs = fusion_needs(loop_arena(body->b), fusion, expr);
  for (int i = 0; i <= expr; i++)
    if (needs[i] && expr_loads(&fusion->exprs[i]) &&
        fusion->accesses[fusion->exprs[i].access].strides[axis] == 1)
      return true;
  return false;
}

/* Neighbouring items fetch neighbouring elements. Terms past the end are zeros. */
static Fetches fetch(const Tiles *tiles, int expr, Span across, Span terms, bool is_left) {
  LoopBuilder *b = tiles->grid.b;
  bool in_depth = is_dense_along(tiles->grid.body, expr, terms.axis);
  int run = in_depth ? TILE_PANEL_DEPTH : TILE_SIDE;
  Fetches fetches = {is_left ? tiles->left : tiles->right};
  Value fast = loop_rem(b, tiles->grid.item, loop_int(run));
  for (int i = 0; i < FETCHES; i++) {
    Value slow = loop_add(b, loop_div(b, tiles->grid.item, loop_int(run)),
                          loop_int(i * GPU_GROUP_SIZE / run));
    Value position = in_depth ? slow : fast, term = in_depth ? fast : slow;
    Point line = tiles_at(tiles, &tiles->batch, across, position);
    Point point = tiles_at(tiles, &line, terms, term);
    fetches.values[i] = loop_select(b, tiles_is_inside(tiles, terms, term),
                                    body_value(tiles->grid.body, &point, expr), loop_int(0));
    fetches.places[i] =
        loop_fma(b, is_left ? position : term, loop_int(TILE_PITCH), is_left ? term : position);
  }
  return fetches;
}

/* The loads overlap the wait for those who still read the last panels. */
static void fill_panels(const Tiles *tiles, const Fetches *fetches, int count) {
  LoopBuilder *b = tiles->grid.b;
  loop_barrier(b);
  for (const Fetches *each = fetches; each < fetches + count; each++)
    for (int i = 0; i < FETCHES; i++)
      loop_store(b, each->memory, each->places[i], each->values[i]);
  loop_barrier(b);
}

static void add_term(LoopBuilder *b, Variable sum, Value factor, Value vector, bool is_guarded) {
  Value before = loop_get(b, sum), after = loop_fma(b, factor, vector, before);
  if (is_guarded) {
    ScalarType bits = type_unsigned(factor.type);
    Value left_out = loop_bitcast(b, loop_number(factor.type, -0.0), bits);
    after = loop_select(b, loop_equal(b, loop_bitcast(b, factor, bits), left_out), before, after);
  }
  loop_set(b, sum, after);
}

/* The terms are those of `left` from `start` on, and all of `right`. */
static void multiply_panels(const Tiles *tiles, const Variable *sums, Value start,
                            bool is_guarded) {
  LoopBuilder *b = tiles->grid.b;
  Value left = loop_advance(b, tiles->left, loop_fma(b, tiles->top, loop_int(TILE_PITCH), start));
  Value right = loop_advance(b, tiles->right, tiles->side), factors[TILE_LANES];
  for (int term = 0; term < TILE_PANEL_DEPTH; term++) {
    Value vector = loop_load(b, right, loop_int(term * TILE_PITCH), TILE_LANES);
    for (int row = 0; row < TILE_LANES; row++) {
      if (term % TILE_LANES == 0)
        factors[row] = loop_load(b, left, loop_int(row * TILE_PITCH + term), TILE_LANES);
      add_term(b, sums[row], loop_extract(b, factors[row], loop_int(term % TILE_LANES)), vector,
               is_guarded);
    }
  }
}

static Value for_panels(const Tiles *tiles, Value count) {
  return loop_for(tiles->grid.b, grid_index(&tiles->grid, loop_int(0)), count,
                  loop_int(TILE_PANEL_DEPTH));
}

void tiles_multiply_source(const Tiles *tiles, const Variable *sums, int x, int y, Span lines,
                           Span columns, int depth_axis) {
  Span terms = {depth_axis, for_panels(tiles, tiles->grid.extents[depth_axis])};
  Fetches left = fetch(tiles, x, lines, terms, true);
  fill_panels(tiles, (Fetches[]){left, fetch(tiles, y, columns, terms, false)}, 2);
  multiply_panels(tiles, sums, loop_int(0), false);
  loop_end(tiles->grid.b);
}

void tiles_multiply_weights(const Tiles *tiles, const Variable *sums, int values, Span terms,
                            Span features, bool is_guarded) {
  LoopBuilder *b = tiles->grid.b;
  Value remaining = loop_sub(b, tiles->grid.extents[terms.axis], terms.first);
  Value start = for_panels(tiles, loop_min(b, remaining, loop_int(TILE_SIDE)));
  terms.first = loop_add(b, terms.first, start);
  Fetches right = fetch(tiles, values, features, terms, false);
  fill_panels(tiles, &right, 1);
  multiply_panels(tiles, sums, start, is_guarded);
  loop_end(b);
}
