/* GGUF, versions 2 and 3: a count of entries, the metadata, each entry's description, and then the
 * data. Numbers are little-endian, and a string is its 64-bit length and then its bytes. */
#pragma once

#include "files/contents.h"
#include "support/text.h"

bool gguf_has_magic(const Mapping *mapping);
void gguf_read(lt_file *file, Mapping *mapping);

/* Appends a pair of ENCODING_GGUF as JSON. Use the C locale. */
lt_status gguf_write_json(Text *text, const Pair *pair);
