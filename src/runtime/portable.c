/* Describes x86-64 levels as targets, and compiles for them. */
#include "runtime/portable.h"

#include "runtime/builders.h"
#include "support/memory.h"

#include <string.h>

enum { NARROWEST_BYTES = 16, WIDEST_LEVEL = PORTABLE_LEVEL_COUNT - 1 };

const char *const portable_levels[PORTABLE_LEVEL_COUNT] = {"sse", "avx2", "avx512"};

Target portable_target(const Target *own, int level) {
  Target target = *own;
  target.vector_bytes = NARROWEST_BYTES << level;
  target.vector_registers = level == WIDEST_LEVEL ? 32 : 16;
  target.has_mask_registers = level == WIDEST_LEVEL;
  target.has_byte_dots = target.has_bfloat16_dots = target.has_spare_adders = false;
  target.has_half_width_units = false;
  return target;
}

/* The dot products of one width are other instructions than those of the next. */
bool portable_fits(const Target *target, const Target *machine) {
  bool is_as_wide = target->vector_bytes == machine->vector_bytes;
  return target->kind == TARGET_CPU && machine->kind == TARGET_CPU &&
         target->vector_bytes <= machine->vector_bytes &&
         (!target->has_byte_dots || (is_as_wide && machine->has_byte_dots)) &&
         (!target->has_bfloat16_dots || (is_as_wide && machine->has_bfloat16_dots));
}

PortableName portable_name(const Target *target) {
  PortableName name;
  snprintf(name.text, sizeof name.text, "%s%s%s",
           portable_levels[__builtin_ctzll((uint64_t)target->vector_bytes / NARROWEST_BYTES)],
           target->has_byte_dots ? "+vnni" : "", target->has_bfloat16_dots ? "+bf16" : "");
  return name;
}

static bool is_listed(const Builders *builders, Hash structure) {
  for (int32_t i = 0; i < builders->count; i++)
    if (hash_equal(builders->jobs[i].build.structure, structure)) return true;
  return false;
}

static lt_status add_binaries(const Builders *builders, Binaries *store) {
  for (const BuildJob *job = builders->jobs; job < builders->jobs + builders->count; job++) {
    size_t bytes;
    void *binary = executable_binary(job->executable, &bytes);
    if (!binary) return error_status();
    store->add(store, job->build.structure, binary, bytes);
    memory_free(binary);
  }
  return LT_OK;
}

static Executable *build_alone(KernelBuild *build) {
  Executable *executable = kernel_build(build);
  if (executable) executable->entry.references = 1;
  return executable;
}

lt_status portable_build(const Plan *plan, const Target *target, Binaries *store) {
  lt_device *cpu = device_cpu();
  Builders *builders = cpu ? builders_create((size_t)plan->launch_count) : NULL;
  if (!builders) return error_status();
  bool is_own = memcmp(target, &cpu->target, TARGET_HASHED_BYTES) == 0;
  builders->get = is_own ? kernels_get : build_alone;
  KernelBuild build = {cpu, .other_target = is_own ? NULL : target,
                       .store = is_own ? builders_open_store(builders) : NULL};
  for (int32_t i = 0; i < plan->launch_count; i++) {
    build.launch = &plan->launches[i];
    build.structure = kernels_structure(build.launch);
    if (!is_listed(builders, build.structure) && !store->find(store, build.structure, &(size_t){0}))
      builders->jobs[builders->count++] = (BuildJob){build};
  }
  if (!builders->count) {
    disk_store_close(&builders->store);
    builders_free(builders);
    return LT_OK;
  }
  fork_postpone();
  builders_start(builders);
  fork_allow();
  builders_join(builders);
  lt_status status = builders_report(builders, &(int32_t){0});
  if (status == LT_OK) status = add_binaries(builders, store);
  builders_free(builders);
  return status;
}
