/* Finds and keeps the derived values of a run. */
#include "executor/derived.h"

#include "metrics/counter.h"
#include "support/error.h"

static Counter hits = {"KeptHits"}, fills = {"KeptFills"};

/* False if a host can write to one of the inputs. */
static bool make_key(const Run *run, const Derivation *derivation, Buffer *const *slots,
                     KeptKey *key) {
  const CompiledPlan *compiled = run->compiled;
  *key = (KeptKey){slots[derivation->inputs[0]],
                   compiled->recipes[derivation - compiled->plan.derivations]};
  for (int32_t i = 0; i < derivation->input_count; i++) {
    uint64_t version = kept_version(slots[derivation->inputs[i]]);
    if (!version) return false;
    key->state = hash_join(key->state, (Hash){version});
  }
  for (int32_t i = 0; i < derivation->scalar_count; i++)
    key->state = hash_join(key->state, (Hash){run->scalars[derivation->scalars[i]]});
  return true;
}

static Keeping find(const Run *run, const Derivation *derivation, Buffer **slots, KeptKey *key) {
  Buffer **slot = &slots[derivation->slot];
  bool must_fill = false;
  if (make_key(run, derivation, slots, key) && (*slot = kept_find(key, &must_fill)))
    return KEEPING_READY;
  int64_t bytes = run->compiled->plan.slots[derivation->slot].bytes;
  if (must_fill && (*slot = buffer_allocate_kept(run->compiled->runner, bytes)))
    return KEEPING_FILLS;
  if (must_fill) kept_store(key, NULL);
  /* Only lent: to other runs, an input with a second reference would look exported. */
  *slot = slots[derivation->stand_in];
  return KEEPING_NOTHING;
}

lt_status derived_find(Derived *derived, const Run *run, Buffer **slots, int32_t end) {
  const Plan *plan = &run->compiled->plan;
  size_t count = (size_t)plan->derivation_count;
  if (!count) return LT_OK;
  if (!derived->keys) derived->keys = memory_resize(NULL, count, sizeof(KeptKey) + sizeof(Keeping));
  if (!derived->keys) return LT_ERROR_MEMORY;
  derived->keepings = (Keeping *)(derived->keys + count);
  for (int32_t i; (i = derived->count) < end; derived->count++)
    derived->keepings[i] = find(run, &plan->derivations[i], slots, &derived->keys[i]);
  return LT_OK;
}

void derived_end(Derived *derived, const Plan *plan, Buffer **slots, bool has_launched) {
  int64_t ready = 0;
  for (int32_t i = 0; i < derived->count; i++) {
    ready += derived->keepings[i] == KEEPING_READY;
    if (derived->keepings[i] == KEEPING_NOTHING) slots[plan->derivations[i].slot] = NULL;
    if (derived->keepings[i] != KEEPING_FILLS) continue;
    kept_store(&derived->keys[i], has_launched ? slots[plan->derivations[i].slot] : NULL);
    if (has_launched) counter_add(&fills, 1);
  }
  if (ready && has_launched) counter_add(&hits, ready);
  memory_free(derived->keys);
  *derived = (Derived){0};
}
