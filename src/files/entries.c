/* Tensors and quantised weights from the entries of an open file. */
#include "files/entries.h"

#include "api/arguments.h"
#include "api/host.h"
#include "files/failure.h"

/* Reading a mapped entry makes far more of the file resident, so a small one is copied. */
enum { SMALLEST_SHARED_BYTES = 1 << 16 };

const char *lt_file_name_at(const lt_file *file, size_t index) {
  return file && index < file->entry_count ? file->entries[index].name : NULL;
}

lt_entry_kind lt_file_entry_kind(const lt_file *file, const char *name) {
  const Entry *entry = file ? lookup_find(&file->names, name) : NULL;
  return entry ? entry->kind : LT_ENTRY_NONE;
}

Entry *entries_find(const char *function, const lt_file *file, const char *name,
                    lt_entry_kind kind) {
  if (failure_check_file(function, file) != LT_OK) return NULL;
  static const char *const takers[] = {[LT_ENTRY_TENSOR] = "lt_file_tensor",
                                       [LT_ENTRY_QUANTIZED] = "lt_file_quantized",
                                       [LT_ENTRY_PROGRAM] = "lt_file_program"};
  Entry *entry = contents_find(file, name);
  if (entry && entry->kind == kind) return entry;
  if (!name)
    error_set(LT_ERROR_ARGUMENT, "the name is NULL");
  else if (!entry)
    error_set(LT_ERROR_ARGUMENT, "there is no entry " QUOTED, name);
  else if (entry->kind == LT_ENTRY_UNSUPPORTED)
    error_set(LT_ERROR_UNSUPPORTED, QUOTED " has the type %.32s, which is not supported", name,
              entry->type_name);
  else
    error_set(LT_ERROR_DTYPE, QUOTED " has the type %s, so it needs %s", name, entry->type_name,
              takers[entry->kind]);
  failure_name_path(file->path);
  failure_finish(function);
  return NULL;
}

static lt_tensor *share(const Entry *entry, const HostArray *array, lt_device *device) {
  references_add(&entry->mapping->references);
  lt_tensor *tensor = host_borrow(array, device, mapping_release, entry->mapping);
  if (tensor)
    lt_freeze(tensor);
  else
    mapping_release(entry->mapping);
  return tensor;
}

/* The pages around a copied entry are dropped, unless its neighbours are about to be read. */
static lt_tensor *make_tensor(const Entry *entry, lt_device *device, bool keeps_pages) {
  HostArray array;
  if (!device && !(device = device_default())) return NULL;
  if (host_describe(&array, entry->mapping->data + entry->offset, entry->dtype, entry->shape, NULL,
                    1, (size_t)entry->rank) != LT_OK)
    return NULL;
  if (entry->bytes >= SMALLEST_SHARED_BYTES && device_is_host(device) && host_is_aligned(&array) &&
      host_is_packed(&array, entry->bytes))
    return share(entry, &array, device);
  lt_tensor *tensor = host_copy(&array, device);
  if (!keeps_pages) mapping_drop(entry->mapping, entry->offset, entry->bytes);
  return tensor;
}

lt_tensor *lt_file_tensor(const lt_file *file, const char *name, lt_device *device) {
  const Entry *entry = entries_find(__func__, file, name, LT_ENTRY_TENSOR);
  return entry ? arguments_return(__func__, make_tensor(entry, device, false)) : NULL;
}

typedef struct SharedTensor {
  lt_tensor *tensor;
  struct SharedTensor *next;
} SharedTensor;

static lt_tensor *shared_on(const SharedTensor *shared, const lt_device *device) {
  while (shared && shared->tensor->device != device)
    shared = shared->next;
  return shared ? shared->tensor : NULL;
}

lt_tensor *entries_shared_tensor(Entry *entry, lt_device *device) {
  SharedTensor *first = entry->shared;
  lt_tensor *found = shared_on(first, device);
  SharedTensor *made = found ? NULL : memory_allocate(sizeof *made);
  if (!made) return found;
  bool is_among_mapped = device_is_host(device) && entry->bytes < SMALLEST_SHARED_BYTES;
  *made = (SharedTensor){make_tensor(entry, device, is_among_mapped), first};
  while (made->tensor && !(found = shared_on(made->next, device)))
    if (atomic_compare_exchange_weak(&entry->shared, &made->next, made)) return made->tensor;
  tensor_release(made->tensor);
  memory_free(made);
  return found;
}

void entries_release_shared(Entry *entry) {
  for (SharedTensor *shared = entry->shared, *next; shared; shared = next) {
    next = shared->next;
    tensor_release(shared->tensor);
    memory_free(shared);
  }
}

/* Drops an entry's pages while it is repacked, as one entry can be most of a file. */
typedef struct Repacking {
  BlockProgress progress;
  const Entry *entry;
  int64_t dropped;
} Repacking;

static void drop_repacked(BlockProgress *progress, int64_t bytes) {
  enum { STEP_BYTES = 4 << 20 };
  Repacking *repacking = (Repacking *)progress;
  const Entry *entry = repacking->entry;
  if (bytes - repacking->dropped < STEP_BYTES) return;
  mapping_drop(entry->mapping, entry->offset + repacking->dropped, bytes - repacking->dropped);
  repacking->dropped = bytes;
}

lt_quantized *lt_file_quantized(const lt_file *file, const char *name, lt_device *device) {
  const Entry *entry = entries_find(__func__, file, name, LT_ENTRY_QUANTIZED);
  if (!entry) return NULL;
  Repacking repacking = {{drop_repacked}, entry};
  lt_quantized *weight =
      quantized_from_blocks(entry->block_type, entry->mapping->data + entry->offset, entry->shape,
                            entry->rank, device, &repacking.progress);
  mapping_drop(entry->mapping, entry->offset, entry->bytes);
  if (!weight) failure_finish(__func__);
  return weight;
}
