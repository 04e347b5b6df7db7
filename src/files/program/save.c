/* lt_program_save: gathers the graphs, weights and kernels of some programs as tensors. */
#include "files/save.h"
#include "api/host.h"
#include "files/failure.h"
#include "files/program/graph.h"
#include "files/program/kernel_sets.h"
#include "support/cancellation.h"
#include "support/error.h"

#include <string.h>

enum { NAME_CAPACITY = 32 };

typedef struct ProgramSave {
  WeightNamer namer;
  Save save;
  const char *const *program_names, *kernels;
  lt_program *const *programs;
  size_t program_count;

  const char **names;  /* these two are the file's entries, */
  lt_tensor **tensors; /* with a reference to each */
  size_t name_count, weight_count;
  json_t *weights, *written; /* by the address of a storage or a constant */
  Text bytes;
} ProgramSave;

/* Returns the place for its tensor. */
static lt_tensor **add_entry(ProgramSave *job, const char *name) {
  Save *save = &job->save;
  ARENA_PUSH(&save->arena, job->names, job->name_count, name);
  size_t index = ARENA_PUSH(&save->arena, job->tensors, save->count, NULL);
  return &job->tensors[index];
}

static void add_bytes(ProgramSave *job, const char *name, const char *data, size_t length) {
  lt_tensor **tensor = add_entry(job, name);
  HostArray array;
  lt_device *cpu = device_cpu();
  if (!cpu || host_describe(&array, data, LT_UINT8, &(int64_t){(int64_t)length}, NULL, 1, 1) ||
      !(*tensor = host_copy(&array, cpu)))
    failure_unwind(&job->save.arena);
}

static const char *private_name(Arena *arena, const char *kind, size_t number) {
  char *name = arena_allocate(arena, NAME_CAPACITY, 1);
  snprintf(name, NAME_CAPACITY, FORMAT_PRIVATE_PREFIX "%s.%zu", kind, number);
  return name;
}

typedef struct AddressKey {
  char text[NAME_CAPACITY];
} AddressKey;

static AddressKey key_of(const void *address) {
  AddressKey key;
  snprintf(key.text, sizeof key.text, "%p", address);
  return key;
}

static const char *name_weight(WeightNamer *namer, Storage *storage, Node *constant,
                               const GraphNode *form, bool *is_state) {
  ProgramSave *job = (ProgramSave *)namer;
  AddressKey key = key_of(storage ? (void *)storage : (void *)constant);
  *is_state = json_object_get(job->written, key.text);
  const char *name = json_string_value(json_object_get(job->weights, key.text));
  if (name) return name;
  name = private_name(&job->save.arena, "weight", job->weight_count++);
  json_object_set_new(job->weights, key.text, json_string(name));
  lt_tensor **tensor = add_entry(job, name);
  Layout dense = layout_dense(form->shape, form->rank);
  *tensor = storage ? tensor_create_view(storage, form->dtype, &dense)
                    : tensor_from_node(node_retain(constant));
  if (!*tensor) failure_unwind(&job->save.arena);
  return name;
}

static void check_programs(ProgramSave *job) {
  Arena *arena = &job->save.arena;
  if (!job->program_count || !job->program_names || !job->programs)
    arena_fail(arena, LT_ERROR_ARGUMENT, "the list of programs or of names is empty or NULL");
  for (size_t i = 0; i < job->program_count; i++) {
    const lt_program *program = job->programs[i];
    const char *name = job->program_names[i];
    if (!name || !name[0] || name[0] == FORMAT_PRIVATE_PREFIX[0])
      arena_fail(arena, LT_ERROR_ARGUMENT,
                 "a name is NULL or empty, or begins with " FORMAT_PRIVATE_PREFIX);
    if (program->has_host_steps)
      arena_fail(arena, LT_ERROR_UNSUPPORTED,
                 "a program has a host step, such as a decomposition, which a file cannot hold");
    for (int32_t k = 0; k < program->source_count; k++)
      if (program->sources[k].held && program->sources[k].written >= 0)
        json_object_set_new(job->written, key_of(program->sources[k].held).text, json_true());
  }
}

/* It is read back at once, so that no file is written that could not be loaded. */
static void add_graph(ProgramSave *job, size_t index) {
  Arena *arena = &job->save.arena;
  const char *text =
      json_dumps(graph_write(arena, job->programs[index], &job->namer), JSON_COMPACT);
  graph_read(arena, text, strlen(text));
  add_bytes(job, job->program_names[index], text, strlen(text));
}

static json_t *add_kernels(ProgramSave *job, const Target *targets, int count) {
  Arena *arena = &job->save.arena;
  json_t *sets = json_array();
  for (int i = 0; i < count; i++) {
    const char *name = private_name(arena, "kernels", (size_t)i);
    job->bytes.length = 0;
    if (kernel_sets_build(&targets[i], job->programs, job->program_count, &job->bytes) != LT_OK)
      failure_unwind(arena);
    add_bytes(job, name, text_string(&job->bytes), job->bytes.length);
    json_array_append_new(sets, kernel_sets_describe(&targets[i], name));
  }
  return sets;
}

static void add_manifest(Save *save, json_t *kernels) {
  const char *key;
  json_t *value, *hashes = json_object();
  json_object_foreach(save->metadata, key, value) {
    if (strncmp(key, FORMAT_KEY_PREFIX, strlen(FORMAT_KEY_PREFIX)) == 0)
      arena_fail(&save->arena, LT_ERROR_ARGUMENT, "the key " QUOTED " belongs to the format", key);
  }
  for (size_t i = 0; i < save->count; i++)
    json_object_set_new(hashes, save->names[i], format_bits(save_hash(save, save->tensors[i])));
  if (!save->metadata) save->metadata = json_object();
  json_t *manifest = json_pack("{soso}", "hashes", hashes, "kernels", kernels);
  json_object_set_new(save->metadata, FORMAT_VERSION_KEY, json_sprintf("%d", FORMAT_VERSION));
  json_object_set_new(save->metadata, FORMAT_MANIFEST_KEY,
                      json_string(json_dumps(manifest, JSON_COMPACT)));
  json_object_set_new(save->metadata, FORMAT_CHECKSUM_KEY,
                      format_bits(format_checksum(&save->arena, save->metadata)));
}

static void gather_and_write(void *context) {
  ProgramSave *job = context;
  Save *save = &job->save;
  job->weights = json_object();
  job->written = json_object();
  check_programs(job);
  Target targets[KERNEL_SETS_MOST];
  int target_count = kernel_sets_parse(&save->arena, job->kernels ? job->kernels : "", targets);
  for (size_t i = 0; i < job->program_count; i++)
    add_graph(job, i);
  json_t *kernels = add_kernels(job, targets, target_count);
  save->names = job->names;
  save->tensors = job->tensors;
  save_prepare(save);
  add_manifest(save, kernels);
  save_file(save, save->path, 0, save->count);
}

lt_status lt_program_save(const char *path, const char *const *names, lt_program *const *programs,
                          size_t count, const char *const *metadata, const char *kernels) {
  DEFER_CANCELLATION();
  for (size_t i = 0; programs && i < count; i++)
    if (!programs[i]) return error_null_handle(__func__, "a program");
  if (save_check_call(__func__, path) != LT_OK) return error_status();
  ProgramSave job = {.namer = {name_weight},
                     .save = {.path = path, .pairs = metadata},
                     .program_names = names,
                     .kernels = kernels,
                     .programs = programs,
                     .program_count = count};
  lt_status status = json_arena_run(&job.save.arena, gather_and_write, &job);
  for (size_t i = 0; i < job.save.count; i++)
    tensor_release(job.tensors[i]);
  text_free(&job.bytes);
  return save_finish(__func__, &job.save, status);
}
