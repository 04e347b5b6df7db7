/* Fuzzes the einsum parser. An input is the count of operands, the rank of each, and an equation.
 */
#include "ops/einsum_parser.h"
#include "support/error.h"

#include <stdlib.h>
#include <string.h>

static void require(bool condition) {
  if (!condition) abort();
}

static void check_equation(const EinsumEquation *equation, const int *ranks, int count) {
  bool is_available[EINSUM_LABEL_COUNT] = {0};
  for (int i = 0; i < count; i++) {
    const EinsumTerm *term = &equation->operands[i];
    require(term->rank == ranks[i]);
    for (int axis = 0; axis < term->rank; axis++) {
      require(term->labels[axis] < EINSUM_LABEL_COUNT);
      is_available[term->labels[axis]] = true;
    }
  }
  const EinsumTerm *result = &equation->result;
  require(result->rank <= LT_MAX_RANK);
  for (int axis = 0; axis < result->rank; axis++) {
    require(result->labels[axis] < EINSUM_LABEL_COUNT && is_available[result->labels[axis]]);
    is_available[result->labels[axis]] = false;
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  int count = size ? data[0] % EINSUM_MAX_OPERANDS + 1 : 0, ranks[EINSUM_MAX_OPERANDS];
  if (size <= (size_t)count) return 0;
  for (int i = 0; i < count; i++)
    ranks[i] = data[1 + i] % (LT_MAX_RANK + 1);
  char *text = strndup((const char *)data + 1 + count, size - 1 - count);
  require(text != NULL);
  EinsumEquation equation;
  error_clear();
  if (einsum_parse(text, ranks, count, &equation))
    check_equation(&equation, ranks, count);
  else
    require(error_status() != LT_OK);
  free(text);
  return 0;
}
