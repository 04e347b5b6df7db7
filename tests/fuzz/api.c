/* Fuzzes sequences of API calls on a few tensors. Each op of the table starts from valid arguments,
 * and the input changes some of them.
 *
 * Compiling is slow, so most sequences only record and plan; a hash of the input picks those that
 * run, so that their mutants are not slow too. */
#include "cache/hash.h"
#include "support/integers.h"
#include "tests/ops/samples.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { POOL_SIZE = 8, MAX_STEPS = 24, MAX_ELEMENTS = 1 << 12, ONE_RUNS_IN = 128 };

typedef struct Fuzz {
  const uint8_t *next, *end;
  bool computes, is_capturing;
  lt_tensor *pool[POOL_SIZE]; /* may hold NULL */
  lt_program *program;
} Fuzz;

static void require(bool condition) {
  if (condition) return;
  fprintf(stderr, "status %d: %s\n", lt_last_status(), lt_last_error());
  abort();
}

/* A failure names its call, and is never the compiler's or the device's. */
static void check(lt_status status) {
  if (status != LT_OK)
    require(status == lt_last_status() && strncmp(lt_last_error(), "lt_", 3) == 0 &&
            status != LT_ERROR_COMPILE && status != LT_ERROR_DEVICE);
  lt_clear_error();
}

static unsigned take(Fuzz *fuzz, size_t choices) {
  return fuzz->next < fuzz->end ? (unsigned)(*fuzz->next++ % choices) : 0;
}

static int64_t take_integer(Fuzz *fuzz) {
  static const int64_t extremes[] = {INT64_MIN,
                                     INT64_MIN + 1,
                                     INT64_MAX,
                                     INT64_MAX / 2,
                                     INT32_MIN,
                                     INT64_C(1) << 31,
                                     INT64_C(1) << 32,
                                     INT64_C(1) << 56,
                                     17,
                                     64};
  int64_t choice = take(fuzz, 256);
  return choice < 224 ? (choice + 4) % 12 - 4 : extremes[(size_t)choice % COUNT_OF(extremes)];
}

static double take_real(Fuzz *fuzz) {
  static const double reals[] = {0, 1, -1, 0.5, 2.5, 1e-300, 1e19, -1e300, INFINITY, NAN};
  return reals[take(fuzz, COUNT_OF(reals))];
}

static lt_tensor **take_place(Fuzz *fuzz) {
  return &fuzz->pool[take(fuzz, POOL_SIZE)];
}

/* Large tensors are recorded, and then dropped. */
static void put(Fuzz *fuzz, lt_tensor *tensor) {
  int64_t span = 1;
  for (size_t axis = 0; axis < lt_tensor_rank(tensor); axis++)
    span *= max_i64(lt_tensor_shape(tensor)[axis], 1);
  if (!tensor || span > MAX_ELEMENTS) return;
  lt_tensor **place = take_place(fuzz), *old = *place;
  *place = lt_retain(tensor);
  lt_release(old);
}

static void create(Fuzz *fuzz) {
  int64_t shape[4];
  size_t rank = take(fuzz, COUNT_OF(shape) + 1);
  for (size_t axis = 0; axis < rank; axis++)
    shape[axis] = (take(fuzz, 5) + 2) % 5;
  put(fuzz, sample_tensor(shape, rank, LT_BOOL + take(fuzz, LT_COMPLEX128)));
}

static void create_weak(Fuzz *fuzz) {
  put(fuzz, take(fuzz, 2) ? lt_scalar_i64(take_integer(fuzz)) : lt_scalar_f64(take_real(fuzz)));
}

static void change_list(Fuzz *fuzz, Call *call, const Parameter *parameter, size_t index) {
  Argument *argument = &call->arguments[index];
  if (parameter_is(parameter, "tensors")) {
    argument->count = take(fuzz, LIST_LENGTH + 1);
    for (size_t i = 0; i < argument->count; i++)
      call->tensors[i] = *take_place(fuzz);
  } else if (parameter_is(parameter, "subscripts")) {
    argument->count = take(fuzz, COUNT_OF(call->subscripts) + 1);
    for (lt_subscript *item = call->subscripts; item < call->subscripts + argument->count; item++) {
      item->kind = take(fuzz, 6);
      item->start = take_integer(fuzz);
      item->stop = take_integer(fuzz);
      item->step = take_integer(fuzz);
      item->tensor = *take_place(fuzz);
    }
  } else if (parameter_is(parameter, "floats")) {
    call->reals[0] = take_real(fuzz);
    *argument = (Argument){.items = call->reals, .count = take(fuzz, 2)};
  } else {
    *argument = (Argument){.items = call->integers[index], .count = take(fuzz, LT_MAX_RANK + 2)};
    for (size_t i = 0; i < argument->count; i++)
      call->integers[index][i] = take_integer(fuzz);
  }
}

static void change(Fuzz *fuzz, Call *call, const Parameter *parameter, size_t index) {
  Argument *argument = &call->arguments[index];
  if (parameter_is(parameter, "tensor") || parameter_is(parameter, "tensor?"))
    argument->tensor = *take_place(fuzz);
  else if (parameter_is(parameter, "float"))
    argument->real = take_real(fuzz);
  else if (parameter_is(parameter, "dtype"))
    argument->integer = take(fuzz, LT_COMPLEX128 + 2);
  else if (parameter_is(parameter, "shape") || parameter->type[strlen(parameter->type) - 1] == 's')
    change_list(fuzz, call, parameter, index);
  else
    argument->integer = take_integer(fuzz);
}

static void call_op(Fuzz *fuzz) {
  const OpEntry *op = &op_entries[take(fuzz, (size_t)op_entry_count)];
  Variant variant = 1U << take(fuzz, 3);
  Call call;
  sample_call(&call, op, sample_dtype(op), op->variants & variant ? variant : FUNCTIONAL);
  unsigned changes = take(fuzz, 256);
  for (size_t i = 0; op->parameters[i].type; i++)
    if (changes >> i & 1) change(fuzz, &call, &op->parameters[i], i);
  if (call.variant == OUT) call.out = lt_copy(*take_place(fuzz)); /* it may become large */
  lt_clear_error();
  lt_status status = op->call(&call);
  check(status);
  for (size_t i = 0; status == LT_OK && i < MAX_RESULTS; i++)
    put(fuzz, call.results[i]);
  put(fuzz, call.out);
}

static void write_to(Fuzz *fuzz) {
  lt_tensor *source = *take_place(fuzz);
  check(lt_copy_from_and_resize(source, *take_place(fuzz)));
}

static void release(Fuzz *fuzz) {
  lt_tensor **place = take_place(fuzz);
  lt_release(*place);
  *place = NULL;
}

static void read_or_plan(Fuzz *fuzz) {
  static char room[MAX_ELEMENTS * 2 * sizeof(double)];
  lt_tensor *tensor = *take_place(fuzz);
  if (fuzz->computes)
    check(lt_to_host(tensor, room, sizeof room));
  else
    check(lt_graph_describe(&tensor, 1, take(fuzz, 2), NULL, 0, NULL));
}

static void end_step(Fuzz *fuzz) {
  if (fuzz->computes) check(take(fuzz, 2) ? lt_sync() : lt_wait());
}

static void exchange(Fuzz *fuzz) {
  if (!fuzz->computes) return;
  lt_tensor *tensor = *take_place(fuzz);
  struct DLManagedTensorVersioned *managed = lt_to_dlpack(tensor, take(fuzz, 3));
  check(managed ? LT_OK : lt_last_status());
  if (!managed) return;
  lt_tensor *imported = lt_from_dlpack(managed, take(fuzz, 2), NULL);
  require(imported != NULL);
  put(fuzz, imported);
}

/* A program takes the first two tensors of the pool, and gives the next two. */
static void toggle_capture(Fuzz *fuzz) {
  lt_tensor *stand_ins[2];
  if (fuzz->is_capturing && fuzz->computes) {
    lt_program_release(fuzz->program);
    fuzz->program = lt_capture_end(fuzz->pool + 2, 2);
    check(fuzz->program ? LT_OK : lt_last_status());
  }
  lt_capture_cancel();
  fuzz->is_capturing = !fuzz->is_capturing && lt_capture_begin(fuzz->pool, 2, stand_ins) == LT_OK;
  for (int i = 0; fuzz->is_capturing && i < 2; i++)
    put(fuzz, stand_ins[i]);
}

static void run_program(Fuzz *fuzz) {
  lt_tensor *results[2];
  lt_status status = lt_program_run(fuzz->program, fuzz->pool, 2, results, 2);
  check(status);
  for (int i = 0; status == LT_OK && i < 2; i++)
    put(fuzz, results[i]);
}

static void (*const steps[])(Fuzz *) = {
    call_op,  call_op, call_op,      call_op,  call_op,  call_op,        create,     create_weak,
    write_to, release, read_or_plan, end_step, exchange, toggle_capture, run_program};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  require(lt_setting_set("LT_MEMORY_LIMIT", "64000000") == LT_OK &&
          lt_setting_set("LT_CACHE_DIR", "off") == LT_OK);
  Fuzz fuzz = {data, data + size};
  fuzz.computes = hash_bytes(data, size).low64 % ONE_RUNS_IN == 0;
  lt_random_seed(0);
  for (int i = 0; i < POOL_SIZE; i++)
    fuzz.pool[i] =
        sample_tensor((int64_t[]){2, 2, 2}, (size_t)i % 4, i < 6 ? LT_FLOAT32 : LT_INT64);
  for (int step = 0; step < MAX_STEPS && fuzz.next < fuzz.end; step++) {
    lt_clear_error();
    require(lt_scope_begin() == LT_OK);
    steps[take(&fuzz, COUNT_OF(steps))](&fuzz);
    require(lt_scope_end() == LT_OK);
  }
  lt_capture_cancel();
  lt_clear_error();
  read_or_plan(&fuzz);
  lt_program_release(fuzz.program);
  for (int i = 0; i < POOL_SIZE; i++)
    lt_release(fuzz.pool[i]);
  check(lt_wait());
  require(lt_device_query(NULL, LT_DEVICE_MEMORY_LIVE) == 0);
  return 0;
}
