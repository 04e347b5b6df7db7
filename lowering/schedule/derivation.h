/* Launches whose results can be kept from run to run: see Derivation in plan.h. */
#pragma once

#include "lowering/schedule/planner.h"

typedef struct Recipe {
  const void *bytes;
  size_t count;
} Recipe;

/* Whether a buffer is an input that outlives the run, or is derived from such. */
bool derivation_is_possible(const Planner *planner, int32_t source);

/* The buffer that an earlier launch derived from just `source` by this recipe, or NONE. */
int32_t derivation_find(const Planner *planner, int32_t source, Recipe recipe);

/* What a launch computes, whichever buffers and scalars it is given. */
Recipe derivation_recipe(const Planner *planner, const Launch *launch);

/* Commits a launch that fills `buffer`. It is a derivation if all that it reads allows. */
void derivation_commit(Planner *planner, Launch launch, int32_t buffer);

/* Commits a launch that only a run that keeps `buffer` makes, and that reads only `source`. */
void derivation_commit_optional(Planner *planner, Launch launch, int32_t buffer, int32_t source,
                                Recipe recipe);
