/* The main function of every Check program. CK_RUN_CASE=<test> runs a single test. */
#include "tests/harness.h"

#include <stdlib.h>
#include <string.h>

/* Only a hang should reach this, even under a sanitizer on a busy machine. */
enum { TIMEOUT_SECONDS = 300 };

static SRunner *runner;

void harness_register(const char *file, const TTest *test, int rows, const char *tags) {
  static Suite *suite;
  static const char *suite_file;
  if (!runner) runner = srunner_create(NULL);
  if (!suite || strcmp(file, suite_file) != 0) {
    suite_file = file;
    suite = suite_create(strrchr(file, '/') + 1);
    srunner_add_suite(runner, suite);
  }
  TCase *test_case = tcase_create(test->name);
  tcase_set_tags(test_case, tags);
  tcase_set_timeout(test_case, TIMEOUT_SECONDS);
  tcase_add_loop_test(test_case, test, 0, rows);
  suite_add_tcase(suite, test_case);
}

/* ThreadSanitizer sees the C library calls of LLVM, which is not built for it, but not the atomics
 * that guard its lazily built tables. Nor does it see the loader's lock on what that allocates,
 * such as names of libraries, or the lock under which glibc frees the thread-local blocks of a
 * detached thread. */
// NOLINTNEXTLINE(bugprone-reserved-identifier): the name by which the sanitizer asks
__attribute__((visibility("default"))) const char *__tsan_default_suppressions(void) {
  return "called_from_lib:libLLVM-\ncalled_from_lib:libLLVM.so\ncalled_from_lib:libLLVMSPIRVLib\n"
         "called_from_lib:libstdc++\ncalled_from_lib:ld-linux-x86-64.so\nrace:_dl_deallocate_tls\n";
}

int main(void) {
  if (!runner) return EXIT_FAILURE;
  srunner_run_all(runner, CK_ENV);
  int failed = srunner_ntests_failed(runner);
  srunner_free(runner);
  return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
