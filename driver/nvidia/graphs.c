/* Starts sequences of launches, as CUDA graphs when they repeat. */
#include "driver/nvidia/graphs.h"

#include "driver/nvidia/module.h"
#include "support/memory.h"

/* Updating and starting a graph costs about as much as starting this many kernels. */
enum { FEWEST_NODES = 4 };

static CudaLaunch describe(Graphs *graphs, const Command *command) {
  const Launch *launch = &command->launch;
  const KernelInfo *kernel = launch->kernel;
  const NvidiaModule *module = launch->module->native;
  CudaLaunch described = {module->functions[kernel->entry],
                          .shared_bytes = launch->local_bytes - kernel->local_bytes,
                          .arguments = graphs->arguments};
  memcpy(described.grid, launch->group_count, sizeof described.grid);
  memcpy(described.block, launch->group_size, sizeof described.block);
  for (uint32_t i = 0; i < kernel->argument_count; i++)
    graphs->arguments[i] = (char *)command->data + kernel->arguments[i].offset;
  return described;
}

static ze_result_t launch_one_by_one(Graphs *graphs, CudaStream stream,
                                     const Command *const *launches, size_t count) {
  ze_result_t result = ZE_RESULT_SUCCESS;
  for (size_t i = 0; i < count && result == ZE_RESULT_SUCCESS; i++) {
    CudaLaunch l = describe(graphs, launches[i]);
    result = CUDA_CALL(LaunchKernel, l.function, l.grid[0], l.grid[1], l.grid[2], l.block[0],
                       l.block[1], l.block[2], l.shared_bytes, stream, l.arguments, NULL);
  }
  return result;
}

static void clear(Graph *graph) {
  if (graph->executable) cuda.GraphExecDestroy(graph->executable);
  if (graph->source) cuda.GraphDestroy(graph->source);
  for (size_t i = 0; i < graph->node_count; i++)
    memory_free(graph->nodes[i].launch);
  memory_free(graph->nodes);
  *graph = (Graph){0};
}

/* A chain, in which each node follows the one before. */
static bool build(Graphs *graphs, Graph *graph, const Command *const *launches, size_t count) {
  CudaGraph source;
  CudaExecutable executable;
  graph->nodes = memory_allocate_zeroed(count, sizeof *graph->nodes);
  if (!graph->nodes || cuda.GraphCreate(&source, 0) != NV_SUCCESS) return false;
  graph->source = source;
  graph->node_count = count;
  for (size_t i = 0; i < count; i++) {
    GraphNode *node = &graph->nodes[i];
    CudaLaunch launch = describe(graphs, launches[i]);
    node->launch = command_copy(launches[i]);
    if (!node->launch || cuda.GraphAddKernelNode(&node->handle, source, i ? &node[-1].handle : NULL,
                                                 i > 0, (CudaNodeParameters)&launch) != NV_SUCCESS)
      return false;
  }
  if (cuda.GraphInstantiateWithFlags(&executable, source, 0) != NV_SUCCESS) return false;
  graph->executable = executable;
  return true;
}

/* It does not affect a launch of the graph that is still in flight. */
static bool update(Graphs *graphs, Graph *graph, const Command *const *launches, size_t count) {
  if (count != graph->node_count) return false;
  for (size_t i = 0; i < count; i++) {
    Command *held = graph->nodes[i].launch;
    const Command *wanted = launches[i];
    if (held->launch.kernel != wanted->launch.kernel) return false;
    if (memcmp(&held->launch, &wanted->launch, sizeof(Launch)) == 0 &&
        memcmp(held->data, wanted->data, held->data_bytes) == 0)
      continue;
    CudaLaunch launch = describe(graphs, wanted);
    if (cuda.GraphExecKernelNodeSetParams(graph->executable, graph->nodes[i].handle,
                                          (CudaNodeParameters)&launch) != NV_SUCCESS)
      return false;
    held->launch = wanted->launch;
    memcpy((char *)held->data, wanted->data, held->data_bytes);
  }
  return true;
}

/* FNV-1a over the kernels' addresses. A collision only costs time, since `update` compares them. */
static uint64_t key_of(const Command *const *launches, size_t count) {
  uint64_t key = 0xcbf29ce484222325;
  for (size_t i = 0; i < count; i++)
    key = (key ^ (uintptr_t)launches[i]->launch.kernel) * 0x100000001b3;
  return key;
}

/* NULL if the key is new, which then takes the place of the least recently used. */
static Graph *look_up(Graphs *graphs, uint64_t key) {
  Graph *oldest = graphs->slots;
  for (Graph *graph = graphs->slots; graph < graphs->slots + NVIDIA_MOST_GRAPHS; graph++) {
    if (graph->last_use && graph->key == key) {
      graph->last_use = ++graphs->clock;
      return graph;
    }
    if (graph->last_use < oldest->last_use) oldest = graph;
  }
  clear(oldest);
  *oldest = (Graph){key, ++graphs->clock};
  return NULL;
}

ze_result_t nvidia_graphs_launch(Graphs *graphs, CudaStream stream, const Command *const *launches,
                                 size_t count) {
  Graph *graph = count >= FEWEST_NODES ? look_up(graphs, key_of(launches, count)) : NULL;
  if (graph && (graph->executable ? update : build)(graphs, graph, launches, count))
    return CUDA_CALL(GraphLaunch, graph->executable, stream);
  if (graph) clear(graph);
  return launch_one_by_one(graphs, stream, launches, count);
}

void nvidia_graphs_forget(Graphs *graphs, const Module *module) {
  for (Graph *graph = graphs->slots; graph < graphs->slots + NVIDIA_MOST_GRAPHS; graph++)
    for (size_t i = 0; i < graph->node_count; i++)
      if (!module || graph->nodes[i].launch->launch.module == module) clear(graph);
}
