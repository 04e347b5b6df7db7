/* Emits the kernel that transforms each patch of some images, for the gradient of a weight. */
#include "lowering/cpu/winograd/kernels.h"

typedef struct Transform {
  void (*along_axis)(LoopBuilder *b, int side, const Value *from, Value *to);
  int side, from_count, to_count, lanes;
} Transform;

static Transform transform_of(const PatchVariant *variant) {
  int side = variant->side, span = winograd_span(side), lanes = variant->lanes;
  switch ((PatchKind)variant->kind) {
  case PATCH_OF_INPUTS: return (Transform){winograd_from_inputs, side, span, span, lanes};
  case PATCH_OF_OUTPUTS: return (Transform){winograd_from_outputs, side, side, span, lanes};
  default: return (Transform){winograd_to_taps, side, span, WINOGRAD_TAPS, lanes};
  }
}

/* Into `half`, by rows. What lies past an edge of the image is zero. */
static void transform_down(const Body *body, const Transform *transform, const Point *corner,
                           Value half) {
  LoopBuilder *b = body->b;
  Value from[WINOGRAD_MOST_SPAN], to[WINOGRAD_MOST_SPAN], lanes = loop_int(transform->lanes);
  Value column = loop_for(b, loop_int(0), loop_int(transform->from_count), loop_int(1));
  Value across = loop_add(b, corner->index[PATCH_ACROSS], column);
  Value is_inside = loop_less(b, across, body->extents[PATCH_ACROSS]);
  Point line = body_at(body, corner, PATCH_ACROSS, loop_select(b, is_inside, across, loop_int(0)));
  for (int i = 0; i < transform->from_count; i++) {
    Value down = loop_add(b, corner->index[PATCH_DOWN], loop_int(i));
    Value counts = loop_and(b, is_inside, loop_less(b, down, body->extents[PATCH_DOWN]));
    Point pixel = body_at(body, &line, PATCH_DOWN, loop_select(b, counts, down, loop_int(0)));
    Value values = body_load(body, &pixel, PATCH_SOURCE, (Value){0});
    from[i] = loop_select(b, counts, values, loop_float(0));
  }
  transform->along_axis(b, transform->side, from, to);
  for (int i = 0; i < transform->to_count; i++)
    loop_store(b, half, loop_mul(b, loop_add(b, column, loop_int(i * WINOGRAD_MOST_SPAN)), lanes),
               to[i]);
  loop_end(b);
}

static void transform_across(const Body *body, const Transform *transform, const Point *patch,
                             Value half) {
  LoopBuilder *b = body->b;
  Value from[WINOGRAD_MOST_SPAN], to[WINOGRAD_MOST_SPAN], lanes = loop_int(transform->lanes);
  Value row = loop_for(b, loop_int(0), loop_int(transform->to_count), loop_int(1));
  Point line = body_at(body, patch, PATCH_DOWN, row);
  for (int i = 0; i < transform->from_count; i++) {
    Value place = loop_fma(b, row, loop_int(WINOGRAD_MOST_SPAN), loop_int(i));
    from[i] = loop_load(b, half, loop_mul(b, place, lanes), transform->lanes);
  }
  transform->along_axis(b, transform->side, from, to);
  for (int i = 0; i < transform->to_count; i++) {
    Point point = body_at(body, &line, PATCH_ACROSS, loop_int(i));
    body_store(body, &point, PATCH_TARGET, (Value){0}, to[i]);
  }
  loop_end(b);
}

static void emit_patches(Body *body, const void *opaque) {
  LoopBuilder *b = body->b;
  Transform transform = transform_of(opaque);
  Value side = loop_int(transform.side), acrosses = body->parameters[0];
  Value half =
      loop_private_array(b, TYPE_F32, WINOGRAD_MOST_SPAN * WINOGRAD_MOST_SPAN * transform.lanes);
  Value line = loop_fma(b, body->group_id[1], body->group_count[0], body->group_id[0]);
  NestVariant nest = {PATCH_CHANNELS, transform.lanes,
                      .masks_every_vector = nest_masks_every_vector(body->target, body->fusion)};
  Point origin = body_origin(body);

  Value across = loop_for(b, loop_int(0), acrosses, loop_int(1));
  Range channels = {loop_int(0), body->extents[PATCH_CHANNELS]};
  for (Sweep sweep = sweep_over(body, &nest, &origin, channels); sweep_next(&sweep);) {
    Point corner = body_at(body, &sweep.point, PATCH_IMAGES, body->group_id[1]);
    corner = body_at(body, &corner, PATCH_DOWN, loop_mul(b, body->group_id[0], side));
    corner = body_at(body, &corner, PATCH_ACROSS, loop_mul(b, across, side));
    transform_down(body, &transform, &corner, half);
    Point patch = body_at(body, &sweep.point, PATCH_IMAGES, loop_fma(b, line, acrosses, across));
    transform_across(body, &transform, &patch, half);
  }
  loop_end(b);
}

const Schedule cpu_winograd_patches = {"winograd_patches", emit_patches};
