/* Check tests that register themselves, so that none can be written and then left out. */
#pragma once

#include <check.h>

void harness_register(const char *file, const TTest *test, int rows, const char *tags);

#define TAGGED_TEST(name, rows, tags)                                                              \
  static void name##_body(int _i);                                                                 \
  __attribute__((constructor)) static void name##_register(void) {                                 \
    static const TTest test = {#name, name##_body, __FILE__, __LINE__};                            \
    harness_register(__FILE__, &test, (int)(rows), tags);                                          \
  }                                                                                                \
  static void name##_body(int _i CK_ATTRIBUTE_UNUSED)

/* A test that runs once for each `_i` from 0 to rows - 1. */
#define TEST_EACH(name, rows) TAGGED_TEST(name, rows, NULL)
#define TEST(name) TEST_EACH(name, 1)

/* A test that forks while it has other threads. Its suite calls lt_split_forking_tests. */
#define FORKING_TEST_EACH(name, rows) TAGGED_TEST(name, rows, "forks")
#define FORKING_TEST(name) FORKING_TEST_EACH(name, 1)
