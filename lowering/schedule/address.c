/* Emits the loads and stores of a point, in the cheapest form that its stride allows. */
#include "lowering/schedule/body.h"

#include "support/integers.h"

Value body_stride(const Body *body, int access, int axis) {
  int64_t stride = body->fusion->accesses[access].strides[axis];
  return stride >= STRIDE_ARGUMENT ? body->strides[stride - STRIDE_ARGUMENT] : loop_int(stride);
}

Value body_offset(const Body *body, const Point *point, int access) {
  Value offset = loop_int(0);
  for (int axis = 0; axis < body->fusion->rank; axis++)
    if (axis_in(point->known, axis))
      offset = loop_add(body->b, offset,
                        loop_mul(body->b, point->index[axis], body_stride(body, access, axis)));
  return offset;
}

/* Where the lanes of a point lie: at pointer[lane * stride + scattered[lane]]. */
typedef struct Lanes {
  Value pointer, stride;
  Value scattered; /* may be no value */
} Lanes;

static Lanes locate(const Body *body, const Point *point, int access, Value extra) {
  Lanes lanes = {.stride = loop_int(0)};
  Value offset = body_offset(body, point, access);
  if (value_exists(extra) && extra.lanes == 1) offset = loop_add(body->b, offset, extra);
  if (value_exists(extra) && extra.lanes > 1) lanes.scattered = extra;
  if (point->lanes > 1) lanes.stride = body_stride(body, access, point->vector_axis);
  lanes.pointer = loop_advance(body->b, body->bases[access], offset);
  return lanes;
}

static bool steps_by(const Lanes *lanes, int64_t stride) {
  return !value_exists(lanes->scattered) && loop_is_int(lanes->stride, stride);
}

static Value lane_offsets(LoopBuilder *b, const Point *point, const Lanes *lanes) {
  if (loop_is_int(lanes->stride, 0)) return lanes->scattered;
  Value offsets = loop_mul(b, loop_ramp(b, TYPE_I64, point->lanes), lanes->stride);
  return value_exists(lanes->scattered) ? loop_add(b, offsets, lanes->scattered) : offsets;
}

/* Loads every vector that the lanes span, and picks them out. If all lanes are wanted, the last
 * load overlaps the one before, and so needs no mask. */
static Value load_spaced(LoopBuilder *b, const Point *point, Value pointer, int stride) {
  int lanes = point->lanes, picks[LOOP_MAX_LANES];
  bool is_whole = !value_exists(point->count);
  Value count = is_whole ? loop_int(lanes) : loop_min(b, point->count, loop_int(lanes));
  Value span = loop_sub(b, loop_mul(b, count, loop_int(stride)), loop_int(stride - 1)),
        picked = {0};
  for (int next = 0; next < stride * lanes; next += lanes) {
    int first = is_whole ? (int)min_i64(next, (stride - 1) * (lanes - 1)) : next;
    Value left = loop_max(b, loop_sub(b, span, loop_int(first)), loop_int(0));
    Value part = loop_load_first(b, pointer, loop_int(first), lanes, left);
    for (int lane = 0; lane < lanes; lane++) {
      int source = lane * stride - first;
      picks[lane] = source >= 0 && source < lanes ? lanes + source : lane;
    }
    picked = loop_shuffle(b, next ? picked : part, part, picks, lanes);
  }
  return picked;
}

/* Of a whole vector, whose lanes are `step` apart downwards. */
static Value load_reversed(LoopBuilder *b, const Point *point, Value pointer, int step) {
  int picks[LOOP_MAX_LANES];
  for (int lane = 0; lane < point->lanes; lane++)
    picks[lane] = point->lanes - 1 - lane;
  Value lowest = loop_advance(b, pointer, loop_int((1 - point->lanes) * step));
  Value ascending = step == 1 ? loop_load(b, lowest, loop_int(0), point->lanes)
                              : load_spaced(b, point, lowest, step);
  return loop_shuffle(b, ascending, ascending, picks, point->lanes);
}

static Value load_stored(LoopBuilder *b, const Point *point, const Lanes *lanes) {
  if (steps_by(lanes, 0)) return loop_load(b, lanes->pointer, loop_int(0), 1);
  if (steps_by(lanes, 1))
    return loop_load_first(b, lanes->pointer, loop_int(0), point->lanes, point->count);
  for (int stride = 2; stride <= HIGHEST_LITERAL_STRIDE; stride++)
    if (steps_by(lanes, stride)) return load_spaced(b, point, lanes->pointer, stride);
  for (int stride = -1; stride >= LOWEST_LITERAL_STRIDE && !value_exists(point->count); stride--)
    if (steps_by(lanes, stride)) return load_reversed(b, point, lanes->pointer, -stride);
  return loop_gather(b, lanes->pointer, lane_offsets(b, point, lanes), point->count);
}

Value body_load(const Body *body, const Point *point, int access, Value extra) {
  Lanes lanes = locate(body, point, access, extra);
  return arithmetic_decode(body->b, body->fusion->accesses[access].dtype,
                           load_stored(body->b, point, &lanes));
}

void body_store(const Body *body, const Point *point, int access, Value extra, Value value) {
  LoopBuilder *b = body->b;
  Lanes lanes = locate(body, point, access, extra);
  Value stored = arithmetic_encode(b, body->fusion->accesses[access].dtype, value);
  stored = loop_splat(b, stored, point->lanes);
  if (body->streams && lanes.pointer.space == SPACE_GLOBAL && steps_by(&lanes, 1) &&
      !value_exists(point->count))
    loop_store_stream(b, lanes.pointer, loop_int(0), stored);
  else if (point->lanes == 1 || steps_by(&lanes, 1))
    loop_store_first(b, lanes.pointer, loop_int(0), stored, point->count);
  else
    loop_scatter(b, lanes.pointer, lane_offsets(b, point, &lanes), stored, point->count);
}
