/* A run's derived values: which are kept already, which it makes to keep, and which it does not. */
#pragma once

#include "executor/run.h"
#include "runtime/kept.h"
#include "runtime/launch.h"

/* Each has an item for each of the plan's derivations. Zero-initialise it. */
typedef struct Derived {
  KeptKey *keys;
  Keeping *keepings;
  int32_t count; /* of the derivations, from the first, that have been looked for */
} Derived;

/* Fills in the slots of the derivations before `end`, once their inputs and stand-ins have buffers.
 */
lt_status derived_find(Derived *derived, const Run *run, Buffer **slots, int32_t end);

/* If the launches were all started, keeps what they filled. It leaves a new reference or NULL in
 * each derived slot, and `derived` empty. */
void derived_end(Derived *derived, const Plan *plan, Buffer **slots, bool has_launched);
