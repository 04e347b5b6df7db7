/* What the runtime's tests share. */
#pragma once

#include "runtime/device_state.h"
#include "runtime/transfer.h"
#include "support/integers.h"
#include "tests/scratch.h"

#include <string.h>

/* A host device and a discrete one, for TEST_EACH. */
enum { DEVICE_KINDS = 2 };
static const char *const device_kinds[DEVICE_KINDS] = {"cpu", "strict"};

#define assert_ok(status) ck_assert_msg((status) == LT_OK, "%s", lt_last_error())
#define assert_contains(text, part)                                                                \
  ck_assert_msg(strstr(text, part), "no \"%s\" in: %s", part, text)

static inline lt_device *device_named(const char *name) {
  lt_device *device = lt_device_get(name);
  ck_assert_msg(device, "%s", lt_last_error());
  return device;
}

static inline const char *report_of(lt_report_kind kind) {
  static char text[1 << 16];
  assert_ok(lt_report(kind, text, sizeof text, NULL));
  return text;
}

enum { WRONG_RESULT = 100 };

/* Runs one plan of two kernels, the second of which reads what the first wrote. Returns 0, the
 * lt_status of a failure, or WRONG_RESULT. It asserts nothing, so a child process can call it. */
static inline int run_two_kernels(lt_device *device) {
  static const float values[] = {1, 2, 3, 4, 5, 6},
                     expected[] = {9, 12, 15, 19, 26, 33, 29, 40, 51};
  float result[COUNT_OF(expected)];
  lt_status status = lt_scope_begin();
  if (status != LT_OK) return status;
  lt_tensor *a = lt_from_host(values, LT_FLOAT32, (int64_t[]){3, 2}, 2, device);
  lt_tensor *b = a ? lt_from_host(values, LT_FLOAT32, (int64_t[]){2, 3}, 2, device) : NULL;
  lt_tensor *product = lt_matmul(a, b);
  status = lt_to_host(lt_sort(product, 1, false), result, sizeof result);
  lt_scope_end();
  if (status != LT_OK) return status;
  for (size_t i = 0; i < COUNT_OF(expected); i++)
    if (result[i] != expected[i]) return WRONG_RESULT;
  return 0;
}
