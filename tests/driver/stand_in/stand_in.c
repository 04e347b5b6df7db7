/* A stand-in for libcuda.so.1. It aborts on a call that breaks a rule of the API. */
#include "tests/driver/stand_in/stand_in.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma GCC visibility push(default)

// NOLINTNEXTLINE(bugprone-macro-parentheses): these are declarators
#define DECLARE(name, version, parameters) CudaResult cu##name##version parameters;
CUDA_FUNCTIONS(DECLARE)

StandIn stand_in = {.version = 12040, .successes_left = -1};

#pragma GCC visibility pop

enum { GPU_COUNT = 2, MOST_NODES = 1024, MOST_FUNCTIONS = 8, ALIGNMENT = 256 };

struct CUctx_st {
  char unused;
};

/* Every object begins with the context in which it was made. */
struct CUevent_st {
  CudaContext owner;
  bool was_recorded, is_timed;
  int turn; /* among all the records */
};

struct CUlinkState_st {
  CudaContext owner;
  char *ptx;
};

struct CUfunc_st {
  CudaContext owner;
  char name[32];
  bool has_arguments;
};

struct CUmod_st {
  CudaContext owner;
  char *ptx;
  struct CUfunc_st functions[MOST_FUNCTIONS];
  int function_count;
};

struct CUgraphNode_st {
  StandInLaunch launch;
  CudaFunction function;
};

struct CUgraph_st {
  CudaContext owner;
  struct CUgraphNode_st nodes[MOST_NODES];
  size_t count;
};

struct CUgraphExec_st {
  struct CUgraph_st copy;
  CudaGraph source;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct CUctx_st contexts[GPU_COUNT];
static _Thread_local CudaContext stack[4];
static _Thread_local int depth;

static void require(bool condition, const char *rule) {
  if (condition) return;
  fprintf(stderr, "CUDA stand-in: %s\n", rule);
  abort();
}

static void count(int *counter, int change) {
  pthread_mutex_lock(&mutex);
  *counter += change;
  pthread_mutex_unlock(&mutex);
}

static CudaResult note(const char *function, bool can_fail) {
  pthread_mutex_lock(&mutex);
  size_t length = strlen(stand_in.log);
  snprintf(stand_in.log + length, sizeof stand_in.log - length, "%.*s ",
           (int)strcspn(function, "_"), function);
  bool fails = can_fail && stand_in.successes_left >= 0 && stand_in.successes_left-- == 0;
  pthread_mutex_unlock(&mutex);
  return fails ? stand_in.failure : NV_SUCCESS;
}

#define BEGIN()                                                                                    \
  if (note(__func__, true)) return stand_in.failure

static CudaContext current(void) {
  require(depth > 0, "no context is current");
  return stack[depth - 1];
}

static void *create(size_t bytes) {
  CudaContext *object = calloc(1, bytes);
  *object = current();
  count(&stand_in.live_objects, 1);
  return object;
}

static void use(const void *object) {
  require(*(const CudaContext *)object == current(), "the object is of another context");
}

static CudaResult destroy(const char *function, void *object) {
  note(function, false);
  use(object);
  *(CudaContext *)object = NULL;
  free(object);
  count(&stand_in.live_objects, -1);
  return NV_SUCCESS;
}

CudaResult cuDriverGetVersion(int *version) {
  *version = stand_in.version;
  return NV_SUCCESS;
}

CudaResult cuGetErrorName(CudaResult result, const char **name) {
#define NAME(ours, theirs, value)                                                                  \
  if (result == (value) && strstr(#theirs, "ERROR_") == &#theirs[strlen("CUDA_")]) *name = #theirs;
  *name = NULL;
  CUDA_CONSTANTS(NAME)
  return NV_SUCCESS;
}

CudaResult cuInit(unsigned flags) {
  require(flags == 0, "cuInit takes no flags");
  return note(__func__, true);
}

CudaResult cuDeviceGetCount(int *gpus) {
  *gpus = GPU_COUNT;
  return note(__func__, true);
}

CudaResult cuDeviceGet(int *device, int ordinal) {
  *device = ordinal;
  return note(__func__, true);
}

CudaResult cuDeviceGetName(char *name, int capacity, int device) {
  snprintf(name, (size_t)capacity, "Stand-in %c", 'A' + device);
  return note(__func__, true);
}

/* An A100's. */
CudaResult cuDeviceGetAttribute(int *value, unsigned attribute, int device) {
  static const int values[NV_CAPABILITY_MINOR + 1] = {
      [NV_MAX_BLOCK_X] = 1024,     [NV_MAX_BLOCK_Y] = 1024,    [NV_MAX_BLOCK_Z] = 64,
      [NV_MAX_GRID_X] = INT32_MAX, [NV_MAX_GRID_Y] = 65535,    [NV_MAX_GRID_Z] = 65535,
      [NV_SHARED_BYTES] = 49152,   [NV_MULTIPROCESSORS] = 108, [NV_L2_BYTES] = 40 << 20,
      [NV_CAPABILITY_MAJOR] = 8};
  require(device < GPU_COUNT, "there is no such device");
  *value = values[attribute];
  return note(__func__, true);
}

CudaResult cuDeviceTotalMem_v2(size_t *bytes, int device) {
  require(device < GPU_COUNT, "there is no such device");
  *bytes = (size_t)40 << 30;
  return note(__func__, true);
}

CudaResult cuDevicePrimaryCtxRetain(CudaContext *context, int device) {
  *context = &contexts[device];
  return note(__func__, true);
}

CudaResult cuCtxPushCurrent_v2(CudaContext context) {
  require(depth < 4, "contexts are pushed and not popped");
  stack[depth++] = context;
  count(&stand_in.pushed_contexts, 1);
  return NV_SUCCESS;
}

CudaResult cuCtxPopCurrent_v2(CudaContext *context) {
  *context = current();
  depth--;
  count(&stand_in.pushed_contexts, -1);
  return NV_SUCCESS;
}

CudaResult cuCtxSynchronize(void) {
  current();
  return note(__func__, true);
}

static CudaResult allocate(const char *function, void *address, size_t bytes) {
  if (note(function, true)) return stand_in.failure;
  char *block = create(bytes + 2 * ALIGNMENT);
  char **start = (char **)(block + 2 * ALIGNMENT - (uintptr_t)block % ALIGNMENT);
  start[-1] = block;
  memcpy(address, &start, sizeof start);
  return NV_SUCCESS;
}

static char *pointer(CudaAddress address) {
  return (char *)address; // NOLINT(performance-no-int-to-ptr): CUDA's addresses are integers
}

CudaResult cuMemAlloc_v2(CudaAddress *address, size_t bytes) {
  return allocate(__func__, address, bytes);
}

CudaResult cuMemAllocManaged(CudaAddress *address, size_t bytes, unsigned flags) {
  require(flags == NV_ATTACH_GLOBAL, "managed memory must be attached");
  return allocate(__func__, address, bytes);
}

CudaResult cuMemHostAlloc(void **address, size_t bytes, unsigned flags) {
  require(flags & NV_HOST_MAPPED, "kernels could not reach it");
  return allocate(__func__, address, bytes);
}

CudaResult cuMemFree_v2(CudaAddress address) {
  return destroy(__func__, ((char **)pointer(address))[-1]);
}

CudaResult cuMemFreeHost(void *address) {
  return destroy(__func__, ((char **)address)[-1]);
}

CudaResult cuMemcpyAsync(CudaAddress to, CudaAddress from, size_t bytes, CudaStream stream) {
  BEGIN();
  use(stream);
  memcpy(pointer(to), pointer(from), bytes);
  return NV_SUCCESS;
}

CudaResult cuStreamCreate(CudaStream *stream, unsigned flags) {
  BEGIN();
  require(flags == NV_BLOCKING_STREAM, "DLPack relies on a blocking stream");
  *stream = create(sizeof(CudaContext));
  return NV_SUCCESS;
}

CudaResult cuStreamDestroy_v2(CudaStream stream) {
  return destroy(__func__, stream);
}

CudaResult cuStreamQuery(CudaStream stream) {
  BEGIN();
  use(stream);
  return stand_in.query_result;
}

CudaResult cuStreamSynchronize(CudaStream stream) {
  use(stream);
  return note(__func__, false);
}

CudaResult cuStreamWaitEvent(CudaStream stream, CudaEvent event, unsigned flags) {
  use(stream);
  require(event->was_recorded && flags == 0, "this wait would hold nothing back");
  return note(__func__, true);
}

CudaResult cuEventCreate(CudaEvent *event, unsigned flags) {
  BEGIN();
  *event = create(sizeof **event);
  (*event)->is_timed = flags == NV_TIMED_EVENT;
  return NV_SUCCESS;
}

CudaResult cuEventDestroy_v2(CudaEvent event) {
  return destroy(__func__, event);
}

CudaResult cuEventRecord(CudaEvent event, CudaStream stream) {
  BEGIN();
  use(event);
  use(stream);
  static _Atomic int records;
  event->was_recorded = true;
  event->turn = ++records;
  return NV_SUCCESS;
}

/* Each record takes a millisecond. */
CudaResult cuEventElapsedTime(float *milliseconds, CudaEvent start, CudaEvent end) {
  BEGIN();
  use(start);
  require(start->is_timed && end->is_timed && start->was_recorded && end->was_recorded,
          "these events have no times");
  *milliseconds = (float)(end->turn - start->turn);
  return stand_in.query_result;
}

CudaResult cuEventQuery(CudaEvent event) {
  BEGIN();
  require(event->was_recorded, "an event that was never recorded reads as done");
  return stand_in.query_result;
}

static void save(const char *ptx) {
  static _Atomic int saved;
  const char *folder = getenv(STAND_IN_PTX_VARIABLE);
  if (!folder) return;
  char path[4096];
  snprintf(path, sizeof path, "%s/%d-%d.ptx", folder, getpid(), saved++);
  FILE *file = fopen(path, "w");
  require(file && fputs(ptx, file) >= 0 && fclose(file) == 0, "cannot save the PTX");
}

CudaResult cuLinkCreate_v2(unsigned option_count, unsigned *options, void **values,
                           CudaLinker *linker) {
  BEGIN();
  require(option_count == 0 || (options && values), "options are missing");
  *linker = create(sizeof **linker);
  return NV_SUCCESS;
}

CudaResult cuLinkAddData_v2(CudaLinker linker, unsigned type, void *data, size_t bytes,
                            const char *name, unsigned option_count, unsigned *options,
                            void **values) {
  BEGIN();
  require(type == NV_INPUT_PTX && name && strnlen(data, bytes) == bytes - 1,
          "PTX must end in a zero");
  require(option_count == 0 || (options && values), "options are missing");
  linker->ptx = strdup(data);
  return NV_SUCCESS;
}

/* The "cubin" is the PTX. */
CudaResult cuLinkComplete(CudaLinker linker, void **cubin, size_t *bytes) {
  *cubin = linker->ptx;
  *bytes = strlen(linker->ptx);
  return note(__func__, true);
}

CudaResult cuLinkDestroy(CudaLinker linker) {
  free(linker->ptx);
  return destroy(__func__, linker);
}

CudaResult cuModuleLoadData(CudaModule *module, const void *image) {
  BEGIN();
  *module = create(sizeof **module);
  (*module)->ptx = strdup(image);
  save(image);
  return NV_SUCCESS;
}

CudaResult cuModuleUnload(CudaModule module) {
  free(module->ptx);
  for (int i = 0; i < module->function_count; i++)
    module->functions[i].owner = NULL;
  return destroy(__func__, module);
}

CudaResult cuModuleGetFunction(CudaFunction *function, CudaModule module, const char *name) {
  BEGIN();
  char heading[64];
  snprintf(heading, sizeof heading, ".entry %s(", name);
  const char *entry = strstr(module->ptx, heading);
  require(entry && module->function_count < MOST_FUNCTIONS, "the module has no such entry");
  *function = &module->functions[module->function_count++];
  **function = (struct CUfunc_st){current(), .has_arguments = entry[strlen(heading)] != ')'};
  snprintf((*function)->name, sizeof(*function)->name, "%s", name);
  return NV_SUCCESS;
}

/* The first argument of every kernel in the tests has 8 bytes. */
static struct CUgraphNode_st capture(const CudaLaunch *given) {
  struct CUgraphNode_st node = {{.shared_bytes = given->shared_bytes}, given->function};
  use(given->function);
  require(!given->extra && !given->kernel, "the launch is described twice");
  memcpy(node.launch.function, given->function->name, sizeof node.launch.function);
  for (int axis = 0; axis < 3; axis++) {
    require(given->grid[axis] && given->block[axis], "the launch is empty");
    require(axis == 0 || given->grid[axis] <= 65535, "the grid is too large");
    node.launch.grid[axis] = given->grid[axis];
    node.launch.block[axis] = given->block[axis];
  }
  if (given->function->has_arguments)
    memcpy(&node.launch.first_argument, given->arguments[0], sizeof(uint64_t));
  return node;
}

static void start(struct CUgraphNode_st node) {
  use(node.function);
  pthread_mutex_lock(&mutex);
  if (stand_in.launch_count < STAND_IN_MOST_LAUNCHES)
    stand_in.launches[stand_in.launch_count++] = node.launch;
  pthread_mutex_unlock(&mutex);
}

CudaResult cuLaunchKernel(CudaFunction function, unsigned x, unsigned y, unsigned z, unsigned width,
                          unsigned height, unsigned breadth, unsigned shared_bytes,
                          CudaStream stream, void **arguments, void **extra) {
  BEGIN();
  use(stream);
  start(capture(&(CudaLaunch){
      function, {x, y, z}, {width, height, breadth}, shared_bytes, arguments, extra}));
  return NV_SUCCESS;
}

CudaResult cuGraphCreate(CudaGraph *graph, unsigned flags) {
  BEGIN();
  require(flags == 0, "cuGraphCreate takes no flags");
  *graph = create(sizeof **graph);
  return NV_SUCCESS;
}

CudaResult cuGraphDestroy(CudaGraph graph) {
  return destroy(__func__, graph);
}

CudaResult cuGraphAddKernelNode_v2(CudaNode *node, CudaGraph graph, const CudaNode *before,
                                   size_t before_count, CudaNodeParameters parameters) {
  BEGIN();
  *node = &graph->nodes[graph->count];
  require(graph->count == 0 || (before_count == 1 && before[0] == *node - 1),
          "the node could run before the one that it follows");
  graph->nodes[graph->count++] = capture((const CudaLaunch *)parameters);
  return NV_SUCCESS;
}

CudaResult cuGraphInstantiateWithFlags(CudaExecutable *executable, CudaGraph graph,
                                       unsigned long long flags) {
  BEGIN();
  require(flags == 0, "no flag is needed");
  *executable = create(sizeof **executable);
  **executable = (struct CUgraphExec_st){*graph, graph};
  return NV_SUCCESS;
}

CudaResult cuGraphExecKernelNodeSetParams_v2(CudaExecutable executable, CudaNode node,
                                             CudaNodeParameters parameters) {
  BEGIN();
  use(executable->source); /* which must still exist */
  executable->copy.nodes[node - executable->source->nodes] =
      capture((const CudaLaunch *)parameters);
  return NV_SUCCESS;
}

CudaResult cuGraphExecDestroy(CudaExecutable executable) {
  return destroy(__func__, executable);
}

CudaResult cuGraphLaunch(CudaExecutable executable, CudaStream stream) {
  BEGIN();
  use(stream);
  for (size_t i = 0; i < executable->copy.count; i++)
    start(executable->copy.nodes[i]);
  return NV_SUCCESS;
}
