/* A thread's stack of labels. */
#include "graph/labels.h"

#include "support/error.h"

#include <string.h>

static const char opening[] = "; in ", separator[] = " > ", shortened[] = "; in ... > ";

lt_status labels_push(Labels *labels, const char *label) {
  text_append(&labels->text, label, strlen(label) + 1);
  if (!labels->text.failed) return LT_OK;
  labels->text.failed = false; /* the earlier labels are still there */
  return error_status();
}

/* Where the label that ends at `end` begins. */
static size_t start_of(const Text *text, size_t end) {
  const char *terminator = memrchr(text->data, '\0', end - 1);
  return terminator ? (size_t)(terminator + 1 - text->data) : 0;
}

bool labels_pop(Labels *labels) {
  if (!labels->text.length) return false;
  labels->text.length = start_of(&labels->text, labels->text.length);
  return true;
}

void labels_print(const Labels *labels, Text *text) {
  const Text *all = &labels->text;
  for (size_t at = 0; at < all->length; at += strlen(all->data + at) + 1)
    text_printf(text, "%s%s", at ? separator : opening, all->data + at);
}

/* The outermost label from which the rest fit in a suffix, or else the innermost. */
static size_t first_shown(const Text *text) {
  size_t first = text->length, length = sizeof shortened;
  while (first) {
    size_t start = start_of(text, first);
    length += first - 1 - start + strlen(separator);
    if (length > LABELS_SUFFIX_CAPACITY && first < text->length) break;
    first = start;
  }
  return first;
}

static size_t append(char *suffix, size_t length, const char *text) {
  size_t count = strnlen(text, LABELS_SUFFIX_CAPACITY - 1 - length);
  memcpy(suffix + length, text, count);
  return length + count;
}

size_t labels_write_suffix(const Labels *labels, char suffix[LABELS_SUFFIX_CAPACITY]) {
  const Text *all = &labels->text;
  size_t first = first_shown(all), length = 0;
  for (size_t at = first; at < all->length; at += strlen(all->data + at) + 1) {
    length = append(suffix, length, at > first ? separator : at ? shortened : opening);
    length = append(suffix, length, all->data + at);
  }
  suffix[length] = '\0';
  return length;
}
