/* The processors that the user lets this process run on. */
#include "support/processors.h"

#include "support/lock.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef struct OpenMp {
  int (*place_count)(void);
  int (*place_size)(int place);
  void (*place_processors)(int place, int *processors);
} OpenMp;

/* Wheels bundle copies of libgomp under names of their own, so a process may have several. */
typedef struct Search {
  int skipped;
  char path[PATH_MAX];
} Search;

/* Other OpenMP runtimes are left alone: asking them for their places binds the thread that asks. */
static int match_libgomp(struct dl_phdr_info *library, size_t size, void *context) {
  (void)size;
  Search *search = context;
  if (!strstr(library->dlpi_name, "/libgomp") || search->skipped-- > 0) return 0;
  snprintf(search->path, sizeof search->path, "%s", library->dlpi_name);
  return 1;
}

static void add_place(const OpenMp *openmp, int place, cpu_set_t *mask) {
  int processors[CPU_SETSIZE], count = openmp->place_size(place);
  if (count > CPU_SETSIZE) return;
  openmp->place_processors(place, processors);
  for (int i = 0; i < count; i++)
    CPU_SET(processors[i], mask);
}

static void add_places(void *library, const cpu_set_t *bound, cpu_set_t *mask) {
  OpenMp openmp;
  *(void **)&openmp.place_count = dlsym(library, "omp_get_num_places");
  *(void **)&openmp.place_size = dlsym(library, "omp_get_place_num_procs");
  *(void **)&openmp.place_processors = dlsym(library, "omp_get_place_proc_ids");
  if (!openmp.place_count || !openmp.place_size || !openmp.place_processors) return;
  cpu_set_t first;
  CPU_ZERO(&first);
  add_place(&openmp, 0, &first);
  if (!CPU_EQUAL(&first, bound)) return;
  for (int place = 1; place < openmp.place_count(); place++)
    add_place(&openmp, place, mask);
}

void processors_undo_openmp_binding(cpu_set_t *mask) {
  const cpu_set_t bound = *mask;
  for (int copy = 0;; copy++) {
    Search search = {.skipped = copy};
    if (!dl_iterate_phdr(match_libgomp, &search)) return;
    void *library = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
    if (!library) continue;
    add_places(library, &bound, mask);
    dlclose(library);
  }
}

int processors_share_callers(pthread_attr_t *attributes) {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) return 0;
  fork_postpone();
  processors_undo_openmp_binding(&mask);
  fork_allow();
  pthread_attr_setaffinity_np(attributes, sizeof mask, &mask);
  return CPU_COUNT(&mask);
}

bool processors_of_process(cpu_set_t *mask) {
  if (sched_getaffinity(getpid(), sizeof *mask, mask) != 0) return false;
  processors_undo_openmp_binding(mask);
  return true;
}
