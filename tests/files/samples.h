/* Small, valid files, put together byte by byte. The fuzz targets start from them too. */
#pragma once

#include <stdint.h>
#include <string.h>

typedef struct Sample {
  char bytes[4096];
  size_t size;
} Sample;

static inline void sample_add(Sample *sample, const void *bytes, size_t count) {
  memcpy(sample->bytes + sample->size, bytes, count);
  sample->size += count;
}

static inline void sample_add_integer(Sample *sample, uint64_t value, size_t bytes) {
  sample_add(sample, &value, bytes);
}

static inline void sample_add_string(Sample *sample, const char *text) {
  sample_add_integer(sample, strlen(text), 8);
  sample_add(sample, text, strlen(text));
}

static inline void sample_add_key(Sample *sample, const char *key, uint32_t type) {
  sample_add_string(sample, key);
  sample_add_integer(sample, type, 4);
}

static inline void sample_add_array(Sample *sample, uint32_t type, uint64_t count) {
  sample_add_integer(sample, type, 4);
  sample_add_integer(sample, count, 8);
}

static inline void sample_add_matrix(Sample *sample, const char *name, uint64_t rows,
                                     uint64_t columns, uint32_t type, uint64_t offset) {
  sample_add_string(sample, name);
  sample_add_integer(sample, 2, 4);
  sample_add_integer(sample, columns, 8);
  sample_add_integer(sample, rows, 8);
  sample_add_integer(sample, type, 4);
  sample_add_integer(sample, offset, 8);
}

/* "odd" is Q2_K, "plain" is [[1, 2, 3], [4, 5, 6]], and "packed" is Q8_0: 0 to 31, times 2. */
static inline Sample sample_gguf(void) {
  enum { UINT8 = 0, INT16 = 3, UINT32 = 4, FLOAT32 = 6, BOOL = 7, STRING = 8, ARRAY = 9 };
  enum { F32 = 0, Q8_0 = 8, Q2_K = 10, FLOAT16_TWO = 0x4000 };
  Sample sample = {"GGUF", 4};
  sample_add_integer(&sample, 3, 4);
  sample_add_integer(&sample, 3, 8);
  sample_add_integer(&sample, 7, 8);
  sample_add_key(&sample, "general.alignment", UINT32);
  sample_add_integer(&sample, 16, 4);
  sample_add_key(&sample, "name", STRING);
  sample_add_string(&sample, "a \"b\"");
  sample_add_key(&sample, "epsilon", FLOAT32);
  sample_add(&sample, &(float){0.25F}, 4);
  sample_add_key(&sample, "shift", INT16);
  sample_add(&sample, &(int16_t){-3}, 2);
  sample_add_key(&sample, "tied", BOOL);
  sample_add_integer(&sample, 1, 1);
  sample_add_key(&sample, "tokens", ARRAY);
  sample_add_array(&sample, STRING, 2);
  sample_add_string(&sample, "é");
  sample_add_string(&sample, "\n");
  sample_add_key(&sample, "nested", ARRAY);
  sample_add_array(&sample, ARRAY, 1);
  sample_add_array(&sample, UINT8, 2);
  sample_add(&sample, "\1\377", 2);
  sample_add_matrix(&sample, "odd", 1, 256, Q2_K, 0);
  sample_add_matrix(&sample, "plain", 2, 3, F32, 96);
  sample_add_matrix(&sample, "packed", 1, 32, Q8_0, 128);
  sample.size += -sample.size % 16 + 96;
  sample_add(&sample, (float[8]){1, 2, 3, 4, 5, 6}, 32);
  sample_add_integer(&sample, FLOAT16_TWO, 2);
  for (uint64_t code = 0; code < 32; code++)
    sample_add_integer(&sample, code, 1);
  return sample;
}

#define SAMPLE_HEADER                                                                              \
  "{\"__metadata__\":{\"format\":\"pt\"},"                                                         \
  "\"a\":{\"dtype\":\"F32\",\"shape\":[2,1],\"data_offsets\":[0,8]},"                              \
  "\"b\":{\"dtype\":\"BOOL\",\"shape\":[4],\"data_offsets\":[8,12]},"                              \
  "\"c\":{\"dtype\":\"I8\",\"shape\":[0],\"data_offsets\":[12,12]}}"

/* The header is followed by the floats 1 and 2, and the bytes 0, 1, 2 and 255. */
static inline Sample sample_safetensors(const char *header, size_t length) {
  Sample sample = {0};
  sample_add_integer(&sample, length, 8);
  sample_add(&sample, header, length);
  sample_add(&sample, (float[]){1, 2}, 8);
  sample_add(&sample, "\0\1\2\377", 4);
  return sample;
}
