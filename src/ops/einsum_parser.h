/* Reads an equation in Einstein's notation into a label for each axis. */
#pragma once

#include "lazytensor.h"

enum {
  EINSUM_MAX_OPERANDS = 32,
  /* The axes of an ellipsis are the last labels below this, and A-Z and a-z follow. */
  EINSUM_FIRST_LETTER = LT_MAX_RANK,
  EINSUM_LABEL_COUNT = EINSUM_FIRST_LETTER + 52,
};

typedef struct EinsumTerm {
  int rank;
  uint8_t labels[LT_MAX_RANK];
} EinsumTerm;

typedef struct EinsumEquation {
  EinsumTerm operands[EINSUM_MAX_OPERANDS];
  EinsumTerm result; /* its labels are distinct, and each is in some operand */
} EinsumEquation;

/* For 1 to EINSUM_MAX_OPERANDS operands of these ranks. Sets the thread's error if it fails. */
bool einsum_parse(const char *text, const int *ranks, int count, EinsumEquation *equation);
