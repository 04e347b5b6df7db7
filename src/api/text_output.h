/* Hands a text to a caller's buffer, by the rule in lazytensor.h. */
#pragma once

#include "lazytensor.h"
#include "support/text.h"

/* Frees `text`. `function` names the public function in an error. */
lt_status text_output(const char *function, Text *text, char *buffer, size_t capacity,
                      size_t *length);
