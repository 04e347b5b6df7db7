/* Starts sequences of launches. A sequence of kernels that comes again becomes a CUDA graph, which
 * starts with one call. Only those launches that differ from the last time are then updated. */
#pragma once

#include "driver/command.h"
#include "driver/nvidia/library.h"
#include "driver/nvidia/limits.h"

enum { NVIDIA_MOST_GRAPHS = 64 };

typedef struct GraphNode {
  CudaNode handle;
  Command *launch; /* as the graph has it now */
} GraphNode;

typedef struct Graph {
  uint64_t key;      /* of its kernels */
  uint64_t last_use; /* 0 if this slot is free */
  CudaGraph source;  /* these are made when it comes for the second time */
  CudaExecutable executable;
  GraphNode *nodes;
  size_t node_count;
} Graph;

/* Zero-initialise it. The GPU's context must be current for every call. */
typedef struct Graphs {
  Graph slots[NVIDIA_MOST_GRAPHS];
  uint64_t clock;
  void *arguments[NVIDIA_MAX_ARGUMENT_BYTES]; /* room for the pointers that CUDA wants */
} Graphs;

ze_result_t nvidia_graphs_launch(Graphs *graphs, CudaStream stream, const Command *const *launches,
                                 size_t count);

/* Frees the graphs that use the module, or all of them if it is NULL. */
void nvidia_graphs_forget(Graphs *graphs, const Module *module);
