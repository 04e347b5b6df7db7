/* Reduces a band of rows side by side, since memory serves several streams faster than one.
 *
 * The rows of a band are far apart in their task, so each stream is long even if the rows are
 * short. They take a trip each in turn, and their totals wait in private arrays. A row's terms go
 * to the same totals as they would alone, so no result depends on the band. */
#include "lowering/cpu/rows/rows.h"

#include "lowering/cpu/streams.h"

typedef struct Band {
  const Rows *rows;
  Point rest;
  Value top, gap, height; /* slot i has row top + i * gap */
  Totals totals;
  int total_count;
  Value *parked; /* for each total, an array with a vector for each slot */
} Band;

static lt_dtype total_dtype(const Band *band, int i) {
  return band->rows->body->fusion->exprs[rows_total_expr(band->rows, &band->totals, i)].dtype;
}

static Value open_slots(const Band *band) {
  return loop_for(band->rows->body->b, loop_int(0), band->height, loop_int(1));
}

static void park_totals(const Band *band, Value slot) {
  LoopBuilder *b = band->rows->body->b;
  Value at = loop_mul(b, slot, loop_int(band->rows->variant->lanes));
  for (int i = 0; i < band->total_count; i++)
    arithmetic_store(b, total_dtype(band, i), band->parked[i], at,
                     loop_get(b, band->totals.values[i]));
}

static Point resume_row(const Band *band, Value slot) {
  const Body *body = band->rows->body;
  const NestVariant *variant = band->rows->variant;
  const Pass *pass = band->rows->passes.items;
  LoopBuilder *b = body->b;
  Value at = loop_mul(b, slot, loop_int(variant->lanes));
  for (int i = 0; i < band->total_count; i++) {
    Value parked = arithmetic_load(b, total_dtype(band, i), band->parked[i], at, variant->lanes);
    loop_set(b, band->totals.values[i], parked);
  }
  Point row =
      body_at(body, &band->rest, variant->row_axis, loop_fma(b, slot, band->gap, band->top));
  body_hoist(body, &row, pass->needs, pass->need_count);
  return row;
}

static void start_band(Band *band, int64_t slots) {
  LoopBuilder *b = band->rows->body->b;
  band->totals = rows_start_totals(band->rows, 0);
  band->total_count = band->totals.sets * band->totals.per_set;
  band->parked = arena_allocate(loop_arena(b), band->total_count, sizeof *band->parked);
  for (int i = 0; i < band->total_count; i++)
    band->parked[i] = loop_private_array(b, arithmetic_memory_type(total_dtype(band, i)),
                                         slots * band->rows->variant->lanes);
  park_totals(band, open_slots(band));
  loop_end(b);
}

static void reduce_band(const Band *band) {
  const Rows *rows = band->rows;
  LoopBuilder *b = rows->body->b;
  Trips trips = rows_open_trips(rows, &band->totals);
  Value slot = open_slots(band);
  Point row = resume_row(band, slot);
  rows_emit_trip(rows, &band->totals, &row, trips.first);
  park_totals(band, slot);
  loop_end(b);
  loop_end(b);

  row = resume_row(band, open_slots(band));
  rows_emit_rest_of_line(rows, &band->totals, &row, trips.end);
  rows_finish_totals(rows, &band->totals, &row);
  body_emit_stores(rows->body, &row, true);
  loop_end(b);
}

void rows_emit_in_bands(const Rows *rows) {
  const Body *body = rows->body;
  LoopBuilder *b = body->b;
  int64_t slots = streams_of(body->target).band_height;
  Band band = {rows, nest_open_rest(body, rows->variant)};
  Range block = nest_block(body, NEST_ROW_BLOCK, body->extents[rows->variant->row_axis]);
  band.gap = loop_div_up(b, loop_sub(b, block.end, block.begin), loop_int(slots));
  band.top = loop_for(b, block.begin, loop_add(b, block.begin, band.gap), loop_int(1));
  band.height = loop_div_up(b, loop_sub(b, block.end, band.top), band.gap);
  start_band(&band, slots);
  reduce_band(&band);
  nest_close_rows(body, rows->variant);
}
