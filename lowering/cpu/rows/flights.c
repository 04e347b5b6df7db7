/* Takes several rows, a flight, through each pass before the next. A pass waits for the total of
 * the one before, and a short row alone has too little work to fill that wait. */
#include "lowering/cpu/rows/rows.h"

#include "lowering/cpu/streams.h"

/* A flight has about this many positions, so that it stays in the first-level cache. */
enum { FLIGHT_POSITIONS = 2048, MOST_ROWS = 16 };

/* `arrays` has, for each total of an earlier pass, its value in each row of the flight. */
static void load_totals(const Body *body, const Value *arrays, Value place, Point *row) {
  for (int expr = 0; expr < body->fusion->expr_count; expr++)
    if (value_exists(arrays[expr]))
      row->values[expr] =
          arithmetic_load(body->b, body->fusion->exprs[expr].dtype, arrays[expr], place, 1);
}

static void save_totals(const Body *body, const Pass *pass, Value *arrays, Value place,
                        const Point *row) {
  for (const int16_t *expr = pass->totals; expr < pass->totals + pass->total_count; expr++) {
    lt_dtype dtype = body->fusion->exprs[*expr].dtype;
    arrays[*expr] = loop_private_array(body->b, arithmetic_memory_type(dtype), MOST_ROWS);
    arithmetic_store(body->b, dtype, arrays[*expr], place, row->values[*expr]);
  }
}

void rows_emit_in_flights(Rows *rows) {
  const Body *body = rows->body;
  LoopBuilder *b = body->b;
  int axis = rows->variant->row_axis;
  Value lanes = loop_int(rows->variant->lanes), length = body_size(body, body->fusion->inner);
  Value pitch = loop_fma(b, loop_div(b, length, lanes), lanes, lanes);
  Value *arrays = arena_allocate(loop_arena(b), body->fusion->expr_count, sizeof *arrays);
  Value flight =
      loop_min(b, loop_div_up(b, loop_int(FLIGHT_POSITIONS), pitch), loop_int(MOST_ROWS));

  Range block = nest_block(body, NEST_ROW_BLOCK, body->extents[axis]);
  Point rest = nest_open_rest(body, rows->variant);
  Value top = loop_for(b, block.begin, block.end, flight);
  Value bottom = loop_min(b, loop_add(b, top, flight), block.end);
  rows->ahead = streams_steps_ahead(b, flight, bottom, body->extents[axis]);
  for (int number = 0; number < rows->passes.count; number++) {
    Value index = loop_for(b, top, bottom, loop_int(1)), place = loop_sub(b, index, top);
    Point row = body_at(body, &rest, axis, index);
    rows->kept_start = loop_mul(b, place, pitch);
    load_totals(body, arrays, place, &row);
    rows_emit_pass(rows, number, &row);
    if (number + 1 < rows->passes.count)
      save_totals(body, &rows->passes.items[number], arrays, place, &row);
    else
      body_emit_stores(body, &row, true);
    loop_end(b);
  }
  loop_end(b);
  loop_end(b);
}
