/* Saved programs: a safetensors file whose entries are graphs, weights and sets of kernels, with a
 * manifest in its metadata. docs/program-format.md is the specification.
 *
 * What takes an arena runs under json_arena_run, and unwinds on failure. */
#pragma once

#include "executor/program.h"
#include "files/safetensors.h"

enum { FORMAT_VERSION = 1 };

#define FORMAT_KEY_PREFIX "lazytensor."
#define FORMAT_VERSION_KEY FORMAT_KEY_PREFIX "format"
#define FORMAT_MANIFEST_KEY FORMAT_KEY_PREFIX "manifest"
#define FORMAT_CHECKSUM_KEY FORMAT_KEY_PREFIX "checksum"

/* The names of the entries that are not programs begin with this. */
#define FORMAT_PRIVATE_PREFIX "#"

/* 64 bits in hexadecimal, as hashes and scalars are written. */
json_t *format_bits(uint64_t bits);
bool format_parse_bits(const json_t *value, uint64_t *bits);

/* Over the keys and values of the metadata in order of key, the checksum's own left out. */
uint64_t format_checksum(Arena *arena, json_t *metadata);

/* The attribute of a primitive that the format writes by name, or NULL. */
const char *format_attribute_name(Prim prim, uint64_t attribute);

static inline const char *entry_data(const Entry *entry) {
  return entry->mapping->data + entry->offset;
}

/* If the metadata is that of saved programs, checks it, and marks the file's entries. */
void manifest_read(lt_file *file, json_t *metadata);

/* Whether an entry has the bytes that it was saved with. It reads them all, once. */
bool manifest_is_intact(Entry *entry);
