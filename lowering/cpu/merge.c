/* Merges sorted runs, a few vectors of keys at a time and with no branch on a key.
 *
 * Each task makes an equal stretch of the result. A binary search along the merge path tells where
 * in the two runs that stretch starts. */
#include "lowering/cpu/merge.h"

#include "lowering/cpu/bitonic.h"
#include "lowering/schedule/body.h"
#include "support/integers.h"

enum { KEYS_PER_TASK = 1 << 13 };

enum { RUN, STRETCH, MERGE_PARAMETER_COUNT };

typedef struct Merge {
  KeyArray first, second, result;
} Merge;

/* How many of the least `count` keys are in the first run. */
static Value find_split(LoopBuilder *b, Merge merge, Value count) {
  Variable low =
      loop_variable(b, loop_max(b, loop_sub(b, count, merge.second.length), loop_int(0)));
  Variable high = loop_variable(b, loop_min(b, count, merge.first.length));
  KeyArray first = {merge.first.pointers, .lanes = 1}, second = {merge.second.pointers, .lanes = 1};
  loop_repeat(b);
  Value from = loop_get(b, low), to = loop_get(b, high);
  loop_break_if(b, loop_greater_equal(b, from, to));
  Value middle = loop_shift_right(b, loop_add(b, from, to), loop_int(1));
  Value next = loop_add(b, middle, loop_int(1));
  Value is_taken = bitonic_precedes(b, bitonic_load(b, &first, middle),
                                    bitonic_load(b, &second, loop_sub(b, count, next)));
  loop_set(b, low, loop_select(b, is_taken, next, from));
  loop_set(b, high, loop_select(b, is_taken, to, middle));
  loop_end(b);
  return loop_get(b, low);
}

/* Makes `vectors` of the result at `at`. `taken` counts the keys that came from the first run. The
 * lesser of each of its next keys and of the second run's, in reverse, are the least of both. */
static void merge_step(LoopBuilder *b, const Merge *merge, int vectors, Value at, Variable taken) {
  int lanes = merge->result.lanes;
  Value first = loop_get(b, taken), second = loop_sub(b, at, first), wins = loop_int(0);
  Keys keys[BITONIC_MOST_VECTORS];
  for (int i = 0; i < vectors; i++) {
    Keys x = bitonic_load(b, &merge->first, loop_add(b, first, loop_int(i * lanes)));
    Value mirrored = loop_add(b, second, loop_int((vectors - 1 - i) * lanes));
    Keys y = bitonic_reverse(b, bitonic_load(b, &merge->second, mirrored));
    Value is_taken = bitonic_precedes(b, x, y);
    wins = loop_add(b, wins, loop_convert(b, is_taken, x.parts[0].type));
    keys[i] = bitonic_select(b, is_taken, x, y);
  }
  wins = arithmetic_combine_lanes(b, PRIM_ADD, wins.type == TYPE_I32 ? LT_INT32 : LT_INT64, wins);
  loop_set(b, taken, loop_add(b, first, loop_convert(b, wins, TYPE_I64)));
  bitonic_order_vectors(b, keys, vectors, false);
  for (int i = 0; i < vectors; i++)
    bitonic_store(b, &merge->result, loop_add(b, at, loop_int(i * lanes)),
                  bitonic_merge_lanes(b, keys[i]));
}

static void emit_merge(Body *body, const void *opaque) {
  LoopBuilder *b = body->b;
  int lanes = *(const int32_t *)opaque, parts = body->fusion->access_count / 2;
  int vectors = BITONIC_MOST_VECTORS / parts;
  Value run = body->parameters[RUN], stretch = body->parameters[STRETCH];
  Value span = loop_add(b, run, run), start = loop_mul(b, loop_group_id(b, 0), stretch);
  Value base = loop_and(b, start, loop_negate(b, span)), row = loop_group_id(b, 1);
  Merge merge = {bitonic_row(body, 0, parts, lanes, row, base, run),
                 bitonic_row(body, 0, parts, lanes, row, loop_add(b, base, run), run),
                 bitonic_row(body, parts, parts, lanes, row, base, span)};
  Merge unmasked = merge;
  unmasked.first.length = unmasked.second.length = unmasked.result.length = (Value){0};

  Value begin = loop_sub(b, start, base), step = loop_int(vectors * lanes);
  Variable taken = loop_variable(b, find_split(b, merge, begin));
  Value at =
      loop_for(b, begin, loop_min(b, loop_add(b, begin, stretch), merge.result.length), step);
  Value left = loop_min(b, loop_sub(b, merge.first.length, loop_get(b, taken)),
                        loop_sub(b, merge.second.length, loop_sub(b, at, loop_get(b, taken))));
  loop_if(b, loop_greater_equal(b, left, step));
  merge_step(b, &unmasked, vectors, at, taken);
  loop_else(b);
  Value end = loop_min(b, loop_add(b, at, step), merge.result.length);
  merge_step(b, &merge, 1, loop_for(b, at, end, loop_int(lanes)), taken);
  loop_end(b);
  loop_end(b);
  loop_end(b);
}

void cpu_merge_runs(Planner *planner, const Fusion *keys, const Fusion *merged, int32_t lanes,
                    int64_t run) {
  static const Schedule schedule = {"merge", emit_merge};
  Fusion both = *keys;
  for (int i = 0; i < merged->access_count; i++)
    fusion_append_access(planner->arena, &both, &merged->accesses[i]);
  int64_t stretch = min_i64(2 * run, KEYS_PER_TASK);
  LaunchShape shape = {&schedule,
                       &lanes,
                       sizeof lanes,
                       .parameters = {[RUN] = run, [STRETCH] = stretch},
                       .parameter_count = MERGE_PARAMETER_COUNT,
                       .group_count = {divide_up(keys->extents[SORT_KEYS_SORTED_AXIS], stretch),
                                       keys->extents[SORT_KEYS_ROW_AXIS]}};
  planner_launch(planner, &both, &shape);
}
