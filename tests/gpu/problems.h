/* Small graphs that between them need every GPU schedule, with answers from plain C loops. */
#pragma once

#include "lowering/plan.h"

enum { PROBLEM_MOST_NODES = 12, PROBLEM_MOST_RANK = 3, PROBLEM_COUNT = 16 };

/* The last node is the output. Inputs are small whole numbers, so that every answer is exact. */
typedef struct Problem {
  const char *name;
  const char *schedules; /* of its launches, in order */
  GraphNode nodes[PROBLEM_MOST_NODES];
  int64_t shapes[PROBLEM_MOST_NODES][PROBLEM_MOST_RANK],
      strides[PROBLEM_MOST_NODES][PROBLEM_MOST_RANK];
  double *inputs[PROBLEM_MOST_NODES];
  double *expected;
  int32_t count;
} Problem;

int problem_find(const char *name);
Problem *problem_make(int number);
void problem_free(Problem *problem);

int64_t problem_size(const Problem *problem, int32_t node);
