/* The op table as data, with a way to call each op. calls.c is generated from the table. */
#pragma once

#include "lazytensor.h"

enum { MAX_PARAMETERS = 8, MAX_RESULTS = 4, LIST_LENGTH = 2 };

typedef enum Variant { FUNCTIONAL = 1, OUT = 2, INPLACE = 4 } Variant;

/* The parameter's type decides which members are used. */
typedef struct Argument {
  lt_tensor *tensor;
  int64_t integer;
  double real;
  void *items;
  size_t count;
} Argument;

typedef struct Call {
  Variant variant;
  Argument arguments[MAX_PARAMETERS];
  lt_tensor *out, *results[MAX_RESULTS];
  /* What the lists point to. */
  int64_t integers[MAX_PARAMETERS][LT_MAX_RANK + 1];
  double reals[1];
  lt_tensor *tensors[LIST_LENGTH];
  lt_subscript subscripts[2];
} Call;

typedef struct Parameter {
  const char *type, *name;
} Parameter;

typedef struct OpEntry {
  const char *name;
  lt_status (*call)(Call *call);
  unsigned variants;
  const char *kinds;
  Parameter parameters[MAX_PARAMETERS + 1]; /* up to one with no type */
} OpEntry;

extern const OpEntry op_entries[];
extern const int op_entry_count;
