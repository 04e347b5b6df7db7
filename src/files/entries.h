/* The entries of an open file. */
#pragma once

#include "files/contents.h"

/* NULL, with an error that names `function`, unless the file has such an entry of that kind. */
Entry *entries_find(const char *function, const lt_file *file, const char *name,
                    lt_entry_kind kind);

/* The one tensor of an entry that all of the file's programs on a device use. The file owns it.
 * NULL on failure. */
lt_tensor *entries_shared_tensor(Entry *entry, lt_device *device);
void entries_release_shared(Entry *entry);
