/* The graph's side of capturing a program, which is tracing with placeholders.
 *
 * Capturing must change no tensor, though the function may write to any that it can reach. So the
 * first use of a storage from outside makes a shadow copy of it, and capture_redirect sends this
 * thread's reads and writes there. A shadow starts with a stand-in: a placeholder input that has a
 * shape and no value. When the capture ends, the stand-ins are the program's inputs, and a shadow
 * that holds another node is a write, which each run makes to the real storage. */
#pragma once

#include "graph/tape.h"

/* The attribute of a placeholder that is no stand-in. */
#define CAPTURE_NO_BINDING UINT64_MAX

/* One storage that the function is given, or finds for itself. */
typedef struct Binding {
  Storage *original; /* what it was during the capture */
  Storage *shadow;
  Node *stand_in;  /* its attribute is the binding's index */
  bool is_reached; /* the function used `original` itself, and not only through an argument */
  bool is_listed;  /* in the table: the shadow is laid out as the original is */
} Binding;

typedef struct Capture {
  uint64_t id;
  Binding *bindings;
  int32_t binding_count;
  int32_t *table;               /* by the hash of an original: a binding's index plus one, or 0 */
  size_t capacity;              /* of `bindings`, and half that of `table` */
  int32_t draws;                /* of random keys */
  struct Parameter *parameters; /* the executor's: one block */
  size_t parameter_count;
  bool has_host_steps;
  Tape *outer_tape; /* the thread's, which waits until the capture ends */
} Capture;

lt_status capture_start(Thread *thread);

/* Detaches the thread's capture, which may be NULL, and returns it. */
Capture *capture_stop(Thread *thread);
void capture_free(Capture *capture);

/* The index of the listed binding of a storage from outside, or -1. */
int32_t capture_find(const Capture *capture, const Storage *original);

/* Adds a binding whose stand-in has this shape, and returns its index, or -1 on failure. */
int32_t capture_bind(Capture *capture, Storage *original, const int64_t *shape, int rank,
                     bool is_listed);

Storage *capture_shadow(Capture *capture, Storage *original);

/* The storage that this thread is to read and write in place of `storage`. NULL on failure. */
static inline Storage *capture_redirect(const Thread *thread, Storage *storage) {
  if (!thread || !thread->capture || storage->capture == thread->capture->id) return storage;
  return capture_shadow(thread->capture, storage);
}

/* Whether the function made this storage for itself. */
static inline bool capture_is_local(const Capture *capture, const Storage *storage) {
  return storage->capture == capture->id && !storage->binding;
}
