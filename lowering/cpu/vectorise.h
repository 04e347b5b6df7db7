/* Chooses how to run vectors through a fusion. */
#pragma once

#include "lowering/cpu/nest.h"

typedef struct Vectorisation {
  const Schedule *schedule; /* NULL if no axis can take vectors */
  int vector_axis, lanes;
  int across_axis; /* that accesses are staged or interleaved along, or NONE */
} Vectorisation;

Vectorisation vectorise(const Target *target, const Fusion *fusion);
