/* A thread's stack of labels, which say where in the host's program it is. */
#pragma once

#include "lazytensor.h"
#include "support/text.h"

/* It leaves room in an error's message for what went wrong. */
enum { LABELS_SUFFIX_CAPACITY = 384 };

/* Zero-initialise. */
typedef struct Labels {
  Text text; /* each label with its terminator, the outermost first */
} Labels;

lt_status labels_push(Labels *labels, const char *label);

/* False if there is none. */
bool labels_pop(Labels *labels);

/* Appends "; in outer > inner", or nothing if there is no label. */
void labels_print(const Labels *labels, Text *text);

/* Writes the same for the end of a message, and returns its length. Outer labels that do not fit
 * give way to "...". */
size_t labels_write_suffix(const Labels *labels, char suffix[LABELS_SUFFIX_CAPACITY]);
