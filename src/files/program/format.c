/* What the writer and the reader of saved programs share. */
#include "files/program/format.h"

#include <stdlib.h>
#include <string.h>

enum { BITS_DIGITS = 16 };

json_t *format_bits(uint64_t bits) {
  char digits[BITS_DIGITS + 1];
  snprintf(digits, sizeof digits, "%" PRIx64, bits);
  return json_string(digits);
}

bool format_parse_bits(const json_t *value, uint64_t *bits) {
  const char *digits = json_arena_name(value);
  size_t length = digits ? strspn(digits, "0123456789abcdef") : 0;
  if (!length || length > BITS_DIGITS || digits[length]) return false;
  *bits = strtoull(digits, NULL, 16);
  return true;
}

uint64_t format_checksum(Arena *arena, json_t *metadata) {
  const char *key, **keys = arena_allocate(arena, json_object_size(metadata), sizeof *keys);
  size_t count = 0;
  json_t *value;
  json_object_foreach(metadata, key, value) {
    if (strcmp(key, FORMAT_CHECKSUM_KEY) != 0) keys[count++] = key;
  }
  Lookup lookup = lookup_build(arena, keys, count, sizeof *keys);
  XXH3_state_t state;
  XXH3_64bits_reset(&state);
  for (size_t i = 0; i < count; i++) {
    key = *lookup.sorted[i];
    value = json_object_get(metadata, key);
    XXH3_64bits_update(&state, key, strlen(key) + 1);
    if (json_is_string(value))
      XXH3_64bits_update(&state, json_string_value(value), json_string_length(value) + 1);
  }
  return XXH3_64bits_digest(&state);
}

const char *format_attribute_name(Prim prim, uint64_t attribute) {
  if (prim == PRIM_MATH || prim == PRIM_MATH2)
    return attribute < MATH_FUNCTION_COUNT ? math_function_names[attribute] : NULL;
  if (prim != PRIM_SCATTER && prim != PRIM_REDUCE && prim != PRIM_SCAN) return NULL;
  if (attribute == COMBINE_REPLACE) return "replace";
  return attribute < PRIM_COUNT ? prim_table[attribute].name : NULL;
}
