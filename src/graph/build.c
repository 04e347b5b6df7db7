/* Builders of nodes. */
#include "graph/build.h"

#include "graph/shape.h"
#include "graph/tape.h"

#include <string.h>

typedef struct Recipe {
  Prim prim;
  lt_dtype dtype;
  const int64_t *shape;
  int rank;
  Node *operands[PRIM_MAX_OPERANDS];
  uint64_t attribute;
  const Layout *layout;
  unsigned axes;
} Recipe;

static Node *release_all(Node *a, Node *b, Node *c) {
  node_release(a);
  node_release(b);
  node_release(c);
  return NULL;
}

/* The stride of an axis of extent 1 means nothing, and must not tell two plans apart. */
static void set_layout(Node *node, const Layout *layout) {
  node->offset = layout->offset;
  for (int axis = 0; axis < layout->rank; axis++)
    node->extents[node->rank + axis] = layout->shape[axis] == 1 ? 0 : layout->strides[axis];
}

static inline Node *taped(Node *node) {
  Tape *tape = node ? thread_current->tape : NULL;
  return !tape || tape_record(tape, node) ? node : release_all(node, NULL, NULL);
}

static inline Node *build(const Recipe *recipe) {
  Node *const *operands = recipe->operands;
  for (int i = 0; i < prim_table[recipe->prim].operand_count; i++)
    if (!operands[i]) return release_all(operands[0], operands[1], operands[2]);
  Node *node = node_create(recipe->prim, recipe->dtype, recipe->shape, recipe->rank,
                           recipe->layout ? recipe->layout->rank : 0, operands[0]->device);
  if (!node || node->size == 0) {
    if (node) atomic_init(&node->prim, PRIM_EMPTY);
    release_all(operands[0], operands[1], operands[2]);
    return node;
  }
  node->attribute = recipe->attribute;
  node->axes = (uint16_t)recipe->axes;
  if (recipe->layout) set_layout(node, recipe->layout);
  for (int i = 0; i < PRIM_MAX_OPERANDS; i++)
    node->operands[i] = operands[i];
  node_weigh(node);
  Thread *thread = thread_current;
  if (thread->observer) thread->observer->on_built(thread, node);
  return taped(node);
}

Node *build_source(Prim prim, uint64_t bits, lt_dtype dtype, const int64_t *shape, int rank,
                   lt_device *device) {
  Node *node = node_create(prim, dtype, shape, rank, 0, device);
  if (node) node->attribute = bits;
  return taped(node);
}

Node *build_iota(const Layout *layout, lt_device *device) {
  Node *node = node_create(PRIM_IOTA, LT_INT64, layout->shape, layout->rank, layout->rank, device);
  if (!node) return NULL;
  set_layout(node, layout);
  node->source_size = 1;
  for (int axis = 0; axis < layout->rank; axis++)
    if (layout->strides[axis]) node->source_size *= layout->shape[axis];
  return taped(node);
}

Node *build_elementwise(Prim prim, uint64_t attribute, lt_dtype dtype, Node *a, Node *b, Node *c) {
  if (!a) return release_all(a, b, c);
  return build(&(Recipe){.prim = prim,
                         .dtype = dtype,
                         .shape = a->extents,
                         .rank = a->rank,
                         .operands = {a, b, c},
                         .attribute = attribute});
}

Node *build_cast(Node *x, lt_dtype dtype) {
  if (!x || x->dtype == dtype) return x;
  return build_elementwise(PRIM_CAST, 0, dtype, x, NULL, NULL);
}

static bool covers_densely(const Layout *layout, const Node *x) {
  return layout->offset == 0 && shape_size(layout->shape, layout->rank) == x->size &&
         layout_is_contiguous(layout);
}

/* A new reference to the values of a pending update, if it writes just these elements. */
static Node *values_written(const Node *update, const Layout *layout) {
  if (node_prim(update) != PRIM_UPDATE || update->offset != layout->offset ||
      update->stride_count != layout->rank)
    return NULL;
  for (int axis = 0; axis < layout->rank; axis++)
    if (layout->shape[axis] != 1 && layout->strides[axis] != update->extents[update->rank + axis])
      return NULL;
  Node *values = node_operand(update, 1);
  if (!values || shape_equal(values->extents, values->rank, layout->shape, layout->rank))
    return values;
  return release_all(values, NULL, NULL);
}

/* Whether one is on the even elements only, and the other on the odd. */
static bool interleaves(const Node *update, const Layout *layout) {
  int64_t odd_strides = 0;
  for (int axis = 0; axis < update->stride_count; axis++)
    odd_strides |= update->extents[update->rank + axis];
  for (int axis = 0; axis < layout->rank; axis++)
    odd_strides |= layout->shape[axis] == 1 ? 0 : layout->strides[axis];
  return !(odd_strides & 1) && (update->offset ^ layout->offset) & 1;
}

/* Reading back what was just written costs nothing, and so do both parts of a complex number. */
static Node *read_back(const Node *update, const Layout *layout) {
  Node *values = values_written(update, layout);
  if (values || !interleaves(update, layout)) return values;
  Node *earlier = node_operand(update, 0);
  values = earlier ? values_written(earlier, layout) : NULL;
  node_release(earlier);
  return values;
}

static bool compose_with(const Node *x, const Layout *layout, Layout *composed) {
  Layout inner = node_layout(x);
  return shape_size(layout->shape, layout->rank) && layout_compose(&inner, layout, composed);
}

static Node *plain_view(Node *x, const Layout *layout) {
  if (shape_equal(layout->shape, layout->rank, x->extents, x->rank) && covers_densely(layout, x))
    return x;
  return build(&(Recipe){.prim = PRIM_VIEW,
                         .dtype = x->dtype,
                         .shape = layout->shape,
                         .rank = layout->rank,
                         .operands = {x},
                         .layout = layout});
}

Node *build_view(Node *x, const Layout *layout) {
  if (!x) return NULL;
  Prim prim = node_prim(x);
  Layout composed;
  Node *folded;
  if (prim_is_fill(prim)) {
    folded = build_source(prim, x->attribute, x->dtype, layout->shape, layout->rank, x->device);
    if (folded) folded->draw = x->draw;
  } else if (prim == PRIM_IOTA && compose_with(x, layout, &composed)) {
    folded = build_iota(&composed, x->device);
  } else if (prim == PRIM_VIEW && compose_with(x, layout, &composed) &&
             (folded = node_operand(x, 0))) {
    folded = plain_view(folded, &composed);
  } else if (prim != PRIM_UPDATE || !(folded = read_back(x, layout))) {
    return plain_view(x, layout);
  }
  node_release(x);
  return folded;
}

Node *build_broadcast(Node *x, const int64_t *shape, int rank) {
  if (!x || shape_equal(x->extents, x->rank, shape, rank)) return x;
  Layout dense = layout_dense(x->extents, x->rank);
  Layout stretched = layout_broadcast(&dense, shape, rank);
  return build_view(x, &stretched);
}

static Node *copy_of(Node *x) {
  Layout dense = layout_dense(x->extents, x->rank);
  return build(&(Recipe){.prim = PRIM_VIEW,
                         .dtype = x->dtype,
                         .shape = x->extents,
                         .rank = x->rank,
                         .operands = {x},
                         .layout = &dense});
}

Node *build_private(Node *x) {
  return !x || node_prim(x) != PRIM_INPUT || !x->buffer || node_owns_buffer(x) ? x : copy_of(x);
}

Node *build_boundary(Node *x) {
  Node *copy = x ? copy_of(x) : NULL;
  if (copy) copy->is_opaque = true;
  return copy;
}

/* A new reference to the array of which a pending view is one contiguous run, or NULL. */
static Node *whole_of_run(const Node *view) {
  if (node_prim(view) != PRIM_VIEW) return NULL;
  Layout layout = node_layout(view);
  return layout_is_contiguous(&layout) ? node_operand(view, 0) : NULL;
}

/* A run of an array that is stored anyway is read where it lies, and not copied out first. */
Node *build_gather(Node *x, const Layout *layout, Node *offsets, GatherFlags flags) {
  if (!x) return release_all(offsets, NULL, NULL);
  Node *whole = whole_of_run(x);
  Layout shifted = *layout;
  if (whole && (node_prim(whole) == PRIM_INPUT || node_prim(whole) == PRIM_SCATTER)) {
    shifted.offset += x->offset;
    node_release(x);
    x = whole;
  } else {
    node_release(whole);
  }
  return build(&(Recipe){.prim = PRIM_GATHER,
                         .attribute = flags,
                         .dtype = x->dtype,
                         .shape = layout->shape,
                         .rank = layout->rank,
                         .operands = {x, offsets},
                         .layout = &shifted});
}

/* Whether `values` are a pending scatter into the very run of `base` that they are to replace. */
static bool scatters_into_run(const Node *values, const Node *base, const Layout *run) {
  if (node_prim(values) != PRIM_SCATTER || !layout_is_contiguous(run)) return false;
  Node *view = node_operand(values, 0), *whole = view ? whole_of_run(view) : NULL;
  bool is_same_run = view && whole == base && view->offset == run->offset;
  release_all(view, whole, NULL);
  return is_same_run;
}

/* Makes such a scatter straight into `base`, and so costs nothing for the rest of the run. */
static Node *scatter_through(Node *base, const Layout *run, Node *scatter, Node *values,
                             Node *offsets) {
  Layout layout = {.rank = values->rank, .offset = run->offset + scatter->offset};
  for (int axis = 0; axis < layout.rank; axis++) {
    layout.shape[axis] = values->extents[axis];
    layout.strides[axis] = scatter->extents[scatter->rank + axis];
  }
  Node *direct = build_scatter(base, &layout, values, offsets, (unsigned)scatter->attribute);
  node_release(scatter);
  return direct;
}

Node *build_words(Node *x) {
  if (!x) return NULL;
  int64_t size = x->size / dtype_bytes(LT_INT32);
  return build(
      &(Recipe){.prim = PRIM_WORDS, .dtype = LT_INT32, .shape = &size, .rank = 1, .operands = {x}});
}

Node *build_update(Node *base, const Layout *layout, Node *values) {
  if (!base || !values) return release_all(base, values, NULL);
  if (values->size == 0) {
    node_release(values);
    return base;
  }
  if (scatters_into_run(values, base, layout)) {
    Node *written = node_operand(values, 1), *offsets = node_operand(values, 2);
    if (written && offsets) return scatter_through(base, layout, values, written, offsets);
    release_all(written, offsets, NULL);
  }
  if (covers_densely(layout, base)) {
    node_release(base);
    return values;
  }
  return build(&(Recipe){.prim = PRIM_UPDATE,
                         .dtype = base->dtype,
                         .shape = base->extents,
                         .rank = base->rank,
                         .operands = {base, values},
                         .layout = layout});
}

Node *build_scatter(Node *base, const Layout *layout, Node *values, Node *offsets,
                    unsigned combine) {
  if (!base || !values || !offsets) return release_all(base, values, offsets);
  if (values->size == 0) {
    release_all(values, offsets, NULL);
    return base;
  }
  return build(&(Recipe){.prim = PRIM_SCATTER,
                         .dtype = base->dtype,
                         .shape = base->extents,
                         .rank = base->rank,
                         .operands = {base, values, offsets},
                         .attribute = combine,
                         .layout = layout});
}

Node *build_along(Prim prim, uint64_t attribute, unsigned axes, lt_dtype dtype,
                  const int64_t *shape, int rank, Node *a, Node *b) {
  return build(&(Recipe){.prim = prim,
                         .dtype = dtype,
                         .shape = shape,
                         .rank = rank,
                         .operands = {a, b},
                         .attribute = attribute,
                         .axes = axes});
}

Node *build_as(const Graph *graph, const GraphNode *form, Node *operands[PRIM_MAX_OPERANDS],
               lt_device *device) {
  if (prim_is_fill(form->prim))
    return build_source(form->prim, form->attribute, form->dtype, form->shape, form->rank, device);
  Layout layout = prim_table[form->prim].has_layout ? graph_layout(graph, form) : (Layout){0};
  if (form->prim == PRIM_IOTA) return build_iota(&layout, device);
  return build(&(Recipe){.prim = form->prim,
                         .dtype = form->dtype,
                         .shape = form->shape,
                         .rank = form->rank,
                         .operands = {operands[0], operands[1], operands[2]},
                         .attribute = form->attribute,
                         .layout = &layout,
                         .axes = form->axes});
}

Node *build_hollow(const Node *form) {
  Node *node = node_create(PRIM_EMPTY, form->dtype, form->extents, form->rank, form->stride_count,
                           form->device);
  if (!node) return NULL;
  memcpy(node->extents + form->rank, form->extents + form->rank,
         form->stride_count * sizeof *form->extents);
  node->axes = form->axes;
  node->draw = form->draw;
  node->source_size = form->source_size;
  node->offset = form->offset;
  node->attribute = form->attribute;
  node->op = form->op;
  node->site = check_site_retain(form->site);
  node->is_opaque = form->is_opaque;
  return node;
}

Node *build_again(const Node *form, Prim prim, Node *operands[PRIM_MAX_OPERANDS]) {
  Node *node = build_hollow(form);
  if (!node) return release_all(operands[0], operands[1], operands[2]);
  atomic_init(&node->prim, prim);
  memcpy(node->operands, operands, sizeof node->operands);
  if (!prim_is_source(prim)) node_weigh(node);
  return taped(node);
}
