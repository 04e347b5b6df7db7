/* A stand-in for libcuda.so.1. It records calls and checks the rules of the API. Its memory is the
 * host's and its copies work, but it runs no kernel. It has two GPUs. */
#pragma once

#include "driver/nvidia/cuda_api.h"

#include <stdint.h>

typedef struct StandInLaunch {
  char function[32];
  unsigned grid[3], block[3], shared_bytes;
  uint64_t first_argument;
} StandInLaunch;

enum { STAND_IN_LOG_BYTES = 1 << 16, STAND_IN_MOST_LAUNCHES = 256 };

/* The exported variable `stand_in`. The log and the launches stop growing when they are full. */
typedef struct StandIn {
  int version;
  CudaResult query_result; /* of events and streams */
  int64_t successes_left;  /* before a call gives `failure`; -1 for never */
  CudaResult failure;

  char log[STAND_IN_LOG_BYTES]; /* each call's name and a space, but for pushes and pops */
  StandInLaunch launches[STAND_IN_MOST_LAUNCHES];
  int launch_count;
  int live_objects;
  int pushed_contexts; /* on all threads */
} StandIn;

/* If this variable names a folder, all PTX is saved there. */
#define STAND_IN_PTX_VARIABLE "STAND_IN_PTX_DIR"
