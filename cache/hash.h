/* XXH3-128, the key of every cache. */
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

typedef XXH128_hash_t Hash;

static inline Hash hash_bytes(const void *bytes, size_t count) {
  return XXH3_128bits(bytes, count);
}

/* The hash of a pair, in which order matters. */
static inline Hash hash_join(Hash first, Hash second) {
  Hash both[] = {first, second};
  return hash_bytes(both, sizeof both);
}

static inline bool hash_equal(Hash a, Hash b) {
  return a.low64 == b.low64 && a.high64 == b.high64;
}

enum { HASH_DIGITS = 32 };

static inline void hash_format(Hash hash, char digits[HASH_DIGITS + 1]) {
  snprintf(digits, HASH_DIGITS + 1, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}
