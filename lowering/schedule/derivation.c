/* Works out what a launch depends on, and lists it among the plan's derivations.
 *
 * Until the slots are assigned, a Derivation's `slot` and `inputs` name buffers. */
#include "lowering/schedule/derivation.h"

#include <string.h>

/* Keeps the search for a twin bounded, where one buffer holds all the weights. */
enum { TWINS_TRIED = 16 };

static const Derivation *derivation_of(const Planner *planner, int32_t buffer) {
  int32_t index = planner->buffers[buffer].derivation;
  return index == NONE ? NULL : &planner->plan->derivations[index];
}

bool derivation_is_possible(const Planner *planner, int32_t source) {
  if (derivation_of(planner, source)) return true;
  if (source >= planner->graph->count) return false;
  const GraphNode *node = &planner->graph->nodes[source];
  return node->prim == PRIM_INPUT && !node->is_donated;
}

/* Appends a source's own recipe, which is empty for an input, and then its length. Without the
 * length, f(g(a), b) and f(a, g(b)) would have one recipe. */
static Recipe extend(const Planner *planner, Recipe recipe, int32_t source) {
  const Derivation *earlier = derivation_of(planner, source);
  size_t added = earlier ? earlier->recipe_bytes : 0, count = recipe.count + added + sizeof added;
  char *bytes = arena_allocate(planner->arena, count, 1);
  memcpy(bytes, recipe.bytes, recipe.count);
  if (earlier) memcpy(bytes + recipe.count, earlier->recipe, added);
  memcpy(bytes + recipe.count + added, &added, sizeof added);
  return (Recipe){bytes, count};
}

int32_t derivation_find(const Planner *planner, int32_t source, Recipe recipe) {
  recipe = extend(planner, recipe, source);
  int32_t buffer = planner->buffers[source].latest_derived;
  for (int tried = 0; buffer != NONE && tried < TWINS_TRIED; tried++) {
    const Derivation *derivation = derivation_of(planner, buffer);
    if (derivation->recipe_bytes == recipe.count &&
        !memcmp(derivation->recipe, recipe.bytes, recipe.count))
      return buffer;
    buffer = planner->buffers[buffer].earlier_derived;
  }
  return NONE;
}

Recipe derivation_recipe(const Planner *planner, const Launch *launch) {
  size_t key_bytes, count = (size_t)launch->argument_count;
  const void *key = kernel_key(launch->kernel, &key_bytes);
  int64_t *words = arena_allocate(planner->arena, count * sizeof *words + key_bytes, 1);
  for (size_t i = 0; i < count; i++)
    words[i] = launch->arguments[i].value;
  memcpy(words + count, key, key_bytes);
  return (Recipe){words, count * sizeof *words + key_bytes};
}

static void add_source(const Planner *planner, Derivation *derivation, Recipe *recipe,
                       int32_t source) {
  Arena *arena = &planner->plan->arena;
  const Derivation *earlier = derivation_of(planner, source);
  *recipe = extend(planner, *recipe, source);
  if (!earlier) ARENA_PUSH(arena, derivation->inputs, derivation->input_count, source);
  for (int32_t i = 0; earlier && i < earlier->input_count; i++)
    ARENA_PUSH(arena, derivation->inputs, derivation->input_count, earlier->inputs[i]);
  for (int32_t i = 0; earlier && i < earlier->scalar_count; i++)
    ARENA_PUSH(arena, derivation->scalars, derivation->scalar_count, earlier->scalars[i]);
}

/* `only_source` may be NONE. */
static void list(Planner *planner, Derivation derivation, Recipe recipe, int32_t only_source) {
  Plan *plan = planner->plan;
  derivation.launch = plan->launch_count;
  derivation.recipe = arena_copy(&plan->arena, recipe.bytes, recipe.count, 1);
  derivation.recipe_bytes = recipe.count;
  PlannedBuffer *buffer = &planner->buffers[derivation.slot];
  buffer->derivation =
      ARENA_PUSH(&plan->arena, plan->derivations, plan->derivation_count, derivation);
  if (only_source == NONE) return;
  buffer->earlier_derived = planner->buffers[only_source].latest_derived;
  planner->buffers[only_source].latest_derived = derivation.slot;
}

static bool reads_what_may_last(const Planner *planner, const Launch *launch, int32_t buffer) {
  int32_t inputs = 0;
  for (int i = 0; i < launch->argument_count; i++) {
    const Argument *argument = &launch->arguments[i];
    if (argument->kind != ARGUMENT_BUFFER || argument->index == buffer) continue;
    if (!derivation_is_possible(planner, argument->index)) return false;
    const Derivation *earlier = derivation_of(planner, argument->index);
    inputs += earlier ? earlier->input_count : 1;
  }
  return inputs > 0 && inputs <= DERIVATION_MOST_INPUTS;
}

void derivation_commit(Planner *planner, Launch launch, int32_t buffer) {
  if (reads_what_may_last(planner, &launch, buffer)) {
    Derivation derivation = {.slot = buffer};
    Recipe recipe = derivation_recipe(planner, &launch);
    int32_t source = NONE, operands = 0;
    for (const Argument *at = launch.arguments; at < launch.arguments + launch.argument_count;
         at++) {
      if (at->kind == ARGUMENT_INTEGER || (at->kind == ARGUMENT_BUFFER && at->index == buffer))
        continue;
      operands++;
      if (at->kind == ARGUMENT_BUFFER)
        add_source(planner, &derivation, &recipe, source = at->index);
      else
        ARENA_PUSH(&planner->plan->arena, derivation.scalars, derivation.scalar_count, at->index);
    }
    list(planner, derivation, recipe, operands == 1 ? source : NONE);
  }
  planner_commit(planner, launch);
}

void derivation_commit_optional(Planner *planner, Launch launch, int32_t buffer, int32_t source,
                                Recipe recipe) {
  Derivation derivation = {.slot = buffer};
  launch.is_optional = true;
  add_source(planner, &derivation, &recipe, source);
  list(planner, derivation, recipe, source);
  planner_commit(planner, launch);
}
