/* Writes one safetensors file. */
#include "executor/executor.h"
#include "files/draft.h"
#include "files/failure.h"
#include "files/save.h"
#include "runtime/transfer.h"
#include "support/error.h"
#include "support/integers.h"
#include "support/memory.h"

#include <string.h>

/* The data begins on a cache line. Entries of whole lines come first, and then the rest from the
 * widest dtype to the narrowest. So every entry is aligned, though the format allows no gaps. */
enum { DATA_ALIGNMENT = 64 };

/* A tensor passes through the host in pieces, so that a save needs little memory. */
enum { PIECE_BYTES = 16 << 20 };

static const char cause[] = "a save";

static int64_t alignment_of(const lt_tensor *tensor) {
  return save_bytes_of(tensor) % DATA_ALIGNMENT ? dtype_bytes(tensor->dtype) : DATA_ALIGNMENT;
}

/* The indices of the tensors, in the order of their data. */
static const size_t *order_by_width(Save *save, size_t first, size_t end) {
  size_t *order = arena_allocate(&save->arena, end - first, sizeof *order), count = 0;
  for (int64_t width = DATA_ALIGNMENT; width; width /= 2)
    for (size_t i = first; i < end; i++)
      if (alignment_of(save->tensors[i]) == width) order[count++] = i;
  return order;
}

/* It lists the entries in the caller's order. */
static json_t *make_header(Save *save, size_t first, size_t end, const size_t *order) {
  json_t *header = json_object();
  if (save->metadata) json_object_set(header, SAFETENSORS_METADATA, save->metadata);
  for (size_t i = first; i < end; i++)
    json_object_set_new(header, save->names[i], json_object());
  int64_t range[2] = {0};
  for (size_t i = 0; i < end - first; i++) {
    const lt_tensor *tensor = save->tensors[order[i]];
    range[0] = range[1];
    if (__builtin_add_overflow(range[0], save_bytes_of(tensor), &range[1]))
      arena_fail(&save->arena, LT_ERROR_LIMIT, "the tensors are past the limit of 2^63 bytes");
    json_t *entry = json_object_get(header, save->names[order[i]]);
    json_object_set_new(entry, "dtype", json_string(safetensors_dtypes[tensor->dtype]));
    json_object_set_new(entry, "shape",
                        json_arena_integers(tensor->layout.shape, tensor->layout.rank));
    json_object_set_new(entry, "data_offsets", json_arena_integers(range, 2));
  }
  return header;
}

/* All that comes before the data: the header's length, and the header padded with spaces. */
static const char *make_front(Save *save, const json_t *header, size_t *bytes) {
  const char *text = json_dumps(header, JSON_COMPACT);
  size_t text_length = strlen(text);
  uint64_t length;
  *bytes = (size_t)round_up((int64_t)(sizeof length + text_length), DATA_ALIGNMENT);
  length = *bytes - sizeof length;
  json_arena_count(&save->arena, &save->json_bytes, length);
  char *front = memset(arena_allocate(&save->arena, *bytes, 1), ' ', *bytes);
  mempcpy(mempcpy(front, &length, sizeof length), text, text_length);
  return front;
}

typedef struct Sink {
  lt_status (*take)(void *context, const void *bytes, size_t count);
  void *context;
} Sink;

static lt_status write_pieces(Sink sink, lt_tensor *tensor, char *piece) {
  int64_t offset, bytes = save_bytes_of(tensor);
  if (executor_start_read(tensor, cause, false) != LT_OK) return error_status();
  Node *node = executor_contiguous(tensor, &offset, cause);
  if (!node) return error_status();
  lt_status status = LT_OK;
  for (int64_t done = 0; status == LT_OK && done < bytes; done += PIECE_BYTES) {
    int64_t count = min_i64(PIECE_BYTES, bytes - done);
    status = transfer_to_host(node->buffer, offset + done, piece, count);
    if (status == LT_OK) status = sink.take(sink.context, piece, (size_t)count);
  }
  node_release(node);
  return status;
}

static lt_status write_tensor(Sink sink, lt_tensor *tensor, char *piece) {
  int64_t bytes = save_bytes_of(tensor);
  if (bytes > PIECE_BYTES) return write_pieces(sink, tensor, piece);
  lt_status status = executor_read(tensor, piece, cause, false);
  return status == LT_OK ? sink.take(sink.context, piece, (size_t)bytes) : status;
}

static lt_status add_to_hash(void *state, const void *bytes, size_t count) {
  XXH3_64bits_update(state, bytes, count);
  return LT_OK;
}

uint64_t save_hash(Save *save, lt_tensor *tensor) {
  XXH3_state_t state;
  XXH3_64bits_reset(&state);
  char *piece = memory_allocate((size_t)clamp_i64(save_bytes_of(tensor), 1, PIECE_BYTES));
  lt_status status =
      piece ? write_tensor((Sink){add_to_hash, &state}, tensor, piece) : LT_ERROR_MEMORY;
  memory_free(piece);
  if (status != LT_OK) failure_unwind(&save->arena);
  return XXH3_64bits_digest(&state);
}

static lt_status add_to_draft(void *draft, const void *bytes, size_t count) {
  return draft_write(draft, bytes, count);
}

void save_file(Save *save, const char *path, size_t first, size_t end) {
  const size_t *order = order_by_width(save, first, end);
  size_t front_bytes;
  const char *front = make_front(save, make_header(save, first, end, order), &front_bytes);
  int64_t largest = 1;
  for (size_t i = first; i < end; i++)
    largest = max_i64(largest, save_bytes_of(save->tensors[i]));
  char *piece = memory_allocate((size_t)min_i64(largest, PIECE_BYTES));
  if (!piece) failure_unwind(&save->arena);

  Draft draft;
  lt_status status = draft_begin(&draft, path);
  if (status == LT_OK) status = draft_write(&draft, front, front_bytes);
  for (size_t i = 0; status == LT_OK && i < end - first; i++)
    status = write_tensor((Sink){add_to_draft, &draft}, save->tensors[order[i]], piece);
  memory_free(piece);
  if (draft_end(&draft, status) != LT_OK) failure_unwind(&save->arena);
}
