/* Chooses how to run vectors through a fusion. */
#pragma once

#include "lowering/cpu/nest.h"

typedef struct Vectorisation {
  const Schedule *schedule; /* NULL if no axis can take vectors, or none gains by them */
  int vector_axis, lanes;
  int across_axis; /* the dense axis of accesses to turn (turning.h) or interleave, or NONE */
} Vectorisation;

Vectorisation vectorise(const Target *target, const Fusion *fusion);

/* How many of an elementwise way's vectors to join, so that narrow integers fill a register. */
int vectorise_widening(const Fusion *fusion, const Vectorisation *way);
