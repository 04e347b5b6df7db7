/* The values of GGUF's metadata: checked when the file is opened, and decoded only on request. */
#include "files/gguf.h"
#include "files/gguf_cursor.h"
#include "metrics/json.h"
#include "support/integers.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { MAX_ARRAY_DEPTH = 8 };

typedef enum Form { UNSIGNED, SIGNED, FLOAT, BOOL, STRING, ARRAY } Form;

typedef struct ValueType {
  Form form;
  size_t bytes; /* of a string or an array, the fewest */
} ValueType;

/* By the number that stands for each in a file. */
static const ValueType value_types[] = {{UNSIGNED, 1}, {SIGNED, 1}, {UNSIGNED, 2}, {SIGNED, 2},
                                        {UNSIGNED, 4}, {SIGNED, 4}, {FLOAT, 4},    {BOOL, 1},
                                        {STRING, 8},   {ARRAY, 12}, {UNSIGNED, 8}, {SIGNED, 8},
                                        {FLOAT, 8}};

/* One pass over a value, which writes it as JSON if there is a text. */
typedef struct Walk {
  Cursor *cursor;
  const char *key;
  Text *text;
} Walk;

static ValueType read_type(const Walk *walk) {
  uint64_t code = cursor_integer(walk->cursor, 4);
  if (code >= COUNT_OF(value_types))
    arena_fail(walk->cursor->arena, LT_ERROR_FORMAT, QUOTED " has the unknown value type %" PRIu64,
               walk->key, code);
  return value_types[code];
}

static int64_t as_signed(uint64_t bits, ValueType type) {
  int spare = 64 - 8 * (int)type.bytes;
  return (int64_t)(bits << spare) >> spare;
}

static double as_double(uint64_t bits, ValueType type) {
  union {
    uint64_t bits;
    float narrow;
    double wide;
  } number = {bits};
  if (type.form == FLOAT) return type.bytes == 4 ? number.narrow : number.wide;
  if (type.form == BOOL) return bits != 0;
  return type.form == SIGNED ? (double)as_signed(bits, type) : (double)bits;
}

/* Several times as quick as printf, for arrays as long as a vocabulary. */
static void write_integer(Text *text, uint64_t magnitude, bool is_negative) {
  char digits[24], *end = digits + sizeof digits, *start = end;
  do
    *--start = (char)('0' + magnitude % 10);
  while (magnitude /= 10);
  if (is_negative) *--start = '-';
  text_append(text, start, (size_t)(end - start));
}

/* It reads back exactly, and as a float. JSON has no NaN or infinity: these are Python's. */
static void write_float(Text *text, double value) {
  if (!isfinite(value)) {
    text_printf(text, "%s", isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
  } else if (value == trunc(value) && fabs(value) < 1e17) { /* from there, %.17g has an exponent */
    write_integer(text, (uint64_t)fabs(value), signbit(value));
    text_append(text, ".0", 2);
  } else {
    char digits[32];
    text_append(text, digits, (size_t)snprintf(digits, sizeof digits, "%.17g", value));
  }
}

static void write_number(Text *text, uint64_t bits, ValueType type) {
  if (type.form == FLOAT)
    write_float(text, as_double(bits, type));
  else if (type.form == BOOL)
    text_printf(text, "%s", bits ? "true" : "false");
  else if (type.form == SIGNED && as_signed(bits, type) < 0)
    write_integer(text, -(uint64_t)as_signed(bits, type), true);
  else
    write_integer(text, bits, false);
}

static void walk_value(const Walk *walk, ValueType type, int depth);

static void walk_array(const Walk *walk, int depth) {
  if (depth > MAX_ARRAY_DEPTH)
    arena_fail(walk->cursor->arena, LT_ERROR_LIMIT, QUOTED " nests past the limit of %d levels",
               walk->key, MAX_ARRAY_DEPTH);
  ValueType type = read_type(walk);
  uint64_t count = cursor_integer(walk->cursor, 8);
  if (!walk->text && type.form != STRING && type.form != ARRAY) {
    cursor_take(walk->cursor, count, type.bytes);
    return;
  }
  cursor_require(walk->cursor, count, type.bytes);
  if (walk->text) text_append(walk->text, "[", 1);
  for (uint64_t i = 0; i < count; i++) {
    if (walk->text && i) text_append(walk->text, ",", 1);
    walk_value(walk, type, depth);
  }
  if (walk->text) text_append(walk->text, "]", 1);
}

static void walk_value(const Walk *walk, ValueType type, int depth) {
  if (type.form == ARRAY) {
    walk_array(walk, depth + 1);
  } else if (type.form == STRING) {
    size_t length;
    const char *bytes = cursor_string(walk->cursor, &length);
    if (walk->text) json_bytes(walk->text, bytes, length);
  } else {
    uint64_t bits = cursor_integer(walk->cursor, type.bytes);
    if (walk->text) write_number(walk->text, bits, type);
  }
}

Pair cursor_pair(Cursor *cursor, const char *key) {
  Pair pair = {key, ENCODING_GGUF, cursor->next};
  Walk walk = {cursor, key};
  ValueType type = read_type(&walk);
  if (type.form == STRING) {
    pair.encoding = ENCODING_STRING;
    pair.bytes = cursor_string(cursor, &pair.length);
    return pair;
  }
  pair.is_number = type.form != ARRAY;
  if (pair.is_number)
    pair.number = as_double(cursor_integer(cursor, type.bytes), type);
  else
    walk_array(&walk, 1);
  pair.length = (size_t)(cursor->next - pair.bytes);
  return pair;
}

static void write_value(void *walk) {
  walk_value(walk, read_type(walk), 0);
}

lt_status gguf_write_json(Text *text, const Pair *pair) {
  Arena arena = {0}; /* only to unwind to, if the file was changed in place */
  Cursor cursor = {&arena, pair->bytes, pair->bytes + pair->length};
  return arena_run(&arena, write_value, &(Walk){&cursor, pair->key, text});
}
