/* Reads an equation in Einstein's notation. */
#include "ops/einsum_parser.h"

#include "ops/arguments.h"

#include <string.h>

/* A term as it is written. */
typedef struct Subscripts {
  EinsumTerm letters;
  int ellipsis; /* how many letters come before it, or -1 if there is none */
} Subscripts;

static int label_of(char letter) {
  if (letter >= 'A' && letter <= 'Z') return EINSUM_FIRST_LETTER + letter - 'A';
  if (letter >= 'a' && letter <= 'z') return EINSUM_FIRST_LETTER + 26 + letter - 'a';
  return -1;
}

/* Reads up to a comma, an arrow or the end. */
static bool read_subscripts(const char **cursor, Subscripts *subscripts) {
  *subscripts = (Subscripts){.ellipsis = -1};
  EinsumTerm *letters = &subscripts->letters;
  for (; **cursor && **cursor != ',' && strncmp(*cursor, "->", 2) != 0; ++*cursor) {
    if (**cursor == ' ') continue;
    if (subscripts->ellipsis < 0 && strncmp(*cursor, "...", 3) == 0) {
      subscripts->ellipsis = letters->rank;
      *cursor += 2;
      continue;
    }
    int label = label_of(**cursor);
    if (!REQUIRE(label >= 0, LT_ERROR_ARGUMENT, "the equation has a stray '%c'",
                 **cursor > ' ' && **cursor <= '~' ? **cursor : '?') ||
        !check_result_rank((size_t)letters->rank + 1))
      return false;
    letters->labels[letters->rank++] = (uint8_t)label;
  }
  return true;
}

/* Spells the ellipsis out as `width` labels. */
static EinsumTerm spelt_out(const Subscripts *subscripts, int width) {
  EinsumTerm term = {0};
  for (int i = 0; i <= subscripts->letters.rank; i++) {
    for (int left = width; i == subscripts->ellipsis && left > 0; left--)
      term.labels[term.rank++] = (uint8_t)(EINSUM_FIRST_LETTER - left);
    if (i < subscripts->letters.rank) term.labels[term.rank++] = subscripts->letters.labels[i];
  }
  return term;
}

static bool read_operand(const char **cursor, int index, int rank, EinsumTerm *term) {
  Subscripts subscripts;
  if (!read_subscripts(cursor, &subscripts)) return false;
  int width = rank - subscripts.letters.rank;
  if (!REQUIRE(subscripts.ellipsis < 0 ? width == 0 : width >= 0, LT_ERROR_SHAPE,
               "operand %d has %d axes and %d letters", index, rank, subscripts.letters.rank))
    return false;
  *term = spelt_out(&subscripts, width);
  return true;
}

/* With no arrow: the ellipsis, and then the letters that are used once, in alphabetical order. */
static bool imply_result(const int *uses, EinsumTerm *result) {
  result->rank = 0;
  for (int label = 0; label < EINSUM_LABEL_COUNT; label++) {
    if (label < EINSUM_FIRST_LETTER ? uses[label] == 0 : uses[label] != 1) continue;
    if (!check_result_rank((size_t)result->rank + 1)) return false;
    result->labels[result->rank++] = (uint8_t)label;
  }
  return true;
}

static bool read_result(const char *cursor, int *uses, EinsumTerm *result) {
  Subscripts subscripts;
  if (!read_subscripts(&cursor, &subscripts) ||
      !REQUIRE(!*cursor, LT_ERROR_ARGUMENT, "the equation goes on after its result"))
    return false;
  int width = 0;
  for (int label = 0; subscripts.ellipsis >= 0 && label < EINSUM_FIRST_LETTER; label++)
    width += uses[label] > 0;
  if (!check_result_rank((size_t)subscripts.letters.rank + width)) return false;
  *result = spelt_out(&subscripts, width);
  for (int axis = 0; axis < result->rank; axis++) {
    if (!REQUIRE(uses[result->labels[axis]] > 0, LT_ERROR_ARGUMENT,
                 "the letter of the result's axis %d is repeated, or is in no operand", axis))
      return false;
    uses[result->labels[axis]] = 0;
  }
  return true;
}

bool einsum_parse(const char *text, const int *ranks, int count, EinsumEquation *equation) {
  int uses[EINSUM_LABEL_COUNT] = {0};
  for (int i = 0; i < count; i++) {
    EinsumTerm *term = &equation->operands[i];
    if (!read_operand(&text, i, ranks[i], term) ||
        !REQUIRE((*text == ',') == (i + 1 < count), LT_ERROR_ARGUMENT,
                 "the equation does not have %d operands", count))
      return false;
    text += *text == ',';
    for (int axis = 0; axis < term->rank; axis++)
      uses[term->labels[axis]]++;
  }
  return *text ? read_result(text + 2, uses, &equation->result)
               : imply_result(uses, &equation->result);
}
