/* Finds the factors of products that are decoded: made by a few cheap steps from integers that take
 * fewer bytes, the *codes*. Such a factor is computed inside its product, and never stored. */
#include "lowering/fuse/fuser.h"

#include "support/integers.h"

enum {
  /* A smaller factor stays in the first-level cache. */
  SMALLEST_FACTOR = 1 << 12,
  /* A factor that more products use, as the steps of a recurrent layer do, is decoded once. */
  MOST_USES = 2,
  MOST_NODES = 48,
  MOST_SOURCES = 8,
  COSTLIEST_STEP = 4,
  MOST_COST = 32,
  LARGEST_CODEBOOK = 256,
  MOST_CODES_IN_A_WORD = 32,
  MOST_CODE_BYTES = 2,
  FEWEST_SHARING_A_SCALE = 4,
  DWARFING_RATIO = 4,
  /* So few multiply-adds for each element take less time than storing it. */
  NARROW_PRODUCT = 256,
};

/* The part of a factor's expression that is as large as the factor. */
typedef struct Survey {
  const Fuser *fuser;
  int64_t size, words; /* the elements of the factor, and of its largest integer source */
  int32_t nodes[MOST_NODES];
  int node_count, source_count, cost;
  bool shifts;
} Survey;

static bool is_stored_anyway(const GraphNode *node) {
  return node->prim == PRIM_INPUT || node->is_output || node->is_constant ||
         prim_needs_own_loops(node->prim);
}

static bool only_converts(const GraphNode *node) {
  return !is_stored_anyway(node) && (node->prim == PRIM_VIEW || node->prim == PRIM_CAST);
}

/* How many elements a node's layout walks over. Those that it broadcasts count once. */
static int64_t walked_elements(const GraphNode *node) {
  int64_t count = 1;
  for (int axis = 0; axis < node->rank; axis++)
    if (node->strides[axis] != 0) count *= node->shape[axis];
  return count;
}

static int64_t elements_below(const GraphNode *node, int64_t elements) {
  return node->prim == PRIM_VIEW ? min_i64(elements, walked_elements(node)) : elements;
}

static bool survey_source(Survey *survey, const GraphNode *node, int64_t elements) {
  for (; only_converts(node); node = &survey->fuser->graph->nodes[node->operands[0]])
    elements = elements_below(node, elements);
  if (++survey->source_count > MOST_SOURCES) return false;
  if (!dtype_is(node->dtype, KIND_INTEGER))
    return elements <= survey->size / FEWEST_SHARING_A_SCALE;
  survey->words = max_i64(survey->words, elements);
  return elements * dtype_bytes(node->dtype) <= survey->size * MOST_CODE_BYTES;
}

/* `elements` is how many of the node's elements the factor needs. */
static bool survey_node(Survey *survey, int32_t index, int64_t elements) {
  const GraphNode *node = &survey->fuser->graph->nodes[index];
  const PrimInfo *info = &prim_table[node->prim];
  if (prim_is_fill(node->prim) || node->prim == PRIM_IOTA) return true;
  if (elements < survey->size || is_stored_anyway(node))
    return survey_source(survey, node, elements);
  survey->cost += info->cost;
  survey->shifts |= node->prim == PRIM_SHIFT_RIGHT;
  if (survey->node_count == MOST_NODES || survey->cost > MOST_COST) return false;
  survey->nodes[survey->node_count++] = index;
  if (node->prim == PRIM_GATHER)
    return walked_elements(node) == 1 &&
           survey->fuser->states[node->operands[0]].size <= LARGEST_CODEBOOK &&
           survey_node(survey, node->operands[1], elements);
  bool suits = info->cost <= COSTLIEST_STEP && !info->unpacks;
  for (int i = 0; suits && i < info->operand_count; i++)
    suits = survey_node(survey, node->operands[i], elements_below(node, elements));
  return suits;
}

/* Its size is 0 unless the factor is decoded. */
static Survey survey_factor(const Fuser *fuser, int32_t factor) {
  Survey survey = {fuser, fuser->states[factor].size};
  const GraphNode *nodes = fuser->graph->nodes;
  int32_t index = factor;
  for (; fuser->states[index].consumers <= MOST_USES; index = nodes[index].operands[0]) {
    if (!only_converts(&nodes[index]) || survey.node_count == MOST_NODES) break;
    survey.size = elements_below(&nodes[index], survey.size);
    survey.nodes[survey.node_count++] = index;
  }
  bool is_decoded = survey.size >= SMALLEST_FACTOR && fuser->states[index].consumers <= MOST_USES &&
                    !is_stored_anyway(&nodes[index]) && survey_node(&survey, index, survey.size) &&
                    survey.words * (survey.shifts ? MOST_CODES_IN_A_WORD : 1) >= survey.size;
  if (!is_decoded) survey.size = 0;
  return survey;
}

/* Whether the result or the other factor is far larger. Storing the factor then costs little, and a
 * chain of products may keep those out of memory, which it does only with plain factors. */
static bool is_dwarfed(const Fuser *fuser, int32_t product, int side, int64_t size) {
  const GraphNode *nodes = fuser->graph->nodes;
  int32_t other = nodes[product].operands[!side];
  int64_t terms = fuser->states[other].size;
  int64_t largest = max_i64(fuser->states[product].size, elements_below(&nodes[other], terms));
  return largest / (terms / largest <= NARROW_PRODUCT ? 1 : DWARFING_RATIO) > size;
}

static bool has_windows(const Fuser *fuser, const GraphNode *product) {
  for (int side = 0; side < 2; side++) {
    const GraphNode *view = &fuser->graph->nodes[product->operands[side]];
    if (view->prim == PRIM_VIEW && walked_elements(view) > fuser->states[view->operands[0]].size)
      return true;
  }
  return false;
}

/* How far a value has come from a product's result, through a softmax. */
typedef struct Trail {
  enum { TRAIL_NONE, TRAIL_SCORES, TRAIL_PEAK, TRAIL_WEIGHTS, TRAIL_BROADCAST } stage;
  int32_t product;
} Trail;

static Trail follow_trail(const Fuser *fuser, const Trail *trails, int32_t index) {
  const GraphNode *node = &fuser->graph->nodes[index];
  Trail trail = {TRAIL_NONE};
  for (int i = 0; i < prim_table[node->prim].operand_count; i++) {
    Trail other = trails[node->operands[i]];
    if (other.stage > trail.stage && other.stage != TRAIL_BROADCAST) trail = other;
  }
  if (fuser->states[index].size > fuser->states[trail.product].size)
    trail.stage = trail.stage == TRAIL_WEIGHTS ? TRAIL_BROADCAST : TRAIL_NONE;
  if (trail.stage == TRAIL_SCORES && node->prim == PRIM_REDUCE && node->attribute == PRIM_MAXIMUM)
    trail.stage = TRAIL_PEAK;
  if (trail.stage == TRAIL_PEAK && node->prim == PRIM_MATH && node->attribute == MATH_EXP)
    trail.stage = TRAIL_WEIGHTS;
  return trail;
}

/* For each node, whether it is one of attention's products, whose schedules take plain factors. */
static bool *find_attention(const Fuser *fuser) {
  bool *attends = arena_allocate(fuser->arena, fuser->graph->count, sizeof *attends);
  Trail *trails = arena_allocate(fuser->arena, fuser->graph->count, sizeof *trails);
  for (int32_t index = 0; index < fuser->graph->count; index++) {
    const GraphNode *node = &fuser->graph->nodes[index];
    bool is_product = node->prim == PRIM_CONTRACT;
    trails[index] = is_product ? (Trail){TRAIL_SCORES, index} : follow_trail(fuser, trails, index);
    if (trails[index].stage == TRAIL_BROADCAST) attends[trails[index].product] = true;
    for (int side = 0; is_product && side < 2; side++)
      attends[index] |= trails[node->operands[side]].stage == TRAIL_BROADCAST;
  }
  return attends;
}

void fuser_find_decodings(Fuser *fuser) {
  const bool *attends = NULL;
  for (int32_t index = 0; index < fuser->graph->count; index++) {
    const GraphNode *node = &fuser->graph->nodes[index];
    if (node->prim != PRIM_CONTRACT || node->dtype != LT_FLOAT32) continue;
    Survey sides[] = {survey_factor(fuser, node->operands[0]),
                      survey_factor(fuser, node->operands[1])};
    int side = sides[1].size >= sides[0].size;
    if (sides[side].size == 0 || has_windows(fuser, node) ||
        is_dwarfed(fuser, index, side, sides[side].size) || node->operands[0] == node->operands[1])
      continue;
    if (!attends) attends = find_attention(fuser);
    if (attends[index]) continue;
    fuser->states[index].decoded_factors = (uint8_t)(1 << side);
    for (int i = 0; i < sides[side].node_count; i++)
      fuser->states[sides[side].nodes[i]].is_decoding = true;
  }
}
