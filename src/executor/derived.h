/* A run's derived values: which are kept already, which it makes to keep, and which it does not. */
#pragma once

#include "executor/run.h"
#include "runtime/kept.h"
#include "runtime/launch.h"

/* Each has an item for each of the plan's derivations. Zero-initialise it. */
typedef struct Derived {
  KeptKey *keys;
  Keeping *keepings;
} Derived;

/* Fills in the derived slots, once all the other slots have their buffers. */
lt_status derived_begin(Derived *derived, const Run *run, Buffer **slots);

/* If the launches were all started, keeps what they filled. It leaves a new reference or NULL in
 * each derived slot. */
void derived_end(Derived *derived, const Plan *plan, Buffer **slots, bool has_launched);
