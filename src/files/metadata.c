/* The metadata of an open file, as numbers and as text. */
#include "api/text_output.h"
#include "files/failure.h"
#include "files/gguf.h"
#include "metrics/json.h"
#include "support/error.h"

#include <locale.h>

double lt_file_number(const lt_file *file, const char *key, double fallback) {
  const Pair *pair = file ? lookup_find(&file->keys, key) : NULL;
  return pair && pair->is_number ? pair->number : fallback;
}

static lt_status write_value(Text *text, const Pair *pair, bool quotes_string) {
  if (pair->encoding == ENCODING_GGUF) return gguf_write_json(text, pair);
  if (pair->encoding == ENCODING_STRING && quotes_string)
    json_bytes(text, pair->bytes, pair->length);
  else
    text_append(text, pair->bytes, pair->length);
  return LT_OK;
}

static lt_status write_all(Text *text, const lt_file *file) {
  text_append(text, "{", 1);
  for (size_t i = 0; i < file->pair_count; i++) {
    json_key(text, file->pairs[i].key);
    if (write_value(text, &file->pairs[i], true) != LT_OK) return error_status();
  }
  text_append(text, "}", 1);
  return LT_OK;
}

static lt_status write_metadata(Text *text, const lt_file *file, const char *key) {
  const Pair *pair = lookup_find(&file->keys, key);
  if (key && !pair) return error_set(LT_ERROR_ARGUMENT, "the metadata has no key " QUOTED, key);
  locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
  if (!plain) return error_set(LT_ERROR_MEMORY, "out of host memory");
  locale_t hosts = uselocale(plain);
  lt_status status = pair ? write_value(text, pair, false) : write_all(text, file);
  uselocale(hosts);
  freelocale(plain);
  return status;
}

lt_status lt_file_metadata(const lt_file *file, const char *key, char *buffer, size_t capacity,
                           size_t *length) {
  if (length) *length = 0;
  if (buffer && capacity) *buffer = '\0';
  if (failure_check_file(__func__, file) != LT_OK) return error_status();
  Text text = {0};
  if (write_metadata(&text, file, key) == LT_OK)
    return text_output(__func__, &text, buffer, capacity, length);
  text_free(&text);
  failure_name_path(file->path);
  return failure_finish(__func__);
}
