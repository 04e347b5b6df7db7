/* One call that saves a file. What takes a Save runs under its arena, and unwinds on failure. */
#pragma once

#include "files/safetensors.h"

typedef struct Save {
  Arena arena;
  const char *path;
  const char *const *names;
  lt_tensor *const *tensors;
  size_t count;
  const char *const *pairs;
  int64_t shard_bytes;

  json_t *metadata;   /* the pairs, once checked. NULL if there are none */
  int64_t json_bytes; /* written so far, which a reader must be able to take */
  const char **made;  /* the paths of new shards, to remove if the save fails */
  size_t made_count;
} Save;

static inline int64_t save_bytes_of(const lt_tensor *tensor) {
  return lt_tensor_size(tensor) * dtype_bytes(lt_tensor_dtype(tensor));
}

/* The first and the last step of the call, outside the arena. */
lt_status save_check_call(const char *function, const char *path);
lt_status save_finish(const char *function, Save *save, lt_status status);

/* Checks the path, the names and the pairs, and starts computing the tensors. */
void save_prepare(Save *save);

/* The XXH3-64 of the bytes that would be written for a tensor. */
uint64_t save_hash(Save *save, lt_tensor *tensor);

/* Writes the tensors from `first` up to `end` as one file. */
void save_file(Save *save, const char *path, size_t first, size_t end);

/* Writes all of them as shards, and then their index. */
void save_shards(Save *save);
