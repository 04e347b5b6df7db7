/* The functions that compiled code may call. */
#pragma once

/* NULL if there is none of that name. */
void *cpu_import_find(const char *name);
