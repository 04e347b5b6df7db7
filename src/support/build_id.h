/* What tells one build of a library from another. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The linker's build id, or failing that the file's size and time; zero-padded. */
typedef struct BuildId {
  uint8_t bytes[32];
} BuildId;

/* Of the library or program that this code is in, as it was loaded. */
BuildId build_id_of_self(void);

/* Of an ELF file, without loading it. All zero if there is no such file. */
BuildId build_id_of_file(const char *path);
