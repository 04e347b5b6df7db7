/* Writes, chooses and loads sets of kernels. A set's entry is a run of records, each a KernelHeader
 * and then a native binary of the bundled driver. */
#include "files/program/kernel_sets.h"

#include "metrics/counter.h"
#include "metrics/log.h"
#include "runtime/portable.h"
#include "runtime/work.h"
#include "support/error.h"

#include <string.h>

typedef struct KernelHeader {
  Hash structure;
  uint64_t bytes;
} KernelHeader;

enum { TARGET_FIELDS = sizeof(Target) / sizeof(int64_t) };

static int add_target(Target *targets, int count, Target target) {
  for (int i = 0; i < count; i++)
    if (memcmp(&targets[i], &target, TARGET_HASHED_BYTES) == 0) return count;
  targets[count] = target;
  return count + 1;
}

static bool is_word(const char *text, size_t length, const char *word) {
  return length == strlen(word) && strncasecmp(text, word, length) == 0;
}

int kernel_sets_parse(Arena *arena, const char *kernels, Target targets[KERNEL_SETS_MOST]) {
  static const char separators[] = ", \t\r\n";
  int count = 0;
  for (const char *word = kernels; *(word += strspn(word, separators));) {
    size_t length = strcspn(word, separators);
    bool is_all = is_word(word, length, "all"), is_known = is_word(word, length, "none");
    const lt_device *cpu = is_known ? NULL : device_cpu();
    if (!is_known && !cpu) arena_fail(arena, error_status(), "%s", error_message());
    for (int level = -1; cpu && level < PORTABLE_LEVEL_COUNT; level++) {
      if (!is_all && !is_word(word, length, level < 0 ? "native" : portable_levels[level]))
        continue;
      const Target *own = device_target(cpu);
      count = add_target(targets, count, level < 0 ? *own : portable_target(own, level));
      is_known = true;
    }
    if (!is_known)
      arena_fail(arena, LT_ERROR_ARGUMENT,
                 "the kernels are none, native, all, or some of sse, avx2 and avx512, not '%.*s'",
                 (int)min_i64((int64_t)length, 40), word);
    word += length;
  }
  return count;
}

typedef struct Records {
  Binaries store;
  const char *data;
  size_t length;
} Records;

static const void *find_record(const Binaries *store, Hash structure, size_t *bytes) {
  const Records *records = (const Records *)store;
  KernelHeader header;
  for (size_t at = 0; records->length - at >= sizeof header; at += header.bytes) {
    memcpy(&header, records->data + at, sizeof header);
    at += sizeof header;
    if (header.bytes > records->length - at) break;
    *bytes = header.bytes;
    if (hash_equal(header.structure, structure)) return records->data + at;
  }
  return NULL;
}

typedef struct Appender {
  Records records;
  Text *text;
} Appender;

static void append_record(Binaries *store, Hash structure, const void *binary, size_t bytes) {
  Appender *appender = (Appender *)store;
  KernelHeader header = {structure, bytes};
  text_append(appender->text, (const char *)&header, sizeof header);
  text_append(appender->text, binary, bytes);
  appender->records.data = appender->text->data;
  appender->records.length = appender->text->length;
}

static lt_status build_program(const CompiledPlan *compiled, const Target *target, Text *bytes) {
  Appender appender = {{{find_record, append_record}, bytes->data, bytes->length}, bytes};
  Target settled = compiled_target(compiled, target);
  Plan plan;
  if (plan_make(&compiled->graph, &settled, (PlanDump){0}, &plan) != LT_OK) return error_status();
  lt_status status = portable_build(&plan, target, &appender.records.store);
  plan_free(&plan);
  return bytes->failed ? LT_ERROR_MEMORY : status;
}

lt_status kernel_sets_build(const Target *target, lt_program *const *programs, size_t count,
                            Text *bytes) {
  for (size_t i = 0; i < count; i++)
    if (programs[i]->compiled && build_program(programs[i]->compiled, target, bytes) != LT_OK)
      return error_status();
  return LT_OK;
}

json_t *kernel_sets_describe(const Target *target, const char *entry) {
  int64_t fields[TARGET_FIELDS];
  memcpy(fields, target, sizeof fields);
  return json_pack("{ssssssso}", "entry", entry, "instructions", portable_name(target).text,
                   "compiler", LOWERING_ID, "target", json_arena_integers(fields, TARGET_FIELDS));
}

const char *kernel_sets_check(const json_t *set, const lt_device *device, Target *target) {
  const char *compiler = json_arena_name(json_object_get(set, "compiler"));
  const json_t *array = json_object_get(set, "target");
  if (!compiler || strcmp(compiler, LOWERING_ID) != 0 || json_array_size(array) != TARGET_FIELDS)
    return "are from another version of lazytensor";
  int64_t fields[TARGET_FIELDS];
  for (size_t i = 0; i < TARGET_FIELDS; i++)
    fields[i] = json_integer_value(json_array_get(array, i));
  memcpy(target, fields, sizeof fields);
  target->thread_hint = device_target(device)->thread_hint;
  return portable_fits(target, device_target(device)) ? NULL : "are for another processor";
}

/* The best that fits. Returns why there is none, or NULL. */
static const char *choose(const FileKernels *kernels, const lt_device *device, Target *target,
                          Entry **entry) {
  const json_t *sets = json_object_get(kernels->file->manifest, "kernels");
  if (!json_array_size(sets)) return "were not saved";
  if (!kernels->allows_native_code) return "are not allowed to run";
  const char *reason = NULL;
  *entry = NULL;
  for (size_t i = 0; i < json_array_size(sets); i++) {
    const json_t *set = json_array_get(sets, i);
    Entry *found = contents_find(kernels->file, json_arena_name(json_object_get(set, "entry")));
    Target candidate;
    const char *obstacle = kernel_sets_check(set, device, &candidate);
    if (!obstacle && *entry && portable_fits(&candidate, target)) continue;
    if (!obstacle && !(found && manifest_is_intact(found))) obstacle = "are damaged";
    if (obstacle) {
      reason = obstacle;
    } else {
      *target = candidate;
      *entry = found;
    }
  }
  return *entry ? NULL : reason;
}

static CompiledPlan *adopt(const Flat *flat, const Target *target, const Entry *entry) {
  static Counter loads = {"SavedKernelLoads"};
  Records records = {{find_record}, entry_data(entry), (size_t)entry->bytes};
  CompiledPlan *compiled = compiled_plan_for(compiled_draft(flat), target);
  if (compiled &&
      kernels_adopt(&compiled->kernels, flat->device, &compiled->plan, &records.store) == LT_OK) {
    counter_add(&loads, compiled->plan.launch_count);
    return compiled;
  }
  compiled_release(compiled);
  return NULL;
}

/* Kernels for narrower vectors are the last resort: compiling gives faster ones. */
static CompiledPlan *get_plan(PlanSource *source, const Flat *flat) {
  Target target = {0};
  Entry *entry = NULL;
  const char *reason = choose((const FileKernels *)source, flat->device, &target, &entry);
  bool is_narrower = entry && target.vector_bytes < device_target(flat->device)->vector_bytes;
  CompiledPlan *compiled = NULL;
  if (is_narrower) compiled = program_compile(flat);
  if (entry && !compiled) compiled = adopt(flat, &target, entry);
  if (compiled || is_narrower) return compiled;
  if (!reason) reason = "are for other settings, or from another version of the driver";
  log_line(LOG_CACHE, "a saved program is compiled: its file's kernels %s", reason);
  if (!(compiled = program_compile(flat)))
    error_set(error_status(), "its file's kernels %s, and compiling failed: %s", reason,
              error_message());
  return compiled;
}

FileKernels kernel_sets_source(const lt_file *file, bool allows_native_code) {
  return (FileKernels){{get_plan}, file, allows_native_code};
}
